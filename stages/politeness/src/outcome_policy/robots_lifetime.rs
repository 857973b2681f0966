//! How long the result of asking for a robots.txt is kept.

use std::time::Duration;

use seine_model::row::Cause;

use super::RobotsResult;
use crate::PolitenessSettings;

/// How long a job goes by a result of its own, such as a failure to get robots.txt, before it asks again.
const UNSHARED_FOR: Duration = Duration::from_secs(3600);
/// While a domain is blocked, asking again costs no request. Asking soon lets the end of the block take effect.
const BLOCKED_FOR: Duration = Duration::from_secs(2);
/// Rules outlive their freshness, as a fallback for when robots.txt fails, and for the visits that are under way.
const KEEP_STALE_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, PartialEq)]
pub struct RobotsLifetime {
    /// After this, robots.txt is fetched again before any other URL of the origin.
    pub fresh: Duration,
    /// The result stays in Redis for this much longer.
    pub stale: Duration,
}

impl RobotsLifetime {
    /// `blocks_domain` says whether the visit that got the result has also given grounds to block its domain.
    pub fn of(result: &RobotsResult, blocks_domain: bool, settings: &PolitenessSettings) -> Self {
        let ttl = settings.robots_ttl.duration();
        if result.is_shared {
            return Self::full(settings);
        }
        let is_due_to_a_block = match result.failure() {
            Some(Cause::Blocklist | Cause::BotWall) => true,
            Some(_) => blocks_domain,
            None => false,
        };
        let fresh = if is_due_to_a_block { BLOCKED_FOR } else { ttl.min(UNSHARED_FOR) };
        Self { fresh, stale: UNSHARED_FOR }
    }

    /// For rules that the site itself has given.
    pub fn full(settings: &PolitenessSettings) -> Self {
        Self { fresh: settings.robots_ttl.duration(), stale: KEEP_STALE_FOR }
    }

    /// Counts the freshness from when the domain may next be asked. Otherwise the result could go stale during a long
    /// rest or Crawl-delay, and each request would be for robots.txt again.
    pub fn after_rest(self, rest: Duration, crawl_delay_ms: u64) -> Self {
        Self { fresh: self.fresh + rest.max(Duration::from_millis(crawl_delay_ms)), ..self }
    }
}

#[cfg(test)]
mod tests {
    use seine_model::row::FetchError;
    use seine_rules::robots::{RobotsPolicy, RobotsRules};

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);
    const DAY: Duration = Duration::from_secs(24 * 3600);

    fn rules(is_shared: bool) -> RobotsResult {
        RobotsResult {
            awaits_tdmrep: false,
            origin: String::new(),
            policy: RobotsPolicy::Rules(RobotsRules::default()),
            is_shared,
            if_ignored: None,
        }
    }

    fn failure(cause: Cause) -> RobotsResult {
        RobotsResult { policy: RobotsPolicy::Unreachable(FetchError::new(cause, "")), ..rules(false) }
    }

    #[test]
    fn rules_last_a_day_a_failure_an_hour_and_a_block_a_moment() {
        for (result, blocks_domain, fresh, stale) in [
            (rules(true), false, DAY, DAY),
            (rules(false), true, HOUR, HOUR),
            (failure(Cause::Timeout), false, HOUR, HOUR),
            (failure(Cause::RobotsUnavailable), true, BLOCKED_FOR, HOUR),
            (failure(Cause::Blocklist), false, BLOCKED_FOR, HOUR),
            (failure(Cause::BotWall), false, BLOCKED_FOR, HOUR),
        ] {
            let lifetime = RobotsLifetime::of(&result, blocks_domain, &PolitenessSettings::default());
            assert_eq!(lifetime, RobotsLifetime { fresh, stale }, "{:?}", result.failure());
        }
    }

    #[test]
    fn freshness_starts_after_the_longer_of_the_rest_and_the_crawl_delay() {
        for (rest_s, crawl_delay_ms, added_s) in [(7, 2000, 7), (1, 2000, 2)] {
            let lifetime = RobotsLifetime { fresh: HOUR, stale: DAY };
            let expected = RobotsLifetime { fresh: HOUR + Duration::from_secs(added_s), stale: DAY };
            assert_eq!(lifetime.after_rest(Duration::from_secs(rest_s), crawl_delay_ms), expected);
        }
    }
}
