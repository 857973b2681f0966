//! Links whose `#fragment` names nothing on their page.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use percent_encoding::percent_decode_str;
use seine_archive::Sorter;
use seine_content::outline::ReferenceKind;
use seine_model::row::{Reason, ReasonCode};
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};

use super::{Breakage, BrokenLink, Judgement};
use crate::Crawl;
use crate::graph::Via;
use crate::references::OutlinedResponse;

/// Pages and their anchors are kept as hashes, since a large site has millions.
#[derive(Default)]
pub struct Fragments {
    hasher: RandomState,
    /// Each page whose anchors are all known, with its status.
    pages: HashMap<u64, Option<u16>>,
    anchors: HashSet<u64>,
    /// The links whose anchors had not been met when their pages were read.
    open_links: Sorter<OpenLink>,
}

#[derive(Serialize, Deserialize)]
struct OpenLink {
    page_hash: u64,
    /// Of the fragment as it is written, and decoded. Browsers try both.
    anchor_hashes: [u64; 2],
    url: String,
    linked_url: String,
    source_url: String,
    anchor_text: Option<String>,
}

impl Fragments {
    pub fn add_page(
        &mut self,
        crawl: &Crawl,
        page: &OutlinedResponse,
        redirects: &HashMap<String, String>,
    ) -> Result<()> {
        let OutlinedResponse { row, outline, is_html } = page;
        // A page that is cut, or that a script fills, may have anchors that we have not seen.
        let is_whole =
            row.reason.as_ref().is_none_or(|reason| reason.is(ReasonCode::Nofollow) || reason.is(ReasonCode::NoText));
        if *is_html && is_whole && row.kind == Kind::Page {
            let page_hash = self.hasher.hash_one(&*crawl.duplicate_key(&row.url));
            self.pages.insert(page_hash, row.status);
            self.anchors
                .extend(outline.anchors.iter().map(|anchor| self.hasher.hash_one((page_hash, anchor.as_str()))));
        }
        for link in outline.references.iter().filter(|reference| reference.kind == ReferenceKind::Link) {
            let Some(fragment) = link.fragment.as_deref().and_then(anchor_in) else { continue };
            let url = redirects.get(&link.url).unwrap_or(&link.url);
            let page_hash = self.hasher.hash_one(&*crawl.duplicate_key(url));
            let decoded = percent_decode_str(fragment).decode_utf8_lossy();
            let anchor_hashes = [fragment, &*decoded].map(|anchor| self.hasher.hash_one((page_hash, anchor)));
            if !anchor_hashes.iter().any(|hash| self.anchors.contains(hash)) {
                let open = OpenLink {
                    page_hash,
                    anchor_hashes,
                    url: url.clone(),
                    linked_url: format!("{}#{}", link.url, fragment.replace(char::is_control, "")),
                    source_url: row.url.clone(),
                    anchor_text: link.text.clone(),
                };
                self.open_links.push(String::new(), &open)?;
            }
        }
        Ok(())
    }

    /// Call it once every page has been added.
    pub fn each_missing(self, each: &mut dyn FnMut(BrokenLink) -> Result<()>) -> Result<()> {
        for sorted in self.open_links.sorted()? {
            let (_, link) = sorted?;
            let Some(&status) = self.pages.get(&link.page_hash) else { continue };
            if link.anchor_hashes.iter().any(|hash| self.anchors.contains(hash)) {
                continue;
            }
            let breakage = Breakage {
                judgement: Judgement::Broken,
                url: link.url,
                status,
                reason: Some(Reason::new(ReasonCode::MissingAnchor, "no element of the page has the link's #fragment")),
                found_via: Via::Link,
                found_on: None,
            };
            each(BrokenLink {
                breakage: &breakage,
                source_url: Some(&link.source_url),
                linked_url: &link.linked_url,
                via: Via::Link,
                kind: "fragment",
                anchor_text: link.anchor_text.as_deref(),
            })?;
        }
        Ok(())
    }
}

/// `None` for a fragment that needs no element: the page's top, a text to highlight, or a route or state for a script.
fn anchor_in(fragment: &str) -> Option<&str> {
    let anchor = fragment.split(":~:").next()?;
    let is_for_a_script = anchor.starts_with(['!', '/']) || anchor.contains('=');
    (!anchor.is_empty() && !anchor.eq_ignore_ascii_case("top") && !is_for_a_script).then_some(anchor)
}
