//! Topping up a job's audits, at each tenth of its work and at its end.

use anyhow::Result;
use seine_bus::Bus;
use seine_frontier::{ChosenAudit, Frontier, NewTask};
use seine_model::job::{Finding, Job, LimitState};
use seine_model::message::{BrowserTask, BrowserWork};
use seine_recovery::Recovery;
use seine_rules::audits::wanted_a_band;

/// Asks the renderer for audits until each band has the `wanted` number. Says how many the job has in all.
pub async fn top_up(bus: &Bus, frontier: &Frontier, job: &Job, wanted: u64) -> Result<u64> {
    let audits = frontier.choose_audits(&job.id, wanted).await?;
    for ChosenAudit { url, capture, band } in audits.unsent {
        let task = BrowserTask { job: job.id.clone(), capture, url, work: BrowserWork::Audit(band) };
        frontier.add_browser_tasks(&job.id, &[NewTask::new(&task, Vec::new())]).await?;
        bus.publish_browser_task(&task).await?;
        frontier.mark_audits_sent(&job.id, &[task.url]).await?;
    }
    Ok(audits.chosen)
}

/// For a job that has all its `pages`. It changes the job's counters if the job cannot end yet.
pub async fn top_up_at_end(recovery: Recovery<'_>, job: &Job, pages: u64) -> Result<()> {
    let Recovery { bus, frontier, .. } = recovery;
    if !job.options.audit || job.limit_state == LimitState::Stopped || pages == 0 {
        return Ok(());
    }
    // A job that continues another has left its first pages there.
    if top_up(bus, frontier, job, wanted_a_band(pages, true)).await? == 0 && job.continues.is_none() {
        let seed = frontier.seed_chunk(&job.id, 0).await?.first().map(|seed| seed.url.to_string());
        let detail = "no HTML page came from the seeds' own hosts: if a seed redirects, give its target as a seed";
        frontier.count_finding(&job.id, Finding::AuditFailed, seed.unwrap_or_default(), detail.to_owned()).await?;
    }
    Ok(())
}
