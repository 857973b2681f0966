//! A new reading of each page, compared with the one before.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use seine_model::job::{JobId, JobOptions, JobStatus};
use seine_model::row::Row;

use super::feed::{Feed, Selection};
use super::{Filter, Replay, Replayed};
use crate::changes::Changes;
use crate::{Error, Result, words};

#[derive(Default)]
struct Comparison {
    changed: u64,
    empty: u64,
    /// Of those that are empty, the ones that had text before.
    emptied: u64,
    missed: u64,
}

impl Replay {
    pub(super) async fn pages(&self, job: &JobStatus, filter: &Filter, changes: &Changes) -> Result<Replayed> {
        let (Self { control, progress, .. }, id) = (self, &job.id);
        let (options, archive) = (changes.apply(&job.options)?, control.archive().await?);
        let extract = options.extract;
        if !options.is_same_as(&JobOptions { extract, ..job.options.clone() }) {
            let mend = "of the job options, only --extract applies to pages: `seine replay links` takes the rest";
            return Err(Error::BadInput(mend.to_owned()));
        }
        let (hasher, mut selection, mut before) = (RandomState::new(), Selection::default(), HashMap::new());
        let print = |row: &Row| {
            hasher.hash_one((&row.text, &row.title, &row.language, &row.canonical, &row.redirect_to, row.noindex))
        };
        let has_text = |row: &Row| row.text.as_ref().is_some_and(|text| !text.is_empty());

        if !job.state.has_ended() {
            control.drain(id).await?;
        }
        let mut each_row = |row: Row| {
            if filter.admits_row(&row) && selection.add(&row) {
                before.insert(row.capture.clone(), (print(&row), has_text(&row)));
            }
            Ok(())
        };
        archive.read_rows(job, &mut each_row).await?;
        if before.is_empty() {
            let nothing = format!("Job {id} has no stored page that matches, so there is nothing to replay.");
            return Ok(self.outcome(id, true, vec![nothing]));
        }

        let name = JobId::generate(Timestamp::now());
        let feed = Feed { control, progress, archive, from: id, to: id, name, links_only: false, extract };
        let sources = feed.replay(selection).await?;
        if job.state.has_ended() && control.bus.dead_letters(id).await?.is_empty() {
            archive.clear_offloaded_bodies(id).await?;
        }

        let mut rows = Comparison::default();
        let mut each_row = |row: Row| {
            if let Some(&(printed, had_text)) = before.get(&row.capture) {
                rows.missed += u64::from(row.parse_run.as_deref() < Some(feed.name.as_str()));
                rows.changed += u64::from(print(&row) != printed);
                rows.empty += u64::from(!has_text(&row) && (had_text || extract.is_some()));
                rows.emptied += u64::from(!has_text(&row) && had_text);
            }
            Ok(())
        };
        archive.read_rows(job, &mut each_row).await?;
        let Comparison { changed, empty, emptied, missed } = rows;
        let changed = words::count(changed, "row");
        let mut summary = vec![
            format!("Run {} replayed {sources}.", feed.name),
            format!("{changed} changed, and {empty} came out empty ({emptied} of those had text)."),
        ];
        if !job.state.has_ended() {
            summary
                .push("The job has not ended. Pages that it fetches from now on are read by its own options.".into());
        }
        if missed > 0 {
            summary.push(format!("{} became dead letters: see `seine replay dead`.", words::count(missed, "page")));
        }
        Ok(self.outcome(id, missed == 0, summary))
    }
}
