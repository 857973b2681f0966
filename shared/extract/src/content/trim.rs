//! Removes the forms, boxes of links and labels that no name gave away.

use std::collections::HashSet;

use seine_model::job::ExtractMode;

use super::element::{Element, Node};
use super::marks::Mark;
use super::{PageKind, Policy, teasers};
use crate::write::table;
use seine_html::dom::tags;

/// A box with a field to type into and less text than this asks for something, such as an e-mail address.
const MAX_FORM_SIZE: usize = 700;
/// A box at an article's start or end with less text than this, and no sentence, holds labels.
const MAX_LABELS_SIZE: usize = 200;
const MAX_BUTTON_SIZE: usize = 40;
/// Shorter lines, such as `Yes`, may well be meant twice.
const LEAST_REPEATED_SIZE: usize = 20;

/// It runs on the whole page, before the content's element is chosen.
pub fn remove_asides(page: &mut Element, policy: Policy) {
    if policy.mode == ExtractMode::Recall {
        return;
    }
    let is_one_text = matches!(policy.kind, PageKind::Article | PageKind::Product);
    let page_size = page.size;
    page.remove(&|element| {
        let is_box = element.tag() == "form" || (is_one_text && element.tag() == "div") || element.tag() == "search";
        let asks_for_something =
            is_box && element.has_input && !element.has_h1 && element.size < MAX_FORM_SIZE.min(page_size / 3);
        asks_for_something && !(policy.kind == PageKind::Product && element.find(&is_price).is_some())
    });
    if is_one_text || (policy.mode == ExtractMode::Precision && policy.kind != PageKind::Manual) {
        teasers::remove_sections(page);
    }
}

/// It shares a box with the field for the quantity.
fn is_price(element: &Element) -> bool {
    element.size > 0 && element.classes().any(|class| class.ends_with("price"))
}

pub fn trim(content: &mut Element, policy: Policy) {
    let Policy { kind, mode, url, .. } = policy;
    if mode == ExtractMode::Recall
        || kind == PageKind::Thread
        || (kind == PageKind::Manual && mode != ExtractMode::Precision)
    {
        return;
    }
    let is_mostly_prose = 4 * content.prose > 3 * content.size && content.prose > 200;
    let is_running_text = content.sentences > 400 && 2 * content.sentences > content.size;
    if kind == PageKind::Product || (kind == PageKind::Article && is_running_text) {
        teasers::remove_cards(content, url);
    }
    if is_mostly_prose || kind == PageKind::Product || mode == ExtractMode::Precision {
        remove_link_boxes(content);
    }
    if is_running_text && (kind == PageKind::Article || mode == ExtractMode::Precision) {
        content.remove(&teasers::is_pointer);
        trim_edge(content, Edge::Start);
        trim_edge(content, Edge::End);
    }
    if kind == PageKind::Product || mode == ExtractMode::Precision {
        remove_repeats(content, &mut HashSet::new());
    }
    if mode == ExtractMode::Precision {
        content.remove(&|block| matches!(block.tag(), "p" | "li") && block.size > 0 && block.prose == 0);
    }
    content.remove(&|link| link.tag() == "a" && link.marks.by_class.has(Mark::Controls) && link.size < MAX_BUTTON_SIZE);
}

/// Removes boxes of teasers and menus. A list that stands in the text itself stays.
fn remove_link_boxes(parent: &mut Element) {
    if tags::is_prose(parent.tag()) || table::is_data(parent) {
        return;
    }
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        if element.classes().any(|class| class.starts_with("toc") || class == "admonition") || table::is_data(element) {
            return true;
        }
        let is_of_links = 5 * element.prose < element.size && element.links >= 3;
        if element.tag() == "div" && is_of_links && !element.has_h1 && element.find(&table::is_data).is_none() {
            return false;
        }
        remove_link_boxes(element);
        true
    });
    parent.measure();
}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Start,
    End,
}

/// Removes the boxes of short lines before an article's text, or after it.
fn trim_edge(parent: &mut Element, edge: Edge) {
    let is_text = |node: &Node| {
        let Node::Element(element) = node else { return node.size() > 0 };
        let is_written = |inner: &Element| inner.size > 0 && (tags::is_prose(inner.tag()) || inner.tag() == "table");
        let is_box = matches!(element.tag(), "div" | "section" | "header");
        let has_much = element.sentences > 0 || element.prose > MAX_LABELS_SIZE || element.has_code;
        let is_no_label = |inner: &Element| inner.prose > 0 && (inner.tag() != "p" || is_short_sentence(inner));
        let has_structure = || element.find(&|inner| is_written(inner) && is_no_label(inner)).is_some();
        element.size > 0 && (!is_box || has_much || has_structure())
    };
    let found = match edge {
        Edge::Start => parent.children.iter().position(is_text),
        Edge::End => parent.children.iter().rposition(is_text),
    };
    let Some(outermost) = found else { return };
    // What follows a heading is that heading's text, however short its lines are.
    if edge == Edge::End && parent.children[outermost].element().is_some_and(Element::is_heading) {
        return;
    }
    if let Node::Element(inner) = &mut parent.children[outermost]
        && matches!(inner.tag(), "div" | "section" | "article")
    {
        trim_edge(inner, edge);
    }
    let beyond = if edge == Edge::Start { 0..outermost } else { outermost + 1..parent.children.len() };
    // A picture stays.
    parent.children.extract_if(beyond, |child| child.size() > 0).for_each(drop);
    parent.measure();
}

fn is_short_sentence(paragraph: &Element) -> bool {
    let text = paragraph.short_text();
    paragraph.links == 0 && text.ends_with('.') && text.split(' ').count() > 4
}

/// A page may have its text once for a narrow screen and once for a wide one.
fn remove_repeats(parent: &mut Element, seen: &mut HashSet<String>) {
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        if element.tag() == "table" || tags::is_preformatted(element.tag()) || element.size < LEAST_REPEATED_SIZE {
            return true;
        }
        // Two lists may well have an item in common.
        let is_one_block =
            tags::is_block(element.tag()) && element.elements().all(|inner| !tags::is_block(inner.tag()));
        if is_one_block || tags::is_list(element.tag()) {
            return seen.insert(element.text().split_whitespace().collect());
        }
        remove_repeats(element, seen);
        true
    });
    parent.measure();
}
