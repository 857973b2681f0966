//! `seine status`: live from the servers where they run, and else as the archive last heard.

use std::time::Duration;

use anyhow::Result;
use seine_control::Error;
use seine_control::status::Status;
use seine_model::failure::PermanentError;

use crate::exit::Exit;
use crate::summary::{count_lines, headline, headline_when_stopped, warning_lines};
use crate::target::CommandTarget;
use crate::words;

/// Between the two snapshots that show what is moving.
const SAMPLE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// The job's id or name [default: the newest job]
    job: Option<String>,
    /// Print the status as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let (mut status, outage) = best_status(target, arguments.job.as_deref()).await?;
    if status.waiting_for.is_some()
        && let Some(full_disk) = target.lack_of_room()
    {
        status.waiting_for = Some(full_disk);
    }
    let text = if arguments.json {
        serde_json::to_string_pretty(&status)?
    } else {
        words::plain(&describe(&status, outage.is_some()))
    };
    words::print(&text);
    match outage {
        Some(outage) => Err(outage),
        None => Ok(Exit::Done),
    }
}

/// The live status, or else the archive's. The error beside it is the outage that hides the live one.
async fn best_status(target: &CommandTarget, wanted: Option<&str>) -> Result<(Status, Option<anyhow::Error>)> {
    let outage = match live(target, wanted).await {
        Ok(Some(status)) => return Ok((status, None)),
        Ok(None) => return Ok((from_archive(target, wanted).await?, None)),
        Err(Error::Unavailable(outage)) => outage,
        Err(error) => return Err(error.into()),
    };
    // A local crawl takes its servers with it when it ends.
    if target.folder.as_ref().is_some_and(|folder| folder.addresses_if_in_use().is_none()) {
        return Ok((from_archive(target, wanted).await?, None));
    }
    if target.server.is_some() || outage.is::<PermanentError>() {
        return Err(Error::Unavailable(outage).into());
    }
    // If the archive cannot be read either, the first failure is the one to report.
    let Ok(mut status) = from_archive(target, wanted).await else { return Err(outage) };
    if !status.job.state.has_ended() {
        status.waiting_for = Some(format!("an outage to end: {outage:#}"));
        return Ok((status, Some(outage)));
    }
    if target.folder.is_some() { Ok((status, None)) } else { Err(outage) }
}

async fn live(target: &CommandTarget, wanted: Option<&str>) -> Result<Option<Status>, Error> {
    let Some(backend) = target.connect_if_in_use().await? else { return Ok(None) };
    backend.status(wanted, SAMPLE).await.map(Some)
}

async fn from_archive(target: &CommandTarget, wanted: Option<&str>) -> Result<Status> {
    let (_, job) = target.archived_job(wanted).await?;
    Ok(Status::from_archive(job))
}

fn describe(status: &Status, is_in_outage: bool) -> String {
    let job = &status.job;
    let may_be_running = status.active || is_in_outage;
    let mut lines = vec![if may_be_running { headline(job) } else { headline_when_stopped(job) }];
    lines.extend(count_lines(job));
    lines.push(format!("  Rate     {:.1} pages a second", status.pages_per_second));
    if let Some(cause) = &status.waiting_for {
        lines.push(format!("  Waiting  for {cause}"));
    }
    if status.stages.is_empty() {
        lines.push(format!("  As of    {:.0}", job.updated_at));
    } else {
        lines.push(format!("\n  {:<12}{:<10}{:>9}{:>9}", "stage", "subject", "waiting", "working"));
        for lag in &status.stages {
            lines.push(format!("  {:<12}{:<10}{:>9}{:>9}", lag.stage, lag.subject, lag.waiting, lag.working));
        }
    }
    lines.extend(warning_lines(job));
    lines.join("\n")
}
