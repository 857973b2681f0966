//! Joining parts into rows, in bounded memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use futures_util::{StreamExt, stream};
use seine_model::job::{JobId, JobStatus};
use seine_model::row::{ParseResult, Part, Probe, Row, Verdict, WarcIndexEntry};
use xxhash_rust::xxh3::xxh3_64;

use crate::returns::Returns;
use crate::sorter::NO_ROOM;
use crate::{Archive, parts, paths};

/// Lines of parts that are joined in memory at once. They about double there.
const JOIN_BYTES: usize = 96 << 20;
/// So many that one fits in a join until a job has 200 GB of parts.
const SHARES: usize = 2048;
const BLOCK_BYTES: usize = 32 << 10;
const DOWNLOADS_AT_ONCE: usize = 8;

impl Archive {
    /// Hands over one row for each URL that has its verdict. Up to some 100,000 rows, they come in the order
    /// of fetching.
    pub async fn read_rows(&self, job: &JobStatus, each: impl FnMut(Row) -> Result<()>) -> Result<()> {
        self.join_rows(job, &self.files_of_parts(&job.id, &[paths::ROWS, paths::INDEX]).await?, JOIN_BYTES, each).await
    }

    /// Like `read_rows`, but leaves out the row files and the indexes that are damaged, and gives their paths.
    pub async fn read_sound_rows(
        &self,
        job: &JobStatus,
        each: impl FnMut(Row) -> Result<()>,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let (mut sound, mut damaged) = (Vec::new(), (Vec::new(), Vec::new()));
        for (folder, damaged) in [(paths::ROWS, &mut damaged.0), (paths::INDEX, &mut damaged.1)] {
            for path in self.files_of_parts(&job.id, &[folder]).await? {
                let file = self.store.get(&path).await?.ok_or_else(|| self.missing(&path))?;
                if is_sound(&file) { sound.push(path) } else { damaged.push(path) }
            }
        }
        self.join_rows(job, &sound, JOIN_BYTES, each).await.map(|()| damaged)
    }

    async fn join_rows(
        &self,
        job: &JobStatus,
        files: &[String],
        join_bytes: usize,
        mut each: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let (mut shares, mut returns) = (Shares::new(), Returns::default());
        let deal = |part: Part, line: &str| {
            returns.note(&part);
            shares.add(part.capture(), line).context(NO_ROOM)
        };
        self.read_parts(files, deal).await?;

        // While a job runs, a verdict can be stored before its page is.
        let is_ready = |row: &Row| job.state.has_ended() || row.capture.is_none() || row.warc_file.is_some();
        let (mut join, mut bytes) = (Join::default(), 0);
        for share in 0..SHARES {
            let lines = shares.take(share).context("cannot read a temporary file")?;
            serde_json::Deserializer::from_slice(&lines)
                .into_iter()
                .try_for_each(|it| it.map(|part| join.add(part)))?;
            bytes += lines.len();
            if bytes >= join_bytes || share + 1 == SHARES {
                std::mem::take(&mut join)
                    .rows(&job.id)
                    .filter(|row| is_ready(row) && !returns.replace(row))
                    .try_for_each(&mut each)?;
                bytes = 0;
            }
        }
        Ok(())
    }

    /// Hands over what politeness and the parser said, unjoined. A part may come twice.
    pub async fn read_row_parts(&self, job: &JobId, mut each: impl FnMut(Part) -> Result<()>) -> Result<()> {
        self.read_parts(&self.files_of_parts(job, &[paths::ROWS]).await?, |part, _| each(part)).await
    }

    pub(crate) async fn files_of_parts(&self, job: &JobId, folders: &[&str]) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for folder in folders.iter().map(|folder| paths::in_job(job, folder)) {
            files.extend(self.store.list(&folder).await?.files.iter().map(|(name, _)| format!("{folder}/{name}")));
        }
        Ok(files)
    }

    async fn read_parts(&self, files: &[String], mut each: impl FnMut(Part, &str) -> Result<()>) -> Result<()> {
        let mut downloads =
            stream::iter(files).map(async |path| (path, self.store.get(path).await)).buffered(DOWNLOADS_AT_ONCE);
        while let Some((path, file)) = downloads.next().await {
            let file = file?.ok_or_else(|| self.missing(path))?;
            let damaged = || format!("{} is damaged", self.locate(path));
            for line in parts::lines(&file) {
                let line = line.with_context(damaged)?;
                each(serde_json::from_str(&line).with_context(damaged)?, &line)?;
            }
        }
        Ok(())
    }
}

fn is_sound(file: &[u8]) -> bool {
    io::copy(&mut MultiGzDecoder::new(file), &mut io::sink()).is_ok()
        && parts::lines(file).all(|line| line.is_ok_and(|line| serde_json::from_str::<Part>(&line).is_ok()))
}

/// Lines, dealt out by capture. All shares spill into one file, so that no job meets the limit on open files.
struct Shares {
    shares: Vec<Share>,
    file: Option<File>,
    file_bytes: u64,
}

#[derive(Clone, Default)]
struct Share {
    /// Offsets and lengths in the file.
    blocks: Vec<(u64, usize)>,
    rest: Vec<u8>,
}

impl Shares {
    fn new() -> Self {
        Self { shares: vec![Share::default(); SHARES], file: None, file_bytes: 0 }
    }

    fn add(&mut self, capture: &str, line: &str) -> io::Result<()> {
        let Share { blocks, rest } = &mut self.shares[xxh3_64(capture.as_bytes()) as usize % SHARES];
        let length = rest.len() + line.len();
        if length <= BLOCK_BYTES {
            rest.extend(line.as_bytes());
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.write_all(rest).and_then(|()| file.write_all(line.as_bytes()))?;
        blocks.push((self.file_bytes, length));
        self.file_bytes += length as u64;
        rest.clear();
        Ok(())
    }

    /// A share's lines in the order in which they came, without their line breaks.
    fn take(&mut self, share: usize) -> io::Result<Vec<u8>> {
        let (Share { blocks, rest }, mut lines) = (std::mem::take(&mut self.shares[share]), Vec::new());
        for (file, (offset, length)) in self.file.iter().cycle().zip(blocks) {
            let start = lines.len();
            lines.resize(start + length, 0);
            file.read_exact_at(&mut lines[start..], offset)?;
        }
        lines.extend(rest);
        Ok(lines)
    }
}

/// Parts by capture. A part that was delivered twice replaces itself.
#[derive(Default)]
struct Join {
    verdicts: HashMap<String, Box<Verdict>>,
    readings: HashMap<String, ParseResult>,
    placements: HashMap<String, WarcIndexEntry>,
    probes: HashMap<String, Probe>,
}

impl Join {
    fn add(&mut self, part: Part) {
        let capture = part.capture().to_owned();
        match part {
            Part::Verdict(verdict) => drop(self.verdicts.insert(capture, verdict)),
            Part::ParseResult(reading) if self.readings.get(&capture).is_some_and(|kept| kept.run > reading.run) => {}
            Part::ParseResult(reading) => drop(self.readings.insert(capture, reading)),
            Part::WarcIndexEntry(placement) => drop(self.placements.insert(capture, placement)),
            Part::Probe(probe) => drop(self.probes.insert(capture, probe)),
            Part::Request(_) => {}
        }
    }

    fn rows(mut self, job: &JobId) -> impl Iterator<Item = Row> {
        let mut verdicts: Vec<Box<Verdict>> = self.verdicts.into_values().collect();
        verdicts.sort_by(|a, b| {
            (a.fetched_at.is_none(), a.fetched_at, &a.url).cmp(&(b.fetched_at.is_none(), b.fetched_at, &b.url))
        });
        verdicts.into_iter().map(move |verdict| {
            let (reading, placement) =
                (self.readings.remove(&verdict.capture), self.placements.remove(&verdict.capture));
            let probe = self.probes.remove(&verdict.capture);
            Row::join(job, *verdict, reading, placement, probe)
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use seine_model::job::{Job, JobState};
    use seine_model::row::Outcome;
    use seine_model::url::Lineage;

    use super::*;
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
                let (title, text) = (Some(format!("/{n}")), Some("x".repeat(n * BLOCK_BYTES / 200)));
                let reading = ParseResult { capture: n.to_string(), title, text, ..Default::default() };
                let verdict = Verdict {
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
                file.append(&Part::ParseResult(reading)).unwrap();
                file.append(&Part::Verdict(verdict.into())).unwrap();
            }
            archive.store(&file.finish().unwrap()).await.unwrap();
        }

        let status = job.status(Default::default(), 0, Timestamp::now());
        let files = archive.files_of_parts(&job.id, &[paths::ROWS]).await.unwrap();
        let join = async |bytes| {
            let mut rows = Vec::new();
            let keep = |row| {
                rows.push(row);
                Ok(())
            };
            archive.join_rows(&status, &files, bytes, keep).await.unwrap();
            rows
        };
        let (whole, mut spilled) = (join(usize::MAX).await, join(1000).await);
        assert_eq!(whole.len(), 300);
        assert!(whole.iter().all(|row| row.title.as_ref() == Some(&row.url)));
        assert_ne!(spilled, whole);
        spilled.sort_by(|a, b| a.url.cmp(&b.url));
        assert_eq!(spilled, whole);
    }
}
