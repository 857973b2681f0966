//! `seine replay pages --warc`: other crawlers' WARC files, as a job of their own.
//!
//! Their responses take the way of fetched pages, so they get rows and a place in the archive. Redis never
//! knows the job, so its links are dropped and nothing is requested.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use seine_archive::{Archive, WarcReader};
use seine_bus::MAX_MESSAGE_BYTES;
use seine_control::Control;
use seine_control::changes::Changes;
use seine_control::replay::{Filter, Progress};
use seine_model::job::{Counts, Job, JobOptions, JobState};
use seine_model::message::{Page, Records};
use seine_model::row::{Outcome, Part, Verdict};
use seine_model::topology::{PAGES, RECORDS};
use seine_model::url::{self, Kind};
use seine_runtime::retry_transient;

use super::with_progress;
use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::follow::summarise;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words;

const VERDICTS_A_MESSAGE: usize = 500;

struct Import<'a> {
    session: &'a Session,
    control: &'a Control,
    archive: &'a Archive,
    job: &'a Job,
    filter: &'a Filter,
    progress: Progress,
}

pub async fn run(target: CommandTarget, files: &[PathBuf], filter: &Filter, changes: &Changes) -> Result<Exit> {
    if target.server.is_some() {
        let mend = "run the command without --server on a machine that has the files and the deployment's settings";
        return Err(Usage(format!("--warc cannot go through the API, which takes no files: {mend}")).into());
    }
    let options = changes.apply(&JobOptions { extract: target.settings.job.extract, ..Default::default() })?;
    if !options.is_same_as(&JobOptions { extract: options.extract, name: options.name.clone(), ..Default::default() }) {
        return Err(Usage("of the job options, only --extract and --name apply to --warc".to_owned()).into());
    }
    let mut job = Job::new(options, &[], Timestamp::now());
    for path in files {
        let first = open(path, &job, 0).and_then(|mut reader| {
            reader.next_page().map(drop).or_else(|error| if reader.records > 1 { Ok(()) } else { Err(error) })
        });
        first.map_err(|error| Usage(format!("cannot read {} as a WARC file: {error:#}", path.display())))?;
    }
    let archive = Archive::create(&target.settings.archive, Default::default()).await?;

    let import = async |session: &mut Session, backend: &Backend| {
        let control = backend.direct()?;
        session.start_stages_for(backend, None).await?;
        let import = Import { session, control, archive: &archive, job: &job, filter, progress: Progress::default() };
        let (mut counts, damaged) = with_progress(session, control, &import.progress, import.all(files)).await?;
        counts.dead = control.bus.dead_letters(&job.id).await?.len() as u64;
        if counts.dead == 0 {
            archive.clear_offloaded_bodies(&job.id).await?;
        }
        let now = Timestamp::now();
        (job.state, job.ended_at) = (JobState::Completed, Some(now));
        job.reason = (damaged > 0).then(|| format!("{} could be read only in part", words::count(damaged, "file")));
        let status = job.status(counts, (now.as_millisecond() - job.created_at.as_millisecond()).max(0) as u64, now);
        archive.save_status(&status).await?;
        session.terminal.clear();
        summarise(session, backend, &status).await;
        Ok(if damaged + status.counts.dead > 0 { Exit::Failed } else { Exit::Done })
    };
    Session::new(target).run(import, async |_, _| Ok(())).await
}

fn open(path: &Path, job: &Job, max_body: u64) -> Result<WarcReader<'static>> {
    Ok(WarcReader::new(BufReader::new(File::open(path)?), &job.id, max_body)?)
}

impl Import<'_> {
    /// Gives the job's counts, and how many files are damaged.
    async fn all(&self, files: &[PathBuf]) -> Result<(Counts, u64)> {
        // One row a URL: its last response wins.
        let (mut verdicts, mut damaged) = (HashMap::new(), 0);
        for path in files {
            damaged += u64::from(!self.file(path, &mut verdicts).await?);
        }
        let pages = verdicts.values().filter(|verdict| verdict.lineage.kind == Kind::Page).count() as u64;
        let parts: Vec<Part> = verdicts.into_values().map(Part::Verdict).collect();
        for parts in parts.chunks(VERDICTS_A_MESSAGE) {
            retry_transient(|| {
                self.control.bus.publish_all(&RECORDS, &self.job.id, parts, |job, parts| Records { job, parts })
            })
            .await?;
        }
        retry_transient(|| self.control.drain(&self.job.id)).await?;
        Ok((Counts { admitted: parts.len() as u64, fetched: parts.len() as u64, pages, ..Counts::default() }, damaged))
    }

    /// False if the file is damaged. What comes before the damage is kept.
    async fn file(&self, path: &Path, verdicts: &mut HashMap<String, Box<Verdict>>) -> Result<bool> {
        let (name, terminal) = (path.display(), &self.session.terminal);
        let max_body = self.session.target.stages.fetcher.max_body.as_u64();
        let mut reader = open(path, self.job, max_body).with_context(|| format!("cannot read {name}"))?;
        let is_whole = loop {
            match reader.next_page() {
                Ok(Some(page)) if self.filter.admits(&page.url, Some(page.fetched_at)) => {
                    let verdict = self.send(page).await?;
                    verdicts.insert(verdict.url.clone(), verdict.into());
                }
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(error) => {
                    terminal.say(&format!("{name} is damaged at record {}: {error:#}", reader.records));
                    break false;
                }
            }
        };
        if reader.skipped > 0 {
            terminal
                .say(&format!("{name}: skipped {} that hold no HTTP response", words::count(reader.skipped, "record")));
        }
        Ok(is_whole)
    }

    async fn send(&self, mut page: Page) -> Result<Verdict> {
        (page.capture, page.extract) =
            (format!("{}.{}", self.job.id, self.progress.sent.get()), self.job.options.extract);
        if url::split_origin(&page.url).1 == "/robots.txt" {
            page.lineage.kind = Kind::Robots;
        }
        // Only the redirects of seeds that the user gave may lead out of the scope.
        page.lineage.depth = page.redirect_to().is_some().into();
        let page = self.archive.offload_body(&page, MAX_MESSAGE_BYTES).await?.into_owned();
        retry_transient(|| self.control.bus.publish(&PAGES, &page.job, &page.capture, &page)).await?;
        self.progress.advance();
        Ok(Verdict {
            cache_status: seine_content::cache_status(&page.headers),
            capture: page.capture,
            url: page.url,
            lineage: page.lineage,
            outcome: Outcome::Fetched,
            reason: page.facts.truncated.map(|cut| cut.reason()),
            attempts: 1,
            fetched_at: Some(page.fetched_at),
            total_ms: None,
            delay_ms: 0,
            response: Some(page.facts),
        })
    }
}
