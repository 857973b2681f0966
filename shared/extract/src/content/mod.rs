//! Chooses the part of a page that is its content.
//!
//! The elements that a reader can see become a tree. What its markup calls clutter is removed, the element with the
//! text is chosen from the rest, and what is left of teasers and labels in that is trimmed. How bold each step is
//! depends on the kind of page, and on the user's mode.

mod choose;
mod clutter;
mod element;
mod kind;
mod marks;
mod mathml;
mod notation;
mod teasers;
mod tex;
mod thread;
mod tree;
mod trim;

use std::collections::HashSet;

use html5ever::local_name;
use seine_model::job::ExtractMode;
use seine_model::row::Extracted;
use url::Url;

pub use self::element::{Element, Node, size_of_text};
pub use self::kind::PageKind;
pub use self::marks::{Mark, Marks};
use seine_html::dom::Tree;

/// The nodes that the user's selectors match.
#[derive(Default)]
pub struct Picks {
    /// `None` if Seine is to choose.
    pub selected: Option<HashSet<usize>>,
    pub dropped: HashSet<usize>,
}

pub struct Page<'a> {
    pub tree: Tree,
    pub picks: Picks,
    pub declared_kind: Option<PageKind>,
    pub url: Option<&'a Url>,
    pub metadata: &'a Extracted,
}

/// What each step goes by.
#[derive(Clone, Copy)]
struct Policy<'a> {
    kind: PageKind,
    mode: ExtractMode,
    url: Option<&'a Url>,
    /// Then a box that is named after cookies need not be a banner.
    is_about_cookies: bool,
}

pub fn choose(page: Page, mode: ExtractMode) -> Element {
    let mut root = tree::build(page.tree.nodes, &page.picks);
    let mut content = if page.picks.selected.is_some() {
        let mut selected = selected_in(&root);
        clutter::remove_controls(&mut selected);
        selected
    } else if mode == ExtractMode::All {
        root
    } else {
        let kind = kind::of(&root, page.declared_kind, page.url, page.metadata.published.is_some());
        let headline = page.metadata.headline.as_deref();
        let is_about_cookies = headline.is_some_and(|headline| headline.to_lowercase().contains("cookie"));
        let policy = Policy { kind, mode, url: page.url, is_about_cookies };
        clutter::remove_controls(&mut root);
        main_content(root, headline, policy)
    };
    tex::mark_formulas(&mut content);
    notation::rewrite(&mut content);
    content
}

/// Each match is a block of its own.
fn selected_in(root: &Element) -> Element {
    let mut matches = Vec::new();
    root.find_all(&|element| element.is_selected, &mut matches);
    let as_block =
        |found: &Element| Node::Element(Element::holding(local_name!("div"), vec![Node::Element(found.clone())]));
    Element::holding(local_name!("div"), matches.into_iter().map(as_block).collect())
}

fn main_content(mut page: Element, headline: Option<&str>, policy: Policy) -> Element {
    // It is taken first, because it may be in a header that is removed.
    let title = choose::title(&page, headline).cloned();
    clutter::remove(&mut page, policy);
    trim::remove_asides(&mut page, policy);
    let mut content = choose::root(&page, policy).clone();
    if policy.kind == PageKind::Thread && policy.mode != ExtractMode::Recall {
        thread::keep_posts(&mut content);
    }
    trim::trim(&mut content, policy);
    if policy.kind == PageKind::Article
        && policy.mode == ExtractMode::Balanced
        && let Some(lead) = choose::lead(&page, &content).filter(|_| !content.has_h1)
    {
        content.children.insert(0, Node::Element(lead.clone()));
    }
    if let Some(title) = title
        && !choose::has_title(&content, &title)
    {
        content.children.insert(0, Node::Element(title));
    }
    content
}
