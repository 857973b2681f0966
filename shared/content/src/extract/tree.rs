//! The visible part of a page, as a tree that is shallow enough for recursion.

use std::mem::take;

use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName};

use crate::dom::{ArenaNode, DOCUMENT, tags};

const MAX_DEPTH: usize = 256;
const HIDING_CLASSES: [&str; 7] =
    ["hidden", "hide", "d-none", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"];

#[derive(Clone)]
pub enum Node {
    Text(StrTendril),
    Element(Element),
}

#[derive(Clone)]
pub struct Element {
    name: LocalName,
    attributes: Vec<Attribute>,
    pub children: Vec<Node>,
    /// Bytes of text, without whitespace. Bytes favour the scripts that say more in a character.
    pub size: usize,
    /// The part of `size` that is outside links.
    pub prose: usize,
    /// All its nodes and all their bytes, which is what it costs to read its text.
    pub extent: usize,
    pub has_h1: bool,
    pub has_main: bool,
}

impl Element {
    pub fn tag(&self) -> &str {
        &self.name
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| &*attribute.value)
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.attribute("class").unwrap_or_default().split_ascii_whitespace()
    }

    pub fn role(&self) -> &str {
        self.attribute("role").unwrap_or_default()
    }

    pub fn is_main(&self) -> bool {
        self.size > 0 && (self.tag() == "main" || self.role() == "main")
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.children.iter().filter_map(|child| match child {
            Node::Element(element) => Some(element),
            Node::Text(_) => None,
        })
    }

    /// The first descendant that passes.
    pub fn find(&self, test: &dyn Fn(&Element) -> bool) -> Option<&Element> {
        self.elements().find_map(|child| if test(child) { Some(child) } else { child.find(test) })
    }

    /// The text as written, with a newline for each `br` and around blocks.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write_text(&mut text);
        text
    }

    fn write_text(&self, out: &mut String) {
        let end_line = |out: &mut String| {
            if tags::is_block(self.tag()) && !out.is_empty() && !out.ends_with('\n') {
                out.push('\n');
            }
        };
        end_line(out);
        for child in &self.children {
            match child {
                Node::Text(text) => out.push_str(text),
                Node::Element(element) if element.tag() == "br" => out.push('\n'),
                Node::Element(element) => element.write_text(out),
            }
        }
        end_line(out);
    }

    /// Brings the totals up to date with the children.
    pub fn measure(&mut self) {
        let mut size = 0;
        let mut prose = 0;
        let mut extent = self.children.len();
        for child in &self.children {
            match child {
                Node::Element(element) => {
                    size += element.size;
                    prose += element.prose;
                    extent += element.extent;
                }
                Node::Text(text) => {
                    let text_size = size_of_text(text);
                    size += text_size;
                    prose += text_size;
                    extent += text.len();
                }
            }
        }
        self.size = size;
        self.extent = extent;
        self.prose = if self.tag() == "a" && self.attribute("href").is_some() { 0 } else { prose };
        self.has_h1 = (self.tag() == "h1" && size > 0) || self.elements().any(|child| child.has_h1);
        self.has_main = self.is_main() || self.elements().any(|child| child.has_main);
    }

    fn is_hidden(&self) -> bool {
        // Pages hide their whole body until a script has run.
        if matches!(self.tag(), "html" | "body") {
            return false;
        }
        // A class such as `md:block` shows the element again on a wider screen.
        let by_class = self.classes().any(|class| HIDING_CLASSES.contains(&class))
            && !self.classes().any(|class| ["block", "flex", "grid"].iter().any(|shown| class.ends_with(shown)));
        by_class
            || tags::is_unread(self.tag())
            || (self.tag() == "dialog" && self.attribute("open").is_none())
            || self.attribute("hidden").is_some_and(|value| value != "until-found")
            || (self.attribute("aria-hidden") == Some("true") && self.tag() != "img" && !self.may_be_page())
            || self.attribute("style").is_some_and(hides)
    }

    /// The page behind an open dialog is hidden only from screen readers.
    fn may_be_page(&self) -> bool {
        self.tag() == "main" || matches!(self.attribute("id"), Some("app" | "root" | "page" | "main" | "content"))
    }
}

pub fn size_of_text(text: &str) -> usize {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count()
}

fn hides(style: &str) -> bool {
    style.to_ascii_lowercase().split(';').filter_map(|rule| rule.split_once(':')).any(|(property, value)| {
        let value = value.split('!').next().unwrap_or_default();
        matches!((property.trim(), value.trim()), ("display", "none") | ("visibility", "hidden"))
    })
}

pub fn build(mut nodes: Vec<ArenaNode>) -> Element {
    let mut root = childless(&mut nodes[DOCUMENT]);
    fill(&mut root, &mut nodes, DOCUMENT, 0);
    root
}

fn childless(node: &mut ArenaNode) -> Element {
    let name = node.name.local.clone();
    let attributes = take(&mut node.attributes);
    Element { name, attributes, children: Vec::new(), size: 0, prose: 0, extent: 0, has_h1: false, has_main: false }
}

fn fill(parent: &mut Element, nodes: &mut [ArenaNode], id: usize, depth: usize) {
    let mut pending = take(&mut nodes[id].children);
    pending.reverse();
    parent.children.reserve_exact(pending.len());
    while let Some(id) = pending.pop() {
        if nodes[id].name.local.is_empty() {
            parent.children.push(Node::Text(take(&mut nodes[id].text)));
            continue;
        }
        let mut element = childless(&mut nodes[id]);
        if element.is_hidden() {
            continue;
        }
        if depth == MAX_DEPTH {
            pending.extend(nodes[id].children.iter().rev());
            continue;
        }
        fill(&mut element, nodes, id, depth + 1);
        parent.children.push(Node::Element(element));
    }
    parent.measure();
}
