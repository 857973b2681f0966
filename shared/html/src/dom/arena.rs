//! The flat store of nodes that html5ever builds into.

use std::borrow::Cow;
use std::cell::{Ref, RefCell};
use std::mem::take;

use html5ever::tendril::StrTendril;
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, LocalName, QualName, local_name, ns};

use super::budget::TreeBudget;

pub const DOCUMENT: usize = 0;

/// An element, or text if it has no name.
pub struct ArenaNode {
    pub name: QualName,
    pub attributes: Vec<Attribute>,
    pub text: StrTendril,
    pub children: Vec<usize>,
    pub parent: Option<usize>,
    /// It stands for the comment with which React ends a part that is still to be streamed.
    pub ends_streamed_part: bool,
}

impl ArenaNode {
    /// Empty for text.
    pub fn tag(&self) -> &str {
        &self.name.local
    }

    pub fn is_element(&self) -> bool {
        !self.name.local.is_empty()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| &*attribute.value)
    }
}

pub struct Arena {
    nodes: RefCell<Vec<ArenaNode>>,
    pub budget: TreeBudget,
}

impl Arena {
    pub fn new(budget: TreeBudget) -> Self {
        let arena = Self { nodes: RefCell::default(), budget };
        arena.create_element(QualName::new(None, ns!(html), local_name!("html")), Vec::new(), ElementFlags::default());
        arena
    }

    pub fn count(&self) -> usize {
        self.nodes.borrow().len()
    }

    /// Whether one of the nodes from number `from` on has this name.
    pub fn has_since(&self, from: usize, name: &LocalName) -> bool {
        self.nodes.borrow()[from..].iter().any(|node| node.name.local == *name)
    }

    pub fn add(&self, name: QualName, attributes: Vec<Attribute>, text: StrTendril) -> usize {
        self.budget.charge_node(attributes.len());
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(ArenaNode { name, attributes, text, children: Vec::new(), parent: None, ends_streamed_part: false });
        nodes.len() - 1
    }

    fn add_text(&self, text: StrTendril) -> usize {
        self.add(QualName::new(None, ns!(), local_name!("")), Vec::new(), text)
    }

    fn insert(&self, parent: usize, before: Option<usize>, child: NodeOrText<usize>) {
        let child = match child {
            NodeOrText::AppendNode(node) => node,
            NodeOrText::AppendText(text) => self.add_text(text),
        };
        self.remove_from_parent(&child);
        let mut nodes = self.nodes.borrow_mut();
        nodes[child].parent = Some(parent);
        let siblings = &mut nodes[parent].children;
        // The parser only works on open elements, and those are at the end.
        let at = before.and_then(|before| siblings.iter().rposition(|&sibling| sibling == before));
        siblings.insert(at.unwrap_or(siblings.len()), child);
    }
}

impl TreeSink for Arena {
    type Handle = usize;
    type Output = Vec<ArenaNode>;
    type ElemName<'a> = Ref<'a, QualName>;

    fn finish(self) -> Vec<ArenaNode> {
        self.nodes.into_inner()
    }

    fn get_document(&self) -> usize {
        DOCUMENT
    }

    fn elem_name<'a>(&'a self, target: &'a usize) -> Ref<'a, QualName> {
        Ref::map(self.nodes.borrow(), |nodes| &nodes[*target].name)
    }

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> usize {
        let bytes: usize = attributes.iter().map(|attribute| 2 + attribute.value.len()).sum();
        self.budget.charge_weight(3 + bytes);
        self.add(name, attributes, StrTendril::new())
    }

    fn create_comment(&self, comment: StrTendril) -> usize {
        let id = self.add_text(StrTendril::new());
        self.nodes.borrow_mut()[id].ends_streamed_part = &*comment == "/$";
        id
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> usize {
        self.add_text(StrTendril::new())
    }

    fn append(&self, parent: &usize, child: NodeOrText<usize>) {
        self.insert(*parent, None, child);
    }

    fn append_before_sibling(&self, sibling: &usize, child: NodeOrText<usize>) {
        self.append_based_on_parent_node(sibling, &DOCUMENT, child);
    }

    fn append_based_on_parent_node(&self, sibling: &usize, fallback: &usize, child: NodeOrText<usize>) {
        let parent = self.nodes.borrow()[*sibling].parent;
        self.insert(parent.unwrap_or(*fallback), parent.and(Some(*sibling)), child);
    }

    fn remove_from_parent(&self, target: &usize) {
        let mut nodes = self.nodes.borrow_mut();
        let Some(parent) = nodes[*target].parent.take() else { return };
        if let Some(at) = nodes[parent].children.iter().rposition(|child| child == target) {
            nodes[parent].children.remove(at);
        }
    }

    fn reparent_children(&self, node: &usize, new_parent: &usize) {
        let mut nodes = self.nodes.borrow_mut();
        for child in take(&mut nodes[*node].children) {
            nodes[child].parent = Some(*new_parent);
            nodes[*new_parent].children.push(child);
        }
    }

    fn get_template_contents(&self, target: &usize) -> usize {
        *target
    }

    fn same_node(&self, one: &usize, other: &usize) -> bool {
        one == other
    }

    fn allow_declarative_shadow_roots(&self, _: &usize) -> bool {
        false
    }

    fn parse_error(&self, _: Cow<'static, str>) {}

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}

    fn add_attrs_if_missing(&self, _: &usize, _: Vec<Attribute>) {}
}
