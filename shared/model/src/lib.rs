//! The types that all of Seine shares. Nothing here does I/O or decides how to crawl.
//!
//! A module may use only those before it in this order: `url`, `job`, `row`, `message`, `topology`.
//!
//! Internal to Seine: this crate's API may change in any release.

pub mod duration;
pub mod failure;
mod group;
pub mod job;
pub mod message;
pub mod row;
pub mod size;
pub mod topology;
pub mod url;

pub use group::group;

/// The product token in the User-Agent, and the name that robots rules address us by.
pub const AGENT: &str = "seine";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    const ORDER: [&str; 5] = ["url", "job", "row", "message", "topology"];

    fn source_under(path: &Path) -> String {
        if path.is_dir() {
            fs::read_dir(path).unwrap().map(|entry| source_under(&entry.unwrap().path())).collect()
        } else {
            fs::read_to_string(path).unwrap()
        }
    }

    #[test]
    fn no_module_uses_a_later_one() {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        for (index, module) in ORDER[..ORDER.len() - 1].iter().enumerate() {
            let source = source_under(&src.join(module));
            for later in &ORDER[index + 1..] {
                assert!(!source.contains(&format!("crate::{later}")), "{module} uses {later}");
            }
        }
    }
}
