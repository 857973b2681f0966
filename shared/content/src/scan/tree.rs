//! The same findings from the tree that html5ever builds, as a browser would.

use html5ever::ns;

use super::{Regions, Scan, Tag, Wanted};
use crate::dom::{self, Slot};

/// Links count also where the tree has no place for them, as in the stream: a `frame` without its `frameset`, say.
pub fn scan(html: &str, wanted: Wanted) -> Scan {
    read(&dom::parse(html, |name| matches!(name, "a" | "area" | "frame" | "iframe" | "link" | "meta")), wanted)
}

pub fn read(nodes: &[Slot], wanted: Wanted) -> Scan {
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

fn regions_of(node: &Slot, nodes: &[Slot]) -> Regions {
    std::iter::successors(Some(node), |node| nodes.get(node.parent?)).fold(Regions::default(), |regions, element| {
        regions.within(
            element.name(),
            element.attributes.iter().map(|it| (it.name.local.as_bytes(), str::as_bytes(&it.value))),
        )
    })
}

impl Tag for Slot {
    fn name(&self) -> &[u8] {
        self.name.local.as_bytes()
    }

    fn get(&self, attribute: &str) -> Option<String> {
        // Only in SVG does the parser take `xlink:href` apart.
        let found = self.attributes.iter().find(|it| match &it.name.prefix {
            Some(prefix) => attribute.split_once(':') == Some((prefix, &it.name.local)),
            None => &*it.name.local == attribute,
        });
        found.map(|it| it.value.to_string())
    }
}
