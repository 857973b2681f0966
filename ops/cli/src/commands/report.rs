//! `seine report`. It needs only the archive, or a server.

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::{Method, Response};
use seine_model::job::{JobId, JobStatus};
use seine_reports::{CompareBy, Comparison, Crawl, FINDINGS_HEADER, Format, Name};
use serde::Serialize;

use crate::client::Client;
use crate::exit::{Exit, is_broken_pipe};
use crate::output::{FileName, Output};
use crate::target::CommandTarget;
use crate::words::say;

#[derive(clap::Args, Serialize)]
pub struct Arguments {
    /// The report to write
    #[arg(value_enum, ignore_case = true)]
    #[serde(skip)]
    name: Name,
    /// The job's id or name [default: the newest job]
    #[serde(skip)]
    job: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    output: OutputFlags,
    /// Write at most this many lines [default: all, or 100 for `slow`]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// For `changes`, the job to compare with
    /// [default: the job's --since-job, or else the previous job with the same name or seeds]
    #[arg(long, value_name = "JOB")]
    against: Option<String>,
    /// For `changes`, what must differ for a page to have changed [default: body]
    #[arg(long, value_enum, ignore_case = true)]
    by: Option<CompareBy>,
    /// Exit with 3 if the report tells of a fault or a change
    #[arg(long)]
    #[serde(skip)]
    fail_on_findings: bool,
}

#[derive(clap::Args, Default)]
pub struct OutputFlags {
    /// The format to write [default: the one that the file's extension names, or else table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, not to standard output. A name that ends with .gz or .zst is compressed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub struct ReportOutput {
    output: Output,
    format: Format,
    path: Option<PathBuf>,
}

impl OutputFlags {
    pub fn open(&self) -> Result<ReportOutput> {
        let path = self.output.as_deref().filter(|path| *path != Path::new("-"));
        let format = FileName::of(path).format(self.format)?.unwrap_or(Format::Table);
        let output = Output::open(path).with_context(|| unwritable(path))?;
        Ok(ReportOutput { output, format, path: path.map(Path::to_owned) })
    }
}

fn unwritable(path: Option<&Path>) -> String {
    format!("cannot write {}", path.unwrap_or(Path::new("the report")).display())
}

/// A report that has been worked out, whether or not it could be written.
struct Outcome {
    job: JobStatus,
    has_findings: bool,
    /// Of writing it.
    written: Result<()>,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    write(target, &arguments, arguments.output.open()?).await
}

/// The end of `seine check`.
pub async fn of_check(target: &CommandTarget, job: &JobId, output: ReportOutput) -> Result<Exit> {
    let arguments = Arguments {
        name: Name::Check,
        job: Some(job.to_string()),
        output: OutputFlags::default(),
        limit: None,
        against: None,
        by: None,
        fail_on_findings: true,
    };
    write(target, &arguments, output).await
}

async fn write(target: &CommandTarget, arguments: &Arguments, output: ReportOutput) -> Result<Exit> {
    let ReportOutput { mut output, format, path } = output;

    let out = BufWriter::new(output.writer());
    let Outcome { job, has_findings, written } = match &target.server {
        Some(client) => from_server(client, arguments, format, out).await?,
        None => from_archive(target, arguments, format, out).await?,
    };
    let exit = if has_findings && arguments.fail_on_findings { Exit::Findings } else { Exit::Done };
    match written {
        Err(error) if is_broken_pipe(&error) => return Ok(exit),
        written => written?,
    }
    output.keep().with_context(|| unwritable(path.as_deref()))?;
    if !job.state.has_ended() {
        say(&format!("Job {} has not ended, so this covers only what is archived so far.", job.id));
    }
    if let Some(path) = path {
        say(&format!("Wrote the report to {}", path.display()));
    }
    Ok(exit)
}

async fn from_archive(
    target: &CommandTarget,
    arguments: &Arguments,
    format: Format,
    mut out: impl Write,
) -> Result<Outcome> {
    let (archive, job) = target.archived_job(arguments.job.as_deref()).await?;
    let crawl = Crawl::open(&archive, job.clone(), target.stages.limits().max_decoded).await?;
    let comparison = Comparison { against: arguments.against.clone(), by: arguments.by };
    let table = crawl.report(arguments.name, &comparison).await?;
    let has_findings = table.has_findings();
    Ok(Outcome { job, has_findings, written: table.write(format, arguments.limit.map(usize::from), &mut out) })
}

async fn from_server(client: &Client, arguments: &Arguments, format: Format, out: impl Write) -> Result<Outcome> {
    let job = client.status(arguments.job.as_deref()).await?.job;
    let request = client.request(Method::GET, &["jobs", job.id.as_str(), "reports", &arguments.name.to_string()]);
    let response = client.send(request.query(arguments).query(&[("format", format)])).await?;
    let findings = response.headers().get(FINDINGS_HEADER);
    ensure!(findings.is_some() || !arguments.fail_on_findings, "the server is too old for --fail-on-findings");
    let has_findings = findings.is_some_and(|value| value == "true");
    Ok(Outcome { job, has_findings, written: copy(response, out).await })
}

async fn copy(mut response: Response, mut out: impl Write) -> Result<()> {
    while let Some(chunk) = response.chunk().await.ok().context("the report broke off: see the server's log")? {
        out.write_all(&chunk)?;
    }
    Ok(out.flush()?)
}
