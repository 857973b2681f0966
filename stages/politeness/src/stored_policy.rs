//! Reading a robots.txt policy back from the frontier, which keeps it as JSON.

use anyhow::{Context, Result};
use seine_frontier::StoredRobots;
use seine_rules::robots::RobotsPolicy;

/// A failure is a permanent error. Taking it for "no rules" would hide a bug, and could let forbidden URLs through.
pub fn decode(origin: &str, stored: &StoredRobots) -> Result<RobotsPolicy> {
    serde_json::from_str(&stored.rules).with_context(|| format!("the stored robots.txt of {origin} cannot be read"))
}

#[cfg(test)]
mod tests {
    use seine_model::failure::is_transient;

    use super::*;

    #[test]
    fn a_policy_that_cannot_be_read_is_a_permanent_error_that_names_its_origin() {
        let stored = StoredRobots { edition: 1, rules: "{".to_owned() };
        let error = decode("https://a.com", &stored).unwrap_err();
        assert!(!is_transient(&error));
        assert!(error.to_string().contains("https://a.com"));
    }
}
