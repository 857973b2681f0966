//! A page's main content as plain text or Markdown, its metadata, and the fields that a user picks. One tree serves
//! them all, and nothing here does I/O.
//!
//! Internal to Seine: this crate's API may change in any release.

mod content;

mod fields;
mod language;
mod metadata;
mod profile;
mod rules;
mod selector;
#[cfg(test)]
mod tests;
mod write;

use seine_html::dom;
use seine_model::job::Extract;
use seine_model::row::Extracted;
use url::Url;

use crate::content::Picks;
use crate::metadata::Metadata;
pub use crate::rules::Rules;
use crate::selector::{Searchable, Selector};
use crate::write::Links;
pub use crate::write::paragraphs_as_markdown;

pub struct PageContent {
    /// `None` unless it was asked for, and empty if the page has no content.
    pub text: Option<String>,
    pub extracted: Extracted,
    /// The page is too large or too costly, and only its start was read.
    pub is_cut: bool,
    /// The rules have `select`, and the page has nothing that it matches.
    pub lacks_selected: bool,
}

/// Without a `form`, only the metadata and the fields are read. Without a `base`, URLs stay as they are written.
pub fn from_html(html: &str, base: Option<&Url>, form: Option<Extract>, rules: &Rules) -> PageContent {
    let tree = dom::parse_for_reading(html);
    let elements = tree.elements();
    let Metadata { mut extracted, declared_kind } = metadata::read(&tree, &elements, base);
    let mut is_cut = tree.is_cut;

    let mut picks = Picks::default();
    if !(rules.fields.is_empty() && rules.select.is_empty() && rules.drop.is_empty()) {
        let page = Searchable::new(&tree, &elements);
        let find_all = |selectors: &[Selector]| selectors.iter().flat_map(|selector| selector.find(&page)).collect();
        picks.selected = (!rules.select.is_empty()).then(|| find_all(&rules.select));
        picks.dropped = find_all(&rules.drop);
        if !rules.fields.is_empty() {
            let (fields, has_more) = fields::read(&rules.fields, &page, base);
            extracted.fields = Some(fields);
            is_cut |= has_more;
        }
        is_cut |= page.is_spent();
    }
    let lacks_selected = picks.selected.as_ref().is_some_and(|selected| selected.is_empty());
    let Some(form) = form else { return PageContent { text: None, extracted, is_cut, lacks_selected } };

    let page = content::Page { tree, picks, declared_kind, url: base, metadata: &extracted };
    let content = content::choose(page, rules.mode);
    let links = if form == Extract::Markdown && rules.markdown_links { Links::Kept(base) } else { Links::AsText };
    let (blocks, has_more) = write::read_blocks(&content, links);
    let plain = write::as_text(&blocks);
    profile::add_to(&mut extracted, &plain);
    let text = if form == Extract::Markdown { write::as_markdown(&blocks) } else { plain };
    PageContent { text: Some(text), extracted, is_cut: is_cut || has_more, lacks_selected }
}

/// What a row says of a text that has no markup.
pub fn describe_text(plain: &str) -> Extracted {
    let mut extracted = Extracted::default();
    profile::add_to(&mut extracted, plain);
    extracted
}
