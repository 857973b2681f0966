//! The elements that content is chosen from. Their tree is shallow enough for recursion.

use std::ops::Deref;

use html5ever::tendril::StrTendril;
use html5ever::{Attribute, LocalName, local_name};

use super::marks::Marks;
use seine_html::dom::tags;

/// A block with less prose than this is a label, a name or a price more often than a sentence.
const SENTENCE_SIZE: usize = 60;

#[derive(Clone)]
pub enum Node {
    Text(Text),
    /// TeX, with its dollar signs.
    Math(String),
    Element(Element),
}

/// It keeps its size, since the totals are added up again after each step.
#[derive(Clone)]
pub struct Text {
    written: StrTendril,
    size: usize,
}

#[derive(Clone, Default)]
pub struct Element {
    name: LocalName,
    attributes: Vec<Attribute>,
    pub children: Vec<Node>,
    pub marks: Marks,
    is_block: bool,
    is_link: bool,
    has_main_role: bool,
    /// The page does not show it as it is loaded.
    pub is_hidden: bool,
    /// The user's `select` matches it.
    pub is_selected: bool,
    /// Bytes of text, without whitespace. Bytes favour the scripts that say more in a character.
    pub size: usize,
    /// The part of `size` that is outside links.
    pub prose: usize,
    /// The part of `prose` that is in blocks long enough to be sentences.
    pub sentences: usize,
    /// The part of `prose` that is in none of its blocks.
    pub loose: usize,
    pub links: usize,
    /// All its nodes and all their bytes, which is what it costs to read its text.
    pub extent: usize,
    pub has_h1: bool,
    pub has_main: bool,
    /// It holds something to type into.
    pub has_input: bool,
    pub has_code: bool,
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.written
    }
}

impl Node {
    pub fn text(written: impl Into<StrTendril>) -> Self {
        let written = written.into();
        Self::Text(Text { size: size_of_text(&written), written })
    }

    pub fn element(&self) -> Option<&Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.size,
            Self::Math(tex) => size_of_text(tex),
            Self::Element(element) => element.size,
        }
    }
}

impl Element {
    pub fn new(name: LocalName, attributes: Vec<Attribute>) -> Self {
        let mut element = Self { marks: Marks::of(&name, &attributes), attributes, ..Self::default() };
        element.rename(name);
        element
    }

    pub fn holding(name: LocalName, children: Vec<Node>) -> Self {
        let mut element = Self { children, ..Self::new(name, Vec::new()) };
        element.measure();
        element
    }

    pub fn tag(&self) -> &str {
        &self.name
    }

    pub fn rename(&mut self, name: LocalName) {
        self.name = name;
        self.is_block = tags::is_block(self.tag());
        self.is_link = self.tag() == "a" && self.attribute("href").is_some();
        self.has_main_role = self.tag() == "main" || self.role() == "main";
        self.has_input = self.tag() == "input" && self.is_for_typing();
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| &*attribute.value)
    }

    /// As `attribute`, but faster, for what is asked of every element.
    pub fn value_of(&self, name: LocalName) -> Option<&str> {
        self.attributes.iter().find(|attribute| attribute.name.local == name).map(|attribute| &*attribute.value)
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.value_of(local_name!("class")).unwrap_or_default().split_ascii_whitespace()
    }

    pub fn has_class(&self, wanted: &str) -> bool {
        self.classes().any(|class| class == wanted)
    }

    pub fn role(&self) -> &str {
        self.value_of(local_name!("role")).unwrap_or_default()
    }

    pub fn is_main(&self) -> bool {
        self.size > 0 && self.has_main_role
    }

    pub fn is_heading(&self) -> bool {
        tags::heading_level(self.tag()).is_some()
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.children.iter().filter_map(Node::element)
    }

    pub fn elements_mut(&mut self) -> impl Iterator<Item = &mut Element> {
        self.children
            .iter_mut()
            .filter_map(|child| if let Node::Element(element) = child { Some(element) } else { None })
    }

    /// Its own text runs on around its children, as a sentence does around a name.
    pub fn is_running_text(&self) -> bool {
        let own_texts = self.children.iter().filter(|child| matches!(child, Node::Text(text) if text.size > 0));
        matches!(self.tag(), "p" | "li" | "td") && own_texts.count() > 1
    }

    /// The first descendant that passes.
    pub fn find(&self, test: &dyn Fn(&Element) -> bool) -> Option<&Element> {
        self.elements().find_map(|child| if test(child) { Some(child) } else { child.find(test) })
    }

    /// Whether it passes, or any of its descendants does.
    pub fn is_or_has(&self, test: &dyn Fn(&Element) -> bool) -> bool {
        test(self) || self.find(test).is_some()
    }

    /// Adds the descendants that pass, without looking into them.
    pub fn find_all<'a>(&'a self, test: &dyn Fn(&Element) -> bool, found: &mut Vec<&'a Element>) {
        for child in self.elements() {
            if test(child) { found.push(child) } else { child.find_all(test, found) }
        }
    }

    /// The heading that its text begins with.
    pub fn opening_heading(&self) -> Option<&Element> {
        let first = self.children.iter().find(|child| child.size() > 0)?.element()?;
        if first.is_heading() { Some(first) } else { first.opening_heading() }
    }

    /// Removes the descendants that pass, without looking into them.
    pub fn remove(&mut self, test: &dyn Fn(&Element) -> bool) {
        self.children.retain(|child| !child.element().is_some_and(test));
        for child in self.elements_mut() {
            child.remove(test);
        }
        self.measure();
    }

    /// The text as written, with a newline for each `br` and around blocks.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write_text(&mut text);
        text
    }

    /// The text on one line, or nothing if there is much of it. So nested elements can each be asked for theirs.
    pub fn short_text(&self) -> String {
        const MAX_SIZE: usize = 200;
        const MAX_EXTENT: usize = 2000;
        if self.size > MAX_SIZE || self.extent > MAX_EXTENT {
            return String::new();
        }
        self.text().split_whitespace().collect::<Vec<_>>().join(" ")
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
                Node::Math(tex) => out.push_str(tex),
                Node::Element(element) if element.tag() == "br" => out.push('\n'),
                Node::Element(element) => element.write_text(out),
            }
        }
        end_line(out);
    }

    /// Brings the totals up to date with the children.
    pub fn measure(&mut self) {
        self.has_code = self.name == local_name!("pre");
        (self.size, self.prose, self.sentences, self.loose, self.links) = (0, 0, 0, 0, 0);
        (self.has_h1, self.has_main) = (false, false);
        self.extent = self.children.len();
        for child in &self.children {
            let size = child.size();
            self.size += size;
            let element = match child {
                Node::Element(element) => element,
                Node::Text(_) | Node::Math(_) => {
                    self.prose += size;
                    self.loose += size;
                    self.extent += if let Node::Text(text) = child { text.len() } else { size };
                    continue;
                }
            };
            self.prose += element.prose;
            self.sentences += element.sentences;
            self.loose += element.loose;
            self.links += element.links;
            self.extent += element.extent;
            self.has_h1 |= element.has_h1;
            self.has_main |= element.has_main;
            self.has_input |= element.has_input;
            self.has_code |= element.has_code;
        }
        if self.is_link {
            (self.prose, self.sentences, self.loose, self.links) = (0, 0, 0, 1);
        } else if self.is_block {
            self.sentences += if self.loose >= SENTENCE_SIZE { self.loose } else { 0 };
            self.loose = 0;
        }
        self.has_h1 |= self.name == local_name!("h1") && self.size > 0;
        self.has_main |= self.is_main();
    }

    fn is_for_typing(&self) -> bool {
        matches!(self.attribute("type"), None | Some("text" | "email" | "search" | "password" | "tel"))
    }
}

pub fn size_of_text(text: &str) -> usize {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count()
}
