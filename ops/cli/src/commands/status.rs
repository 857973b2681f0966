//! `seine status`: live from the servers where they run, and else as the archive last heard.

use std::time::Duration;

use anyhow::Result;
use seine_control::Error;
use seine_control::status::Status;
use seine_model::failure::PermanentError;
use seine_model::job::JobStatus;

use crate::exit::Exit;
use crate::place::Place;
use crate::words;

/// Between the two snapshots that show what is moving.
const SAMPLE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// A job's id or name [default: the newest]
    job: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub async fn run(place: &Place, arguments: Arguments) -> Result<Exit> {
    let wanted = arguments.job.as_deref();
    let (mut status, outage) = match live(place, wanted).await {
        Ok(Some(status)) => (status, None),
        // A local crawl takes its servers with it when it ends.
        Err(Error::Unavailable(_)) if place.folder.as_ref().is_some_and(|it| it.addresses_if_in_use().is_none()) => {
            (at_rest(place, wanted).await?, None)
        }
        Ok(None) => (at_rest(place, wanted).await?, None),
        Err(Error::Unavailable(outage)) if place.server.is_none() && !outage.is::<PermanentError>() => {
            match at_rest(place, wanted).await {
                Ok(status) if status.job.state.has_ended() && place.folder.is_some() => (status, None),
                Ok(status) if !status.job.state.has_ended() => {
                    (Status { waiting_for: Some(format!("an outage to end: {outage:#}")), ..status }, Some(outage))
                }
                _ => return Err(outage),
            }
        }
        Err(error) => return Err(error.into()),
    };
    status.waiting_for = status.waiting_for.map(|cause| place.lack_of_room().unwrap_or(cause));
    words::print(&if arguments.json {
        serde_json::to_string_pretty(&status)?
    } else {
        words::plain(&describe(&status))
    });
    outage.map_or(Ok(Exit::Done), Err)
}

async fn live(place: &Place, wanted: Option<&str>) -> Result<Option<Status>, Error> {
    let Some(backend) = place.connect_if_in_use().await? else { return Ok(None) };
    backend.status(wanted, SAMPLE).await.map(Some)
}

async fn at_rest(place: &Place, wanted: Option<&str>) -> Result<Status> {
    Ok(Status::at_rest(place.archived_job(wanted).await?.1))
}

fn describe(Status { job, pages_per_second, waiting_for, stages, .. }: &Status) -> String {
    let mut lines = vec![headline(job)];
    lines.extend(count_lines(job));
    lines.push(format!("  Rate     {pages_per_second:.1} pages a second"));
    lines.extend(waiting_for.iter().map(|cause| format!("  Waiting  for {cause}")));
    if stages.is_empty() {
        lines.push(format!("  As of    {:.0}", job.updated_at));
    } else {
        lines.push(format!("\n  {:<12}{:<10}{:>9}{:>9}", "stage", "subject", "waiting", "working"));
        lines.extend(
            stages.iter().map(|it| format!("  {:<12}{:<10}{:>9}{:>9}", it.stage, it.subject, it.waiting, it.working)),
        );
    }
    lines.join("\n")
}

pub fn headline(job: &JobStatus) -> String {
    let name = job.options.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let reason = job.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let ran = words::duration(Duration::from_millis(job.ran_ms));
    let verb = if job.state.has_ended() { "" } else { "is " };
    format!("Job {}{name} {verb}{} after {ran}{reason}", job.id, job.state)
}

pub fn count_lines(JobStatus { counts, .. }: &JobStatus) -> Vec<String> {
    let mut lines = vec![
        format!("  Pages    {}", words::list([(counts.pages, "fetched")].into_iter())),
        format!("  URLs     {}, robots.txt included", words::counts(counts)),
    ];
    if !counts.dropped.is_empty() {
        let reasons = counts.dropped.iter().map(|(reason, links)| (*links, format!("by {reason}"))).collect::<Vec<_>>();
        lines.push(format!(
            "  Dropped  links: {}",
            words::list(reasons.iter().map(|(links, reason)| (*links, &**reason)))
        ));
    }
    if counts.dead > 0 {
        lines.push(format!("  Dead     {}, whose causes are in the stages' logs", words::count(counts.dead, "letter")));
    }
    lines
}
