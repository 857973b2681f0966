//! The lines in which two texts differ.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

const MAX_BYTES: usize = 8192;
/// After this, the rest of the diff is still true, but may not be the shortest.
const MAX_TIME: Duration = Duration::from_secs(1);

/// Each line that is gone after `- `, and each new one after `+ `.
pub fn between(old: &str, new: &str) -> String {
    let old = lines_of(old);
    let new = lines_of(new);
    let mut diff = String::new();
    for change in TextDiff::configure().timeout(MAX_TIME).diff_slices(&old, &new).iter_all_changes() {
        match change.tag() {
            ChangeTag::Delete => diff.extend(["- ", change.value(), "\n"]),
            ChangeTag::Insert => diff.extend(["+ ", change.value(), "\n"]),
            ChangeTag::Equal => {}
        }
    }
    diff.pop();
    if diff.len() > MAX_BYTES {
        diff.truncate(diff.floor_char_boundary(MAX_BYTES));
        diff.push_str("\n… and more");
    }
    diff
}

/// White space at their ends, and empty lines, are no change.
pub fn lines_of(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_lines_are_given() {
        assert_eq!(between("A\n\nB\n\nC", "A \nb\nC\nD\n"), "- B\n+ b\n+ D");
    }

    #[test]
    fn a_long_diff_is_cut() {
        let diff = between("", &"é\n".repeat(10_000));
        assert!(diff.len() < MAX_BYTES + 20 && diff.ends_with("… and more"), "{diff}");
    }
}
