//! What a job needs next. Any replica may take any action, since each is idempotent or a compare-and-set.

use seine_frontier::{DayUsage, JobCounters, StoredJob};
use seine_model::job::{Finding, JobLimit, JobOptions, JobState, LimitState};
use seine_runtime::settings::QuotaSettings;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobAction {
    Become(JobState),
    /// Bring the partitions' copies up to date.
    Copy,
    /// Make its frontier again from the archive.
    Rebuild,
    /// With the job's new reason.
    Limit(LimitState, Option<String>),
    SendSeeds,
    /// Nothing is queued or leased. If that is still so once the pipeline has drained, the job ends.
    Finish,
    /// It has ended, and its last lease is over.
    Retire,
}

/// `out_of_quota` says so, if the job's owner has no pages left today.
pub fn next(stored: &StoredJob, counters: &JobCounters, out_of_quota: Option<String>) -> Option<JobAction> {
    let state = stored.job.state;
    if state != JobState::Pending && stored.copied < stored.version {
        return Some(JobAction::Copy);
    }
    if stored.job.rebuilds.due.is_some() && matches!(state, JobState::Running | JobState::Paused) {
        return Some(JobAction::Rebuild);
    }
    match state {
        JobState::Pending => Some(JobAction::Become(JobState::Initializing)),
        JobState::Initializing => Some(JobAction::Become(JobState::Running)),
        JobState::Running if let Some(reason) = new_reason_to_stop(stored, counters) => {
            Some(JobAction::Limit(LimitState::Stopped, Some(reason.to_owned())))
        }
        JobState::Running => change_of_limit(stored, counters, out_of_quota).or_else(|| progress(stored, counters)),
        JobState::Paused => None,
        JobState::Completed | JobState::Failed | JobState::Cancelled | JobState::Blocked => {
            // The counters of a job that needs a rebuild may be wrong, and the rebuild ends its leases.
            (stored.active && (counters.leases == 0 || stored.job.rebuilds.due.is_some())).then_some(JobAction::Retire)
        }
    }
}

/// Without its session, a job would only archive pages that say to log in, and without a renderer only shells.
fn new_reason_to_stop(stored: &StoredJob, counters: &JobCounters) -> Option<&'static str> {
    if stored.job.limit_state == LimitState::Stopped {
        return None;
    }
    let reasons = [(Finding::LoggedOut, "it is logged out"), (Finding::NoRenderer, "no renderer is running")];
    reasons.into_iter().find(|(finding, _)| counters.findings.count(*finding) > 0).map(|(_, reason)| reason)
}

fn change_of_limit(stored: &StoredJob, counters: &JobCounters, out_of_quota: Option<String>) -> Option<JobAction> {
    let job = &stored.job;
    let is_out_of_time = job.options.max_duration.is_some_and(|most| stored.ran_ms >= most.millis());
    if is_out_of_time && job.limit_state != LimitState::Stopped {
        return Some(JobAction::Limit(LimitState::Stopped, Some(JobLimit::MaxDuration.to_string())));
    }
    // `pages_used` is as old as the last sweep, and `charged_done` lacks the pages that wait for a retry.
    let pages_used = stored.pages_used.max(counters.charged_done);
    let is_out_of_pages = job.options.max_pages.is_some_and(|most| pages_used >= most);
    match job.limit_state {
        LimitState::Open | LimitState::Held if is_out_of_pages => {
            Some(JobAction::Limit(LimitState::Closing, Some(JobLimit::MaxPages.to_string())))
        }
        LimitState::Open => out_of_quota.map(|reason| JobAction::Limit(LimitState::Held, Some(reason))),
        LimitState::Held => out_of_quota.is_none().then_some(JobAction::Limit(LimitState::Open, None)),
        // A closing job stays so to its end, since the assets of its last pages are yet to be found.
        LimitState::Closing | LimitState::Stopped => None,
    }
}

fn progress(stored: &StoredJob, counters: &JobCounters) -> Option<JobAction> {
    if stored.seed_chunks_sent < stored.seed_chunks {
        return Some(JobAction::SendSeeds);
    }
    let has_all_pages = stored.job.options.max_pages.is_some_and(|most| counters.charged_done >= most);
    let is_over = match stored.job.limit_state {
        LimitState::Stopped => true,
        _ if counters.awaits_renderer() => false,
        LimitState::Closing if has_all_pages => counters.exempt_from_limit == 0,
        _ => counters.unfinished == 0,
    };
    // Damaged counters can look as if nothing were left.
    (is_over && counters.leases == 0 && counters.damage.is_none()).then_some(JobAction::Finish)
}

pub fn out_of_quota(options: &JobOptions, quotas: &QuotaSettings, today: &DayUsage) -> Option<String> {
    let account = options.account();
    let quota = quotas.of(&account).filter(|quota| today.owners.get(&account).unwrap_or(&0) >= quota)?;
    let whose = options.owner.as_deref().unwrap_or("jobs without an owner");
    Some(format!("the quota of {quota} pages a day for {whose} is used up until {}", today.until))
}

#[cfg(test)]
mod tests {
    use seine_model::duration::HumanDuration;
    use seine_model::job::Job;

    use super::*;

    fn action_after(change: impl FnOnce(&mut StoredJob, &mut JobCounters)) -> Option<JobAction> {
        let options =
            JobOptions { max_pages: Some(10), max_duration: Some(HumanDuration::from_secs(1)), ..Default::default() };
        let mut stored = StoredJob {
            job: Job { state: JobState::Running, ..Job::new(options, &[], Default::default()) },
            version: 3,
            copied: 3,
            seed_chunks: 2,
            seed_chunks_sent: 2,
            pages_used: 0,
            ran_ms: 0,
            since_heartbeat_ms: 0,
            mark_ms: 0,
            mark_pages: 0,
            dead: 0,
            active: true,
            errors: Default::default(),
        };
        let mut counters = JobCounters::default();
        change(&mut stored, &mut counters);
        next(&stored, &counters, None)
    }

    #[test]
    fn a_job_finishes_only_when_nothing_is_left() {
        assert_eq!(action_after(|_, _| {}), Some(JobAction::Finish));
        assert_eq!(action_after(|_, counters| counters.unfinished = 1), None);
        assert_eq!(action_after(|_, counters| counters.leases = 1), None);
        assert_eq!(action_after(|_, counters| counters.damage = Some("garbage".into())), None);
        assert_eq!(action_after(|stored, _| stored.seed_chunks_sent = 1), Some(JobAction::SendSeeds));
        assert_eq!(action_after(|stored, _| stored.copied = 2), Some(JobAction::Copy));
        assert_eq!(action_after(|stored, _| stored.job.state = JobState::Paused), None);
    }

    #[test]
    fn max_pages_lets_retries_and_exempt_urls_finish() {
        let at = |limit_state, charged_done, exempt_from_limit| {
            action_after(|stored, counters| {
                stored.job.limit_state = limit_state;
                stored.pages_used = 10;
                counters.unfinished = 50;
                counters.charged_done = charged_done;
                counters.exempt_from_limit = exempt_from_limit;
            })
        };
        assert_eq!(
            at(LimitState::Open, 9, 0),
            Some(JobAction::Limit(LimitState::Closing, Some("max_pages was reached".into())))
        );
        assert_eq!(at(LimitState::Closing, 9, 0), None);
        assert_eq!(at(LimitState::Closing, 10, 1), None);
        assert_eq!(at(LimitState::Closing, 10, 0), Some(JobAction::Finish));
        assert_eq!(at(LimitState::Stopped, 9, 1), Some(JobAction::Finish));
    }
}
