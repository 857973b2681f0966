//! Asking the archivers to write early, so that whoever watches a young job need not wait a minute for its first rows.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use seine_bus::Flush;
use seine_control::Control;
use seine_control::status::Status;
use seine_model::job::JobId;

const LEAST_GAP: Duration = Duration::from_secs(2);
/// The gap grows with the job's age, which bounds the small files that this makes to a few dozen.
const GAPS_AN_AGE: u32 = 10;
const TIME_TO_WRITE: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Needs {
    Rows,
    /// This also ends the job's open segment, so only a click asks for it.
    Bodies,
}

/// When each job's flush may be requested again.
#[derive(Default)]
pub struct EarlyFlushes(Mutex<HashMap<(JobId, Needs), Instant>>);

impl EarlyFlushes {
    pub async fn request(&self, control: &Control, status: &Status, needs: Needs) {
        let job = &status.job;
        let gap = (Duration::from_millis(job.ran_ms) / GAPS_AN_AGE).max(LEAST_GAP);
        if status.active && gap < control.limits.segment_age && self.is_due(&job.id, needs, gap) {
            let flush = if needs == Needs::Bodies { Flush::all_of(&job.id) } else { Flush::rows_of(&job.id) };
            control.bus.flush(&flush).await;
            tokio::time::sleep(TIME_TO_WRITE).await;
        }
    }

    fn is_due(&self, job: &JobId, needs: Needs, gap: Duration) -> bool {
        let now = Instant::now();
        let mut next_due = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        next_due.retain(|_, due| *due > now);
        let key = (job.clone(), needs);
        if next_due.contains_key(&key) {
            return false;
        }
        next_due.insert(key, now + gap);
        true
    }
}
