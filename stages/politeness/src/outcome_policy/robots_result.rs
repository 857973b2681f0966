//! What the last attempt to get a robots.txt means, by RFC 9309, 2.3.1.

use seine_frontier::RobotsHop;
use seine_model::AGENT;
use seine_model::duration::HumanDuration;
use seine_model::job::Job;
use seine_model::message::Response;
use seine_model::row::{Cause, FetchError, Reason, Truncation};
use seine_model::url;
use seine_rules::robots::{RobotsPolicy, RobotsRules};

use super::url_context::{FinalResult, UrlContext};
use crate::PolitenessSettings;

/// RFC 9309, 2.3.1.2.
const MAX_ROBOTS_HOPS: u8 = 5;
/// 500 KiB of text take a third of this, and 1.5 MiB if none of it is ASCII. Control characters take more.
const MAX_STORED_BYTES: usize = 2 << 20;

/// The policy that an origin's URLs are to be checked against.
#[derive(Clone)]
pub struct RobotsResult {
    pub origin: String,
    pub policy: RobotsPolicy,
    /// Rules that the site itself gave hold for every job. A failure holds only for the job that met it.
    pub is_shared: bool,
    /// What holds for a job with `ignore_robots`. `None` if the site has not answered, which no option can mend.
    pub if_ignored: Option<RobotsRules>,
    pub awaits_tdmrep: bool,
}

/// The next request on the way to the robots.txt of `origin`, if the response is a redirect that is to be followed.
pub fn next_hop(url: &UrlContext, origin: &str, result: FinalResult) -> Option<RobotsHop> {
    let target = url.target;
    if target.lineage.hops >= MAX_ROBOTS_HOPS {
        return None;
    }
    let next_url = url::parse(redirect_target(result)?)?;
    Some(RobotsHop {
        capture: url.capture(),
        job: url.visit.job.clone(),
        origin: origin.to_owned(),
        url: next_url,
        lineage: target.lineage.redirect_from(&target.url),
        is_for_tdmrep: false,
    })
}

/// The result for `origin`, and perhaps one for the origin where its redirects have ended.
pub fn results(url: &UrlContext, origin: &str, result: FinalResult) -> Vec<RobotsResult> {
    let robots = RobotsResult::new(origin, result, &url.visit.robots_tokens, url.settings);
    let mut results = Vec::new();
    // When robots.txt redirects to another origin's robots.txt, the pages mostly redirect to that origin as well.
    // Storing the rules for it too saves asking for them again.
    let (final_origin, path) = url::split_origin(&url.target.url);
    if final_origin != origin && path == "/robots.txt" && redirect_target(result).is_none() && robots.is_shared {
        results.push(RobotsResult { origin: final_origin.to_owned(), ..robots.clone() });
    }
    results.push(robots);
    results
}

fn redirect_target(result: FinalResult<'_>) -> Option<&str> {
    result.ok()?.robots.as_ref()?.redirect_to.as_deref()
}

impl RobotsResult {
    fn new(origin: &str, result: FinalResult, tokens: &[String], settings: &PolitenessSettings) -> Self {
        let mut policy = match result {
            Ok(response) => policy_from(response, tokens),
            Err(error) => forbid_all(error.cause, format!("{} (for robots.txt)", error.detail)),
        };
        let if_ignored = match &policy {
            RobotsPolicy::Rules(rules) => Some(rules.without_restrictions()),
            RobotsPolicy::Unreachable(error) => {
                (result.is_ok() && error.cause != Cause::BotWall).then(|| no_rules(tokens))
            }
        };
        // We never go faster than a Crawl-delay. If it is too long to crawl by, the origin is not crawled at all.
        let delay = HumanDuration::from_millis(policy.delay_ms());
        let limit = settings.max_crawl_delay;
        if delay > limit {
            let detail = format!("robots.txt has a Crawl-delay of {delay}, and the limit is {limit}");
            policy = forbid_all(Cause::SetAside, detail);
        }
        let is_from_the_site = result.is_ok_and(|response| response.wall.is_none());
        let is_shared = is_from_the_site && matches!(policy, RobotsPolicy::Rules(_));
        Self { origin: origin.to_owned(), policy, is_shared, if_ignored, awaits_tdmrep: false }
    }

    /// Applies the options of the job that has asked. One that has ended may have had any.
    pub fn adapt_to(&mut self, job: Option<&Job>) {
        self.is_shared &= job.is_some_and(|job| !job.options.has_own_robots());
        if job.is_some_and(|job| job.options.ignore_robots && job.is_own_site(&self.origin))
            && let Some(rules) = self.if_ignored.take()
        {
            self.policy = RobotsPolicy::Rules(rules);
        }
    }

    /// For the row of the robots.txt, if a part of it was over a limit.
    pub fn limit_reached(&self) -> Option<Reason> {
        match &self.policy {
            RobotsPolicy::Rules(rules) => rules.sitemaps_cut(),
            RobotsPolicy::Unreachable(error) if error.cause == Cause::RobotsLimit => Some(Reason::from(error)),
            RobotsPolicy::Unreachable(_) => None,
        }
    }

    /// Why there are no rules to go by, if there are none.
    pub fn failure(&self) -> Option<Cause> {
        match &self.policy {
            RobotsPolicy::Rules(_) => None,
            RobotsPolicy::Unreachable(error) => Some(error.cause),
        }
    }
}

fn no_rules(tokens: &[String]) -> RobotsRules {
    RobotsRules::parse_with_tokens(b"", AGENT, tokens)
}

fn policy_from(response: &Response, tokens: &[String]) -> RobotsPolicy {
    let status = response.facts.status;
    // A wall's challenge is not the site's robots.txt. A wall with status 403 counts as any other 4xx, below.
    if let Some(wall) = response.wall
        && matches!(status, 202 | 503)
    {
        return forbid_all(Cause::BotWall, format!("{wall} answered for robots.txt"));
    }
    // 2.3.1.4: after a server error, everything is forbidden. A 429 is taken the same way, since it asks us to stop.
    if status == 429 || status >= 500 {
        return forbid_all(Cause::RobotsUnavailable, format!("robots.txt answered with status {status}"));
    }
    // 2.3.1.2 and 2.3.1.3: after a redirect that is not followed, or any other 4xx, everything is allowed.
    if status >= 300 {
        return RobotsPolicy::Rules(no_rules(tokens));
    }
    // A file that we cut at our size limit holds as far as it goes. One that broke off may lack the rules that matter.
    let is_usable = response.facts.truncated.is_none_or(|truncation| truncation == Truncation::Length);
    if is_usable && let Some(text) = response.robots.as_ref().and_then(|robots| robots.text.as_ref()) {
        let rules = RobotsRules::parse_with_tokens(text, AGENT, tokens);
        // Leaving some rules out could allow what they forbid.
        if rules.stored_bytes() > MAX_STORED_BYTES {
            return forbid_all(Cause::RobotsLimit, "the rules of robots.txt take more than 2 MiB to store".to_owned());
        }
        return RobotsPolicy::Rules(rules);
    }
    forbid_all(Cause::RobotsUnavailable, "robots.txt came cut short, or in a coding that cannot be read".to_owned())
}

fn forbid_all(cause: Cause, detail: String) -> RobotsPolicy {
    RobotsPolicy::Unreachable(FetchError::new(cause, detail))
}
