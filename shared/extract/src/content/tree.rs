//! From the parser's nodes to the elements that a reader can see, or can bring into view.

use std::collections::HashSet;
use std::mem::take;

use html5ever::{LocalName, local_name};

use super::element::{Element, Node};
use super::marks::Mark;
use super::{Picks, notation};
use seine_html::dom::{ArenaNode, DOCUMENT, tags};

const MAX_DEPTH: usize = 256;
const HIDING_CLASSES: [&str; 7] =
    ["hidden", "hide", "d-none", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"];
/// With less text than this, what is shown cannot be the page's content.
const LEAST_CONTENT: usize = 200;

struct Builder<'a> {
    nodes: Vec<ArenaNode>,
    picks: &'a Picks,
    /// The ids of the panels that tabs and buttons open.
    opened_ids: HashSet<String>,
}

pub fn build(nodes: Vec<ArenaNode>, picks: &Picks) -> Element {
    let has = |node: &ArenaNode, name| node.attributes.iter().any(|attribute| attribute.name.local == name);
    let controls =
        nodes.iter().filter(|node| has(node, local_name!("aria-controls")) && !has(node, local_name!("aria-haspopup")));
    let opened_ids = controls.filter_map(|node| node.attribute("aria-controls")).map(str::to_owned).collect();
    let mut builder = Builder { nodes, picks, opened_ids };
    let mut root = builder.childless(DOCUMENT);
    builder.fill(&mut root, DOCUMENT, 0);
    let (size, shown) = (root.sentences, shown_prose(&root));
    remove_hidden(&mut root, &|element| holds_the_content(element, size, shown));
    root
}

impl Builder<'_> {
    fn childless(&mut self, id: usize) -> Element {
        let node = &mut self.nodes[id];
        let mut element = Element::new(node.name.local.clone(), take(&mut node.attributes));
        if let Some(name) = tag_by_style(&element) {
            element.rename(name);
        }
        element.is_selected = self.picks.selected.as_ref().is_some_and(|selected| selected.contains(&id));
        element.is_hidden = is_hidden(&element) && !self.is_panel(&element);
        element
    }

    fn fill(&mut self, parent: &mut Element, id: usize, depth: usize) {
        let mut pending = take(&mut self.nodes[id].children);
        pending.reverse();
        parent.children.reserve_exact(pending.len());
        while let Some(id) = pending.pop() {
            let node = &mut self.nodes[id];
            if !node.is_element() {
                parent.children.push(Node::text(take(&mut node.text)));
                continue;
            }
            if self.picks.dropped.contains(&id) {
                continue;
            }
            if let Some(tex) = notation::math_of(&self.nodes, id) {
                // Pages hide MathML, and show a picture of it.
                parent.is_hidden &= parent.tag() != "span";
                parent.children.push(Node::Math(tex));
                continue;
            }
            let node = &self.nodes[id];
            parent.has_input |= node.name.local == local_name!("textarea");
            // In a table, an icon is a value such as "yes".
            if node.name.local == local_name!("svg") && parent.tag() == "td" {
                parent.children.extend(node.attribute("aria-label").map(Node::text));
            }
            if tags::is_unread(node.tag()) && node.attribute("shadowrootmode").is_none() {
                continue;
            }
            let mut element = self.childless(id);
            if depth < MAX_DEPTH {
                self.fill(&mut element, id, depth + 1);
                parent.children.push(Node::Element(element));
            } else if !element.is_hidden {
                pending.extend(self.nodes[id].children.iter().rev());
            }
        }
        parent.measure();
    }

    /// A tab's content, or the answer to a question, is hidden only until the reader asks for it.
    fn is_panel(&self, element: &Element) -> bool {
        let is_opened = element.attribute("id").is_some_and(|id| self.opened_ids.contains(id));
        let is_named_so = element.marks.all().has(Mark::Panel) && tags::is_block(element.tag());
        element.role() == "tabpanel" || is_opened || is_named_so
    }
}

fn is_hidden(element: &Element) -> bool {
    // Pages hide their whole body until a script has run.
    if matches!(element.tag(), "html" | "body") {
        return false;
    }
    // A class such as `md:block` shows the element again on a wider screen.
    let by_class = element.classes().any(|class| HIDING_CLASSES.contains(&class))
        && !element.classes().any(|class| ["block", "flex", "grid"].iter().any(|shown| class.ends_with(shown)));
    // The page behind an open dialog is hidden only from screen readers.
    let may_be_page = || {
        element.tag() == "main" || matches!(element.attribute("id"), Some("app" | "root" | "page" | "main" | "content"))
    };
    by_class
        || element.tag() == "noscript"
        || (element.tag() == "dialog" && element.attribute("open").is_none())
        || element.value_of(local_name!("hidden")).is_some_and(|value| value != "until-found")
        || (element.value_of(local_name!("aria-hidden")) == Some("true") && element.tag() != "img" && !may_be_page())
        || element.value_of(local_name!("style")).is_some_and(hides)
}

fn hides(style: &str) -> bool {
    sets(style, "display", "none") || sets(style, "visibility", "hidden")
}

/// Word processors write these as styles.
fn tag_by_style(element: &Element) -> Option<LocalName> {
    let style = element.value_of(local_name!("style")).filter(|_| element.tag() == "span")?;
    let tags = [
        ("vertical-align", "super", local_name!("sup")),
        ("vertical-align", "sub", local_name!("sub")),
        ("text-decoration", "line-through", local_name!("s")),
    ];
    tags.into_iter().find(|(property, value, _)| sets(style, property, value)).map(|(_, _, name)| name)
}

fn sets(style: &str, wanted_property: &str, wanted_value: &str) -> bool {
    style.split(';').filter_map(|rule| rule.split_once(':')).any(|(property, value)| {
        let value = value.split('!').next().unwrap_or_default();
        property.trim().eq_ignore_ascii_case(wanted_property) && value.trim().eq_ignore_ascii_case(wanted_value)
    })
}

fn shown_prose(element: &Element) -> usize {
    if element.is_hidden {
        return 0;
    }
    element.prose.saturating_sub(element.elements().map(|child| child.prose - shown_prose(child)).sum())
}

/// A page that a script builds may have its content in `noscript`, or hide it until the script has run.
fn holds_the_content(hidden: &Element, page_sentences: usize, shown_prose: usize) -> bool {
    if hidden.marks.all().has_any(&[Mark::Consent, Mark::Dialog, Mark::Navigation]) {
        return false;
    }
    let is_most = 2 * hidden.sentences > page_sentences;
    if hidden.tag() == "noscript" {
        let asks_for_scripts =
            hidden.sentences < 2 * LEAST_CONTENT && hidden.text().to_lowercase().contains("javascript");
        return !asks_for_scripts && (is_most || (hidden.prose > shown_prose && hidden.has_h1));
    }
    is_most && hidden.sentences > LEAST_CONTENT && (hidden.has_h1 || hidden.has_main || shown_prose < LEAST_CONTENT)
}

fn remove_hidden(parent: &mut Element, is_kept: &dyn Fn(&Element) -> bool) {
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        if element.is_hidden && !is_kept(element) && !element.is_or_has(&|inner| inner.is_selected) {
            return false;
        }
        remove_hidden(element, is_kept);
        true
    });
    parent.measure();
}
