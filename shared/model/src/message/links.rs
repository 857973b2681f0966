//! URLs on their way to the frontier.

use serde::{Deserialize, Serialize};

use crate::job::{Example, Finding, JobId};
use crate::message::UrlList;
use crate::url::{Lineage, Seed};

/// A group has at most this many URLs, so that each write to the frontier is short.
pub const URLS_A_GROUP: usize = 400;
/// A group's URLs take about half of a message at most. The rest is room for its lineage and its other fields.
const URL_BYTES_A_GROUP: usize = 512 << 10;

/// URLs that share a lineage, such as the links of one page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkGroup {
    /// The same whenever the group is sent again, so that its drops are counted once.
    pub id: String,
    pub lineage: Lineage,
    /// A seed's redirects ended at `source_url`, so the scope extends to it.
    pub extends_scope: bool,
    /// The page hides these links, and the job skips such links. They travel only to be counted.
    #[serde(default)]
    pub hidden: bool,
    /// The page asks that its links not be followed. They travel to be counted, unless the job ignores that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nofollow: bool,
    /// Each link turns one filter of its page on or off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_filters: bool,
    /// Each link leads to another page of a long list, and adds no depth.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_paging: bool,
    /// Only for a page that looks like part of a trap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Box<Fingerprint>>,
    /// What the parser has found wrong with the page. A group that has this has no URLs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Box<PageFinding>>,
    pub urls: UrlList,
}

/// Hashes of what a page holds, by which dedup tells a trap's pages from real ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of all its text. `None` if it has too little for that to mean anything.
    pub text: Option<u64>,
    /// Of its text without what only repeats its URL.
    pub details: u64,
    /// MinHashes of its phrases, without any number or date. Pages from one template have the same ones.
    pub phrases: Vec<u32>,
    /// Of its links into folders below its own, as paths from there. `None` if it has no such link.
    pub subfolders: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageFinding {
    pub finding: Finding,
    pub example: Example,
}

impl LinkGroup {
    pub fn new(id: String, lineage: Lineage, urls: Vec<String>) -> Self {
        Self {
            id,
            lineage,
            extends_scope: false,
            hidden: false,
            nofollow: false,
            are_filters: false,
            are_paging: false,
            fingerprint: None,
            finding: None,
            urls: urls.as_slice().into(),
        }
    }

    /// A group without links, which counts the finding once for the example's URL.
    pub fn of_finding(finding: Finding, example: Example, lineage: Lineage) -> Self {
        let group = Self::new(format!("{finding} {}", example.url), lineage, Vec::new());
        Self { finding: Some(Box::new(PageFinding { finding, example })), ..group }
    }

    /// As many groups as `urls` need.
    pub fn split(id: &str, lineage: &Lineage, urls: Vec<String>) -> Vec<Self> {
        let mut urls = urls.into_iter().peekable();
        let mut groups = Vec::new();
        while urls.peek().is_some() {
            let mut taken = Vec::with_capacity(urls.len().min(URLS_A_GROUP));
            let mut bytes = 0;
            while taken.len() < URLS_A_GROUP
                && bytes < URL_BYTES_A_GROUP
                && let Some(url) = urls.next()
            {
                bytes += url.len();
                taken.push(url);
            }
            groups.push(Self::new(format!("{} {id}", groups.len()), lineage.clone(), taken));
        }
        groups
    }

    /// The groups of each run of seeds that have the same lineage.
    pub fn of_seeds(id: &str, seeds: &[Seed], with_routes: bool) -> Vec<Self> {
        let runs = seeds.chunk_by(|seed, next| seed.bare == next.bare && seed.priority == next.priority);
        let mut groups = Vec::new();
        for (number, run) in runs.enumerate() {
            let lineage = Lineage { priority: run[0].priority, ..Lineage::seed(run[0].bare) };
            let url_of = |seed: &Seed| match &seed.route {
                Some(route) if with_routes => format!("{}#{route}", seed.url),
                _ => seed.url.to_string(),
            };
            let urls = run.iter().map(url_of).collect();
            groups.extend(Self::split(&format!("{id}.{number}"), &lineage, urls));
        }
        groups
    }
}

/// The message of `links` and `seeds`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub job: JobId,
    pub groups: Vec<LinkGroup>,
}
