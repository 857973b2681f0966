//! What a URL's verdict adds to the findings that its job's warnings are made from.

use seine_model::job::{Example, Finding, SLOW_MS};
use seine_model::row::{Cause, ResponseFacts, Verdict, join_rules};
use seine_model::url::{self, Kind};

use crate::{bare_domains, bot_walls, gates, link_checks};

/// `first_hop` is the URL at which any redirects to this one began.
pub fn of_verdict(verdict: &Verdict, first_hop: Option<&str>, warms_cache: bool) -> Vec<Finding> {
    let lineage = &verdict.lineage;
    // What becomes of a robots.txt shows in its origin's URLs, and a sitemap whose name we guessed need not exist. A
    // bare domain has not failed until it has been tried over HTTP too.
    if lineage.kind == Kind::Robots || lineage.is_guess() || bare_domains::http_fallback(verdict).is_some() {
        return Vec::new();
    }
    let mut found = match &verdict.response {
        _ if verdict.cause() == Some(Cause::LoggedOut) => return vec![Finding::LoggedOut],
        // A link that is only checked keeps the job from no page, whatever becomes of it.
        _ if lineage.kind == Kind::Link => Vec::new(),
        Some(facts) => in_response(verdict, facts, first_hop, warms_cache),
        None => in_error(verdict),
    };
    let status = verdict.response.as_ref().map(|facts| facts.status);
    let is_unjudged = lineage.kind == Kind::Link && status.is_some_and(link_checks::is_no_judgement);
    if join_rules::is_broken(verdict.outcome, status, verdict.reason.as_ref()) && !is_unjudged {
        found.push(Finding::Broken);
    }
    if lineage.kind == Kind::Page && status.is_some() && verdict.total_ms >= Some(SLOW_MS) {
        found.push(Finding::Slow);
    }
    found
}

/// For the verdict on a page that has a response.
pub fn has_content(verdict: &Verdict, facts: &ResponseFacts) -> bool {
    let is_bare_refusal = verdict.lineage.is_seed() && bot_walls::is_bare_refusal(facts);
    join_rules::is_content(Some(facts.status), facts.original.is_some(), verdict.reason.as_ref()) && !is_bare_refusal
}

/// Whether a page has got a response of its own: no redirect, and no bot wall.
pub fn is_reached(verdict: &Verdict) -> bool {
    let has_own_response = verdict.response.as_ref().is_some_and(|facts| !facts.is_redirect());
    verdict.lineage.kind == Kind::Page && has_own_response && verdict.cause() != Some(Cause::BotWall)
}

fn in_response(verdict: &Verdict, facts: &ResponseFacts, first_hop: Option<&str>, warms_cache: bool) -> Vec<Finding> {
    let lineage = &verdict.lineage;
    if verdict.cause() == Some(Cause::BotWall) {
        return vec![Finding::BotWall];
    }
    let mut found = Vec::new();
    if lineage.is_seed() {
        found = of_seed(&verdict.url, facts, first_hop);
    } else if lineage.kind == Kind::Page && lineage.hops > 0 && !facts.is_redirect() {
        found.push(Finding::Arrived);
    } else if lineage.kind == Kind::Page && lineage.hops == 0 && facts.is_temporary_redirect() {
        // A link with a query often only sets something, such as a language, and goes back.
        found.extend((!verdict.url.contains('?')).then_some(Finding::SentAway));
    }
    match facts.status {
        // Many apps ask whether their visitor is logged in, and that is the answer.
        401 if lineage.request.is_some() => found.push(Finding::NotFound),
        401 => found.push(Finding::LoginRequired),
        // A seed's error is told once, as such.
        400.. if lineage.is_seed() => {}
        403 | 404 | 410 => found.push(Finding::NotFound),
        400.. => found.push(Finding::HttpError),
        200..300 if facts.truncated.is_some() => found.push(Finding::Truncated),
        _ => {}
    }
    let may_be_cached = lineage.kind == Kind::Page && (200..300).contains(&facts.status);
    if warms_cache && may_be_cached && verdict.cache_status.is_none() {
        found.push(Finding::NoCacheHeader);
    }
    found
}

fn of_seed(last_hop: &str, facts: &ResponseFacts, first_hop: Option<&str>) -> Vec<Finding> {
    if bot_walls::is_bare_refusal(facts) {
        return vec![Finding::SeedError, Finding::BareRefusal];
    }
    if facts.status >= 400 || (facts.status == 200 && facts.bytes == 0) {
        return vec![Finding::SeedError];
    }
    let Some(seed) = first_hop.filter(|_| !facts.is_redirect()).and_then(url::parse) else { return Vec::new() };
    let Some(end) = url::parse(last_hop) else { return Vec::new() };
    if gates::is_login(&end) && !gates::is_login(&seed) {
        vec![Finding::LoginRequired]
    } else if gates::is_dead_end(&end) && !gates::is_dead_end(&seed) {
        vec![Finding::SeedAtGate]
    } else if url::domain(&end) != url::domain(&seed) {
        vec![Finding::SeedMoved]
    } else {
        Vec::new()
    }
}

fn in_error(verdict: &Verdict) -> Vec<Finding> {
    let is_seed = verdict.lineage.is_seed();
    let finding = match verdict.cause() {
        Some(Cause::Robots) if is_seed => Some(Finding::ShutOut),
        Some(Cause::Robots) => Some(Finding::Forbidden),
        Some(Cause::RobotsUnavailable) => Some(Finding::ShutOut),
        Some(Cause::RobotsLimit) => Some(Finding::Truncated),
        Some(Cause::BotWall) => Some(Finding::BotWall),
        // The operator or the user has asked for that.
        Some(Cause::Blocklist | Cause::Exclude) => None,
        _ => Some(Finding::Failed),
    };
    let mut found = Vec::from_iter(finding);
    if is_seed {
        found.push(Finding::SeedError);
    }
    found
}

pub fn example(finding: Finding, verdict: &Verdict) -> Example {
    let source_url = verdict.lineage.source_url.clone();
    Example { url: verdict.url.clone(), source_url, detail: Some(detail(finding, verdict)) }
}

fn detail(finding: Finding, verdict: &Verdict) -> String {
    if let Some(reason) = &verdict.reason {
        return reason.to_string();
    }
    let status = verdict.response.as_ref().map_or(0, |facts| facts.status);
    match finding {
        Finding::LoginRequired if status < 300 => "a seed redirects to this login page".to_owned(),
        Finding::SeedAtGate => "a seed redirects to this page".to_owned(),
        Finding::SeedError if status == 200 => "its body is empty".to_owned(),
        _ => format!("status {status}"),
    }
}
