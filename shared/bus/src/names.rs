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

/// The topology's streams, and that of dead letters.
pub(crate) fn all_streams() -> Vec<&'static str> {
    let mut streams = topology::streams();
    streams.push(DEAD);
    streams
}

pub(crate) fn in_nats(stream: &str) -> String {
    format!("SEINE_{}", stream.to_ascii_uppercase())
}

pub(crate) fn subject(stream: &str, last: &str) -> String {
    format!("seine.{stream}.{last}")
}

pub(crate) fn job_of(subject: &str) -> Option<JobId> {
    subject.rsplit('.').next()?.to_owned().try_into().ok()
}
