//! Following every redirect to its end, by one sorted join for each hop.

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::{Outcome, Reason, Row, join_rules};
use seine_model::url::{Kind, Source};
use serde::{Deserialize, Serialize};

use crate::Crawl;
use crate::groups::each_group;

/// Where browsers give up, by the Fetch standard.
pub const MAX_HOPS: usize = 20;

/// What the request for one URL came to.
#[derive(Clone, Serialize, Deserialize)]
pub struct UrlOutcome {
    pub outcome: Outcome,
    pub status: Option<u16>,
    pub reason: Option<Reason>,
    redirect_to: Option<String>,
}

impl UrlOutcome {
    pub fn of(row: &Row) -> Self {
        Self {
            outcome: row.outcome,
            status: row.status,
            reason: row.reason.clone(),
            redirect_to: row.redirect_to.clone(),
        }
    }

    pub fn is_broken(&self) -> bool {
        join_rules::is_broken(self.outcome, self.status, self.reason.as_ref())
    }
}

/// The redirects that lead on from one URL.
#[derive(Serialize, Deserialize)]
pub struct RedirectPath {
    pub start: String,
    pub kind: Kind,
    pub source: Source,
    /// The target of each redirect.
    pub hops: Vec<String>,
    /// The status of each redirect.
    pub statuses: Vec<u16>,
}

pub enum PathEnd {
    /// The last target does not redirect.
    Reached(UrlOutcome),
    Loop,
    TooLong,
    /// The last target has no row.
    NotFollowed,
}

impl RedirectPath {
    pub fn last(&self) -> &str {
        self.hops.last().unwrap_or(&self.start)
    }

    pub fn starts_at_seed(&self) -> bool {
        self.kind == Kind::Page && self.source == Source::Seed
    }

    /// Why it need not be followed further.
    fn dead_end(&self) -> Option<PathEnd> {
        let (last, before) = self.hops.split_last()?;
        if *last == self.start || before.contains(last) {
            Some(PathEnd::Loop)
        } else if self.hops.len() > MAX_HOPS {
            Some(PathEnd::TooLong)
        } else {
            None
        }
    }
}

/// What is sorted under a URL.
#[derive(Serialize, Deserialize)]
enum AtUrl {
    Outcome(UrlOutcome),
    /// A path whose last hop is this URL.
    Arrival(RedirectPath),
}

/// The input of one join.
#[derive(Default)]
struct Round {
    by_url: Sorter<AtUrl>,
    has_open_paths: bool,
}

impl Crawl<'_> {
    /// Hands over a path for each URL that redirects, and on the way each row.
    pub(crate) async fn redirect_paths(
        &self,
        each_row: &mut dyn FnMut(&Row) -> Result<()>,
        each_path: &mut dyn FnMut(RedirectPath, PathEnd) -> Result<()>,
    ) -> Result<()> {
        let mut round = Round::default();
        let mut add_row = |row: Row| {
            each_row(&row)?;
            round.by_url.push(row.url.clone(), &AtUrl::Outcome(UrlOutcome::of(&row)))?;
            if let Some(target) = row.redirect_to
                && row.kind != Kind::Robots
            {
                let path = RedirectPath {
                    start: row.url,
                    kind: row.kind,
                    source: row.source,
                    hops: Vec::new(),
                    statuses: Vec::new(),
                };
                round.follow(path, target, row.status)?;
            }
            Ok(())
        };
        self.rows(&mut add_row).await?;
        while round.has_open_paths {
            round = round.advance(each_path)?;
        }
        Ok(())
    }
}

impl Round {
    /// Adds a hop to the path, and sorts it under the hop's target.
    fn follow(&mut self, mut path: RedirectPath, target: String, status: Option<u16>) -> Result<()> {
        path.hops.push(target.clone());
        path.statuses.extend(status);
        self.has_open_paths = true;
        self.by_url.push(target, &AtUrl::Arrival(path))
    }

    /// Hands over the paths that end here, and takes the others one hop further.
    fn advance(self, each_path: &mut dyn FnMut(RedirectPath, PathEnd) -> Result<()>) -> Result<Self> {
        let mut next = Self::default();
        each_group(self.by_url, |url, group| {
            let mut outcome = None;
            let mut paths = Vec::new();
            for at_url in group {
                match at_url {
                    AtUrl::Outcome(found) => outcome = Some(found),
                    AtUrl::Arrival(path) => paths.push(path),
                }
            }
            // Every redirect starts a path, so a URL that none has reached now will not be reached later.
            if let Some(outcome) = &outcome
                && !paths.is_empty()
            {
                next.by_url.push(url, &AtUrl::Outcome(outcome.clone()))?;
            }
            for path in paths {
                match (path.dead_end(), &outcome) {
                    (Some(end), _) => each_path(path, end)?,
                    (None, None) => each_path(path, PathEnd::NotFollowed)?,
                    (None, Some(outcome)) => match &outcome.redirect_to {
                        Some(target) => next.follow(path, target.clone(), outcome.status)?,
                        None => each_path(path, PathEnd::Reached(outcome.clone()))?,
                    },
                }
            }
            Ok(())
        })?;
        Ok(next)
    }
}
