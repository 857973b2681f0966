//! Who has written a page. Several names have a semicolon between them.

use super::date;
use super::json_ld::JsonLd;
use super::tags::Tags;
use seine_html::dom::Tree;

const METAS: [&str; 7] =
    ["author", "article:author", "citation_author", "dc.creator", "dcterms.creator", "parsely-author", "byl"];
const MAX_NAMES: usize = 20;
const MAX_NAME_BYTES: usize = 80;
const MAX_NAME_WORDS: usize = 8;
/// In lower case.
const LEAD_INS: [&str; 8] =
    ["written by", "posted by", "story by", "words by", "started by", "by", "authors", "author"];
/// These can also begin a name, as in Von Miller.
const DOUBTFUL_LEAD_INS: [&str; 3] = ["von", "par", "por"];
/// What a site shows in the place of the reader's own name.
const LABELS: [&str; 7] = ["sign in", "sign up", "log in", "login", "register", "username", "my account"];

pub fn find(tree: &Tree, tags: &Tags, json_ld: &JsonLd) -> Option<String> {
    let in_json_ld = json_ld.names("author").into_iter().filter_map(|written| name_in(&written)).collect();
    let in_meta = |meta: &str| joined(tags.metas_named(&[meta]).filter_map(|written| name_in(&written)).collect());
    joined(in_json_ld).or_else(|| METAS.into_iter().find_map(in_meta)).or_else(|| in_byline(tree, tags))
}

fn joined(mut names: Vec<String>) -> Option<String> {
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
        let line = tree.text_of(id, 2 * MAX_NAME_BYTES);
        let linked: Vec<String> =
            link.take(MAX_NAMES).filter_map(|link| name_in(&tree.text_of(link, 2 * MAX_NAME_BYTES))).collect();
        let ends_a_list = |name: &String| [" and ", " & "].iter().any(|and| line.contains(&format!("{and}{name}")));
        let names = linked.iter().rposition(ends_a_list).map_or(1, |last| last + 1);
        joined(linked.into_iter().take(names).collect()).or_else(|| name_in(&line).filter(|_| !is_outer))
    })
}

/// `None` for an address, a sentence or a label.
fn name_in(written: &str) -> Option<String> {
    let mut name = written.split(['|', '•', '·']).next()?.trim();
    let has_three_words = name.split(' ').count() > 2;
    for lead_in in LEAD_INS.into_iter().chain(DOUBTFUL_LEAD_INS.into_iter().filter(|_| has_three_words)) {
        if let Some((start, rest)) = name.split_at_checked(lead_in.len())
            && start.eq_ignore_ascii_case(lead_in)
            && (rest.is_empty() || rest.starts_with([' ', ':']))
        {
            name = rest.trim_start_matches([' ', ':']);
        }
    }
    let ends = [" on ", " - ", " — ", " » ", " Edited by ", " Reviewed by "];
    let name = without_date(ends.into_iter().fold(name, |name, end| name.split(end).next().unwrap_or(name)));
    let is_name = name.len() <= MAX_NAME_BYTES
        && name.split(' ').count() <= MAX_NAME_WORDS
        && name.chars().filter(|letter| letter.is_alphabetic()).count() > 1
        && !LABELS.iter().any(|label| name.eq_ignore_ascii_case(label))
        && !name.contains("://")
        && !name.starts_with(['/', '{']);
    is_name.then(|| name.trim_end_matches([',', ' ']).to_owned())
}

/// For a line such as `Ann Lee March 25, 2015`.
fn without_date(line: &str) -> &str {
    let mut numbers =
        line.match_indices(' ').filter(|(at, _)| line[at + 1..].starts_with(|letter: char| letter.is_ascii_digit()));
    let before_month = numbers.next().and_then(|(at, _)| line[..at].rsplit_once(' '));
    before_month.filter(|(_, word)| date::month(&word.to_lowercase()).is_some()).map_or(line, |(name, _)| name)
}
