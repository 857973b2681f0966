//! Chooses the element that holds a page's text, and the heading that names it.

use seine_model::job::ExtractMode;

use super::element::{Element, Node};
use super::marks::Mark;
use super::{PageKind, Policy};
use crate::write::table;
use seine_html::dom::tags;

/// With less prose than this, an element is no reason to leave out its neighbours.
const MIN_PROSE: usize = 200;

/// The h1 that is the page's headline, or else the first that is not only a link, as a site's name is.
pub fn title<'a>(page: &'a Element, headline: Option<&str>) -> Option<&'a Element> {
    let mut h1s = Vec::new();
    page.find_all(&|element| element.tag() == "h1" && element.size > 0, &mut h1s);
    let is_headline = |h1: &&&Element| Some(h1.short_text().as_str()) == headline;
    h1s.iter().find(is_headline).or_else(|| h1s.iter().find(|h1| h1.prose > 0)).copied()
}

/// Far down, an h1 heads a section or a box, and not the page.
pub fn has_title(content: &Element, title: &Element) -> bool {
    let is_it =
        |inner: &Element| inner.is_heading() && inner.size == title.size && inner.short_text() == title.short_text();
    (content.has_h1 && prose_before_h1(content) <= MIN_PROSE) || content.find(&is_it).is_some()
}

/// An article's first paragraph, if it stands with the headline and apart from the `content`.
pub fn lead<'a>(page: &'a Element, content: &Element) -> Option<&'a Element> {
    const MAX_SIZE: usize = 500;
    let is_lead = |element: &Element| {
        element.marks.by_class.has(Mark::Lead) && (1..MAX_SIZE).contains(&element.sentences) && !element.has_h1
    };
    let is_header = |header: &Element| header.has_h1 && header.elements().any(is_lead);
    page.find(&is_header)?.elements().find(|lead| is_lead(lead)).filter(|_| content.find(&is_lead).is_none())
}

fn prose_before_h1(parent: &Element) -> usize {
    let before: usize = parent.elements().take_while(|child| !child.has_h1).map(|child| child.prose).sum();
    before + parent.elements().find(|child| child.has_h1).map_or(0, prose_before_h1)
}

pub fn root<'a>(page: &'a Element, policy: Policy) -> &'a Element {
    let mut root = page;
    let has_one_text = match policy.mode {
        ExtractMode::Precision => matches!(policy.kind, PageKind::Article | PageKind::Other),
        mode => policy.kind == PageKind::Article && mode != ExtractMode::Recall,
    };
    let towards_text = |parent| match policy.mode {
        ExtractMode::Recall => None,
        _ if policy.kind == PageKind::Manual => dominant_child(parent).filter(|child| is_all_the_text(child, parent)),
        _ if has_one_text => article_body(parent).or_else(|| dominant_child(parent)),
        _ => dominant_child(parent),
    };
    while let Some(child) = towards_main(root).or_else(|| towards_text(root)) {
        root = child;
    }
    root
}

fn towards_main(parent: &Element) -> Option<&Element> {
    let mut mains = parent.elements().filter(|child| child.has_main);
    let main = mains.next()?;
    // Some pages use `main` for a small strip, and have their content elsewhere.
    let is_plausible = if main.has_h1 { 8 * main.prose >= parent.sentences } else { 5 * main.size >= parent.prose };
    let is_plausible = is_plausible || parent.prose < MIN_PROSE;
    (mains.next().is_none() && is_plausible && !parent.is_main()).then_some(main)
}

/// The child that leads to an article's text, which leaves its byline and what follows it behind.
fn article_body(parent: &Element) -> Option<&Element> {
    let best = parent.elements().max_by_key(|child| child.sentences)?;
    if best.sentences < 2 * MIN_PROSE || tags::is_prose(best.tag()) || best.tag() == "table" {
        return None;
    }
    let is_body = |element: &Element| element.marks.all().has(Mark::Body);
    let is_named = |element: &Element| is_body(element) || element.tag() == "article";
    let has_named_body =
        is_named(best) || best.find(&|inner| is_named(inner) && 10 * inner.sentences > 8 * best.sentences).is_some();
    let least_percent = if has_named_body { 60 } else { 80 };
    let goes_on = parent.children.iter().any(|child| match child {
        Node::Element(sibling) if sibling.size > 0 && sibling.has_class("footnotes") => true,
        Node::Element(sibling) if std::ptr::eq(sibling, best) || sibling.sentences == 0 => false,
        // A long headline counts as a sentence. It is put back before the text in any case.
        Node::Element(sibling) if sibling.tag() == "h1" => false,
        // Beside a box with the headline and the body, one of the same class is only the layout's next row.
        Node::Element(sibling) if has_named_body && best.has_h1 && sibling.tag() == best.tag() => {
            sibling.is_or_has(&is_body)
        }
        Node::Element(sibling) => continues(sibling, best) || (has_named_body && is_body(sibling)),
        text => text.size() > 40,
    });
    (100 * best.sentences >= least_percent * parent.sentences && !goes_on).then_some(best)
}

/// The child with nearly all of the prose, unless the text goes on beside it.
fn dominant_child(parent: &Element) -> Option<&Element> {
    let best = parent.elements().max_by_key(|child| child.prose)?;
    if best.prose < MIN_PROSE || tags::is_prose(best.tag()) || tags::is_code(best.tag()) || table::is_data(best) {
        return None;
    }
    if best.size == parent.size {
        return (parent.tag() != "article").then_some(best);
    }
    let is_titled_article = best.tag() == "article" && best.has_h1;
    let least_percent = if is_titled_article { 60 } else { 90 };
    if 100 * best.prose < least_percent * parent.prose || 4 * best.size < parent.size {
        return None;
    }
    let is_whole = parent.has_h1 && !best.has_h1 && (parent.is_main() || parent.tag() == "article");
    let goes_on = parent.children.iter().any(|child| match child {
        Node::Element(sibling) => !std::ptr::eq(sibling, best) && continues(sibling, best),
        text => text.size() > 20,
    });
    (!is_whole && !goes_on).then_some(best)
}

/// In a manual, a heading or a line that stands beside the largest part belongs to it.
fn is_all_the_text(child: &Element, parent: &Element) -> bool {
    let is_written = |inner: &Element| tags::is_prose(inner.tag()) || table::is_data(inner);
    let has_text = |sibling: &Element| sibling.is_or_has(&is_written);
    let mut siblings = parent.elements().filter(|sibling| !std::ptr::eq(*sibling, child));
    !siblings.any(|sibling| 2 * sibling.prose > sibling.size && has_text(sibling))
}

fn continues(sibling: &Element, best: &Element) -> bool {
    if sibling.prose == 0 {
        return false;
    }
    let is_twin = sibling.tag() == best.tag()
        && sibling.attribute("class") == best.attribute("class")
        && (sibling.attribute("class").is_some() || matches!(best.tag(), "section" | "article"));
    is_twin || (2 * sibling.prose > sibling.size && (tags::is_prose(sibling.tag()) || table::is_data(sibling)))
}
