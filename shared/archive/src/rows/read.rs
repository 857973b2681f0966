//! Reading all rows of a job, in bounded memory.

use std::collections::HashSet;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use seine_model::job::{JobId, JobStatus};
use seine_model::row::join_rules::{CaptureHash, RedirectRevisits};
use seine_model::row::{Part, Row};

use super::join::{Join, RowParts};
use super::merge::{Merge, MergeCounts};
use super::shards::{SHARDS, Shards};
use crate::sorter::{no_room, unreadable};
use crate::{Archive, BoxedWork, SortedFile, Sorter};

/// The bytes of JSON that are joined in memory at once. They about double there.
const JOIN_BYTES: usize = 96 << 20;
/// The same where the order of the rows does not matter.
const UNORDERED_JOIN_BYTES: usize = 256 << 10;
const DOWNLOADS_AT_ONCE: usize = 8;

/// The paths of the files that `read_sound_rows` has left out.
pub struct DamagedFiles {
    pub row_files: Vec<String>,
    pub indexes: Vec<String>,
}

impl Archive {
    /// Hands over one row for each URL that has its verdict. Up to some 100,000 rows, they come in the order
    /// of fetching.
    pub fn read_rows<'a>(
        &'a self,
        job: &'a JobStatus,
        each: &'a mut dyn FnMut(Row) -> Result<()>,
    ) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move { self.join_rows(job, &self.files_of_parts(&job.id).await?, JOIN_BYTES, each).await })
    }

    /// The `wanted` rows in the order of their URLs.
    pub fn sort_rows<'a>(
        &'a self,
        job: &'a JobStatus,
        wanted: &'a dyn Fn(&Row) -> bool,
    ) -> BoxedWork<'a, Result<SortedFile>> {
        Box::pin(async move {
            let mut sorter = Sorter::default();
            let mut add_row = |row: Row| {
                if !wanted(&row) {
                    return Ok(());
                }
                // A URL can be both a page and a robots.txt or sitemap.
                sorter.push(format!("{} {}", row.url, row.kind as u8), &row)
            };
            self.read_merged_rows(&self.with_retried_jobs(job.clone()).await?, &mut add_row).await?;
            sorter.into_file()
        })
    }

    /// Like `read_rows`, for several jobs, newest first. A URL gets the newest of its rows.
    pub fn read_merged_rows<'a>(
        &'a self,
        jobs: &'a [JobStatus],
        each: &'a mut dyn FnMut(Row) -> Result<()>,
    ) -> BoxedWork<'a, Result<MergeCounts>> {
        Box::pin(async move {
            let mut merge = Merge::default();
            for (number, job) in jobs.iter().enumerate() {
                let is_oldest = number + 1 == jobs.len();
                let mut rows = 0;
                let mut keep_newest = |row: Row| {
                    rows += 1;
                    if merge.keeps(&row, job.options.renders(), is_oldest) { each(row) } else { Ok(()) }
                };
                self.read_rows(job, &mut keep_newest).await?;
                merge.end_job(rows);
            }
            Ok(merge.counts)
        })
    }

    /// Like `read_rows`, but hands over the parts, and also those of a row that lacks some.
    pub fn read_parts_by_row<'a>(
        &'a self,
        job: &'a JobId,
        each: &'a mut dyn FnMut(RowParts) -> Result<()>,
    ) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move { self.join_parts(&self.files_of_parts(job).await?, JOIN_BYTES, each).await })
    }

    /// The same in no order, which takes less memory and time.
    pub fn read_unordered_parts_by_row<'a>(
        &'a self,
        job: &'a JobId,
        each: &'a mut dyn FnMut(RowParts) -> Result<()>,
    ) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move { self.join_parts(&self.files_of_parts(job).await?, UNORDERED_JOIN_BYTES, each).await })
    }

    /// Like `read_rows`, but leaves out the row files and the indexes that are damaged.
    pub fn read_sound_rows<'a>(
        &'a self,
        job: &'a JobStatus,
        each: &'a mut dyn FnMut(Row) -> Result<()>,
    ) -> BoxedWork<'a, Result<DamagedFiles>> {
        Box::pin(async move {
            let mut sound = Vec::new();
            let row_files = self.find_damaged(self.row_files(&job.id).await?, &mut sound).await?;
            let indexes = self.find_damaged(self.index_files(&job.id).await?, &mut sound).await?;
            self.join_rows(job, &sound, JOIN_BYTES, each).await?;
            Ok(DamagedFiles { row_files, indexes })
        })
    }

    /// Hands over what politeness and the parser said, unjoined. A part may come twice.
    pub fn read_row_parts<'a>(
        &'a self,
        job: &'a JobId,
        each: &'a mut dyn FnMut(Part) -> Result<()>,
    ) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move {
            let files = self.row_files(job).await?;
            self.read_parts(&files, &mut |part, _line| each(part)).await
        })
    }

    async fn files_of_parts(&self, job: &JobId) -> Result<Vec<String>> {
        let mut files = self.row_files(job).await?;
        files.extend(self.index_files(job).await?);
        Ok(files)
    }

    /// Gives the damaged ones among `files`, and adds the others to `sound`.
    async fn find_damaged(&self, files: Vec<String>, sound: &mut Vec<String>) -> Result<Vec<String>> {
        let mut damaged = Vec::new();
        for path in files {
            if self.read_row_file(&path).await?.is_sound() {
                sound.push(path);
            } else {
                damaged.push(path);
            }
        }
        Ok(damaged)
    }

    async fn join_rows(
        &self,
        job: &JobStatus,
        files: &[String],
        join_bytes: usize,
        each: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let mut make_row = |parts: RowParts| {
            // While a job runs, a verdict can be stored before its page is. Such a row is held back.
            let awaits_record = parts.verdict.response.is_some() && parts.index_entry.is_none();
            if job.state.has_ended() || !awaits_record { each(parts.into_row(&job.id)) } else { Ok(()) }
        };
        self.join_parts(files, join_bytes, &mut make_row).await
    }

    /// Deals all parts into shards, and then joins about `join_bytes` of shards at a time.
    async fn join_parts(
        &self,
        files: &[String],
        join_bytes: usize,
        each: &mut dyn FnMut(RowParts) -> Result<()>,
    ) -> Result<()> {
        let mut shards = Shards::new();
        let mut revisit_verdicts = Vec::new();
        let mut withdrawn = HashSet::new();
        let mut deal = |part: Part, line: &str| {
            shards.add(part.capture(), line).map_err(no_room)?;
            match part {
                Part::Verdict(verdict) if verdict.lineage.is_redirect_revisit() => {
                    let capture = CaptureHash::of(&verdict.capture);
                    revisit_verdicts.push((verdict.url, verdict.lineage.kind, verdict.lineage.hops, capture));
                }
                Part::Withdrawal(withdrawal) => {
                    withdrawn.insert(CaptureHash::of(&withdrawal.capture));
                }
                _ => {}
            }
            Ok(())
        };
        self.read_parts(files, &mut deal).await?;

        let mut revisits = RedirectRevisits::default();
        for (url, kind, hops, capture) in revisit_verdicts {
            if !withdrawn.contains(&capture) {
                revisits.add(&url, kind, hops, capture);
            }
        }

        let mut next_shard = 0;
        while next_shard < SHARDS {
            let mut join = Join::default();
            let mut bytes = 0;
            while next_shard < SHARDS && bytes < join_bytes {
                let lines = shards.take(next_shard).map_err(unreadable)?;
                for part in serde_json::Deserializer::from_slice(&lines).into_iter() {
                    join.add(part?);
                }
                bytes += lines.len();
                next_shard += 1;
            }
            for parts in join.into_rows(&revisits, &withdrawn) {
                each(parts)?;
            }
        }
        Ok(())
    }

    async fn read_parts(&self, files: &[String], each: &mut dyn FnMut(Part, &str) -> Result<()>) -> Result<()> {
        let mut downloads = stream::iter(files).map(|path| self.read_row_file(path)).buffered(DOWNLOADS_AT_ONCE);
        while let Some(file) = downloads.next().await {
            file?.read_parts(each)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use seine_model::job::{Job, JobState};
    use seine_model::row::{Outcome, ParseResult, Verdict};
    use seine_model::url::Lineage;

    use super::*;
    use crate::rows::shards::SHARD_BUFFER_BYTES;
    use crate::{ArchiveSettings, PartsFile};

    #[tokio::test]
    async fn a_join_that_spills_gives_the_same_rows_once_each() {
        let folder = tempfile::tempdir().unwrap();
        let settings = ArchiveSettings { url: Some(folder.path().display().to_string()), ..Default::default() };
        let archive = Archive::create(&settings, Default::default()).await.unwrap();
        let job = Job { state: JobState::Completed, ..Job::new(Default::default(), &[], Timestamp::now()) };
        for _delivery in 0..2 {
            let mut file = PartsFile::new(&job.id);
            for n in 0..300 {
                let title = Some(format!("/{n}"));
                let text = Some("x".repeat(n * SHARD_BUFFER_BYTES / 200));
                let parsed = ParseResult { capture: n.to_string(), title, text, ..Default::default() };
                let verdict = Verdict {
                    opt_outs: Vec::new(),
                    capture: n.to_string(),
                    url: format!("/{n}"),
                    lineage: Lineage::seed(false),
                    outcome: Outcome::Failed,
                    reason: None,
                    attempts: 1,
                    fetched_at: None,
                    total_ms: None,
                    cache_status: None,
                    delay_ms: 0,
                    response: None,
                };
                file.append(&Part::ParseResult(parsed)).unwrap();
                file.append(&Part::Verdict(verdict.into())).unwrap();
            }
            archive.store(&file.finish().unwrap()).await.unwrap();
        }

        let status = job.status(Default::default(), 0, Timestamp::now());
        let files = archive.row_files(&job.id).await.unwrap();
        let join = async |bytes| {
            let mut rows = Vec::new();
            let mut keep = |row| {
                rows.push(row);
                Ok(())
            };
            archive.join_rows(&status, &files, bytes, &mut keep).await.unwrap();
            rows
        };
        let whole = join(usize::MAX).await;
        let mut spilled = join(1000).await;
        assert_eq!(whole.len(), 300);
        assert!(whole.iter().all(|row| row.title.as_ref() == Some(&row.url)));
        assert_ne!(spilled, whole);
        spilled.sort_by(|a, b| a.url.cmp(&b.url));
        assert_eq!(spilled, whole);
    }
}
