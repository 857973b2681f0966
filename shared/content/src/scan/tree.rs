//! The same findings from the tree that html5ever builds, as a browser would.

use std::borrow::Cow;

use html5ever::ns;
use seine_html::dom::{self, ArenaNode};

use super::{Regions, Scan, Tag, Wanted};

/// Links count also where the tree has no place for them, as in the stream: a `frame` without its `frameset`, say.
/// `None` if the whole tree would cost too much.
pub fn scan(html: &str, wanted: Wanted) -> Option<Scan> {
    let tree = dom::parse(html, |name| matches!(name, "a" | "area" | "frame" | "iframe" | "link" | "meta"));
    if tree.is_cut { None } else { Some(read(&tree.nodes, wanted)) }
}

pub fn read(nodes: &[ArenaNode], wanted: Wanted) -> Scan {
    let mut scan = Scan::default();
    let regions = if wanted.regions.is_empty() { Vec::new() } else { regions_of_all(nodes) };
    for (id, node) in nodes.iter().enumerate().filter(|(_, node)| !node.name.local.is_empty()) {
        let name = &*node.name.local;
        scan.add_element(node, || regions.get(id).copied().unwrap_or_default(), wanted);
        let text = || node.children.iter().map(|&child| &*nodes[child].text).collect::<String>();
        match (name, node.name.ns == ns!(html)) {
            ("title", true) if scan.title.is_none() => scan.title = Some(text()).filter(|text| !text.is_empty()),
            ("noscript", true) => scan.add_noscript(text(), wanted),
            ("style", _) if wanted.assets => scan.add_style(&text()),
            ("script", true) if wanted.archival => scan.add_script(&text()),
            _ => {}
        }
    }
    scan
}

/// From the roots down, so that each element's attributes are read once.
fn regions_of_all(nodes: &[ArenaNode]) -> Vec<Regions> {
    let mut regions = vec![Regions::default(); nodes.len()];
    let mut pending: Vec<usize> = (0..nodes.len()).filter(|&id| nodes[id].parent.is_none()).collect();
    while let Some(id) = pending.pop() {
        let element = &nodes[id];
        let attributes = element.attributes.iter();
        let attributes = attributes.map(|attribute| (attribute.name.local.as_bytes(), str::as_bytes(&attribute.value)));
        let outer = element.parent.map_or(Regions::default(), |parent| regions[parent]);
        regions[id] = outer.within(element.name(), attributes);
        pending.extend(&element.children);
    }
    regions
}

impl Tag for ArenaNode {
    fn name(&self) -> &[u8] {
        self.name.local.as_bytes()
    }

    fn value(&self, attribute: &str) -> Option<Cow<'_, str>> {
        // Only in SVG does the parser take `xlink:href` apart.
        let found = self.attributes.iter().find(|candidate| match &candidate.name.prefix {
            Some(prefix) => attribute.split_once(':') == Some((prefix, &candidate.name.local)),
            None => &*candidate.name.local == attribute,
        });
        found.map(|found| Cow::Borrowed(&*found.value))
    }
}
