//! What a URL's verdict adds to its job's counts of statuses, and to the findings that its warnings are made from.

use seine_frontier::VisitFindings;
use seine_model::job::{Example, Finding};
use seine_model::message::Response;
use seine_model::row::{Cause, FetchError, Verdict, join_rules};
use seine_model::url::{self, Kind};
use seine_rules::{bot_walls, gates};

use super::url_context::{FinalResult, UrlContext};

pub fn note(findings: &mut VisitFindings, url: &UrlContext, result: FinalResult, verdict: &Verdict) {
    let lineage = &url.target.lineage;
    // What becomes of a robots.txt shows in its origin's URLs, and a sitemap whose name we guessed need not exist.
    if lineage.kind == Kind::Robots || lineage.is_guess() {
        return;
    }
    let found = match result {
        Ok(response) => {
            if lineage.kind == Kind::Page {
                count_page(findings, url, response, verdict);
            }
            in_response(url, response)
        }
        Err(error) => in_error(url, error),
    };
    for finding in found {
        let example = || Example {
            url: verdict.url.clone(),
            source_url: lineage.source_url.clone(),
            detail: Some(detail(finding, verdict)),
        };
        findings.add(finding, example);
    }
}

fn count_page(findings: &mut VisitFindings, url: &UrlContext, response: &Response, verdict: &Verdict) {
    let lineage = &url.target.lineage;
    let facts = &response.facts;
    // A revisit replaces a row that has been counted.
    if lineage.chain.as_ref().is_some_and(|chain| chain.follows_refresh) {
        findings.count_status(200, -1);
    } else if lineage.is_redirect_revisit() {
        findings.count_status(300, -1);
        findings.count(Finding::NoContent, -1);
    }
    findings.count_status(facts.status, 1);
    let is_content = join_rules::is_content(Some(facts.status), facts.original.is_some(), verdict.reason.as_ref());
    if !is_content || (lineage.is_seed() && bot_walls::is_bare_refusal(facts)) {
        findings.count(Finding::NoContent, 1);
    }
}

fn in_response(url: &UrlContext, response: &Response) -> Vec<Finding> {
    let lineage = &url.target.lineage;
    let facts = &response.facts;
    if response.wall.is_some() {
        return vec![Finding::BotWall];
    }
    let mut found = Vec::new();
    if lineage.is_seed() {
        found = of_seed(url, response);
    } else if lineage.kind == Kind::Page && lineage.hops > 0 && !facts.is_redirect() {
        found.push(Finding::Arrived);
    } else if lineage.kind == Kind::Page && lineage.hops == 0 && facts.is_temporary_redirect() {
        // A link with a query often only sets something, such as a language, and goes back.
        found.extend((!url.target.url.contains('?')).then_some(Finding::SentAway));
    }
    match facts.status {
        401 => found.push(Finding::LoginRequired),
        // A seed's error is told once, as such.
        400.. if lineage.is_seed() => {}
        403 | 404 | 410 => found.push(Finding::NotFound),
        400.. => found.push(Finding::HttpError),
        200..300 if facts.truncated.is_some() => found.push(Finding::Truncated),
        _ => {}
    }
    let may_be_cached = lineage.kind == Kind::Page && (200..300).contains(&facts.status);
    if url.visit.warm_cache && may_be_cached && response.cache_status.is_none() {
        found.push(Finding::NoCacheHeader);
    }
    found
}

fn of_seed(url: &UrlContext, response: &Response) -> Vec<Finding> {
    let facts = &response.facts;
    if bot_walls::is_bare_refusal(facts) {
        return vec![Finding::SeedError, Finding::BareRefusal];
    }
    if facts.status >= 400 || (facts.status == 200 && facts.bytes == 0) {
        return vec![Finding::SeedError];
    }
    let first_hop = url.target.lineage.chain.as_ref().and_then(|chain| chain.urls().next());
    let Some(seed) = first_hop.filter(|_| !facts.is_redirect()).and_then(url::parse) else { return Vec::new() };
    let Some(end) = url::parse(&url.target.url) else { return Vec::new() };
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

fn in_error(url: &UrlContext, error: &FetchError) -> Vec<Finding> {
    let is_seed = url.target.lineage.is_seed();
    let finding = match error.cause {
        Cause::Robots if is_seed => Some(Finding::ShutOut),
        Cause::Robots => Some(Finding::Forbidden),
        Cause::RobotsUnavailable => Some(Finding::ShutOut),
        Cause::BotWall => Some(Finding::BotWall),
        // The operator or the user has asked for that.
        Cause::Blocklist | Cause::Exclude => None,
        _ => Some(Finding::Failed),
    };
    let mut found = Vec::from_iter(finding);
    if is_seed {
        found.push(Finding::SeedError);
    }
    found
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
