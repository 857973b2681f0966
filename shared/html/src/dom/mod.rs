//! A page as the tree that html5ever builds.

mod arena;
mod budget;
mod limits;
mod raised;
mod reading;
mod reference;
mod streamed;
pub mod tags;
mod walk;

pub use self::arena::{ArenaNode, DOCUMENT};
pub use self::raised::Raised;
pub use self::reading::parse_for_reading;
pub use self::reference::parse;

const MAX_ATTRIBUTES: u16 = 1024;
const MAX_BYTES: usize = 16 << 20;

pub struct Tree {
    /// In the order of their tags.
    pub nodes: Vec<ArenaNode>,
    /// The page is too large or too costly, and the tree has only its start.
    pub is_cut: bool,
}
