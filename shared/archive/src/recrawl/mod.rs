//! What a recrawl needs of the earlier job, so that an unchanged page is neither downloaded nor stored again.

mod previous_captures;
mod unmodified;

pub use self::previous_captures::{PreviousCaptureChunk, PreviousCaptureIndex};
