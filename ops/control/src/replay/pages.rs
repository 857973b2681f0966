//! A new parse result for each page, compared with the one before.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use seine_model::job::{JobId, JobStatus};
use seine_model::row::Row;
use seine_recovery::{PageSender, SelectedPages};

use super::{PageFilter, Replay, Replayed, describe_sources};
use crate::changes::Changes;
use crate::{Error, Result, words};

#[derive(Default)]
struct Comparison {
    changed: u64,
    empty: u64,
    /// Of those that are empty, the ones that had text before.
    emptied: u64,
    /// Rows that the replay did not reach, since their pages became dead letters.
    missed: u64,
}

/// What is kept of a row, to compare it with after the replay.
struct RowBefore {
    content_hash: u64,
    had_text: bool,
}

fn content_hash(hasher: &RandomState, row: &Row) -> u64 {
    let declared = (&row.title, &row.language, &row.canonical, &row.redirect_to, row.noindex, &row.opt_outs);
    let metadata = (&row.headline, &row.description, &row.author, &row.published, &row.license, &row.json_ld);
    hasher.hash_one((&row.text, &row.fields, declared, metadata))
}

fn has_text(row: &Row) -> bool {
    row.text.as_ref().is_some_and(|text| !text.is_empty())
}

impl Replay {
    pub(super) async fn pages(&self, job: &JobStatus, filter: &PageFilter, changes: &Changes) -> Result<Replayed> {
        let Self { control, progress, .. } = self;
        let id = &job.id;
        let options = changes.apply(&job.options)?;
        let archive = control.archive().await?;
        let extract = options.text_form();
        if !options.is_same_as(&job.options.clone().with_extraction_of(&options)) {
            let mend = "of the job options, only --extract, --extract-mode, --select, --drop, --no-markdown-links and \
                        --field apply to pages: `seine replay links` takes the rest";
            return Err(Error::BadInput(mend.to_owned()));
        }
        let hasher = RandomState::new();
        let mut selection = SelectedPages::default();
        let mut before = HashMap::new();

        if !job.state.has_ended() {
            control.drain(id).await?;
        }
        let mut each_row = |row: Row| {
            if filter.matches_row(&row) && selection.add(&row) {
                let kept = RowBefore { content_hash: content_hash(&hasher, &row), had_text: has_text(&row) };
                before.insert(row.capture.clone(), kept);
            }
            Ok(())
        };
        archive.read_rows(job, &mut each_row).await?;
        if before.is_empty() {
            let nothing = format!("Job {id} has no stored page that matches, so there is nothing to replay.");
            return Ok(self.replayed(id, true, vec![nothing]));
        }

        let name = JobId::generate(Timestamp::now());
        let sender = PageSender {
            recovery: control.recovery().await?,
            progress,
            from: id,
            to: id,
            name,
            links_only: false,
            extraction: options.extraction(),
        };
        let sources = describe_sources(sender.replay(selection).await?, id);
        if job.state.has_ended() && control.bus.dead_letters(id).await?.is_empty() {
            archive.clear_offloaded_bodies(id).await?;
        }

        let mut rows = Comparison::default();
        let mut each_row = |row: Row| {
            let Some(old) = before.get(&row.capture) else { return Ok(()) };
            if row.parse_run.as_deref() < Some(sender.name.as_str()) {
                rows.missed += 1;
            }
            if content_hash(&hasher, &row) != old.content_hash {
                rows.changed += 1;
            }
            if !has_text(&row) && (old.had_text || extract.is_some()) {
                rows.empty += 1;
            }
            if !has_text(&row) && old.had_text {
                rows.emptied += 1;
            }
            Ok(())
        };
        archive.read_rows(job, &mut each_row).await?;
        let Comparison { changed, empty, emptied, missed } = rows;
        let changed = words::count(changed, "row");
        let mut summary = vec![
            format!("Run {} replayed {sources}.", sender.name),
            format!("{changed} changed, and {empty} came out empty ({emptied} of those had text)."),
        ];
        if !job.state.has_ended() {
            summary
                .push("The job has not ended. Pages that it fetches from now on are read by its own options.".into());
        }
        if missed > 0 {
            summary.push(format!("{} became dead letters: see `seine replay dead`.", words::count(missed, "page")));
        }
        Ok(self.replayed(id, missed == 0, summary))
    }
}
