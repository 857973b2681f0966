//! What a site's robots.txt and its TDMRep file say that its pages must not be used for.

use seine_model::row::OptOut;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::search::SearchedPath;
use super::{Rule, escapes, matching};
use crate::text::decode_robots;
use crate::usage_signals;

/// The names in robots.txt of the crawlers that gather text to train models, as their makers document them.
pub const AI_CRAWLERS: [&str; 20] = [
    "AI2Bot",
    "Ai2Bot-Dolma",
    "Amazonbot",
    "anthropic-ai",
    "Applebot-Extended",
    "Bytespider",
    "CCBot",
    "ClaudeBot",
    "cohere-ai",
    "cohere-training-data-crawler",
    "Diffbot",
    "FacebookBot",
    "Google-Extended",
    "GPTBot",
    "Meta-ExternalAgent",
    "omgili",
    "omgilibot",
    "PanguBot",
    "Timpibot",
    "Webzio-Extended",
];
/// Of each of the three kinds of rule. A site that has more is taken to opt out with all its pages.
const MAX_BYTES: usize = 64 << 10;
const RULE_BYTES: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OptOutRules {
    /// The rules of each AI crawler that has some. Those that are alike stand once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ai_crawlers: Vec<Vec<Rule>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    signals: Vec<Signal>,
    /// In the order of the TDMRep file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reservations: Vec<Signal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pattern: String,
    opt_out: OptOut,
    is_refused: bool,
}

impl Signal {
    /// From a line of robots.txt, whose value may begin with a path.
    pub fn in_line(name: &str, value: &str) -> impl Iterator<Item = Self> {
        let with_path = value.split_once([' ', '\t']).filter(|(path, _)| path.starts_with('/'));
        let (pattern, list) = with_path.unwrap_or(("/", value));
        let signals = usage_signals::read(name, list).into_iter();
        signals.map(move |(opt_out, is_refused)| Self { pattern: pattern.to_owned(), opt_out, is_refused })
    }
}

impl OptOutRules {
    pub(super) fn new(mut ai_crawlers: Vec<Vec<Rule>>, signals: Vec<Signal>) -> Self {
        ai_crawlers.retain(|rules| rules.iter().any(|rule| !rule.allows));
        // The lines' numbers would keep equal groups apart.
        ai_crawlers.iter_mut().flatten().for_each(|rule| rule.line = 0);
        let mut distinct: Vec<Vec<Rule>> = Vec::new();
        for rules in ai_crawlers {
            if !distinct.contains(&rules) {
                distinct.push(rules);
            }
        }
        if distinct.iter().flatten().map(|rule| rule.pattern.len() + RULE_BYTES).sum::<usize>() > MAX_BYTES {
            distinct = vec![vec![Rule::new(false, "/".to_owned(), 0)]];
        }
        Self { ai_crawlers: distinct, signals: within_limit(signals), reservations: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A file that is not JSON reserves nothing. Many sites answer any path with a page.
    pub fn set_tdmrep(&mut self, file: &[u8]) {
        let rules = match serde_json::from_str(&decode_robots(file)) {
            Ok(Value::Array(rules)) => rules,
            Ok(rule) => vec![rule],
            Err(_) => Vec::new(),
        };
        let read = |rule: &Value| {
            let is_refused = match rule.get("tdm-reservation")? {
                Value::String(written) => written.trim() == "1",
                written => *written == 1 || *written == true,
            };
            let location = rule.get("location")?.as_str()?.trim().trim_start_matches('/');
            let pattern = escapes::upper_case(&format!("/{location}")).into_owned();
            Some(Signal { pattern, opt_out: OptOut::TdmReservation, is_refused })
        };
        self.reservations = within_limit(rules.iter().filter_map(read).collect());
    }

    pub fn for_path(&self, path_and_query: &str) -> Vec<OptOut> {
        let mut opt_outs = Vec::new();
        if self.is_empty() {
            return opt_outs;
        }
        if self.ai_crawlers.iter().any(|rules| matching::forbidding_rule(rules, path_and_query).is_some()) {
            opt_outs.push(OptOut::AiCrawlers);
        }
        let written = escapes::upper_case(path_and_query);
        let mut path = SearchedPath::new(&written);
        let all = self.reservations.iter().chain(&self.signals);
        let mut applying: Vec<&Signal> = all.filter(|signal| matching::matches(&mut path, &signal.pattern)).collect();
        // TDMRep goes by the first rule that matches, and sites also write it as if the longest did. Either reserves.
        let first_reservation = applying.first().filter(|first| first.opt_out == OptOut::TdmReservation);
        opt_outs.extend(first_reservation.filter(|first| first.is_refused).map(|first| first.opt_out));
        // For each use, the longest pattern wins, and a refusal wins a tie.
        applying.sort_by_key(|signal| (signal.opt_out, std::cmp::Reverse((signal.pattern.len(), signal.is_refused))));
        applying.dedup_by_key(|signal| signal.opt_out);
        opt_outs.extend(applying.iter().filter(|signal| signal.is_refused).map(|signal| signal.opt_out));
        OptOut::sorted(opt_outs)
    }
}

fn within_limit(signals: Vec<Signal>) -> Vec<Signal> {
    if signals.iter().map(|signal| signal.pattern.len() + 4 * RULE_BYTES).sum::<usize>() <= MAX_BYTES {
        return signals;
    }
    let refused =
        OptOut::sorted(signals.iter().filter(|signal| signal.is_refused).map(|signal| signal.opt_out).collect());
    refused.into_iter().map(|opt_out| Signal { pattern: "/".to_owned(), opt_out, is_refused: true }).collect()
}
