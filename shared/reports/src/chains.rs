//! Following every redirect to its end, by one sorted join for each hop.

use anyhow::Result;
use seine_archive::Sorter;
use seine_model::row::{Cause, Outcome, Reason, Row};
use seine_model::url::{Kind, Source};
use serde::{Deserialize, Serialize};

use crate::Crawl;
use crate::groups::each_group;

/// Where browsers give up, by the Fetch standard.
const MAX_HOPS: usize = 20;

/// What one URL answered.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Outcome,
    pub status: Option<u16>,
    pub reason: Option<Reason>,
    redirect_to: Option<String>,
}

impl Answer {
    pub fn of(row: &Row) -> Self {
        let (reason, redirect_to) = (row.reason.clone(), row.redirect_to.clone());
        Self { outcome: row.outcome, status: row.status, reason, redirect_to }
    }

    /// A wall or a refusal says nothing of what a visitor would get.
    pub fn is_broken(&self) -> bool {
        let is_wall = self.reason.as_ref().is_some_and(|reason| reason.is(Cause::BotWall));
        self.outcome == Outcome::Failed || (self.status >= Some(400) && !is_wall)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Chain {
    pub start: String,
    pub kind: Kind,
    pub source: Source,
    /// The target of each redirect.
    pub hops: Vec<String>,
    /// The status of each redirect.
    pub statuses: Vec<u16>,
}

pub enum End {
    Answer(Answer),
    Loop,
    TooLong,
    /// The last target has no row.
    NotFollowed,
}

impl Chain {
    pub fn last(&self) -> &str {
        self.hops.last().unwrap_or(&self.start)
    }

    pub fn starts_at_seed(&self) -> bool {
        (self.kind, self.source) == (Kind::Page, Source::Seed)
    }

    /// Why it need not be followed further.
    fn dead_end(&self) -> Option<End> {
        let (last, before) = self.hops.split_last()?;
        let is_loop = *last == self.start || before.contains(last);
        is_loop.then_some(End::Loop).or((self.hops.len() > MAX_HOPS).then_some(End::TooLong))
    }
}

/// Kept under a URL.
#[derive(Serialize, Deserialize)]
enum Entry {
    Answer(Answer),
    Arrival(Chain),
}

impl Crawl<'_> {
    /// Hands over a chain for each URL that redirects, and on the way each row.
    pub(crate) async fn chains(
        &self,
        mut each_row: impl FnMut(&Row) -> Result<()>,
        mut each: impl FnMut(Chain, End) -> Result<()>,
    ) -> Result<()> {
        let (mut entries, mut is_open) = (Sorter::default(), false);
        let reading = self.rows(|row| {
            each_row(&row)?;
            entries.push(row.url.clone(), &Entry::Answer(Answer::of(&row)))?;
            let Some(target) = row.redirect_to.filter(|_| row.kind != Kind::Robots) else { return Ok(()) };
            let (hops, statuses) = (vec![target.clone()], Vec::from_iter(row.status));
            is_open = true;
            entries.push(
                target,
                &Entry::Arrival(Chain { start: row.url, kind: row.kind, source: row.source, hops, statuses }),
            )
        });
        reading.await?;
        while is_open {
            (entries, is_open) = advance(entries, &mut each)?;
        }
        Ok(())
    }
}

/// Takes each chain one hop further, and says whether any goes on.
fn advance(entries: Sorter<Entry>, each: &mut impl FnMut(Chain, End) -> Result<()>) -> Result<(Sorter<Entry>, bool)> {
    let (mut next, mut is_open) = (Sorter::default(), false);
    each_group(entries, |url, entries| {
        let (mut answer, mut chains) = (None, Vec::new());
        for entry in entries {
            match entry {
                Entry::Answer(found) => answer = Some(found),
                Entry::Arrival(chain) => chains.push(chain),
            }
        }
        // Every redirect starts a chain, so a URL that none has reached now will not be reached later.
        if let Some(answer) = answer.clone().filter(|_| !chains.is_empty()) {
            next.push(url, &Entry::Answer(answer))?;
        }
        for mut chain in chains {
            match (chain.dead_end(), &answer) {
                (Some(end), _) => each(chain, end)?,
                (None, None) => each(chain, End::NotFollowed)?,
                (None, Some(Answer { redirect_to: Some(target), status, .. })) => {
                    chain.hops.push(target.clone());
                    chain.statuses.extend(status);
                    next.push(target.clone(), &Entry::Arrival(chain))?;
                    is_open = true;
                }
                (None, Some(answer)) => each(chain, End::Answer(answer.clone()))?,
            }
        }
        Ok(())
    })?;
    Ok((next, is_open))
}
