//! Answers that take a pass over a job's archive. Each is worked out once, also while no request waits for it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, TryFutureExt};
use seine_control::Control;
use seine_model::job::{JobId, JobStatus};
use seine_reports::Crawl;

use crate::apart::apart;
use crate::problem::{Problem, Result};

const MAX_KEPT: usize = 8;
/// After this, a page says that it is at work, and looks again.
pub const PATIENCE: Duration = Duration::from_millis(700);

pub type Answer<T> = Shared<BoxFuture<'static, Result<Arc<T>>>>;

/// The last few, newest first. Dropping one stops the work on it.
pub struct Answers<T>(Mutex<VecDeque<Kept<T>>>);

struct Kept<T> {
    question: (JobId, String),
    edition: Edition,
    answer: Answer<T>,
}

/// Changes with a job's files.
#[derive(PartialEq)]
struct Edition {
    row_files: usize,
    segments: usize,
    has_ended: bool,
}

/// What an answer is made from.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Archive,
    /// This can change at any time, until the job has ended.
    ArchiveAndFrontier,
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Send + Sync + 'static> Answers<T> {
    pub async fn ask(
        &self,
        control: &Control,
        id: &JobId,
        (question, basis): (String, Basis),
        work: impl AsyncFnOnce(&Crawl, &Control) -> seine_control::Result<T> + Send + 'static,
    ) -> Result<Answer<T>> {
        let (job, question) = (control.as_archived(id.as_str()).await?, (id.clone(), question));
        let edition = Edition::of(control, &job).await?;
        let may_keep = edition.has_ended || basis == Basis::Archive;
        let holds = |kept: &Kept<T>| match kept.answer.peek() {
            // Whatever its age, or else a growing job would never get any.
            None if !edition.has_ended => true,
            seen => seen.is_none_or(Result::is_ok) && may_keep && kept.edition == edition,
        };

        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let old = all.iter().position(|kept| kept.question == question).and_then(|place| all.remove(place));
        let kept = old.filter(holds).unwrap_or_else(|| {
            let control = control.clone();
            let working = apart(async move || {
                let crawl = Crawl::open(control.archive().await?, job, control.limits.max_decoded).await?;
                work(&crawl, &control).await.map(Arc::new)
            });
            Kept { question, edition, answer: working.map_err(Problem::from).boxed().shared() }
        });
        let answer = kept.answer.clone();
        all.push_front(kept);
        all.truncate(MAX_KEPT);
        Ok(answer)
    }
}

impl Edition {
    async fn of(control: &Control, job: &JobStatus) -> Result<Self> {
        let archive = control.archive().await?;
        let (rows, segments) = tokio::try_join!(archive.row_files(&job.id), archive.segments(&job.id))?;
        let segments = segments.values().filter(|has_index| **has_index).count();
        Ok(Self { row_files: rows.len(), segments, has_ended: job.state.has_ended() })
    }
}
