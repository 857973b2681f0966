//! A page's own title, without the site's name that its `title` element mostly has.

use super::json_ld::JsonLd;
use super::tags::Tags;
use seine_html::dom::Tree;

const MAX_BYTES: usize = 400;
const MAX_SITE_BYTES: usize = 30;
const SEPARATORS: [&str; 9] = [" | ", " - ", " – ", " — ", " · ", " :: ", " » ", " • ", " / "];

pub fn find(tree: &Tree, tags: &Tags, json_ld: &JsonLd) -> Option<String> {
    let title = tags.title.map(|id| tree.text_of(id, MAX_BYTES)).filter(|title| !title.is_empty());
    let declared = [tags.meta(&["og:title", "twitter:title"]), json_ld.text("headline"), title];
    let declared: Vec<String> = declared.into_iter().flatten().collect();
    let site = tags.meta(&["og:site_name", "application-name"]).unwrap_or_default();

    let mut ids = Vec::from_iter(tags.h1s.iter().copied().filter(|&id| !links_to_front_page(tree, id)));
    ids.sort_by_key(|&id| !tree.ancestors(id).any(|outer| matches!(outer.tag(), "article" | "main")));
    let mut h1s: Vec<String> = ids.iter().map(|&id| tree.text_of(id, MAX_BYTES)).collect();
    for h1 in &mut h1s {
        h1.truncate(h1.trim_end_matches(['¶', '§', ' ', '\u{200b}']).len());
    }
    // A site's name in an h1 is what its titles end with.
    let is_site_name = |h1: &str| {
        let ends_with_it = |title: &String| {
            title.strip_suffix(h1).is_some_and(|rest| SEPARATORS.iter().any(|end| rest.ends_with(end)))
        };
        h1.eq_ignore_ascii_case(&site) || declared.iter().any(ends_with_it)
    };
    h1s.retain(|h1| !h1.is_empty() && !is_site_name(h1));

    let likeness = |h1: &String| declared.iter().map(|title| shared_words(h1, title)).max().unwrap_or(0);
    let best = h1s.iter().rev().max_by_key(|h1| likeness(h1));
    let h1 = best.filter(|best| declared.is_empty() || h1s.len() == 1 || likeness(best) > 0);
    h1.cloned().or_else(|| Some(longest_part(declared.first()?, &site).to_owned()))
}

/// Such an h1 is the site's name or logo.
fn links_to_front_page(tree: &Tree, h1: usize) -> bool {
    tree.nodes[h1].children.iter().any(|&child| tree.nodes[child].attribute("href") == Some("/"))
}

fn shared_words(one: &str, other: &str) -> usize {
    let other = other.to_lowercase();
    let one = one.to_lowercase();
    one.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.len() > 2 && other.contains(word)).count()
}

fn longest_part<'a>(title: &'a str, site: &str) -> &'a str {
    let Some(separator) = SEPARATORS.into_iter().find(|separator| title.contains(separator)) else { return title };
    // Unless the page names its site, a short last part is taken to be that name.
    let ends_with_site =
        site.is_empty() && title.rsplit(separator).next().is_some_and(|last| last.len() <= MAX_SITE_BYTES);
    let parts =
        title.rsplit(separator).skip(usize::from(ends_with_site)).filter(|part| !part.eq_ignore_ascii_case(site));
    parts.max_by_key(|part| part.len()).unwrap_or(title)
}
