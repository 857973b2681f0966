//! What a visit's answers show of its domain: strain, silence, a bot wall, or a wish to be left alone.

use seine_frontier::{DomainBlock, HostSignals, Overload};
use seine_model::duration::HumanDuration;
use seine_model::message::{Attempt, FetchResult, Response, Target, VisitReport};
use seine_model::row::{Cause, FetchError, Truncation};
use seine_model::url::Kind;

use crate::{PolitenessSettings, retry};

pub fn read(VisitReport { visit, attempts, .. }: &VisitReport, settings: &PolitenessSettings) -> HostSignals {
    let mut signs = HostSignals::default();
    for (attempt, target) in attempts.iter().filter_map(|it| Some((it, visit.targets.get(it.index)?))) {
        signs.is_repeated_failure = target.attempts > 0;
        match &attempt.result {
            FetchResult::Response(response) => {
                signs.answered.insert(target.origin().to_owned());
                signs.passed_bot_wall |= response.wall.is_none() && target.lineage.kind != Kind::Robots;
                signs.block = block(target, attempt, response, settings).or(signs.block);
                let counts = |strain: &Overload| *strain == Overload::Limited || !target.lineage.is_guess();
                signs.overload = strain(response).filter(counts).or(signs.overload);
                signs.successes += u32::from(response.facts.status < 500 && response.wall.is_none());
            }
            // robots.txt is what settles the doubt, so its own silence raises none.
            FetchResult::Error(problem) if problem.cause.is_transient() => {
                signs.no_response = (target.lineage.kind != Kind::Robots).then(|| target.origin().to_owned());
                signs.overload = (problem.cause == Cause::Timeout).then_some(Overload::Overloaded).or(signs.overload);
            }
            FetchResult::Error(_) | FetchResult::Interrupted => {}
        }
    }
    signs
}

fn strain(Response { facts, wall, .. }: &Response) -> Option<Overload> {
    match facts.status {
        429 => Some(Overload::Limited),
        503 if wall.is_none() => Some(Overload::Overloaded),
        _ => (facts.truncated == Some(Truncation::Stall)).then_some(Overload::Overloaded),
    }
}

fn block(
    target: &Target,
    attempt: &Attempt,
    response: &Response,
    settings: &PolitenessSettings,
) -> Option<DomainBlock> {
    let Some(wall) = response.wall else {
        let (wait, problem) = set_aside(attempt, settings)?;
        return Some(DomainBlock { error: problem, in_a_row: 1, for_ms: wait.millis() });
    };
    // A wall on robots.txt keeps us from the seed, unless its status means that there are no rules.
    let hides_a_seed = target.lineage.kind == Kind::Robots && target.lineage.depth == 0 && response.facts.status != 403;
    // We guess at sitemaps' names, and a firewall's answer to a guess says nothing of the pages.
    (target.lineage.kind != Kind::Sitemap).then(|| DomainBlock {
        error: FetchError::new(Cause::BotWall, format!("{wall} answered for {}", target.url)),
        in_a_row: if target.lineage.is_seed() || hides_a_seed { 1 } else { 2 },
        for_ms: settings.wall_block.millis(),
    })
}

/// The wait that the site asks for, if it is longer than we honour.
pub fn set_aside(attempt: &Attempt, settings: &PolitenessSettings) -> Option<(HumanDuration, FetchError)> {
    let (asked, most) = (HumanDuration::from_secs(retry::asked_wait(attempt)?.as_secs()), settings.max_retry_after);
    let detail = || format!("Retry-After asks for a wait of {asked}, and the limit is {most}");
    (asked > most).then(|| (asked, FetchError::new(Cause::SetAside, detail())))
}
