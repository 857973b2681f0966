//! Why a job's frontier is made from the archive, and whether that is still to be done.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RebuildCause {
    RedisLostState,
    NatsLostMessages,
    /// The check before the job's end has failed.
    RowsDisagree,
    /// `seine jobs recover`.
    Requested,
    /// `seine jobs retry` has made the job. This alone is no repair.
    Retry,
}

impl fmt::Display for RebuildCause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::RedisLostState => "Redis had lost state",
            Self::NatsLostMessages => "NATS had lost messages",
            Self::RowsDisagree => "its rows did not match its counts",
            Self::Requested => "`seine jobs recover` asked for it",
            Self::Retry => "it retries an earlier job",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rebuilds {
    /// While this is set, the job makes no request.
    pub due: Option<RebuildCause>,
    /// It changes with each request for a rebuild, and once the frontier has been emptied. What a stage has cached of
    /// another generation is void.
    pub generation: u32,
    /// The rebuild that is due has emptied the frontier, and is filling it again.
    pub is_refilling: bool,
    /// The cause of the last repair.
    pub last_repair: Option<RebuildCause>,
    /// How often the check before the job's end has failed.
    pub failed_checks: u32,
}

impl Rebuilds {
    /// A rebuild that is under way starts again.
    pub fn request(&mut self, cause: RebuildCause) {
        self.due = Some(cause);
        self.is_refilling = false;
        if cause != RebuildCause::Retry {
            self.last_repair = Some(cause);
        }
        self.next_generation();
    }

    pub fn start_refilling(&mut self) {
        self.is_refilling = true;
        self.next_generation();
    }

    /// Until the frontier has been emptied, links are of no use. The rebuild finds them again.
    pub fn takes_links(&self) -> bool {
        self.due.is_none() || self.is_refilling
    }

    /// It is random, since a Redis that has rolled back would count to the same number again.
    fn next_generation(&mut self) {
        self.generation = fastrand::u32(1..);
    }
}
