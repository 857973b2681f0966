//! The job store: each job's record, seeds, counters, errors and events, and what else all replicas share.

pub(crate) mod cache;
pub mod catalog;
mod change;
pub(crate) mod counters;
pub(crate) mod errors;
pub(crate) mod events;
pub(crate) mod findings;
pub(crate) mod grants;
mod hosts;
mod messages;
mod notes;
pub(crate) mod read;
pub(crate) mod recent;
pub(crate) mod schedules;
pub(crate) mod secrets;
pub(crate) mod submit;
