//! Pages and their rendered form: what a page's scripts may do to it, its DOM as a page, and what rendering has added.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;
use encoding_rs::UTF_8;
use seine_model::message::{Body, Page};
use seine_model::row::{Rendering, ResponseFacts};
use seine_model::url;

use crate::page_text::PageText;
use crate::resolve::Resolver;
use crate::shell;
use crate::sniff::Html;
use seine_html::markup::{HtmlToken, Markup, StartTag};

pub const DOM_TYPE: &str = "text/html; charset=utf-8";
/// What a script calls to load or to write content.
const CALLS: [&str; 12] = [
    "fetch(",
    "XMLHttpRequest",
    ".ajax(",
    ".getJSON(",
    "import",
    "HTML",
    "document.write",
    "createElement",
    "append",
    "textContent",
    "attachShadow",
    "location",
];
const MAX_TRAITS: usize = 200;
const MAX_COMPARED_BYTES: usize = 16 << 20;
/// Rendering adds text if it brings this many new words, or else one in twenty of the page's and at least two.
const MANY_WORDS: usize = 50;
const NEW_WORDS_ONE_IN: usize = 20;
const LEAST_NEW_WORDS: usize = 2;

#[derive(Debug, PartialEq)]
pub enum Scripts {
    NotHtml,
    None,
    /// Pages with the same traits are likely to be changed alike. The traits are the scripts that a page loads, what
    /// its own scripts call, and the empty elements that they may fill.
    WithTraits(BTreeSet<String>),
}

pub fn scripts_of(page: &Page, max_decoded: usize) -> Scripts {
    let Some(html) = Html::of_page(page, max_decoded) else { return Scripts::NotHtml };
    if html.encoding.is_ascii_compatible() { scripts_in(&html.bytes) } else { scripts_in(html.text().as_bytes()) }
}

fn scripts_in(html: &[u8]) -> Scripts {
    let mut traits = BTreeSet::new();
    let mut has_script = false;
    // The start tag that came last, while nothing has followed it.
    let mut just_opened: Option<StartTag> = None;
    for token in Markup::new(html) {
        match token {
            HtmlToken::Start(tag) => {
                has_script |= shell::is_script(&tag) || (*tag.name == *b"body" && tag.get("onload", UTF_8).is_some());
                if shell::is_script(&tag) {
                    traits.extend(tag.get("src", UTF_8).map(|src| format!("src {}", without_digits(file_of(&src)))));
                }
                just_opened = Some(tag);
            }
            HtmlToken::RawText(code) if just_opened.take().is_some_and(|tag| shell::is_script(&tag)) => {
                let calls = CALLS.iter().filter(|call| memchr::memmem::find(code, call.as_bytes()).is_some());
                traits.extend(calls.map(|call| format!("call {call}")));
            }
            HtmlToken::End(name) => {
                let holds_content = matches!(&*name, b"div" | b"main" | b"section" | b"ul" | b"ol" | b"tbody" | b"p");
                if let Some(tag) = just_opened.take().filter(|tag| holds_content && tag.name == name) {
                    traits.extend(tag.get("id", UTF_8).map(|id| format!("empty {}", without_digits(&id))));
                }
            }
            HtmlToken::Text(text) if !text.trim_ascii().is_empty() => just_opened = None,
            HtmlToken::Text(_) | HtmlToken::RawText(_) => {}
        }
        if has_script && traits.len() >= MAX_TRAITS {
            break;
        }
    }
    if has_script { Scripts::WithTraits(traits) } else { Scripts::None }
}

/// One script has another relative path in each folder, and often a query that changes.
fn file_of(src: &str) -> &str {
    src.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

fn without_digits(name: &str) -> String {
    name.chars().filter(|character| !character.is_ascii_digit()).take(100).collect()
}

/// The page with its DOM in place of its body. Its other headers still hold, such as `X-Robots-Tag`.
pub fn dom_page(plain: &Page, dom: Body, rendering: Rendering) -> Page {
    let describes_body = |name: &str| matches!(name, "content-type" | "content-encoding" | "transfer-encoding");
    let mut headers: Vec<_> = plain.headers.iter().filter(|(name, _)| !describes_body(name)).cloned().collect();
    headers.push(("content-type".to_owned(), Bytes::from_static(DOM_TYPE.as_bytes())));
    let facts = ResponseFacts { content_type: Some(DOM_TYPE.to_owned()), original: None, ..plain.facts.clone() };
    Page {
        headers,
        facts,
        body: dom,
        rendering: Some(rendering.into()),
        request_head: None,
        whole_body: None,
        ..plain.clone()
    }
}

/// Whether the DOM has a link within the page's domain, or more than a little text, that the plain page lacks.
pub fn adds_content(plain: &Page, dom: &Page) -> bool {
    let (Some(before), Some(after)) = (Content::of(plain), Content::of(dom)) else { return true };
    let new_words = after.words.difference(&before.words).count();
    let enough_words = (after.words.len() / NEW_WORDS_ONE_IN).clamp(LEAST_NEW_WORDS, MANY_WORDS);
    new_words >= enough_words || !after.links.is_subset(&before.links)
}

struct Content {
    words: HashSet<String>,
    /// Without those that a script has only given a tracking parameter.
    links: HashSet<String>,
}

impl Content {
    fn of(page: &Page) -> Option<Self> {
        let html = Html::of_page(page, MAX_COMPARED_BYTES)?;
        let PageText { text, .. } = PageText::of(&html.bytes, html.encoding);
        let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());

        let page_url = url::parse(&page.url)?;
        let scan = crate::scan::scan(&html.bytes, html.encoding, crate::scan::Wanted::default());
        let resolver = Resolver::new(page_url.clone(), scan.base.as_deref(), html.page_encoding);
        let mut found = resolver.resolve_all(scan.links.iter()).0;
        found.extend(resolver.routes(scan.links.iter()));
        let ignored = seine_model::job::JobOptions::default().ignore_params;
        let mut links = HashSet::from([page.url.clone()]);
        for link in found {
            if url::parse(&link).is_some_and(|link| url::domain(&link) == url::domain(&page_url)) {
                links.insert(seine_rules::ignored_parameters::key(&link, &ignored).into_owned());
            }
        }
        Some(Self { words: words.map(str::to_owned).collect(), links })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traits(html: &str) -> Option<Vec<String>> {
        match scripts_in(html.as_bytes()) {
            Scripts::WithTraits(traits) => Some(traits.into_iter().collect()),
            _ => None,
        }
    }

    #[test]
    fn pages_of_one_template_have_the_same_traits() {
        assert_eq!(traits("<p>Text<script type='application/ld+json'>fetch(</script>"), None);
        let first = traits("<script src='../js/app.js?v=1'></script><div id=post-1> </div><div id=a>A</div>");
        assert_eq!(first.as_deref().unwrap(), ["empty post-", "src app.js"]);
        assert_eq!(first, traits("<script src='/js/app.js?v=2'></script><div id=post-22></div><div id=b>B</div>"));
        assert_eq!(traits("<script>fetch('/a')</script><style>import</style>").unwrap(), ["call fetch("]);
    }
}
