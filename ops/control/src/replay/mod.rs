//! Stored pages, their links, or dead letters, through the pipeline once more.

mod dead;
mod filter;
mod import;
mod links;
mod pages;

use std::cell::RefCell;
use std::time::Duration;

use seine_model::job::{Command, JobId, JobState, JobStatus};
use seine_recovery::PageSources;
pub use seine_recovery::ReplayProgress;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use utoipa::ToSchema;

pub use self::filter::PageFilter;
pub use self::import::{Import, Imported, check_warc};
use crate::changes::Changes;
use crate::{Control, Error, LocalOperation, Result, words};

const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReplayKind {
    Pages,
    Links,
    Dead,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayRequest {
    #[schema(inline)]
    pub what: ReplayKind,
    /// Only pages fetched since a date, a time, or a duration ago.
    #[schema(example = "2h")]
    pub since: Option<String>,
    /// Only pages of this domain or host, and of those below it.
    #[schema(example = "example.com")]
    pub domain: Option<String>,
    /// The options for text and fields for pages, and wider rules for links.
    #[serde(default)]
    pub options: Changes,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Replayed {
    /// The job that got the readings or the links. The links of an ended job go into a new one.
    pub job: JobId,
    /// Pages or dead letters that were sent through.
    pub sent: u64,
    /// False if dead letters are left.
    pub complete: bool,
    /// What happened, for people.
    pub summary: Vec<String>,
}

/// One replay. It needs running stages.
pub struct Replay {
    control: Control,
    pub progress: ReplayProgress,
    /// Commands that put things back if the replay breaks off.
    undo_commands: RefCell<Vec<(JobId, Command)>>,
}

fn describe_sources(sources: PageSources, job: &JobId) -> String {
    let PageSources { stream, warcs } = sources;
    format!("{} of job {job}: {stream} from the stream, {warcs} from the WARCs", words::count(stream + warcs, "page"))
}

impl Replay {
    pub fn new(control: &Control) -> Self {
        Self { control: control.clone(), progress: ReplayProgress::default(), undo_commands: RefCell::default() }
    }

    /// Returns once all that follows from the replay is stored. New URLs are crawled after that.
    pub fn run<'a>(&'a self, job: JobStatus, request: &'a ReplayRequest) -> LocalOperation<'a, Replayed> {
        Box::pin(self.run_and_release(job, request))
    }

    async fn run_and_release(&self, job: JobStatus, request: &ReplayRequest) -> Result<Replayed> {
        let ReplayRequest { what, since, domain, options } = request;
        let filter = PageFilter::new(since.as_deref(), domain.as_deref())?;
        let replayed = match what {
            ReplayKind::Pages => self.pages(&job, &filter, options).await,
            ReplayKind::Links => self.links(job, &filter, options).await,
            ReplayKind::Dead if since.is_none() && domain.is_none() && options.0.is_empty() => self.dead(job).await,
            ReplayKind::Dead => {
                Err(Error::BadInput("a replay of dead letters takes no since, domain or job options".into()))
            }
        };
        let released = self.release().await;
        let replayed = replayed?;
        released?;
        Ok(replayed)
    }

    /// Lets go of the jobs that the replay has paused. Whoever drops `run` before its end must call this.
    pub async fn release(&self) -> Result<()> {
        for (job, command) in self.undo_commands.take() {
            match self.control.command(&job, command).await {
                // The next replay of links must see this, even if no scheduler runs until then.
                Ok(_) if command == Command::Cancel => self.control.save_progress(&job).await?,
                Ok(_) | Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Pauses a job, which keeps it from ending, and waits until all that it has fetched is in the archive.
    /// False if it has ended, or Redis does not know it.
    async fn pause_and_drain(&self, id: &JobId) -> Result<bool> {
        let frontier = &self.control.frontier;
        let Some(stored) = frontier.job(id).await? else { return Ok(false) };
        if stored.job.state != JobState::Paused {
            self.undo_commands.borrow_mut().push((id.clone(), Command::Resume));
        }
        let is_paused = match self.control.command(id, Command::Pause).await {
            Ok(_) => true,
            Err(Error::Conflict(_)) => false,
            Err(error) => return Err(error),
        };
        while frontier.counters(&stored).await?.leases > 0 {
            sleep(LOOK_EVERY).await;
        }
        self.control.drain(id).await?;
        Ok(is_paused)
    }

    fn replayed(&self, job: &JobId, complete: bool, summary: Vec<String>) -> Replayed {
        Replayed { job: job.clone(), sent: self.progress.sent.get(), complete, summary }
    }
}

impl Control {
    /// Waits until all that is on its way through the stages for this job is in the archive.
    pub async fn drain(&self, job: &JobId) -> anyhow::Result<()> {
        self.bus.drain_discovery(job).await?;
        self.bus.flush_and_drain(job).await
    }
}
