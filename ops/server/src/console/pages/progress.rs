//! How far a job has come, and how long the rest may take.

use seine_control::status::Status;
use seine_model::job::{JobState, JobStatus};

use crate::console::chart::percent;

pub struct Progress {
    pub done: u64,
    /// The URLs that are known so far, as far as the job's limit lets it come.
    pub total: u64,
}

impl Progress {
    pub fn of(job: &JobStatus) -> Self {
        let JobStatus { counts, options, state, .. } = job;
        let allowed = options.max_pages.map_or(u64::MAX, |most| most.saturating_sub(counts.pages));
        let left = match state {
            JobState::Completed => 0,
            state if state.has_ended() => counts.unvisited,
            _ => counts.queued + counts.in_flight,
        };
        Self { done: counts.done(), total: counts.done() + left.min(allowed) }
    }

    pub fn percent(&self) -> f64 {
        percent(self.done, self.total)
    }

    /// At the present rate, if no more links are found.
    pub fn left_ms(&self, status: &Status) -> Option<u64> {
        let Status { job, pages_per_second, .. } = status;
        let at_this_rate = ((self.total - self.done) as f64 / pages_per_second).ceil() as u64;
        let allowed = job.options.max_duration.map_or(u64::MAX, |most| most.millis().saturating_sub(job.ran_ms));
        let is_moving = job.state == JobState::Running && *pages_per_second > 0.0;
        if is_moving { Some(at_this_rate.saturating_mul(1000).min(allowed).max(1000)) } else { None }
    }
}
