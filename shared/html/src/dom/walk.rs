//! Reading the nodes of a tree in the order of the page, without recursion.

use super::{ArenaNode, DOCUMENT, Raised, Tree, tags};

/// Elements within elements may each have their text read, so one reading looks at no more nodes than this.
const NODES_A_BYTE: usize = 4;

impl Tree {
    /// The numbers of all elements.
    pub fn elements(&self) -> Vec<usize> {
        let mut elements = Vec::with_capacity(self.nodes.len() / 2);
        let mut pending: Vec<usize> = self.nodes[DOCUMENT].children.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            if self.nodes[id].is_element() {
                elements.push(id);
                pending.extend(self.nodes[id].children.iter().rev());
            }
        }
        elements
    }

    pub fn ancestors(&self, id: usize) -> impl Iterator<Item = &ArenaNode> {
        std::iter::successors(self.nodes[id].parent, |&parent| self.nodes[parent].parent).map(|id| &self.nodes[id])
    }

    /// The text directly in an element such as `script`, as it is written.
    pub fn raw_text(&self, id: usize) -> String {
        self.nodes[id].children.iter().map(|&child| &*self.nodes[child].text).collect()
    }

    /// The start of an element's text, on one line.
    pub fn text_of(&self, id: usize, most_bytes: usize) -> String {
        let mut text = String::new();
        let mut pending = vec![self.nodes[id].children.iter()];
        let mut open_blocks = vec![false];
        for _ in 0..most_bytes * NODES_A_BYTE {
            let Some(children) = pending.last_mut().filter(|_| text.len() < most_bytes) else { break };
            let Some(node) = children.next().map(|&child| &self.nodes[child]) else {
                pending.pop();
                if open_blocks.pop() == Some(true) {
                    add_collapsed(&mut text, " ");
                }
                continue;
            };
            if !node.is_element() {
                add_collapsed(&mut text, &node.text[..node.text.floor_char_boundary(most_bytes * NODES_A_BYTE)]);
            } else if !tags::is_unread(node.tag()) {
                let is_block = tags::is_block(node.tag()) || node.tag() == "br";
                if is_block {
                    add_collapsed(&mut text, " ");
                }
                if node.tag() == "sup" {
                    text.push_str(self.sign_before(node, &text));
                }
                pending.push(node.children.iter());
                open_blocks.push(is_block);
            }
        }
        text[..text.floor_char_boundary(most_bytes)].trim_end().to_owned()
    }

    fn sign_before(&self, sup: &ArenaNode, before: &str) -> &'static str {
        const MAX_BYTES: usize = 64;
        let raised = sup.children.first().map_or("", |&first| &self.nodes[first].text);
        match Raised::of(raised[..raised.floor_char_boundary(MAX_BYTES)].trim(), before) {
            Raised::Plain => "",
            Raised::Cents => ".",
            Raised::Exponent => "^",
        }
    }
}

fn add_collapsed(out: &mut String, text: &str) {
    for letter in text.chars() {
        if letter.is_whitespace() {
            if !out.is_empty() && !out.ends_with(' ') {
                out.push(' ');
            }
        } else if !letter.is_control() {
            out.push(letter);
        }
    }
}
