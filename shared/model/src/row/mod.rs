//! Rows, which say what happened to each URL, and the parts that they are joined from.

mod cache_status;
mod extracted;
mod fetch_error;
pub mod join_rules;
mod joined;
mod opt_out;
mod parts;
mod previous_capture;
mod reason;
mod rendering;
mod response;

pub use self::cache_status::CacheStatus;
pub use self::extracted::{Extracted, FieldValue, Fields, SimHash};
pub use self::fetch_error::{Cause, FetchError};
pub use self::joined::Row;
pub use self::opt_out::{OptOut, Use};
pub use self::parts::{Outcome, ParseResult, Part, Probe, Request, Verdict, WarcIndexEntry, WarcLocation, Withdrawal};
pub use self::previous_capture::PreviousCapture;
pub use self::reason::{Reason, ReasonCode};
pub use self::rendering::{Audit, Band, Rendering};
pub use self::response::{ConnectionTimes, Original, ResponseFacts, Truncation, Validators};
