//! WARC files: writing segments, and reading their records back.

mod reader;
mod record_reader;
mod segment;
mod writer;

pub use self::reader::{PageUse, RecordSummary, WarcReader};
pub use self::record_reader::{RecordReader, page_in};
pub use self::segment::Segment;
