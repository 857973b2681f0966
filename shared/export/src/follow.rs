//! A job's rows as JSON Lines while it runs, until it has ended.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use seine_archive::{Archive, BoxedWork, FeedCursor, RowFeed};
use seine_model::failure::is_transient;
use seine_model::job::{JobId, JobStatus};
use seine_model::row::Row;
use tokio::time::sleep;

use crate::{Columns, Format, Selection};

/// A file of the last second may still be begun by an archiver whose clock is a little behind.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_millis(100);

/// What the follower needs of its caller.
pub trait Outlet {
    /// Tells the stages that someone waits for the job's rows. It is called once a second.
    fn announce<'a>(&'a mut self, job: &'a JobId) -> BoxedWork<'a, ()>;
    /// Takes whole lines.
    fn send(&mut self, lines: Vec<u8>) -> BoxedWork<'_, Result<()>>;
}

pub struct Follow<'a> {
    pub archive: &'a Archive,
    pub job: &'a JobStatus,
    pub selection: &'a Selection,
    pub columns: &'a Columns,
    pub start: Option<FeedCursor>,
}

/// Why rows cannot be followed like this, if they cannot.
pub fn check_following(format: Format, selection: &Selection) -> Result<(), String> {
    if format != Format::Jsonl {
        return Err(format!("`follow` gives JSON Lines, and not {format}"));
    }
    if selection.unique.is_some() || selection.is_merged {
        return Err("`unique` and `merged` need all rows, so they do not go with `follow`".to_owned());
    }
    Ok(())
}

impl<'a> Follow<'a> {
    /// Gives the number of rows that it has sent. It waits out an archive that is down.
    pub fn run(self, outlet: &'a mut dyn Outlet) -> BoxedWork<'a, Result<u64>> {
        Box::pin(async move {
            let mut feed = RowFeed::new(self.archive.clone(), self.job, self.start.clone());
            let mut sent = 0;
            let mut announced_at = None;
            loop {
                // What was begun before the last announcement has had a second to be stored.
                let stored_until = announced_at.replace(Timestamp::now() - CLOCK_MARGIN);
                outlet.announce(&self.job.id).await;
                match self.catch_up(&mut feed, stored_until, outlet, &mut sent).await {
                    Ok(true) => return Ok(sent),
                    Err(error) if !is_transient(&error) => return Err(error),
                    Ok(false) | Err(_) => sleep(until_next_announcement(announced_at)).await,
                }
            }
        })
    }

    /// Gives whether the job has ended.
    async fn catch_up(
        &self,
        feed: &mut RowFeed,
        stored_until: Option<Timestamp>,
        outlet: &mut dyn Outlet,
        sent: &mut u64,
    ) -> Result<bool> {
        let id = &self.job.id;
        let job = self.archive.status(id).await?.with_context(|| format!("job {id} has been deleted"))?;
        let has_ended = job.state.has_ended();
        if !has_ended && stored_until.is_none() {
            return Ok(false);
        }
        feed.find_files(stored_until.filter(|_| !has_ended)).await?;
        while let Some(rows) = feed.read_next_file().await? {
            *sent += self.send(rows, outlet).await?;
        }
        if has_ended {
            *sent += self.send(feed.take_rest(), outlet).await?;
            let (all, expected) = (feed.rows_joined(), job.counts.done());
            ensure!(
                all >= expected,
                "job {id} should have {expected} rows, but the archive holds {all}: run `seine verify`"
            );
        }
        Ok(has_ended)
    }

    async fn send(&self, mut rows: Vec<(Row, FeedCursor)>, outlet: &mut dyn Outlet) -> Result<u64> {
        rows.retain(|(row, _)| self.selection.has(row));
        let mut lines = Vec::new();
        for (row, cursor) in &rows {
            let object = self.columns.json_line(row)?;
            let fields = object.strip_suffix('}').context("a row is no JSON object")?;
            lines.extend(format!("{fields},\"cursor\":\"{cursor}\"}}\n").into_bytes());
        }
        if !lines.is_empty() {
            outlet.send(lines).await?;
        }
        Ok(rows.len() as u64)
    }
}

/// Files are named by the second, so the best time for an announcement is just after one has begun.
fn until_next_announcement(last: Option<Timestamp>) -> Duration {
    const LEAST_GAP_MS: i64 = 700;
    let now_ms = (Timestamp::now() - CLOCK_MARGIN).as_millisecond();
    let earliest_ms = last.map_or(now_ms, |last| last.as_millisecond() + LEAST_GAP_MS).max(now_ms);
    Duration::from_millis((earliest_ms.div_euclid(1000) * 1000 + 1000 - now_ms).clamp(0, 2000).unsigned_abs())
}
