//! Rows. The stages store them in parts, and a reader joins those.

mod feed;
mod feed_cursor;
mod growing_join;
mod join;
mod merge;
mod parts_file;
mod read;
mod row_file;
mod shards;

pub use self::feed::RowFeed;
pub use self::feed_cursor::FeedCursor;
pub use self::join::RowParts;
pub use self::merge::MergeCounts;
pub use self::parts_file::PartsFile;
pub use self::read::DamagedFiles;
pub use self::row_file::RowFile;
