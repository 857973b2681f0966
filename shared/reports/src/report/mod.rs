//! The reports, one file each.

mod audits;
mod broken;
mod cache;
mod changes;
mod check;
mod duplicates;
mod links;
mod near_duplicates;
mod orphans;
mod politeness;
mod redirects;
mod seo;
mod slow;
mod summary;
mod technologies;

use std::fmt;

use seine_archive::BoxedWork;
use seine_model::job::SLOW_MS;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::audits::{AUDIT_SCORES, GOOD_SCORE};
pub use self::changes::CompareBy;
use crate::table::{Heading, TableLine};
use crate::{Crawl, Error, Result, Table};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    /// Counts, statuses, latency, sources, and dropped links by reason
    Summary,
    /// Each link to an error, a failure or a redirect loop
    Broken,
    /// The broken links by their target, and then those that could not be checked
    Check,
    /// Chains of redirects, and loops
    Redirects,
    /// The slowest pages
    Slow,
    /// Each domain's hit rate, and the time that warming saved
    Cache,
    /// URLs in a sitemap that no other page links to
    Orphans,
    /// Pages with the same body
    Duplicates,
    /// Pages that are new, changed or gone since another job
    Changes,
    /// What each domain is built with
    Technologies,
    /// Each domain's requests, and their shortest gap against the delay
    Politeness,
    /// Titles, descriptions, canonical URLs and more that search engines find fault with
    Seo,
    /// Each link, image, script and other URL that a page names
    Links,
    /// Lighthouse's scores and vitals, for a job with --audit
    Audits,
    /// Pages whose text is that of another page, or nearly so
    NearDuplicates,
}

/// What the report `changes` is asked. The other reports take none of it.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The id or name of the job to compare with.
    pub against: Option<String>,
    pub by: Option<CompareBy>,
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl Name {
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Summary => summary::COLUMNS,
            Self::Broken => broken::COLUMNS,
            Self::Check => check::COLUMNS,
            Self::Redirects => redirects::COLUMNS,
            Self::Slow => slow::COLUMNS,
            Self::Cache => cache::COLUMNS,
            Self::Orphans => orphans::COLUMNS,
            Self::Duplicates => duplicates::COLUMNS,
            Self::Changes => changes::COLUMNS,
            Self::Technologies => technologies::COLUMNS,
            Self::Politeness => politeness::COLUMNS,
            Self::Seo => seo::COLUMNS,
            Self::Links => links::COLUMNS,
            Self::Audits => audits::COLUMNS,
            Self::NearDuplicates => near_duplicates::COLUMNS,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Summary => "Summary",
            Self::Broken => "Broken",
            Self::Check => "Link check",
            Self::Redirects => "Redirects",
            Self::Slow => "Slow",
            Self::Cache => "Cache",
            Self::Orphans => "Orphans",
            Self::Duplicates => "Duplicates",
            Self::Changes => "Changes",
            Self::Technologies => "Technologies",
            Self::Politeness => "Politeness",
            Self::Seo => "SEO",
            Self::Links => "Links",
            Self::Audits => "Audits",
            Self::NearDuplicates => "Near duplicates",
        }
    }

    /// The columns that say what a line is about.
    pub(crate) fn naming_columns(self) -> &'static [&'static str] {
        match self {
            Self::Broken | Self::Check | Self::Redirects | Self::Slow | Self::Orphans | Self::Duplicates => &["url"],
            Self::Summary => &["section", "name"],
            Self::Cache | Self::Technologies | Self::Politeness => &["domain"],
            Self::Changes => &["change", "url"],
            Self::Seo => &["url", "issue"],
            Self::Links => &["source_url"],
            Self::Audits | Self::NearDuplicates => &["url"],
        }
    }

    /// Whether the line tells of something that a site's owner would want to look into.
    pub(crate) fn is_finding(self, line: &TableLine) -> bool {
        match self {
            Self::Broken | Self::Redirects | Self::Orphans | Self::Duplicates | Self::Changes | Self::Seo => true,
            Self::NearDuplicates => true,
            Self::Check => line.cell("result") == "broken",
            Self::Slow => line.number("total_ms") >= SLOW_MS,
            Self::Cache => line.number("misses") > 0,
            Self::Politeness => line.number("too_soon") > 0,
            Self::Audits => audits::AUDIT_SCORES.iter().any(|score| line.number(score) < audits::GOOD_SCORE),
            Self::Summary | Self::Technologies | Self::Links => false,
        }
    }
}

impl Crawl<'_> {
    pub fn report<'a>(&'a self, name: Name, comparison: &'a Comparison) -> BoxedWork<'a, Result<Table>> {
        Box::pin(self.fill_table(name, comparison))
    }

    async fn fill_table(&self, name: Name, comparison: &Comparison) -> Result<Table> {
        let Comparison { against, by } = comparison;
        if name != Name::Changes && (against.is_some() || by.is_some()) {
            return Err(Error::NeedlessComparison(if against.is_some() { "against" } else { "by" }));
        }
        let mut table = Table::new(name, Heading::of(&self.job));
        match name {
            Name::Summary => summary::fill(self, &mut table).await,
            Name::Broken => broken::fill(self, &mut table).await,
            Name::Check => check::fill(self, &mut table).await,
            Name::Redirects => redirects::fill(self, &mut table).await,
            Name::Slow => slow::fill(self, &mut table).await,
            Name::Cache => cache::fill(self, &mut table).await,
            Name::Orphans => orphans::fill(self, &mut table).await,
            Name::Duplicates => duplicates::fill(self, &mut table).await,
            Name::Changes => {
                let old = changes::baseline(self, against.as_deref()).await?;
                changes::fill(&old, self, by.unwrap_or_default(), &mut table).await
            }
            Name::Technologies => technologies::fill(self, &mut table).await,
            Name::Politeness => politeness::fill(self, &mut table).await,
            Name::Seo => seo::fill(self, &mut table).await,
            Name::Links => links::fill(self, &mut table).await,
            Name::Audits => audits::fill(self, &mut table).await,
            Name::NearDuplicates => near_duplicates::fill(self, &mut table).await,
        }?;
        Ok(table)
    }
}
