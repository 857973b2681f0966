//! robots.txt by RFC 9309, parsed once and cut down to the rules that address us.

use encoding_rs::{Encoding, UTF_8};
use robotstxt::RobotsParseHandler;
use seine_model::message::MAX_ROBOTS_BYTES;
use seine_model::row::{Cause, FetchError};
use seine_model::url::{self, MAX_URL_LENGTH};
use serde::{Deserialize, Serialize, Serializer};

/// Beyond any limit that can be set, and still a number that every reader can hold.
const MAX_CRAWL_DELAY_SECONDS: f64 = 365.0 * 86_400.0;
const MAX_QUOTED_CHARS: usize = 200;

/// What an origin's URLs are judged by. Redis stores it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RobotsPolicy {
    Rules(RobotsRules),
    /// Section 2.3.1.4: without its robots.txt, a site is wholly forbidden.
    Unreachable(FetchError),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RobotsRules {
    pub rules: Vec<Rule>,
    delay_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sitemaps: Vec<String>,
}

/// One `Allow` or `Disallow` line. It is stored as the array `[allows, pattern, line]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "(bool, String, u32)")]
pub struct Rule {
    pub allows: bool,
    pub pattern: String,
    /// Its number in the file, from 1.
    pub line: u32,
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.allows, &self.pattern, self.line).serialize(serializer)
    }
}

impl From<(bool, String, u32)> for Rule {
    fn from(stored: (bool, String, u32)) -> Self {
        let (allows, pattern, line) = stored;
        Self { allows, pattern, line }
    }
}

impl RobotsPolicy {
    pub fn delay_ms(&self) -> u64 {
        match self {
            Self::Rules(rules) => rules.delay_ms,
            Self::Unreachable(_) => 0,
        }
    }

    pub fn check(&self, path_and_query: &str) -> Result<(), FetchError> {
        let rules = match self {
            Self::Rules(rules) => &rules.rules,
            Self::Unreachable(problem) => return Err(problem.clone()),
        };
        let path = upper_case_escapes(path_and_query.to_owned());
        // Section 2.2.2: the longest match wins, and Allow wins a tie.
        let matching = rules.iter().filter(|rule| matches(&path, &rule.pattern));
        match matching.max_by_key(|rule| (rule.pattern.len(), rule.allows)) {
            Some(Rule { allows: false, pattern, line }) => {
                let quoted: String = pattern.chars().take(MAX_QUOTED_CHARS).collect();
                Err(FetchError::new(Cause::Robots, format!("robots.txt line {line} says `Disallow: {quoted}`")))
            }
            _ => Ok(()),
        }
    }
}

/// Section 2.2.3. Taking each piece at its first place is never wrong, and is linear. The `robotstxt` crate's
/// matcher is quadratic, and misses matches such as `/*aa*$` on `/abbaa`.
fn matches(path: &str, pattern: &str) -> bool {
    let (pattern, is_anchored) = pattern.strip_suffix('$').map_or((pattern, false), |pattern| (pattern, true));
    let mut pieces = pattern.split('*');
    let Some(rest) = path.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let last = if is_anchored { pieces.next_back() } else { None };
    let rest = pieces.try_fold(rest, |rest, piece| Some(&rest[rest.find(piece)? + piece.len()..]));
    rest.is_some_and(|rest| !is_anchored || last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
}

impl RobotsRules {
    pub fn parse(mut file: &[u8], agent: &str) -> Self {
        if file.len() >= MAX_ROBOTS_BYTES {
            // Half a rule could allow what the whole does not.
            file = &file[..file[..MAX_ROBOTS_BYTES].iter().rposition(|byte| b"\r\n".contains(byte)).unwrap_or(0)];
        }
        // Section 2.3 asks for UTF-8, but a site whose editor saved UTF-16 means its rules all the same.
        let wide = Encoding::for_bom(file).filter(|(encoding, _)| *encoding != UTF_8).map(|(it, _)| it.decode(file).0);
        let file = wide.as_deref().map_or(file, str::as_bytes);
        let bom = file.iter().zip(b"\xef\xbb\xbf").take_while(|(byte, mark)| byte == mark).count();
        // The parser is safe only on ASCII, and mangles a stray `%` when it has to change an escape.
        let text = upper_case_escapes(url::escape_non_ascii(&file[bom..]));
        let mut groups =
            Groups { agent, ours: None, everyone: Self::default(), current: Current::default(), sitemaps: Vec::new() };
        robotstxt::parse_robotstxt(&text, &mut groups);
        Self { sitemaps: groups.sitemaps, ..groups.ours.unwrap_or(groups.everyone) }
    }

    /// What its `Sitemap:` lines name, given the file's own URL.
    pub fn sitemap_urls(&self, robots: &str) -> Vec<String> {
        let named = self.sitemaps.iter().filter_map(|url| url::resolve_location(robots, url.as_bytes()));
        named.map(String::from).filter(|url| url.len() <= MAX_URL_LENGTH).collect()
    }
}

fn upper_case_escapes(mut text: String) -> String {
    let mut from = 0;
    while let Some(at) = text[from..].find('%') {
        from += at + 1;
        if let Some(digits) = text.get_mut(from..from + 2).filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            digits.make_ascii_uppercase();
        }
    }
    text
}

/// Section 2.2.1: groups that name us are merged, and `*` applies only if none does.
struct Groups<'a> {
    agent: &'a str,
    ours: Option<RobotsRules>,
    everyone: RobotsRules,
    current: Current,
    /// These lines belong to no group.
    sitemaps: Vec<String>,
}

#[derive(Default)]
struct Current {
    names_us: bool,
    names_everyone: bool,
    /// The next `User-agent` line starts a new group.
    has_rules: bool,
}

impl Groups<'_> {
    fn addressed(&mut self) -> Option<&mut RobotsRules> {
        self.current.has_rules = true;
        if self.current.names_us {
            self.ours.as_mut()
        } else {
            self.current.names_everyone.then_some(&mut self.everyone)
        }
    }

    fn add(&mut self, allows: bool, pattern: &str, line: u32) {
        if let Some(group) = self.addressed().filter(|_| !pattern.is_empty()) {
            group.rules.push(Rule { allows, pattern: pattern.to_owned(), line });
        }
    }
}

impl RobotsParseHandler for Groups<'_> {
    fn handle_user_agent(&mut self, _line: u32, value: &str) {
        if self.current.has_rules {
            self.current = Current::default();
        }
        let token = value.split(|c: char| !c.is_ascii_alphabetic() && c != '-' && c != '_').next().unwrap_or_default();
        if value.split_whitespace().next() == Some("*") {
            self.current.names_everyone = true;
        } else if token.eq_ignore_ascii_case(self.agent) {
            self.current.names_us = true;
            self.ours.get_or_insert_default();
        }
    }

    fn handle_allow(&mut self, line: u32, pattern: &str) {
        self.add(true, pattern, line);
        // Sites expect, as the large search engines read it, that an allowed index page allows its folder's URL.
        if let Some((folder, _)) = pattern.rsplit_once('/').filter(|(_, file)| file.starts_with("index.htm")) {
            self.add(true, &format!("{folder}/$"), line);
        }
    }

    fn handle_disallow(&mut self, line: u32, pattern: &str) {
        self.add(false, pattern, line);
    }

    fn handle_unknown_action(&mut self, _line: u32, action: &str, value: &str) {
        if action.eq_ignore_ascii_case("crawl-delay")
            && let Some(group) = self.addressed()
            && let Ok(seconds @ 0.0..) = value.trim_end_matches('s').replace(',', ".").parse::<f64>()
        {
            group.delay_ms = group.delay_ms.max((seconds.min(MAX_CRAWL_DELAY_SECONDS) * 1000.0).ceil() as u64);
        }
    }

    fn handle_sitemap(&mut self, _line: u32, url: &str) {
        self.sitemaps.extend((!url.is_empty()).then(|| url.to_owned()));
    }

    fn handle_robots_start(&mut self) {}

    fn handle_robots_end(&mut self) {}
}

#[cfg(test)]
mod tests;
