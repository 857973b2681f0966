//! What the topology's streams are called in NATS, and the subjects that are no part of it.

use seine_model::job::JobId;
use seine_model::topology;

/// The stream of dead letters. Its subjects end in the name of a stage, not of a job.
pub(crate) const DEAD: &str = "dead";

// These are plain NATS subjects. They only save waiting or inform people, so a lost message costs nothing else.
pub(crate) const WAKE: &str = "seine.signal.wake";
pub(crate) const FLUSH: &str = "seine.signal.flush";
pub(crate) const FOLLOW: &str = "seine.signal.follow";
pub(crate) const PING: &str = "seine.signal.roll_call";
pub(crate) const PONG: &str = "seine.signal.present";
pub(crate) const OUTAGE: &str = "seine.signal.trouble";
pub(crate) const NEW_SHARDS: &str = "seine.signal.shards";

/// The topology's streams, and that of dead letters.
pub(crate) fn all_streams() -> Vec<&'static str> {
    let mut streams = topology::streams();
    streams.push(DEAD);
    streams
}

/// One stream in NATS. The first shard has the names that a stream without shards has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shard {
    pub stream: &'static str,
    pub number: u16,
}

impl Shard {
    pub(crate) const fn first(stream: &'static str) -> Self {
        Self { stream, number: 0 }
    }

    pub(crate) fn in_nats(self) -> String {
        let name = self.stream.to_ascii_uppercase();
        if self.number == 0 { format!("SEINE_{name}") } else { format!("SEINE_{name}_{}", self.number) }
    }

    pub(crate) fn subject(self, last: &str) -> String {
        let Self { stream, number } = self;
        if number == 0 { format!("seine.{stream}.{last}") } else { format!("seine.{stream}.{number}.{last}") }
    }
}

pub(crate) fn job_of(subject: &str) -> Option<JobId> {
    subject.rsplit('.').next()?.to_owned().try_into().ok()
}

/// Whether each of the stream's messages belongs to a lease, which is claimed and settled only once even if the message
/// is repeated.
pub(crate) fn has_leased_messages(stream: &str) -> bool {
    [topology::VISITS.name, topology::FETCH.name, topology::OUTCOMES.name].contains(&stream)
}
