//! The links of a stored page, read as the crawl read them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use seine_content::body::content_of;
use seine_content::outline::{Outline, Reference, ReferenceKind};
use seine_content::{ParseOptions, read};
use seine_model::AGENT;
use seine_model::message::{LinkGroup, MAX_ROBOTS_BYTES, Page};
use seine_model::row::Row;
use seine_model::url::{Kind, Lineage, Source};
use seine_rules::ignored_parameters;
use seine_rules::robots::RobotsRules;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Crawl;

/// How one URL leads to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Seed,
    Link,
    Asset,
    Sitemap,
    /// A `Sitemap:` line.
    Robots,
    Redirect,
}

impl Via {
    pub fn of(lineage: &Lineage) -> Self {
        match (lineage.source, lineage.kind) {
            (Source::Seed, _) => Self::Seed,
            (Source::Redirect, _) => Self::Redirect,
            (Source::Sitemap, _) => Self::Sitemap,
            (Source::Link, Kind::Asset) => Self::Asset,
            (Source::Link, Kind::Sitemap) => Self::Robots,
            (Source::Link, _) => Self::Link,
        }
    }
}

/// Why the crawl took no links from a page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unfollowed {
    Nofollow,
    ErrorPage,
}

/// A stored page with its links.
pub struct Referrer {
    pub row: Row,
    pub groups: Vec<LinkGroup>,
    pub unfollowed: Option<Unfollowed>,
    page: Page,
    max_decoded: usize,
    /// The anchor text of each link. Few pages are asked for these, and they take a second pass.
    anchor_texts: OnceCell<HashMap<String, String>>,
}

impl Referrer {
    pub fn read(row: Row, page: Page, parse_options: ParseOptions) -> Self {
        let (_, mut groups) = read(&page, parse_options);
        let unfollowed = if row.kind == Kind::Robots {
            None
        } else if page.facts.status >= 400 {
            Some(Unfollowed::ErrorPage)
        } else if groups.iter().any(|group| group.nofollow) {
            Some(Unfollowed::Nofollow)
        } else {
            None
        };
        // The parser gives neither the links of an error page, nor the sitemaps of a robots.txt.
        if unfollowed == Some(Unfollowed::ErrorPage) {
            let urls: BTreeSet<String> = anchors(&page, parse_options.max_decoded).map(|anchor| anchor.url).collect();
            groups.push(LinkGroup::new(String::new(), page.lineage.link_from(&page.url), urls.into_iter().collect()));
        } else if row.kind == Kind::Robots && row.is_content() && parse_options.sitemaps {
            let lineage = Lineage::sitemap(Source::Link, &page.url, 1);
            groups.push(LinkGroup::new(String::new(), lineage, sitemaps_in(&page)));
        }
        Self { row, groups, unfollowed, page, max_decoded: parse_options.max_decoded, anchor_texts: OnceCell::new() }
    }

    /// A URL may come twice, if the page writes it in two ways.
    pub fn links(&self) -> impl Iterator<Item = (&str, &LinkGroup)> {
        self.groups.iter().flat_map(|group| group.urls.iter().map(move |url| (url, group)))
    }

    /// The text of the first link to `url` that has any.
    pub fn anchor_text(&self, url: &str) -> Option<&str> {
        let anchor_texts = self.anchor_texts.get_or_init(|| {
            anchors(&self.page, self.max_decoded).rev().filter_map(|anchor| Some((anchor.url, anchor.text?))).collect()
        });
        anchor_texts.get(url).map(String::as_str)
    }
}

/// A page's links and frames.
fn anchors(page: &Page, max_decoded: usize) -> impl DoubleEndedIterator<Item = Reference> {
    let references = Outline::of(page, max_decoded).unwrap_or_default().references;
    references.into_iter().filter(|reference| matches!(reference.kind, ReferenceKind::Link | ReferenceKind::Frame))
}

fn sitemaps_in(robots: &Page) -> Vec<String> {
    RobotsRules::parse(&content_of(robots, MAX_ROBOTS_BYTES).unwrap_or_default(), AGENT).sitemap_urls(&robots.url)
}

impl Crawl<'_> {
    /// A key that is the same for URLs of which the job fetches only one.
    pub(crate) fn duplicate_key<'u>(&self, url: &'u str) -> Cow<'u, str> {
        ignored_parameters::key(url, &self.job.options.ignore_params)
    }

    /// The options that the parser had.
    pub(crate) fn parse_options(&self) -> ParseOptions {
        ParseOptions::new(Some(&self.job.options), self.max_decoded)
    }

    pub(crate) async fn referrers(
        &self,
        parse_options: ParseOptions,
        wanted: &dyn Fn(&Row) -> bool,
        each: &mut dyn FnMut(Referrer) -> Result<()>,
    ) -> Result<()> {
        self.pages(wanted, &mut |row, page| each(Referrer::read(row, page, parse_options))).await
    }
}
