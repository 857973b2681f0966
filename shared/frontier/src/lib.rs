//! The frontier and the job store, in Redis. Every change is one Lua script on one hash slot.
//!
//! `lua/partition/common.lua` and `lua/jobs/common.lua` list the keys.
//! Internal to Seine: this crate's API may change in any release.

mod admit;
mod budget;
mod cache;
pub mod catalog;
mod connect;
mod connection;
mod entry;
mod events;
mod failure;
mod inspect;
mod jobs;
mod lease;
mod robots;
mod schedules;
mod script;
mod secrets;
mod settle;
pub mod spill;
mod submit;
mod tally;
mod url_status;

pub use admit::{Admission, Admitted, Conditions, Drops, SeenUrl, UrlId};
pub use budget::{DayUsage, Reservation, Usage};
pub use cache::JobCache;
pub use connect::RedisSettings;
pub use events::{Delivered, Hook};
pub use inspect::{BlockedDomains, DomainStatus, FilterStats, PartitionStats, QueueLength, Restriction};
pub use jobs::StoredJob;
pub use lease::{LeaseTerms, LeaseToRenew, LeaseToReport, Offers, Renewal};
pub use robots::{KnownRobots, RobotsHop, RobotsQuery, RobotsUpdate, StoredRobots};
pub use schedules::StoredSchedule;
pub use secrets::new_secret;
pub use settle::{AdaptiveDelayBounds, Disposition, DomainBlock, HostSignals, Overload, Settlement, UrlResult};
pub use submit::Identity;
pub use tally::JobCounters;
pub use url_status::{QueueState, UrlStatus};

#[derive(Clone)]
pub struct Frontier {
    redis: connection::Connection,
    activity: seine_telemetry::Activity,
    partitions: u16,
}

impl Frontier {
    pub fn partitions(&self) -> u16 {
        self.partitions
    }
}
