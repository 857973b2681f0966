//! WARC files: writing segments, and reading their records back.

mod gzip_member;
mod reader;
mod record_decoder;
mod record_reader;
mod segment;
mod stored_pages;
mod streamed_segment;
mod warcinfo;
mod writer;

pub use self::reader::{PageUse, WarcReader};
pub use self::record_decoder::{RecordDecoder, RecordSummary};
pub use self::record_reader::RecordReader;
pub use self::segment::Segment;
pub use self::streamed_segment::{Piece, SegmentEnds, SegmentUpload, StreamedSegment};
pub use self::warcinfo::Provenance;
pub use self::writer::ResponseHead;
