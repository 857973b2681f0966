//! New options and new URLs for a job that has not ended.

use seine_frontier::StoredJob;
use seine_model::job::{FieldError, Job, JobId, JobStatus, LimitState};
use seine_model::url::Seed;

use crate::changes::Changes;
use crate::{Control, Error, LocalOperation, Result};

impl Control {
    pub const CHANGEABLE: [&str; 9] = [
        "max_pages",
        "max_pages_per_domain",
        "max_depth",
        "max_duration",
        "min_priority",
        "delay",
        "concurrency",
        "include",
        "exclude",
    ];

    pub fn amend<'a>(&'a self, id: &'a JobId, changes: &'a Changes) -> LocalOperation<'a, JobStatus> {
        Box::pin(async move {
            for name in changes.0.keys() {
                check_changeable(name)?;
            }
            self.change(id, |stored| amended(stored, changes)).await
        })
    }

    /// They are seeds like the first, except that the job's credentials do not go to their hosts.
    pub fn add_urls<'a>(&'a self, id: &'a JobId, seeds: &'a [Seed]) -> LocalOperation<'a, JobStatus> {
        Box::pin(async move {
            if seeds.is_empty() {
                return Err(Error::BadInput("there is nothing to add: give at least one URL in `urls`".to_owned()));
            }
            let mut stored = self.unended(id).await?;
            let archive = self.archive().await?;
            // The archive gets them first, so that a restart has every seed that the job has crawled.
            let addition = archive.add_seeds(id, seeds).await?;
            loop {
                if let Some(changed) = self.frontier.add_seeds(&stored, seeds).await? {
                    return self.announce(&changed).await;
                }
                stored = match self.unended(id).await {
                    Ok(stored) => stored,
                    Err(error) => {
                        archive.withdraw_seeds(addition).await?;
                        return Err(error);
                    }
                };
            }
        })
    }
}

fn check_changeable(name: &str) -> Result<(), FieldError> {
    if Control::CHANGEABLE.contains(&name) {
        return Ok(());
    }
    let is_option = name == "seeds" || Changes::schema_of(|_| true).properties.contains_key(name);
    let mistake = if is_option { "cannot be changed once a job has started" } else { "is an unknown field" };
    let cause = format!("{mistake}: these can change: {}", Control::CHANGEABLE.join(", "));
    Err(FieldError::new(name, cause).with_prefix(format!("`{name}` ")))
}

/// The job with its new options. If they lift the limit that has stopped it, it takes pages again.
fn amended(stored: &StoredJob, changes: &Changes) -> Result<Job> {
    let old = &stored.job;
    let mut job = Job { options: changes.apply(&old.options)?, ..old.clone() };
    let has_time = job.options.max_duration.is_none_or(|most| stored.ran_ms < most.millis());
    let has_pages = job.options.max_pages.is_none_or(|most| stored.pages_used < most);
    // More time without more pages still lets retries finish. After those, the scheduler applies the page limit again.
    let can_go_on = has_time && (has_pages || job.options.max_duration != old.options.max_duration);
    if can_go_on && matches!(job.limit_state, LimitState::Closing | LimitState::Stopped) {
        job.limit_state = LimitState::Open;
        job.reason = None;
    }
    Ok(job)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_lifting_the_limit_that_was_reached_lets_the_job_go_on() {
        let changes = |changes: Value| serde_json::from_value::<Changes>(changes).unwrap();
        let options = changes(json!({ "max_pages": 10, "max_duration": "5s" })).apply(&Default::default()).unwrap();
        for (limit_state, pages_used, ran_ms, change, expected) in [
            (LimitState::Closing, 10, 0, json!({ "max_pages": 11 }), LimitState::Open),
            (LimitState::Stopped, 10, 0, json!({ "max_pages": null }), LimitState::Open),
            (LimitState::Stopped, 10, 0, json!({ "delay": "2s" }), LimitState::Stopped),
            (LimitState::Stopped, 3, 5000, json!({ "max_pages": 99 }), LimitState::Stopped),
            (LimitState::Stopped, 3, 5000, json!({ "max_duration": "1m" }), LimitState::Open),
            (LimitState::Held, 3, 0, json!({ "max_pages": 99 }), LimitState::Held),
        ] {
            let job =
                Job { limit_state, reason: Some("why".into()), ..Job::new(options.clone(), &[], Default::default()) };
            let stored = json!({
                "record": serde_json::to_string(&job).unwrap(), "pages_used": pages_used, "ran_ms": ran_ms,
                "version": 1, "copied": 1, "seed_chunks": 0, "seed_chunks_sent": 0, "since_heartbeat_ms": 0,
                "mark_ms": 0, "mark_pages": 0, "dead": 0, "active": true,
            });
            let job = amended(&serde_json::from_value(stored).unwrap(), &changes(change.clone())).unwrap();
            assert_eq!((job.limit_state, job.reason.is_none()), (expected, expected == LimitState::Open), "{change}");
        }
    }
}
