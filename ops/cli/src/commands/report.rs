//! `seine report`. It needs only the archive, or a server.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use reqwest::Method;
use seine_model::job::JobStatus;
use seine_reports::{Crawl, Format, Name};
use serde::Serialize;

use crate::client::Client;
use crate::exit::{Exit, is_broken_pipe};
use crate::target::CommandTarget;
use crate::words::say;

#[derive(clap::Args, Serialize)]
pub struct Arguments {
    #[arg(value_enum, ignore_case = true)]
    #[serde(skip)]
    name: Name,
    /// A job's id or name [default: the newest]
    #[serde(skip)]
    job: Option<String>,
    #[arg(long, value_enum, default_value_t = Format::Table, ignore_case = true)]
    format: Format,
    /// Only this many lines [default: all, or 100 for `slow`]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// For `changes`, the job to compare with [default: its --since-job, or the one before with its name or seeds]
    #[arg(long, value_name = "JOB")]
    against: Option<String>,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let out = BufWriter::new(io::stdout().lock());
    let result = match &target.server {
        Some(client) => from_server(client, &arguments, out).await,
        None => from_archive(target, &arguments, out).await,
    };
    match result {
        Err(error) if is_broken_pipe(&error) => {}
        Err(error) => return Err(error),
        Ok(job) if job.state.has_ended() => {}
        Ok(job) => say(&format!("Job {} has not ended, so this covers only what is archived so far.", job.id)),
    }
    Ok(Exit::Done)
}

async fn from_archive(target: &CommandTarget, arguments: &Arguments, mut out: impl Write) -> Result<JobStatus> {
    let (archive, job) = target.archived_job(arguments.job.as_deref()).await?;
    let crawl = Crawl::open(&archive, job.clone(), target.stages.limits().max_decoded).await?;
    let table = crawl.report(arguments.name, arguments.against.as_deref()).await?;
    table.write(arguments.format, arguments.limit.map(usize::from), &mut out).map(|()| job)
}

async fn from_server(client: &Client, arguments: &Arguments, mut out: impl Write) -> Result<JobStatus> {
    let job = client.status(arguments.job.as_deref()).await?.job;
    let request = client.request(Method::GET, &["jobs", job.id.as_str(), "reports", &arguments.name.to_string()]);
    let mut response = client.send(request.query(arguments)).await?;
    while let Some(chunk) = response.chunk().await.ok().context("the report broke off: see the server's log")? {
        out.write_all(&chunk)?;
    }
    out.flush()?;
    Ok(job)
}
