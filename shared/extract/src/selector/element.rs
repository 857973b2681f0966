//! Our tree as the `selectors` crate sees it.

use std::cell::Cell;
use std::fmt;

use html5ever::ns;
use selectors::attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint};
use selectors::bloom::BloomFilter;
use selectors::context::MatchingContext;
use selectors::matching::ElementSelectorFlags;
use selectors::{Element, OpaqueElement};

use super::syntax::{Name, Syntax, Unsupported};
use seine_html::dom::{ArenaNode, DOCUMENT, Tree};

/// A step goes to another element, or reads some bytes of an attribute. A selector with `~` or `:has()` can take a
/// step for each pair of elements.
const MAX_STEPS: usize = 50_000_000;
const BYTES_A_STEP: usize = 8;

/// A tree with what matching needs besides.
pub struct Searchable<'a> {
    pub tree: &'a Tree,
    pub(super) elements: &'a [usize],
    /// For each node, the elements before and after it among its siblings.
    neighbours: Vec<[Option<usize>; 2]>,
    steps: Cell<usize>,
}

#[derive(Clone)]
pub struct ElementRef<'a> {
    pub page: &'a Searchable<'a>,
    pub id: usize,
}

impl<'a> Searchable<'a> {
    pub fn new(tree: &'a Tree, elements: &'a [usize]) -> Self {
        let mut neighbours = vec![[None; 2]; tree.nodes.len()];
        for &parent in elements {
            let mut previous: Option<usize> = None;
            for &child in tree.nodes[parent].children.iter().filter(|&&child| tree.nodes[child].is_element()) {
                neighbours[child][0] = previous;
                if let Some(previous) = previous {
                    neighbours[previous][1] = Some(child);
                }
                previous = Some(child);
            }
        }
        Self { tree, elements, neighbours, steps: Cell::new(0) }
    }

    /// Matching has cost too much, and finds nothing from now on.
    pub fn is_spent(&self) -> bool {
        self.steps.get() > MAX_STEPS
    }

    pub fn charge(&self, steps: usize) {
        self.steps.update(|before| before + steps);
    }
}

impl<'a> ElementRef<'a> {
    fn node(&self) -> &'a ArenaNode {
        &self.page.tree.nodes[self.id]
    }

    fn step_to(&self, id: Option<usize>) -> Option<Self> {
        self.page.charge(1);
        id.filter(|&id| id != DOCUMENT && !self.page.is_spent()).map(|id| Self { page: self.page, id })
    }

    fn attribute(&self, name: &str) -> Option<&'a str> {
        let value = self.node().attribute(name);
        self.page.charge(self.node().attributes.len() + value.map_or(0, str::len) / BYTES_A_STEP);
        value
    }
}

impl fmt::Debug for ElementRef<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "<{}>", self.node().tag())
    }
}

impl Element for ElementRef<'_> {
    type Impl = Syntax;

    fn opaque(&self) -> OpaqueElement {
        OpaqueElement::new(self.node())
    }

    fn parent_element(&self) -> Option<Self> {
        self.step_to(self.node().parent)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.step_to(self.page.neighbours[self.id][0])
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.step_to(self.page.neighbours[self.id][1])
    }

    fn first_element_child(&self) -> Option<Self> {
        self.step_to(self.node().children.iter().copied().find(|&child| self.page.tree.nodes[child].is_element()))
    }

    fn is_html_element_in_html_document(&self) -> bool {
        self.node().name.ns == ns!(html)
    }

    fn has_local_name(&self, name: &Name) -> bool {
        self.node().name.local == name.0
    }

    fn has_namespace(&self, namespace: &str) -> bool {
        &*self.node().name.ns == namespace
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.node().name == other.node().name
    }

    fn attr_matches(&self, _: &NamespaceConstraint<&Name>, name: &Name, test: &AttrSelectorOperation<&Name>) -> bool {
        self.attribute(&name.0).is_some_and(|value| test.eval_str(value))
    }

    fn has_id(&self, id: &Name, case: CaseSensitivity) -> bool {
        self.attribute("id").is_some_and(|own| case.eq(own.as_bytes(), id.0.as_bytes()))
    }

    fn has_class(&self, class: &Name, case: CaseSensitivity) -> bool {
        let mut classes = self.attribute("class").unwrap_or_default().split_ascii_whitespace();
        classes.any(|own| case.eq(own.as_bytes(), class.0.as_bytes()))
    }

    fn is_empty(&self) -> bool {
        let mut children = self.node().children.iter().map(|&child| &self.page.tree.nodes[child]);
        children.all(|child| !child.is_element() && child.text.is_empty())
    }

    fn is_root(&self) -> bool {
        self.node().parent == Some(DOCUMENT)
    }

    fn is_link(&self) -> bool {
        matches!(self.node().tag(), "a" | "area") && self.attribute("href").is_some()
    }

    // The rest is for a browser's shadow trees, states and styles.

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn is_pseudo_element(&self) -> bool {
        false
    }

    fn match_non_ts_pseudo_class(&self, class: &Unsupported, _: &mut MatchingContext<Syntax>) -> bool {
        match *class {}
    }

    fn match_pseudo_element(&self, element: &Unsupported, _: &mut MatchingContext<Syntax>) -> bool {
        match *element {}
    }

    fn apply_selector_flags(&self, _: ElementSelectorFlags) {}

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn has_custom_state(&self, _: &Name) -> bool {
        false
    }

    fn imported_part(&self, _: &Name) -> Option<Name> {
        None
    }

    fn is_part(&self, _: &Name) -> bool {
        false
    }

    fn add_element_unique_hashes(&self, _: &mut BloomFilter) -> bool {
        false
    }
}
