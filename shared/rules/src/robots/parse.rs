//! From the bytes of a robots.txt to the rules that address us. Sections are those of RFC 9309.

use std::collections::HashSet;

use robotstxt::RobotsParseHandler;
use seine_model::message::MAX_ROBOTS_BYTES;
use seine_model::url::MAX_URL_LENGTH;

use super::opt_outs::{AI_CRAWLERS, OptOutRules, Signal};
use super::{MAX_SITEMAP_LINES, RobotsRules, Rule, escapes};
use crate::text::decode_robots;
use crate::usage_signals;

/// A year is beyond any limit that can be set, and is still a number that every reader of the stored rules can hold.
const MAX_CRAWL_DELAY_SECONDS: f64 = 365.0 * 86_400.0;
/// A shorter file is cheap as it is, and the console shows all its lines.
const WORTH_COMPACTING_BYTES: usize = 16 * 1024;
const EVERYONE: &str = "*";

impl RobotsRules {
    pub fn parse(file: &[u8], agent: &str) -> Self {
        Self::parse_with_tokens(file, agent, &[])
    }

    /// The groups that name any of the `tokens` hold too, each by itself.
    pub fn parse_with_tokens(file: &[u8], agent: &str, tokens: &[String]) -> Self {
        let text = decode_robots(within_size_limit(file));
        // The crate `robotstxt` is safe only on ASCII, and mangles a stray `%` when it has to change an escape.
        let text = escapes::upper_case(&text);
        let mut collector = RuleCollector::default();
        robotstxt::parse_robotstxt(&text, &mut collector);
        let rules_of = |groups: &[&Group]| {
            let rules = groups.iter().flat_map(|group| &group.rules).cloned().collect();
            if text.len() > WORTH_COMPACTING_BYTES { without_needless(rules) } else { rules }
        };
        // Section 2.2.1: the rules for `*` apply only if no group names us.
        let for_everyone = collector.groups_for(EVERYONE);
        let for_us = collector.groups_for(agent);
        let mut obeyed = if for_us.is_empty() { for_everyone.clone() } else { for_us };
        let mut parsed = Self { rules: rules_of(&obeyed), ..Self::default() };

        // A site that has written its wishes only for `*` has not withdrawn them by naming us.
        let signalling = if obeyed.iter().any(|group| !group.signals.is_empty()) { &obeyed } else { &for_everyone };
        let signals = signalling.iter().flat_map(|group| &group.signals).chain(&collector.signals_before_groups);
        let ai_crawlers = AI_CRAWLERS.iter().map(|name| rules_of(&collector.groups_for(name))).collect();
        parsed.opt_outs = OptOutRules::new(ai_crawlers, signals.cloned().collect());

        for token in tokens {
            let groups = collector.groups_for(token);
            parsed.for_tokens.push((token.clone(), rules_of(&groups)));
            obeyed.extend(groups);
        }
        parsed.delay_ms = obeyed.iter().map(|group| group.delay_ms).max().unwrap_or(0);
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

/// Takes the file's lines one by one.
#[derive(Default)]
struct RuleCollector {
    groups: Vec<Group>,
    signals_before_groups: Vec<Signal>,
    /// These lines belong to no group.
    sitemaps: Vec<String>,
}

/// Some `User-agent` lines, and then their rules.
#[derive(Default)]
struct Group {
    agents: Vec<String>,
    rules: Vec<Rule>,
    delay_ms: u64,
    signals: Vec<Signal>,
    /// If so, the next `User-agent` line starts a new group.
    has_rules: bool,
}

impl RuleCollector {
    /// Groups that name the same agent are merged (section 2.2.1).
    fn groups_for(&self, agent: &str) -> Vec<&Group> {
        self.groups.iter().filter(|group| group.agents.iter().any(|named| is_same_agent(named, agent))).collect()
    }

    /// Notes that the group's rules have begun. `None` before the first group.
    fn begin_rule(&mut self) -> Option<&mut Group> {
        let group = self.groups.last_mut()?;
        group.has_rules = true;
        Some(group)
    }

    fn add_rule(&mut self, allows: bool, pattern: &str, line: u32) {
        if let Some(group) = self.begin_rule()
            && !pattern.is_empty()
        {
            group.rules.push(Rule::new(allows, pattern.to_owned(), line));
        }
    }
}

/// `Seine/1.0`, `Seine2` and `Seine bot` name the product `Seine`.
fn is_same_agent(written: &str, agent: &str) -> bool {
    let first_word = written.split_whitespace().next().unwrap_or_default();
    let Some((start, rest)) = first_word.split_at_checked(agent.len()) else { return false };
    let goes_on = if agent == EVERYONE {
        !rest.is_empty()
    } else {
        rest.starts_with(|next: char| next.is_ascii_alphabetic() || next == '-' || next == '_')
    };
    start.eq_ignore_ascii_case(agent) && !goes_on
}

impl RobotsParseHandler for RuleCollector {
    fn handle_user_agent(&mut self, _line: u32, value: &str) {
        match self.groups.last_mut() {
            Some(group) if !group.has_rules => group.agents.push(value.to_owned()),
            _ => self.groups.push(Group { agents: vec![value.to_owned()], ..Group::default() }),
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
        // RFC 9309, 2.2.4: such a line must not end a group's `User-agent` lines.
        if usage_signals::NAMES.iter().any(|name| action.eq_ignore_ascii_case(name)) {
            let signals = self.groups.last_mut().map_or(&mut self.signals_before_groups, |group| &mut group.signals);
            signals.extend(Signal::in_line(action, value));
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
