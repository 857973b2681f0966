//! Links that a check has never requested, since a limit or a rule kept them out.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use seine_content::outline::{Reference, ReferenceKind};
use seine_model::job::DropReason;
use seine_model::row::{Reason, ReasonCode};
use seine_model::url::{self, Lineage};
use seine_rules::{actions, unsafe_links};

use super::{Breakage, Judgement};
use crate::Crawl;
use crate::graph::Via;

/// The URLs that have rows, as hashes.
#[derive(Default)]
pub struct RequestedUrls {
    hasher: RandomState,
    hashes: HashSet<u64>,
}

impl RequestedUrls {
    pub fn add(&mut self, crawl: &Crawl, url: &str) {
        self.hashes.insert(self.hasher.hash_one(&*crawl.duplicate_key(url)));
    }

    /// Whether it is something that a check requests, and has no row.
    pub fn lacks(&self, crawl: &Crawl, reference: &Reference) -> bool {
        use ReferenceKind::{Feed, Redirect, Related, Sitemap};
        !matches!(reference.kind, Related | Sitemap | Feed | Redirect)
            && !self.hashes.contains(&self.hasher.hash_one(&*crawl.duplicate_key(&reference.url)))
    }
}

/// `None` for a link that the user has excluded, or that is an action. A site has thousands of those.
pub fn judge(crawl: &Crawl, link: &str, page: &str) -> Option<Breakage> {
    let options = &crawl.job.options;
    let url = url::parse(link)?;
    let lineage = Lineage::seed(false).link_from(page);
    if options.exclude.iter().any(|pattern| pattern.matches(&url)) || actions::is_action(&url, &lineage, options) {
        return None;
    }
    let words = if crawl.job.counts.has_dropped(DropReason::Unsafe) && unsafe_links::is_unsafe(&url, &lineage, options)
    {
        "it seems to log out or to change something"
    } else {
        "a limit or a rule kept it out, which `seine why` names"
    };
    Some(Breakage {
        judgement: Judgement::Unchecked,
        url: link.to_owned(),
        status: None,
        reason: Some(Reason::new(ReasonCode::NotRequested, words)),
        found_via: Via::Link,
        found_on: None,
    })
}
