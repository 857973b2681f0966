//! The jobs whose rows someone waits for. A URL gets its row only when its visit has ended, so their visits are short.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use seine_model::job::JobId;
use tokio::time::Instant;

/// No request of such a job starts later than this after its visit did.
pub const VISIT_TIME: Duration = Duration::from_millis(750);
/// A follower announces itself each second.
const FOLLOWED_FOR: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct FollowedJobs {
    announced_at: Mutex<HashMap<JobId, Instant>>,
}

impl FollowedJobs {
    pub async fn listen(&self, mut announcements: BoxStream<'static, JobId>) -> std::convert::Infallible {
        while let Some(job) = announcements.next().await {
            let mut announced_at = self.announced_at.lock().unwrap_or_else(PoisonError::into_inner);
            announced_at.retain(|_, at| at.elapsed() < FOLLOWED_FOR);
            announced_at.insert(job, Instant::now());
        }
        std::future::pending().await
    }

    pub fn has(&self, job: &JobId) -> bool {
        let announced_at = self.announced_at.lock().unwrap_or_else(PoisonError::into_inner);
        announced_at.get(job).is_some_and(|at| at.elapsed() < FOLLOWED_FOR)
    }
}
