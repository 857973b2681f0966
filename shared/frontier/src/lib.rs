//! The frontier and the job store, in Redis. Every change is one Lua script on one hash slot.
//!
//! `lua/README.md` lists the keys, and says how the scripts are put together.
//! Internal to Seine: this crate's API may change in any release.

mod browser;
mod budget;
mod connect;
mod connection;
mod failure;
mod jobs;
mod lease;
mod queue;
mod rebuild;
mod robots;
mod script;
mod server_state;
pub mod spill;

use std::sync::{Arc, OnceLock};

use tokio::sync::mpsc;

// An async function is compiled again in every crate that polls it, and with it all that it awaits. This attribute boxes
// its future, so that it is compiled once, here.
use async_recursion::async_recursion as boxed;

pub use crate::browser::assets::{AssetState, AwaitedAsset};
pub use crate::browser::audits::{AuditLease, ChosenAudit, ChosenAudits, TimedPage};
pub use crate::browser::tasks::{Decision, Lesson, NewTask, PendingTask};
pub use crate::budget::{DayUsage, Reservation};
pub use crate::connect::RedisSettings;
pub use crate::jobs::cache::JobCache;
pub use crate::jobs::catalog;
pub use crate::jobs::counters::JobCounters;
pub use crate::jobs::errors::{CaughtError, ErrorReport, JobErrors};
pub use crate::jobs::events::{Delivered, Hook};
pub use crate::jobs::findings::VisitFindings;
pub use crate::jobs::grants::GrantAction;
pub use crate::jobs::read::{ActiveJobs, StoredJob, UnreadableJob};
pub use crate::jobs::recent::ChangedRecords;
pub use crate::jobs::schedules::StoredSchedule;
pub use crate::jobs::secrets::new_secret;
pub use crate::jobs::submit::Identity;
pub use crate::lease::cookies::JarUpdate;
pub use crate::lease::offer::{LeaseTerms, Offers};
pub use crate::lease::settle::{
    AdaptiveDelayBounds, Disposition, DomainBlock, HostSignals, Overload, Settlement, UrlResult,
};
pub use crate::lease::{LeaseToRenew, LeaseToReport, Renewal};
pub use crate::queue::admit::{Admission, Admitted, Conditions};
pub use crate::queue::drops::{Drops, MissedLink};
pub use crate::queue::inspect::{BlockedDomains, DomainStatus, FilterStats, PartitionStats, QueueLength, Restriction};
pub use crate::queue::marks::SeenUrl;
pub use crate::queue::url_id::UrlId;
pub use crate::queue::url_status::{QueueState, UrlStatus};
pub use crate::rebuild::{DomainTally, LossStep, OpenLease, RedisCheckpoint, Tally};
pub use crate::robots::{KnownRobots, RobotsHop, RobotsQuery, RobotsUpdate, StoredRobots};

#[derive(Clone)]
pub struct Frontier {
    redis: connection::Connection,
    activity: seine_telemetry::Activity,
    partitions: u16,
    /// Set by `caught_errors`.
    error_listener: Arc<OnceLock<mpsc::Sender<CaughtError>>>,
}

impl Frontier {
    pub fn partitions(&self) -> u16 {
        self.partitions
    }
}
