//! One pass over a page's elements, for those that may hold metadata.

use super::one_line;
use crate::content::{Mark, Marks};
use seine_html::dom::{ArenaNode, Tree};

/// The first few of a kind are near the page's top, and the rest belong to comments and teasers.
const MAX_CANDIDATES: usize = 12;

#[derive(Default)]
pub struct Tags<'a> {
    /// Each meta tag's name, property or `itemprop`, and its content.
    metas: Vec<(&'a str, &'a str)>,
    pub item_types: Vec<&'a str>,
    pub title: Option<usize>,
    pub h1s: Vec<usize>,
    pub json_ld: Vec<usize>,
    pub license_link: Option<usize>,
    /// A link in a footer to a licence of Creative Commons. Elsewhere, such a link is mostly a photo's.
    pub commons_link: Option<usize>,
    pub authors: Vec<usize>,
    pub dates: Vec<usize>,
}

impl<'a> Tags<'a> {
    pub fn find(tree: &'a Tree, elements: &[usize]) -> Self {
        let mut tags = Self::default();
        for &id in elements {
            let node = &tree.nodes[id];
            match node.tag() {
                "meta" => tags.add_meta(node),
                "title" if tree.ancestors(id).all(|outer| outer.tag() != "svg") => _ = tags.title.get_or_insert(id),
                "h1" if tags.h1s.len() < MAX_CANDIDATES => tags.h1s.push(id),
                "script" if node.attribute("type").is_some_and(|kind| kind.contains("ld+json")) => {
                    tags.json_ld.push(id)
                }
                "html" | "body" => tags.item_types.extend(node.attribute("itemtype")),
                _ if node.attributes.is_empty() && node.tag() != "time" => {}
                _ => tags.add_other(tree, id),
            }
        }
        tags
    }

    fn add_meta(&mut self, node: &'a ArenaNode) {
        let Some(content) = node.attribute("content") else { return };
        let names = ["name", "property", "itemprop"].into_iter().filter_map(|kind| node.attribute(kind));
        self.metas.extend(names.map(|name| (name.trim(), content)));
    }

    fn add_other(&mut self, tree: &'a Tree, id: usize) {
        let node = &tree.nodes[id];
        let mut is_author = false;
        let mut is_date = node.tag() == "time";
        for attribute in &node.attributes {
            let value = &*attribute.value;
            match &*attribute.name.local {
                "itemtype" => self.item_types.push(value),
                "rel" if value.split(' ').any(|rel| rel == "license") => _ = self.license_link.get_or_insert(id),
                "href" if self.commons_link.is_none() && is_commons_licence(value) => {
                    self.commons_link = is_within(tree, id, &[Mark::Footer]).then_some(id);
                }
                "rel" | "itemprop" | "class" | "id" | "data-testid" => {
                    is_author |= ["uthor", "yline", "sername"].iter().any(|part| value.contains(part))
                        && !value.contains("comment-author");
                    is_date |= ["date", "Date", "ublish", "osted"].iter().any(|part| value.contains(part));
                }
                _ => {}
            }
        }
        let is_wanted =
            (is_author && self.authors.len() < MAX_CANDIDATES) || (is_date && self.dates.len() < MAX_CANDIDATES);
        let is_in_aside =
            || tree.ancestors(id).any(|outer| outer.tag() == "aside" || outer.attribute("id") == Some("comments"));
        if !is_wanted || is_within(tree, id, &[Mark::Footer, Mark::Navigation, Mark::Related]) || is_in_aside() {
            return;
        }
        for (list, is_one) in [(&mut self.authors, is_author), (&mut self.dates, is_date)] {
            if is_one && list.len() < MAX_CANDIDATES {
                list.push(id);
            }
        }
    }

    /// The content of the first of these that the page has.
    pub fn meta(&self, names: &[&str]) -> Option<String> {
        self.metas_named(names).next()
    }

    pub fn metas_named(&self, names: &[&str]) -> impl Iterator<Item = String> {
        let of_name = |wanted: &'_ &str| {
            let wanted = *wanted;
            self.metas.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted)).collect::<Vec<_>>()
        };
        names.iter().flat_map(of_name).filter_map(|(_, content)| one_line(content))
    }
}

fn is_commons_licence(href: &str) -> bool {
    href.contains("creativecommons.org/licenses/") || href.contains("creativecommons.org/publicdomain/")
}

/// Far up, a name such as `with-navigation` is that of the whole page.
fn is_within(tree: &Tree, id: usize, unwanted: &[Mark]) -> bool {
    const LEVELS: usize = 6;
    let marks_of = |outer: &ArenaNode| Marks::of(outer.tag(), &outer.attributes).all();
    let outer = tree.ancestors(id).take(LEVELS).take_while(|outer| !matches!(outer.tag(), "body" | "main"));
    outer.map(marks_of).any(|marks| marks.has_any(unwanted))
}
