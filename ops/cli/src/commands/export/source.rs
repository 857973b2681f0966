//! Where an export's rows come from: the archive, or a server.

use std::fmt;
use std::io::Write;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use seine_archive::Archive;
use seine_control::catalog::find_archived;
use seine_control::status::Status;
use seine_export::{Exported, Files, Format, Gaps, SomeUrls};
use seine_model::job::{JobId, JobStatus};
use seine_model::row::Row;

use super::Request;
use crate::client::Client;
use crate::output::EachLine;
use crate::target::CommandTarget;
use crate::words::{self, say};

pub struct Source<'a> {
    pub place: Place<'a>,
    /// The first that is named.
    pub job: JobStatus,
    other_jobs: Vec<JobStatus>,
    unfinished: Vec<JobId>,
}

pub enum Place<'a> {
    Archive(Archive),
    Server(&'a Client),
}

/// How much was exported. A server does not say how many rows its file has, or what that lacks.
pub enum Amount {
    Rows(Exported),
    Bytes(u64),
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rows(exported) => out.write_str(&words::count(exported.rows, "row")),
            Self::Bytes(bytes) => HumanBytes(*bytes).fmt(out),
        }
    }
}

impl Place<'_> {
    /// Notes the job if more rows may yet come.
    async fn find(&self, wanted: Option<&str>, unfinished: &mut Vec<JobId>) -> Result<JobStatus> {
        let (job, is_active) = match self {
            Self::Archive(archive) => (find_archived(archive, wanted).await?, false),
            Self::Server(client) => {
                let Status { job, active, .. } = client.status(wanted).await?;
                (job, active)
            }
        };
        if is_active || !job.state.has_ended() {
            unfinished.push(job.id.clone());
        }
        Ok(job)
    }
}

impl<'a> Source<'a> {
    /// With no job named, it is the newest.
    pub async fn find(target: &'a CommandTarget, named: &[String]) -> Result<Self> {
        let place = match &target.server {
            Some(client) => Place::Server(client),
            None => Place::Archive(target.open_archive().await?),
        };
        let mut unfinished = Vec::new();
        let job = place.find(named.first().map(String::as_str), &mut unfinished).await?;
        let mut other_jobs = Vec::new();
        for name in named.iter().skip(1) {
            other_jobs.push(place.find(Some(name), &mut unfinished).await?);
        }
        Ok(Self { place, job, other_jobs, unfinished })
    }

    fn jobs(&self) -> Vec<JobStatus> {
        std::iter::once(&self.job).chain(&self.other_jobs).cloned().collect()
    }

    async fn download(
        &self,
        client: &Client,
        request: &Request,
        format: Format,
        columns: Option<&str>,
        out: impl Write,
    ) -> Result<u64> {
        let others = self.other_jobs.iter().map(|job| job.id.as_str()).collect::<Vec<_>>().join(",");
        let more = [("columns", columns), ("with", (!others.is_empty()).then_some(&*others))];
        client.export(&self.job.id, format, &request.filter, &more, out).await
    }

    pub async fn write_copy(&self, request: &Request, files: &mut dyn Files) -> Result<Amount> {
        match &self.place {
            Place::Archive(archive) => {
                Ok(Amount::Rows(seine_export::export_folder(archive, &self.jobs(), &request.selection, files).await?))
            }
            Place::Server(client) => {
                let zipped = tempfile::tempfile().context("cannot write a temporary file: set TMPDIR")?;
                let bytes = self.download(client, request, Format::Folder, None, &zipped).await?;
                seine_export::unzip(zipped, files)?;
                Ok(Amount::Bytes(bytes))
            }
        }
    }

    pub async fn write(&self, request: &Request, format: Format, out: &mut (dyn Write + Send)) -> Result<Amount> {
        let Request { selection, written_columns, columns, .. } = request;
        Ok(match &self.place {
            Place::Archive(archive) => {
                Amount::Rows(seine_export::export(archive, &self.jobs(), format, selection, columns, out).await?)
            }
            Place::Server(client) => {
                Amount::Bytes(self.download(client, request, format, written_columns.as_deref(), out).await?)
            }
        })
    }

    pub async fn read_rows(&self, request: &Request, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<Amount> {
        let client = match &self.place {
            Place::Archive(archive) => {
                return Ok(Amount::Rows(
                    seine_export::read_rows(archive, &self.jobs(), &request.selection, each).await?,
                ));
            }
            Place::Server(client) => client,
        };
        let mut rows = 0;
        let mut read_line = |line: &[u8]| {
            rows += 1;
            each(serde_json::from_slice(line)?)
        };
        let mut lines = EachLine::new(&mut read_line);
        let sent = self.download(client, request, Format::Jsonl, None, &mut lines).await;
        lines.error.map_or(sent, Err)?;
        Ok(Amount::Rows(Exported { rows, gaps: Gaps::default() }))
    }

    fn say_gaps(&self, gaps: &Gaps) {
        let describe = |urls: &SomeUrls, noun| {
            Some(format!("{}, such as {}", words::count(urls.number, noun), urls.first.as_ref()?))
        };
        if gaps.copies > 0 {
            let copies = words::count(gaps.copies, "duplicate");
            say(&format!("Left out {copies}. `seine report near-duplicates` lists such pages."));
        }
        if let Some(urls) = describe(&gaps.lost_content, "URL") {
            say(&format!("An older job had content for {urls}, where the newest has none. The export has the newest."));
        }
        if let Some(files) = describe(&gaps.cut, "file") {
            say(&format!("The export has only the start of {files}. `seine why URL` says why."));
        }
        if let Some(assets) = describe(&gaps.missing_assets, "asset") {
            let advice = if self.jobs().iter().any(|job| job.options.archival) {
                "`seine why URL` says why."
            } else {
                "`seine replay links --archival` fetches them, and `--merged` then exports them too."
            };
            say(&format!("The copy lacks {assets}. {advice}"));
        }
    }

    pub fn say_what_is_missing(&self, request: &Request, amount: &Amount) {
        for id in &self.unfinished {
            say(&format!("Job {id} has not ended, so these are only the rows that are archived so far."));
        }
        if let Amount::Rows(exported) = amount {
            self.say_gaps(&exported.gaps);
        }
        let id = &self.job.id;
        if request.filter.respect.is_some() && !self.job.options.extracts() {
            say(&format!(
                "Job {id} was crawled without --extract, so it has not asked for TDMRep files, which may reserve more."
            ));
        }
        let is_empty = matches!(amount, Amount::Rows(Exported { rows: 0, .. }) | Amount::Bytes(0));
        if is_empty && request.filter.min_words.is_some() && self.job.options.text_form().is_none() {
            say(&format!(
                "Job {id} was crawled without --extract. `seine replay pages --extract markdown` adds the text."
            ));
        }
    }
}
