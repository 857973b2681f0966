//! From the bytes of a robots.txt to the rules that address us. Sections are those of RFC 9309.

use std::collections::HashSet;

use robotstxt::RobotsParseHandler;
use seine_model::message::MAX_ROBOTS_BYTES;
use seine_model::url::MAX_URL_LENGTH;

use super::{MAX_SITEMAP_LINES, RobotsRules, Rule, escapes};
use crate::text::decode_robots;

/// A year is beyond any limit that can be set, and is still a number that every reader of the stored rules can hold.
const MAX_CRAWL_DELAY_SECONDS: f64 = 365.0 * 86_400.0;
/// A shorter file is cheap as it is, and the console shows all its lines.
const WORTH_COMPACTING_BYTES: usize = 16 * 1024;

impl RobotsRules {
    pub fn parse(file: &[u8], agent: &str) -> Self {
        let text = decode_robots(within_size_limit(file));
        // The crate `robotstxt` is safe only on ASCII, and mangles a stray `%` when it has to change an escape.
        let text = escapes::upper_case(&text);
        let mut collector = RuleCollector {
            agent,
            for_us: None,
            for_everyone: Self::default(),
            group: Group::default(),
            sitemaps: Vec::new(),
        };
        robotstxt::parse_robotstxt(&text, &mut collector);
        // Section 2.2.1: the rules for `*` apply only if no group names us.
        let mut parsed = collector.for_us.unwrap_or(collector.for_everyone);
        if text.len() > WORTH_COMPACTING_BYTES {
            parsed.rules = without_needless(parsed.rules);
        }
        parsed.has_more_sitemaps = collector.sitemaps.len() > MAX_SITEMAP_LINES;
        parsed.sitemaps = collector.sitemaps;
        parsed.sitemaps.truncate(MAX_SITEMAP_LINES);
        parsed
    }
}

/// Leaves out the rules that decide nothing: those that no URL is long enough for, and those that come again later.
fn without_needless(rules: Vec<Rule>) -> Vec<Rule> {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for rule in rules.into_iter().rev() {
        let literal_bytes = escapes::decode(&rule.pattern).bytes().filter(|byte| !b"*$".contains(byte)).count();
        if literal_bytes <= MAX_URL_LENGTH && seen.insert((rule.allows, rule.pattern.clone())) {
            kept.push(rule);
        }
    }
    kept.reverse();
    kept
}

/// A file that reaches the limit is cut after a whole line, since half a rule could allow what the whole does not.
fn within_size_limit(file: &[u8]) -> &[u8] {
    if file.len() < MAX_ROBOTS_BYTES {
        return file;
    }
    let last_line_end = file[..MAX_ROBOTS_BYTES].iter().rposition(|byte| b"\r\n".contains(byte));
    &file[..last_line_end.unwrap_or(0)]
}

/// Takes the file's lines one by one. Groups that name the same agent are merged (section 2.2.1).
struct RuleCollector<'a> {
    agent: &'a str,
    /// `None` until a group names us.
    for_us: Option<RobotsRules>,
    for_everyone: RobotsRules,
    group: Group,
    /// These lines belong to no group.
    sitemaps: Vec<String>,
}

/// The group that is being read: some `User-agent` lines, and then their rules.
#[derive(Default)]
struct Group {
    names_us: bool,
    names_everyone: bool,
    /// If so, the next `User-agent` line starts a new group.
    has_rules: bool,
}

impl RuleCollector<'_> {
    /// Notes that the group's rules have begun, and gives where they go. `None` if the group is for other crawlers.
    fn begin_rule(&mut self) -> Option<&mut RobotsRules> {
        self.group.has_rules = true;
        if self.group.names_us {
            self.for_us.as_mut()
        } else if self.group.names_everyone {
            Some(&mut self.for_everyone)
        } else {
            None
        }
    }

    fn add_rule(&mut self, allows: bool, pattern: &str, line: u32) {
        if let Some(collected) = self.begin_rule()
            && !pattern.is_empty()
        {
            collected.rules.push(Rule::new(allows, pattern.to_owned(), line));
        }
    }
}

impl RobotsParseHandler for RuleCollector<'_> {
    fn handle_user_agent(&mut self, _line: u32, value: &str) {
        if self.group.has_rules {
            self.group = Group::default();
        }
        // `Seine/1.0` names the product `Seine`.
        let product =
            value.split(|c: char| !c.is_ascii_alphabetic() && c != '-' && c != '_').next().unwrap_or_default();
        if value.split_whitespace().next() == Some("*") {
            self.group.names_everyone = true;
        } else if product.eq_ignore_ascii_case(self.agent) {
            self.group.names_us = true;
            self.for_us.get_or_insert_default();
        }
    }

    fn handle_allow(&mut self, line: u32, pattern: &str) {
        self.add_rule(true, pattern, line);
        // To the large search engines, an allowed index page allows its folder's URL too, and sites expect that.
        if let Some((folder, file)) = pattern.rsplit_once('/')
            && file.starts_with("index.htm")
        {
            self.add_rule(true, &format!("{folder}/$"), line);
        }
    }

    fn handle_disallow(&mut self, line: u32, pattern: &str) {
        self.add_rule(false, pattern, line);
    }

    fn handle_unknown_action(&mut self, _line: u32, action: &str, value: &str) {
        if action.eq_ignore_ascii_case("crawl-delay")
            && let Some(collected) = self.begin_rule()
            && let Ok(seconds @ 0.0..) = value.trim_end_matches('s').replace(',', ".").parse::<f64>()
        {
            let millis = (seconds.min(MAX_CRAWL_DELAY_SECONDS) * 1000.0).ceil() as u64;
            collected.delay_ms = collected.delay_ms.max(millis);
        }
    }

    fn handle_sitemap(&mut self, _line: u32, url: &str) {
        if !url.is_empty() {
            self.sitemaps.push(url.to_owned());
        }
    }

    fn handle_robots_start(&mut self) {}

    fn handle_robots_end(&mut self) {}
}
