//! Who has written a page. Several names have a semicolon between them.

use super::json_ld::JsonLd;
use super::tags::Tags;
use seine_html::dom::Tree;

const METAS: [&str; 7] =
    ["author", "article:author", "citation_author", "dc.creator", "dcterms.creator", "parsely-author", "byl"];
const MAX_NAME_BYTES: usize = 80;
const MAX_NAME_WORDS: usize = 8;
/// In lower case.
const LEAD_INS: [&str; 11] =
    ["written by", "posted by", "story by", "words by", "started by", "by", "authors", "author", "von", "par", "por"];

pub fn find(tree: &Tree, tags: &Tags, json_ld: &JsonLd) -> Option<String> {
    let in_json_ld = json_ld.names("author").into_iter().filter_map(|written| name_in(&written)).collect();
    let in_meta = |meta: &str| joined(tags.metas_named(&[meta]).filter_map(|written| name_in(&written)).collect());
    joined(in_json_ld).or_else(|| METAS.into_iter().find_map(in_meta)).or_else(|| in_byline(tree, tags))
}

fn joined(mut names: Vec<String>) -> Option<String> {
    const MAX_NAMES: usize = 20;
    names.dedup();
    names.truncate(MAX_NAMES);
    (!names.is_empty()).then(|| names.join("; "))
}

/// A byline also holds a date and a job title, and the name is in the first link or marked element within it.
fn in_byline(tree: &Tree, tags: &Tags) -> Option<String> {
    tags.authors.iter().find_map(|&id| {
        let is_outer =
            tags.authors.iter().any(|&inner| tree.ancestors(inner).any(|outer| std::ptr::eq(outer, &tree.nodes[id])));
        let link = tree.nodes[id].children.iter().copied().filter(|&child| tree.nodes[child].tag() == "a");
        let mut places = link.chain((!is_outer).then_some(id));
        places.find_map(|place| name_in(&tree.text_of(place, 2 * MAX_NAME_BYTES)))
    })
}

/// `None` for an address, a sentence or a label.
fn name_in(written: &str) -> Option<String> {
    let mut name = written.split(['|', '•', '·']).next()?.trim();
    for lead_in in LEAD_INS {
        if let Some((start, rest)) = name.split_at_checked(lead_in.len())
            && start.eq_ignore_ascii_case(lead_in)
            && (rest.is_empty() || rest.starts_with([' ', ':']))
        {
            name = rest.trim_start_matches([' ', ':']);
        }
    }
    let name = [" on ", " - ", " — ", " » "].into_iter().fold(name, |name, end| name.split(end).next().unwrap_or(name));
    let is_name = name.len() <= MAX_NAME_BYTES
        && name.split(' ').count() <= MAX_NAME_WORDS
        && name.chars().filter(|letter| letter.is_alphabetic()).count() > 1
        && !name.contains("://")
        && !name.starts_with(['/', '{']);
    is_name.then(|| name.trim_end_matches([',', ' ']).to_owned())
}
