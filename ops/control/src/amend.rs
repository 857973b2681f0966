//! New options and new URLs for a job that has not ended.

use seine_frontier::StoredJob;
use seine_model::job::{Job, JobId, JobStatus, LimitState};
use seine_model::url::Seed;

use crate::changes::Changes;
use crate::{Control, Error, Result};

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

    pub async fn amend(&self, id: &JobId, changes: &Changes) -> Result<JobStatus> {
        if let Some(name) = changes.0.keys().find(|name| !Self::CHANGEABLE.contains(&name.as_str())) {
            let is_option = name == "seeds" || Changes::schema_of(|_| true).properties.contains_key(name);
            let fault = if is_option { "cannot be changed once a job has started" } else { "is an unknown field" };
            return Err(Error::BadInput(format!(
                "`{name}` {fault}: these can change: {}",
                Self::CHANGEABLE.join(", ")
            )));
        }
        self.change(id, |stored| amended(stored, changes)).await
    }

    /// They are seeds like the first, except that the job's headers do not go to their hosts.
    pub async fn add_urls(&self, id: &JobId, seeds: &[Seed]) -> Result<JobStatus> {
        if seeds.is_empty() {
            return Err(Error::BadInput("there is nothing to add: give at least one URL in `urls`".to_owned()));
        }
        let (mut stored, archive) = (self.unended(id).await?, self.archive().await?);
        // First, so that whatever the job has crawled, a restart has too.
        let addition = archive.add_seeds(id, seeds).await?;
        loop {
            if let Some(changed) = self.frontier.add_seeds(&stored, seeds).await? {
                return self.announce(&changed).await;
            }
            stored = match self.unended(id).await {
                Ok(stored) => stored,
                Err(error) => return archive.withdraw_seeds(addition).await.map_err(Error::from).and(Err(error)),
            };
        }
    }
}

/// The intake opens again if the limit that closed it is out of the way.
fn amended(StoredJob { job, pages_used, ran_ms, .. }: &StoredJob, changes: &Changes) -> Result<Job> {
    let options = changes.apply(&job.options)?;
    let has_time = options.max_duration.is_none_or(|most| *ran_ms < most.millis());
    let has_pages = options.max_pages.is_none_or(|most| *pages_used < most);
    // More time without more pages still lets retries finish. The scheduler closes the intake behind them.
    let gains = has_time && (has_pages || options.max_duration != job.options.max_duration);
    Ok(match job.limit_state {
        LimitState::Closing | LimitState::Stopped if gains => {
            Job { options, limit_state: LimitState::Open, reason: None, ..job.clone() }
        }
        _ => Job { options, ..job.clone() },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_lifting_the_limit_that_was_reached_opens_the_intake() {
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
                "version": 1, "copied": 1, "seed_chunks": 0, "seed_chunks_sent": 0, "untended_ms": 0,
                "mark_ms": 0, "mark_pages": 0, "dead": 0, "active": true,
            });
            let job = amended(&serde_json::from_value(stored).unwrap(), &changes(change.clone())).unwrap();
            assert_eq!((job.limit_state, job.reason.is_none()), (expected, expected == LimitState::Open), "{change}");
        }
    }
}
