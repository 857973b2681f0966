//! Jobs: their options, states, counts, events and schedules.

mod access;
mod counts;
mod credentials;
mod drop_reason;
mod end_message;
mod event;
mod field_error;
mod finding;
mod host_set;
mod id;
mod options;
mod own_site;
mod rebuild;
mod record;
mod schedule;
mod scope_kind;
mod state;
mod warning;

pub use self::access::{Access, Role, account_of};
pub use self::counts::Counts;
pub use self::credentials::Credentials;
pub use self::drop_reason::DropReason;
pub use self::end_message::SLOW_MS;
pub use self::event::{END, Event, EventKind, percent};
pub use self::field_error::FieldError;
pub use self::finding::{Example, Finding, Findings, MissedBy};
pub use self::host_set::HostSet;
pub use self::id::JobId;
pub use self::options::{DEFAULT_MAX_DEPTH, Extract, JobOptions, WebhookFormat};
pub use self::rebuild::{RebuildCause, Rebuilds};
pub use self::record::{Job, JobLimit, JobStatus, LastError, LimitState};
pub use self::schedule::{Schedule, Timetable};
pub use self::scope_kind::ScopeKind;
pub use self::state::{Command, Forbidden, JobState};
pub use self::warning::{Warning, WarningCode};
