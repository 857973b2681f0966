//! How a job ends that has nothing left to fetch, and that no vendor's bot wall has stopped.

use seine_frontier::JobCounters;
use seine_model::job::{Finding, Job, JobState, LimitState};
use seine_rules::warnings::pages_with_content;

/// The state, and its reason.
pub fn of(job: &Job, counters: &JobCounters) -> (JobState, Option<String>) {
    if let Some(example) = counters.findings.examples.get(&Finding::LoggedOut) {
        return (JobState::Failed, example.detail.clone());
    }
    if counters.findings.count(Finding::NoRenderer) > 0 {
        return (JobState::Failed, Some("it has pages to render, and no renderer is running".to_owned()));
    }
    // A job that continues another has its content there.
    if job.continues.is_none() {
        if let Some(cause) = why_no_seed_was_fetched(counters) {
            return (JobState::Failed, Some(format!("no seed could be fetched: {cause}")));
        }
        if let Some(seed) = only_bare_refusals(counters) {
            let reason = format!("only a bare refusal came, perhaps from a bot wall: {seed}");
            return (JobState::Blocked, Some(reason));
        }
        if let Some(cause) = why_no_page_gave_content(job, counters) {
            return (JobState::Failed, Some(format!("no page gave content: {cause}")));
        }
    }
    // A quota has only delayed the job, so it is no reason for its end.
    let reason = if job.limit_state == LimitState::Held { None } else { job.reason.clone() };
    (JobState::Completed, reason)
}

fn why_no_seed_was_fetched(counters: &JobCounters) -> Option<&str> {
    let counts = &counters.counts;
    if counts.pages > 0 {
        None
    } else if let Some(error) = &counters.seed_error {
        Some(error)
    } else if counts.admitted > 0 {
        None
    } else if counts.dead > 0 {
        Some("the seeds became dead letters")
    } else {
        Some("the exclude patterns match every seed")
    }
}

/// One of the seeds, if every page that answered was a seed with a bare refusal.
fn only_bare_refusals(counters: &JobCounters) -> Option<String> {
    let refusals = counters.findings.count(Finding::BareRefusal);
    if refusals < counters.reached { None } else { example_of(counters, Finding::BareRefusal) }
}

/// A job that follows no links checks a list, and an error for every URL is an answer to that.
fn why_no_page_gave_content(job: &Job, counters: &JobCounters) -> Option<String> {
    let counts = &counters.counts;
    if !job.options.goes_beyond_seeds() || counts.pages == 0 || pages_with_content(counts, &counters.findings) > 0 {
        return None;
    }
    if let Some(seed) = example_of(counters, Finding::SeedError) {
        return Some(seed);
    }
    // A limit can end a job between a seed and where it redirects to.
    let has_met_a_limit = counts.queued + counts.unvisited > 0;
    if has_met_a_limit { None } else { Some("the seeds redirect to URLs that the job does not fetch".to_owned()) }
}

fn example_of(counters: &JobCounters, finding: Finding) -> Option<String> {
    let example = counters.findings.examples.get(&finding)?;
    Some(format!("{}: {}", example.url, example.detail.as_deref()?))
}
