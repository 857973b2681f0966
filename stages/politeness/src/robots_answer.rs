//! What the last answer to a request for robots.txt means, by RFC 9309, 2.3.1.

use seine_model::AGENT;
use seine_model::duration::HumanDuration;
use seine_model::message::Response;
use seine_model::row::{Cause, FetchError, Truncation};
use seine_rules::robots::{RobotsPolicy, RobotsRules};

use crate::PolitenessSettings;

#[derive(Clone)]
pub struct Learned {
    pub origin: String,
    pub policy: RobotsPolicy,
    /// It is the site's own word, and so holds for every job.
    pub shared: bool,
}

impl Learned {
    pub fn new(origin: &str, result: Result<&Response, &FetchError>, settings: &PolitenessSettings) -> Self {
        let policy = match result {
            Ok(response) => policy(response),
            Err(problem) => closed(problem.cause, format!("{} (for robots.txt)", problem.detail)),
        };
        let (asked, most) = (HumanDuration::from_millis(policy.delay_ms()), settings.max_crawl_delay);
        let policy = match asked > most {
            true => {
                closed(Cause::SetAside, format!("robots.txt has a Crawl-delay of {asked}, and the limit is {most}"))
            }
            false => policy,
        };
        let shared = matches!(policy, RobotsPolicy::Rules(_)) && result.is_ok_and(|response| response.wall.is_none());
        Self { origin: origin.to_owned(), policy, shared }
    }
}

fn closed(cause: Cause, detail: String) -> RobotsPolicy {
    RobotsPolicy::Unreachable(FetchError::new(cause, detail))
}

fn policy(Response { facts, robots, wall, .. }: &Response) -> RobotsPolicy {
    let status = facts.status;
    match (status, wall, robots.as_ref().and_then(|robots| robots.text.as_ref())) {
        (202 | 503, Some(wall), _) => closed(Cause::BotWall, format!("{wall} answered for robots.txt")),
        (429 | 500.., ..) => closed(Cause::RobotsUnavailable, format!("robots.txt answered with status {status}")),
        (300.., ..) => RobotsPolicy::Rules(RobotsRules::default()),
        (.., Some(text)) if facts.truncated.is_none_or(|cut| cut == Truncation::Length) => {
            RobotsPolicy::Rules(RobotsRules::parse(text, AGENT))
        }
        _ => closed(Cause::RobotsUnavailable, "robots.txt came cut short, or in a coding that cannot be read".into()),
    }
}
