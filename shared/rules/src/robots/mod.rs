//! robots.txt by RFC 9309, parsed once and cut down to the rules that address us.

mod escapes;
mod matching;
mod opt_outs;
mod parse;
mod search;
#[cfg(test)]
mod tests;

use seine_model::row::{Cause, FetchError, OptOut, Reason, ReasonCode};
use seine_model::url::{self, MAX_URL_LENGTH};
use serde::{Deserialize, Serialize, Serializer};

use self::matching::DecodedPattern;
pub use self::opt_outs::OptOutRules;

/// Sitemaps do not count against `max_pages`, so this is all that bounds the requests for them.
const MAX_SITEMAP_LINES: usize = 1000;
/// An error quotes at most this much of a rule.
const MAX_QUOTED_CHARS: usize = 200;

/// Which of an origin's URLs may be requested. Redis stores it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RobotsPolicy {
    Rules(RobotsRules),
    /// Section 2.3.1.4: while its robots.txt cannot be fetched, the whole origin is forbidden.
    Unreachable(FetchError),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RobotsRules {
    pub rules: Vec<Rule>,
    /// The longest `Crawl-delay` that addresses us.
    delay_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sitemaps: Vec<String>,
    /// The file has more than `MAX_SITEMAP_LINES`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_more_sitemaps: bool,
    /// For each of the job's `robots_tokens`, the rules of the groups that name it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_tokens: Vec<(String, Vec<Rule>)>,
    #[serde(default, skip_serializing_if = "OptOutRules::is_empty")]
    pub opt_outs: OptOutRules,
}

/// One `Allow` or `Disallow` line. It is stored as the array `[allows, pattern, line]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "(bool, String, u32)")]
pub struct Rule {
    pub allows: bool,
    pub pattern: String,
    /// Its number in the file, from 1.
    pub line: u32,
    /// It is not stored, so it is also there for the rules that an earlier release has stored.
    decoded: Option<Box<DecodedPattern>>,
}

impl Rule {
    fn new(allows: bool, pattern: String, line: u32) -> Self {
        let decoded = DecodedPattern::of(allows, &pattern);
        Self { allows, pattern, line, decoded }
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.allows, &self.pattern, self.line).serialize(serializer)
    }
}

impl From<(bool, String, u32)> for Rule {
    fn from(stored: (bool, String, u32)) -> Self {
        let (allows, pattern, line) = stored;
        Self::new(allows, pattern, line)
    }
}

impl RobotsRules {
    /// What is left of the file for a job that ignores it: its sitemaps and its opt-outs.
    pub fn without_restrictions(&self) -> Self {
        let for_tokens = self.for_tokens.iter().map(|(token, _)| (token.clone(), Vec::new())).collect();
        Self { rules: Vec::new(), delay_ms: 0, for_tokens, ..self.clone() }
    }

    /// Whether the file was read for just these `robots_tokens`.
    pub fn is_for(&self, tokens: &[String]) -> bool {
        self.for_tokens.iter().map(|(token, _)| token).eq(tokens)
    }
}

impl RobotsPolicy {
    pub fn delay_ms(&self) -> u64 {
        match self {
            Self::Rules(rules) => rules.delay_ms,
            Self::Unreachable(_) => 0,
        }
    }

    /// Whether the URL may be requested. The error quotes the rule that forbids it.
    pub fn check(&self, path_and_query: &str) -> Result<(), FetchError> {
        let rules = match self {
            Self::Rules(rules) => rules,
            Self::Unreachable(error) => return Err(error.clone()),
        };
        let for_tokens = rules.for_tokens.iter().map(|(token, rules)| (Some(token), rules));
        for (token, rules) in [(None, &rules.rules)].into_iter().chain(for_tokens) {
            let Some(Rule { pattern, line, .. }) = matching::forbidding_rule(rules, path_and_query) else { continue };
            let quoted: String = pattern.chars().take(MAX_QUOTED_CHARS).collect();
            let addressee = token.map(|token| format!(" to {token}")).unwrap_or_default();
            let detail = format!("robots.txt line {line} says `Disallow: {quoted}`{addressee}");
            return Err(FetchError::new(Cause::Robots, detail));
        }
        Ok(())
    }

    pub fn opt_outs(&self, path_and_query: &str) -> Vec<OptOut> {
        match self {
            Self::Rules(rules) => rules.opt_outs.for_path(path_and_query),
            Self::Unreachable(_) => Vec::new(),
        }
    }
}

impl RobotsRules {
    /// About the length of its JSON, in which a control character takes six bytes.
    pub fn stored_bytes(&self) -> usize {
        const PUNCTUATION_BYTES: usize = 16;
        let mut total = 0;
        let for_tokens = self.for_tokens.iter().flat_map(|(_, rules)| rules);
        for text in self.rules.iter().chain(for_tokens).map(|rule| &rule.pattern).chain(&self.sitemaps) {
            let controls = text.bytes().filter(u8::is_ascii_control).count();
            total += PUNCTUATION_BYTES + text.len() + 5 * controls;
        }
        total
    }

    /// `None` if all its `Sitemap:` lines were kept.
    pub fn sitemaps_cut(&self) -> Option<Reason> {
        if !self.has_more_sitemaps {
            return None;
        }
        Some(Reason::new(
            ReasonCode::RobotsLimit,
            format!("only the first {MAX_SITEMAP_LINES} `Sitemap:` lines are read"),
        ))
    }

    /// What its `Sitemap:` lines name, given the file's own URL.
    pub fn sitemap_urls(&self, robots_url: &str) -> Vec<String> {
        let named = self.sitemaps.iter().filter_map(|url| url::resolve_location(robots_url, url.as_bytes()));
        named.map(String::from).filter(|url| url.len() <= MAX_URL_LENGTH).collect()
    }
}
