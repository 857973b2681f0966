//! What building one tree may cost.

use std::cell::Cell;

/// Elements, texts and attributes. Each takes up to 300 bytes on its way to Markdown.
const MAX_NODES: usize = 400_000;
/// A step is a look at one open element, and takes a few nanoseconds.
const MAX_STEPS: usize = 100_000_000;
const STEPS_A_TOKEN: usize = 48;

pub struct TreeBudget {
    /// Unclosed formatting elements are copied into every later block, so a small page can make a huge tree.
    max_weight: usize,
    /// About the fewest bytes of HTML that would spell out the elements so far.
    weight: Cell<usize>,
    nodes: Cell<usize>,
    steps: Cell<usize>,
}

impl TreeBudget {
    pub fn new(html_bytes: usize) -> Self {
        Self { max_weight: 3 * html_bytes + (1 << 16), weight: Cell::new(0), nodes: Cell::new(0), steps: Cell::new(0) }
    }

    pub fn charge_weight(&self, bytes: usize) {
        self.weight.update(|weight| weight + bytes);
    }

    pub fn charge_node(&self, attributes: usize) {
        self.nodes.update(|nodes| nodes + 1 + attributes);
    }

    /// The parser may search all that is open for any token, and compares each attribute of a tag with those before it.
    pub fn charge_token(&self, open_elements: usize, attributes: usize) {
        self.steps.update(|steps| steps + STEPS_A_TOKEN + open_elements + attributes * attributes / 2);
    }

    pub fn is_spent(&self) -> bool {
        self.weight.get() > self.max_weight || self.nodes.get() > MAX_NODES || self.steps.get() > MAX_STEPS
    }
}
