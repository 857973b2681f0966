//! What a response holds: links, titles, text and sitemaps. Nothing here does I/O, so the parser and the
//! reports read a page alike.
//!
//! Internal to Seine: this crate's API may change in any release.

mod assets;
pub mod body;
mod cache_status;
mod charset;
mod codings;
mod directives;
mod extraction;
mod findings;
mod headers;
mod link_groups;
pub mod login_form;
mod opt_outs;
pub mod outline;
mod page_text;
mod read;
pub mod relink;
pub mod rendered;
mod resolve;
mod scan;
mod scripts;
mod shell;
mod sitemap;
mod sitemap_links;
mod sniff;
mod trap_signs;
mod xhtml;

pub use cache_status::cache_status;
pub use charset::detect as detect_charset;
pub use extraction::{MAX_TEXT_BYTES, PdfContent, PdfReader, UNKNOWN_URL};
pub use read::{ParseOptions, bot_wall, is_readable, main_text, read, read_with_pdfs};
pub use sniff::{DeclaredType, declared as declared_type, identified_type};
