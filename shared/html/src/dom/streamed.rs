//! Puts the parts of a page that React has streamed where its script would put them.
//!
//! `<template id="B:0">` and some stand-in mark a place, and `<div hidden id="S:0">` comes later with the content.

use std::collections::HashMap;
use std::mem::take;

use html5ever::local_name;

use super::ArenaNode;

/// Each takes a pass over its siblings.
const MAX_PARTS: usize = 1000;

pub fn put_in_place(nodes: &mut [ArenaNode]) {
    let mut places = HashMap::new();
    let mut parts = Vec::new();
    for (id, node) in nodes.iter().enumerate() {
        if node.name.local == local_name!("template") {
            let number = ["B:", "P:"].into_iter().find_map(|kind| number_of(node, kind));
            places.extend(number.map(|number| (number, id)));
        } else if node.name.local == local_name!("div") && node.attribute("hidden").is_some() {
            parts.extend(number_of(node, "S:").map(|number| (number, id)));
        }
    }
    for (number, part) in parts.into_iter().take(MAX_PARTS) {
        match places.remove(&number).filter(|&place| !is_within(nodes, place, part)) {
            Some(place) => fill_place(nodes, place, part),
            None => nodes[part].attributes.clear(),
        }
    }
}

/// An application may put a prefix before the ids.
fn number_of(node: &ArenaNode, kind: &str) -> Option<String> {
    let (prefix, number) = node.attribute("id")?.rsplit_once(kind)?;
    number.bytes().all(|digit| digit.is_ascii_hexdigit()).then(|| format!("{prefix}{number}"))
}

fn is_within(nodes: &[ArenaNode], inner: usize, outer: usize) -> bool {
    std::iter::successors(Some(inner), |&id| nodes[id].parent).any(|id| id == outer)
}

fn fill_place(nodes: &mut [ArenaNode], place: usize, part: usize) {
    let Some(parent) = nodes[place].parent else { return };
    let siblings = &nodes[parent].children;
    let Some(start) = siblings.iter().position(|&sibling| sibling == place) else { return };
    let has_stand_in = number_of(&nodes[place], "B:").is_some();
    let stand_ins = siblings[start..].iter().position(|&sibling| nodes[sibling].ends_streamed_part);
    let end = start + stand_ins.filter(|_| has_stand_in).unwrap_or(1);
    let content = take(&mut nodes[part].children);
    for &child in &content {
        nodes[child].parent = Some(parent);
    }
    nodes[parent].children.splice(start..end, content);
}
