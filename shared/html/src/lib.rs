//! HTML as a stream of tags, which is all that links need, or as a tree. Both stay within limits on any page.
//!
//! Internal to Seine: this crate's API may change in any release.

pub mod dom;
pub mod markup;
