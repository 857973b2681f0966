//! The same findings from the tree that html5ever builds, as a browser would.

use html5ever::ns;

use super::{Regions, Scan, Tag, Wanted};
use crate::dom::{self, ArenaNode};

/// Links count also where the tree has no place for them, as in the stream: a `frame` without its `frameset`, say.
pub fn scan(html: &str, wanted: Wanted) -> Scan {
    read(&dom::parse(html, |name| matches!(name, "a" | "area" | "frame" | "iframe" | "link" | "meta")), wanted)
}

pub fn read(nodes: &[ArenaNode], wanted: Wanted) -> Scan {
    let mut scan = Scan::default();
    for node in nodes.iter().filter(|node| !node.name.local.is_empty()) {
        let name = &*node.name.local;
        scan.add_element(node, || regions_of(node, nodes), wanted);
        let text = || node.children.iter().map(|&child| &*nodes[child].text).collect::<String>();
        match (name, node.name.ns == ns!(html)) {
            ("title", true) if scan.title.is_none() => scan.title = Some(text()).filter(|text| !text.is_empty()),
            ("noscript", true) => scan.add_noscript(text(), wanted),
            ("style", _) if wanted.assets => scan.add_style(&text()),
            _ => {}
        }
    }
    scan
}

fn regions_of(node: &ArenaNode, nodes: &[ArenaNode]) -> Regions {
    let mut regions = Regions::default();
    for element in std::iter::successors(Some(node), |node| nodes.get(node.parent?)) {
        let attributes = element.attributes.iter();
        let attributes = attributes.map(|attribute| (attribute.name.local.as_bytes(), str::as_bytes(&attribute.value)));
        regions = regions.within(element.name(), attributes);
    }
    regions
}

impl Tag for ArenaNode {
    fn name(&self) -> &[u8] {
        self.name.local.as_bytes()
    }

    fn get(&self, attribute: &str) -> Option<String> {
        // Only in SVG does the parser take `xlink:href` apart.
        let found = self.attributes.iter().find(|candidate| match &candidate.name.prefix {
            Some(prefix) => attribute.split_once(':') == Some((prefix, &candidate.name.local)),
            None => &*candidate.name.local == attribute,
        });
        found.map(|found| found.value.to_string())
    }
}
