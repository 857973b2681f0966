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
    /// This also ends the other jobs' open segments, so only a click asks for it.
    Bodies,
}

/// When each may be sent again.
#[derive(Default)]
pub struct Nudges(Mutex<HashMap<(JobId, Needs), Instant>>);

impl Nudges {
    pub async fn send(&self, control: &Control, Status { job, active, .. }: &Status, needs: Needs) {
        let gap = (Duration::from_millis(job.ran_ms) / GAPS_AN_AGE).max(LEAST_GAP);
        if *active && gap < control.limits.segment_age && self.is_due(&job.id, needs, gap) {
            let pages_through = if needs == Needs::Bodies { u64::MAX } else { 0 };
            control.bus.flush(&Flush { pages_through, rows_of: Some(job.id.clone()) }).await;
            tokio::time::sleep(TIME_TO_WRITE).await;
        }
    }

    fn is_due(&self, job: &JobId, needs: Needs, gap: Duration) -> bool {
        let (mut all, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        all.retain(|_, due| *due > now);
        let before = all.len();
        all.entry((job.clone(), needs)).or_insert(now + gap);
        all.len() > before
    }
}
