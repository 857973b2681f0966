//! Reading a robots.txt policy back from the frontier, which keeps it as JSON.

use anyhow::{Context, Result};
use seine_frontier::StoredRobots;
use seine_model::job::JobId;
use seine_rules::robots::RobotsPolicy;
use seine_runtime::Failures;

/// A failure is a permanent error. Taking it for "no rules" would hide a bug, and could let forbidden URLs through.
pub fn decode(origin: &str, stored: &StoredRobots) -> Result<RobotsPolicy> {
    serde_json::from_str(&stored.rules).with_context(|| format!("the stored robots.txt of {origin} cannot be read"))
}

/// For work that can do without the policy. Failing would cost a visit its verdicts, although its pages are fetched.
pub async fn decode_or_report(
    failures: &Failures,
    job: &JobId,
    origin: &str,
    stored: &StoredRobots,
) -> Option<RobotsPolicy> {
    failures.attempt(Some(job), "cannot use a robots.txt", || async { decode(origin, stored) }).await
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
