//! Answers that take a pass over a job's archive. Each is worked out once, also while no request waits for it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared};
use futures_util::{FutureExt, TryFutureExt};
use seine_control::Control;
use seine_model::job::{Access, JobId, JobStatus};
use seine_reports::Crawl;

use crate::own_thread::on_own_thread;
use crate::problem::{Problem, Result};

const MAX_CACHED: usize = 8;
/// After this, a page says that it is at work, and looks again.
pub const PATIENCE: Duration = Duration::from_millis(700);
/// How long the later pages of a running job may come from the pass that gave an earlier one.
const MAX_AGE_OF_PAGES: Duration = Duration::from_secs(300);

pub type Answer<T> = Shared<BoxFuture<'static, Result<Arc<T>>>>;

/// The last few, newest first. Dropping one stops the work on it.
pub struct AnswerCache<T>(Mutex<VecDeque<CachedAnswer<T>>>);

struct CachedAnswer<T> {
    /// An answer may tell of other jobs, which not every caller sees.
    question: (JobId, Access, String),
    version: ArchiveVersion,
    answer: Answer<T>,
    asked_at: Instant,
    /// When it was first asked for after it was ready.
    ready_at: Option<Instant>,
}

/// Changes with a job's files.
#[derive(PartialEq)]
struct ArchiveVersion {
    row_files: usize,
    segments: usize,
    has_ended: bool,
}

/// What an answer is made from.
#[derive(Clone, Copy, PartialEq)]
pub enum DependsOn {
    Archive,
    /// This can change at any time, until the job has ended.
    ArchiveAndFrontier,
    /// Other jobs too, whose files are not watched. So the answer is worked out each time.
    OtherJobs,
    /// The archive as it was for an earlier page. Otherwise a growing job would cost a pass for every page.
    EarlierPage,
}

impl<T> Default for AnswerCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Send + Sync + 'static> AnswerCache<T> {
    pub async fn ask(
        &self,
        control: &Control,
        id: &JobId,
        question: String,
        depends_on: DependsOn,
        work: impl AsyncFnOnce(&Crawl, &Control) -> seine_control::Result<T> + Send + 'static,
    ) -> Result<Answer<T>> {
        let job = control.as_archived(id.as_str()).await?;
        let question = (id.clone(), control.access().clone(), question);
        let version = ArchiveVersion::of(control, &job).await?;

        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let old = all.iter().position(|cached| cached.question == question).and_then(|place| all.remove(place));
        let mut cached = old.filter(|old| old.is_good_for(&version, depends_on)).unwrap_or_else(|| {
            let control = control.clone();
            let working = on_own_thread(async move || {
                let crawl = control.crawl(job).await?;
                work(&crawl, &control).await.map(Arc::new)
            });
            let answer = working.map_err(Problem::from).boxed().shared();
            CachedAnswer { question, version, answer, asked_at: Instant::now(), ready_at: None }
        });
        cached.asked_at = Instant::now();
        if cached.answer.peek().is_some() {
            cached.ready_at.get_or_insert(cached.asked_at);
        }
        let answer = cached.answer.clone();
        all.push_front(cached);
        all.truncate(MAX_CACHED);
        Ok(answer)
    }

    /// Drops the answers that nobody has asked for in this time, and that no request waits for.
    pub fn forget_unused(&self, time: Duration) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|cached| cached.asked_at.elapsed() < time || cached.answer.strong_count().is_some_and(|n| n > 1));
    }
}

impl<T> CachedAnswer<T> {
    fn is_good_for(&self, version: &ArchiveVersion, depends_on: DependsOn) -> bool {
        let is_running = !version.has_ended;
        match self.answer.peek() {
            Some(Err(_)) => false,
            _ if depends_on == DependsOn::OtherJobs => false,
            Some(Ok(_)) if depends_on == DependsOn::EarlierPage => {
                let is_recent = self.ready_at.is_none_or(|at| at.elapsed() < MAX_AGE_OF_PAGES);
                self.version == *version || (is_running && is_recent)
            }
            // Work under way is kept whatever its age, or else a growing job would never get any answer.
            None if is_running => true,
            _ => self.version == *version && (version.has_ended || depends_on == DependsOn::Archive),
        }
    }
}

impl ArchiveVersion {
    async fn of(control: &Control, job: &JobStatus) -> Result<Self> {
        let archive = control.archive().await?;
        let (rows, segments) = tokio::try_join!(archive.row_files(&job.id), archive.segments(&job.id))?;
        let segments = segments.values().filter(|has_index| **has_index).count();
        Ok(Self { row_files: rows.len(), segments, has_ended: job.state.has_ended() })
    }
}
