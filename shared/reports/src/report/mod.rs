//! The reports, one file each.

mod broken;
mod cache;
mod changes;
mod duplicates;
mod orphans;
mod politeness;
mod redirects;
mod slow;
mod summary;
mod technologies;

use std::fmt;

use seine_archive::BoxedWork;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Crawl, Error, Result, Table};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Name {
    /// Counts, statuses, latency, sources, and dropped links by reason
    Summary,
    /// Each link to an error, a failure or a redirect loop
    Broken,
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
            Self::Redirects => redirects::COLUMNS,
            Self::Slow => slow::COLUMNS,
            Self::Cache => cache::COLUMNS,
            Self::Orphans => orphans::COLUMNS,
            Self::Duplicates => duplicates::COLUMNS,
            Self::Changes => changes::COLUMNS,
            Self::Technologies => technologies::COLUMNS,
            Self::Politeness => politeness::COLUMNS,
        }
    }
}

impl Crawl<'_> {
    /// `against` is the id or name of the job that `changes` compares with.
    pub fn report<'a>(&'a self, name: Name, against: Option<&'a str>) -> BoxedWork<'a, Result<Table>> {
        Box::pin(self.fill_table(name, against))
    }

    async fn fill_table(&self, name: Name, against: Option<&str>) -> Result<Table> {
        if against.is_some() && name != Name::Changes {
            return Err(Error::NeedlessBaseline);
        }
        let mut table = Table::new(name);
        match name {
            Name::Summary => summary::fill(self, &mut table).await,
            Name::Broken => broken::fill(self, &mut table).await,
            Name::Redirects => redirects::fill(self, &mut table).await,
            Name::Slow => slow::fill(self, &mut table).await,
            Name::Cache => cache::fill(self, &mut table).await,
            Name::Orphans => orphans::fill(self, &mut table).await,
            Name::Duplicates => duplicates::fill(self, &mut table).await,
            Name::Changes => changes::fill(&changes::baseline(self, against).await?, self, &mut table).await,
            Name::Technologies => technologies::fill(self, &mut table).await,
            Name::Politeness => politeness::fill(self, &mut table).await,
        }?;
        Ok(table)
    }
}
