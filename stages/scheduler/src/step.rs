//! What a job needs next. Any replica may take any step, since each is idempotent or a compare-and-set.

use seine_frontier::{DayUsage, JobCounters, StoredJob};
use seine_model::job::{JobLimit, JobOptions, JobState, LimitState};
use seine_runtime::settings::QuotaSettings;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Become(JobState),
    /// Bring the partitions' copies up to date.
    Copy,
    /// With the job's new reason.
    Limit(LimitState, Option<String>),
    SendSeeds,
    /// Nothing is queued or leased. If that is still so once the pipeline has drained, the job ends.
    Finish,
    Retire,
}

/// `out_of_quota` says so, if the job's owner has no pages left today.
pub fn next(stored: &StoredJob, tally: &JobCounters, out_of_quota: Option<String>) -> Option<Step> {
    let job = &stored.job;
    match job.state {
        JobState::Pending => Some(Step::Become(JobState::Initializing)),
        _ if stored.copied < stored.version => Some(Step::Copy),
        JobState::Initializing => Some(Step::Become(JobState::Running)),
        JobState::Running => limit(stored, out_of_quota).or_else(|| progress(stored, tally)),
        JobState::Paused => None,
        _ => (stored.active && tally.leases == 0).then_some(Step::Retire),
    }
}

fn limit(StoredJob { job, ran_ms, pages_used, .. }: &StoredJob, out_of_quota: Option<String>) -> Option<Step> {
    let reached = |limit_state, limit: JobLimit| Step::Limit(limit_state, Some(limit.to_string()));
    let reaches_max_pages = job.options.max_pages.is_some_and(|most| *pages_used >= most);
    match job.limit_state {
        LimitState::Stopped => None,
        _ if job.options.max_duration.is_some_and(|most| *ran_ms >= most.millis()) => {
            Some(reached(LimitState::Stopped, JobLimit::MaxDuration))
        }
        LimitState::Open | LimitState::Held if reaches_max_pages => {
            Some(reached(LimitState::Closing, JobLimit::MaxPages))
        }
        LimitState::Open => out_of_quota.map(|reason| Step::Limit(LimitState::Held, Some(reason))),
        LimitState::Held => out_of_quota.is_none().then_some(Step::Limit(LimitState::Open, None)),
        // It stays so to its end, since what the last pages are owed is yet to be found.
        LimitState::Closing => None,
    }
}

fn progress(stored: &StoredJob, tally: &JobCounters) -> Option<Step> {
    if stored.seed_chunks_sent < stored.seed_chunks {
        return Some(Step::SendSeeds);
    }
    let has_all_pages = stored.job.options.max_pages.is_some_and(|most| tally.charged_done >= most);
    let is_over = match stored.job.limit_state {
        LimitState::Stopped => true,
        LimitState::Closing if has_all_pages => tally.owed == 0,
        _ => tally.unfinished == 0,
    };
    (tally.leases == 0 && is_over).then_some(Step::Finish)
}

pub fn out_of_quota(options: &JobOptions, quotas: &QuotaSettings, today: &DayUsage) -> Option<String> {
    let account = options.account();
    let quota = quotas.of(&account).filter(|quota| today.owners.get(&account).unwrap_or(&0) >= quota)?;
    let whose = options.owner.as_deref().unwrap_or("jobs without an owner");
    Some(format!("the quota of {quota} pages a day for {whose} is used up until {}", today.until))
}

/// The end state and its reason. `is_walled` if a bot wall stands before every seed.
pub fn ending(stored: &StoredJob, tally: &JobCounters, is_walled: bool) -> (JobState, Option<String>) {
    if let Some(wall) = tally.wall.as_ref().filter(|_| is_walled) {
        return (JobState::Blocked, Some(wall.clone()));
    }
    let counts = &tally.counts;
    let cause = match &tally.problem {
        _ if counts.pages > 0 || stored.job.continues.is_some() => None,
        Some(problem) => Some(problem.as_str()),
        None if counts.admitted == 0 && counts.dead > 0 => Some("the seeds became dead letters"),
        None if counts.admitted == 0 => Some("the exclude patterns match every seed"),
        None => None,
    };
    match cause {
        Some(cause) => (JobState::Failed, Some(format!("no seed could be fetched: {cause}"))),
        None => (JobState::Completed, stored.job.reason.clone().filter(|_| stored.job.limit_state != LimitState::Held)),
    }
}

#[cfg(test)]
mod tests {
    use seine_model::duration::HumanDuration;
    use seine_model::job::Job;

    use super::*;

    fn step_after(change: impl FnOnce(&mut StoredJob, &mut JobCounters)) -> Option<Step> {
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
        };
        let mut tally = JobCounters::default();
        change(&mut stored, &mut tally);
        next(&stored, &tally, None)
    }

    #[test]
    fn a_job_finishes_only_when_nothing_is_left() {
        assert_eq!(step_after(|_, _| {}), Some(Step::Finish));
        assert_eq!(step_after(|_, tally| tally.unfinished = 1), None);
        assert_eq!(step_after(|_, tally| tally.leases = 1), None);
        assert_eq!(step_after(|stored, _| stored.seed_chunks_sent = 1), Some(Step::SendSeeds));
        assert_eq!(step_after(|stored, _| stored.copied = 2), Some(Step::Copy));
        assert_eq!(step_after(|stored, _| stored.job.state = JobState::Paused), None);
    }

    #[test]
    fn max_pages_lets_retries_and_what_is_owed_finish() {
        let at = |limit_state, charged_done, owed| {
            step_after(|stored, tally| {
                (stored.job.limit_state, stored.pages_used) = (limit_state, 10);
                (tally.unfinished, tally.charged_done, tally.owed) = (50, charged_done, owed);
            })
        };
        assert_eq!(
            at(LimitState::Open, 9, 0),
            Some(Step::Limit(LimitState::Closing, Some("max_pages was reached".into())))
        );
        assert_eq!(at(LimitState::Closing, 9, 0), None);
        assert_eq!(at(LimitState::Closing, 10, 1), None);
        assert_eq!(at(LimitState::Closing, 10, 0), Some(Step::Finish));
        assert_eq!(at(LimitState::Stopped, 9, 1), Some(Step::Finish));
    }
}
