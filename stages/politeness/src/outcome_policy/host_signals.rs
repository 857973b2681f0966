//! What a visit shows of its domain: that it is well, overloaded, not responding, or wants to be left alone.
//!
//! The frontier adds these signals up over visits. They adapt the domain's delay, mark a host as suspect, and block a
//! domain.

use seine_frontier::{DomainBlock, HostSignals, Overload};
use seine_model::message::{Attempt, BotWall, FetchResult, Response, Target, VisitReport};
use seine_model::row::{Cause, FetchError, Truncation};
use seine_model::url::{self, Kind};

use super::retry_after;
use crate::PolitenessSettings;

pub fn read(report: &VisitReport, settings: &PolitenessSettings) -> HostSignals {
    let mut signals = HostSignals::default();
    for attempt in &report.attempts {
        let Some(target) = report.visit.targets.get(attempt.index) else { continue };
        // A visit stops at its first trouble, so the last URL is the one that any overload came from. If that URL has
        // failed before, the trouble may be its own and not the site's.
        signals.is_repeated_failure = target.attempts > 0;
        match &attempt.result {
            FetchResult::Response(response) => {
                note_response(&mut signals, target, response);
                let is_cut_for_time = matches!(response.facts.truncated, Some(Truncation::Stall | Truncation::Time));
                if is_cut_for_time && target.lineage.kind == Kind::Robots {
                    signals.lost_ms += attempt.total_ms;
                }
                if let Some(block) = domain_block(target, attempt, response, settings) {
                    signals.block = Some(block);
                }
            }
            FetchResult::Error(error) if error.cause.is_transient() => {
                note_no_response(&mut signals, target, error);
                if target.lineage.kind == Kind::Robots {
                    signals.lost_ms += attempt.total_ms;
                }
            }
            // An error such as a bad certificate says nothing of the host's health, and nor does our own interruption.
            FetchResult::Error(_) | FetchResult::Interrupted => {}
        }
    }
    signals
}

fn note_response(signals: &mut HostSignals, target: &Target, response: &Response) {
    // Any response shows that the host is alive.
    signals.answered.insert(target.origin().to_owned());
    signals.no_response = None;
    if response.wall.is_none() {
        // Walls often let robots.txt through, so only another URL shows that there is none.
        if target.lineage.kind != Kind::Robots {
            signals.passed_bot_wall = true;
        }
        if response.facts.status < 500 {
            signals.successes += 1;
        }
    }
    if let Some(overload) = overload(target, response) {
        signals.overload = Some(overload);
    }
}

fn note_no_response(signals: &mut HostSignals, target: &Target, error: &FetchError) {
    // After a few requests without a response the host is suspect, and its robots.txt is fetched again to see whether
    // it is dead. That request is the test, so it must not make the host suspect itself.
    signals.no_response = if target.lineage.kind == Kind::Robots { None } else { Some(target.origin().to_owned()) };
    // A host that has not even given its robots.txt may be dead, which is no reason to slow the domain's other hosts.
    if error.cause == Cause::Timeout && target.lineage.kind != Kind::Robots {
        signals.overload = Some(Overload::Overloaded);
    }
}

fn overload(target: &Target, response: &Response) -> Option<Overload> {
    let facts = &response.facts;
    // A 429 is about our pace, whatever the URL.
    if facts.status == 429 {
        return Some(Overload::Limited);
    }
    // A file whose name we only guessed may fail because it does not exist, which is no reason to slow down.
    if target.lineage.is_guess() || target.is_for_tdmrep() {
        return None;
    }
    let is_unavailable = facts.status == 503 && response.wall.is_none();
    let has_stalled = facts.truncated == Some(Truncation::Stall) && target.lineage.kind != Kind::Robots;
    if is_unavailable || has_stalled { Some(Overload::Overloaded) } else { None }
}

/// Grounds to block the domain in every job: a bot wall, or a Retry-After that is longer than we honour.
fn domain_block(
    target: &Target,
    attempt: &Attempt,
    response: &Response,
    settings: &PolitenessSettings,
) -> Option<DomainBlock> {
    if let Some(wall) = response.wall {
        return block_for_wall(target, response.facts.status, wall, settings);
    }
    let set_aside = retry_after::set_aside(attempt, settings)?;
    Some(DomainBlock { error: set_aside.error, in_a_row: 1, for_ms: set_aside.wait.millis() })
}

fn block_for_wall(target: &Target, status: u16, wall: BotWall, settings: &PolitenessSettings) -> Option<DomainBlock> {
    let lineage = &target.lineage;
    // We guess that these files exist, and a firewall's answer to a guess says nothing of the pages.
    if lineage.kind == Kind::Sitemap || target.is_for_tdmrep() {
        return None;
    }
    // Without a vendor's sign it may be one URL's own answer, which must not keep every job from the whole domain.
    if wall == BotWall::Unknown {
        return None;
    }
    // A wall on a seed's robots.txt keeps us from the seed. With status 403 it does not: that means there are no rules.
    let hides_a_seed = lineage.kind == Kind::Robots && lineage.depth == 0 && status != 403;
    // A wall on a seed blocks the domain at once. Elsewhere it may guard only that page, so it takes two in a row.
    let in_a_row = if lineage.is_seed() || hides_a_seed { 1 } else { 2 };
    let url = url::parse(&target.url)?;
    let detail = format!("{wall} answered for {url}; `seine frontier unblock {}` lifts the block", url::domain(&url));
    Some(DomainBlock { error: FetchError::new(Cause::BotWall, detail), in_a_row, for_ms: settings.wall_block.millis() })
}
