//! The operations that `seine` and its API share, and the forms in which they take and give things.
//!
//! Internal to Seine: this crate's API may change in any release.

mod access;
mod amend;
pub mod catalog;
pub mod changes;
pub mod domains;
mod error;
pub mod flow;
pub mod frontier;
pub mod grants;
pub mod index;
pub mod json;
mod lifecycle;
mod live_queues;
mod outages;
mod own_site;
mod recovery;
pub mod replay;
pub mod report_views;
pub mod rows;
pub mod schedules;
pub mod seeds;
mod snapshot;
pub mod status;
pub mod submit;

use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use seine_archive::Archive;
use seine_bus::{BackpressureLimits, Bus, OutageNotice};
use seine_frontier::Frontier;
use seine_model::job::Access;
use seine_runtime::Settings;
use tokio::sync::OnceCell;

pub use error::{Error, Result};
pub use seine_frontier::new_secret;
pub use seine_reports::words;

/// The future of one of this crate's larger operations.
///
/// The body of an `async fn` is compiled in each crate that polls it, at that crate's level of optimisation, and the
/// command and the server are barely optimised. Behind a box, an operation is compiled once, here, and optimised. So
/// whatever works through many rows, pages or seeds must be reached through a non-generic function that returns one.
pub type Operation<'a, T> = BoxFuture<'a, Result<T>>;

/// An [`Operation`] that stays on its thread. These can take long, so the server gives each a thread of its own.
pub type LocalOperation<'a, T> = LocalBoxFuture<'a, Result<T>>;

/// What the operations need to know of the stages' own settings.
#[derive(Clone, Copy)]
pub struct StageLimits {
    pub backpressure: BackpressureLimits,
    /// Stored pages are read as far as the parser reads them.
    pub max_decoded: usize,
    /// Rows may wait this long in the archiver.
    pub segment_age: Duration,
    /// Whether jobs may have the options for one's own site.
    pub allows_overrides: bool,
}

/// A deployment as one caller may see and change it. It starts as the operator's.
#[derive(Clone)]
pub struct Control {
    access: Access,
    pub bus: Bus,
    pub frontier: Frontier,
    pub settings: Arc<Settings>,
    pub limits: StageLimits,
    /// For the `began_private` of the jobs that start here.
    pub begins_private: bool,
    archive: Arc<OnceCell<Archive>>,
    history: Arc<status::SnapshotHistory>,
    outages: outages::Outages,
}

impl Control {
    pub async fn connect(settings: &Settings, limits: StageLimits) -> anyhow::Result<Self> {
        let connected = tokio::join!(
            Bus::connect(&settings.nats, Default::default()),
            Frontier::connect(&settings.redis, Default::default())
        );
        let (bus, frontier) = match connected {
            (Err(first), Err(second)) => bail!("{first:#}\n{second:#}"),
            (bus, frontier) => (bus?, frontier?),
        };
        let outages = outages::Outages::listen(&bus).await?;
        Ok(Self {
            access: Access::Operator,
            bus,
            frontier,
            settings: Arc::new(settings.clone()),
            limits,
            begins_private: false,
            archive: Arc::default(),
            history: Arc::default(),
            outages,
        })
    }

    /// Opened at its first use, so that a running job can be watched and stopped while the archive is down.
    pub async fn archive(&self) -> Result<&Archive> {
        Ok(self.archive.get_or_try_init(|| Archive::open(&self.settings.archive, Default::default())).await?)
    }

    /// An outage that a stage is waiting out.
    pub fn outage(&self) -> Option<OutageNotice> {
        self.outages.latest()
    }

    async fn wake_schedulers(&self) {
        self.bus.wake_all(self.frontier.partitions()).await;
    }
}
