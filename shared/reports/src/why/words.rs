//! An answer for people.

use std::fmt;
use std::time::Duration;

use serde_json::json;

use super::{Attempt, Mention, Queue, RecordLocation, State, Why};
use crate::graph::Via;
use crate::render::printable;
use crate::words::{count, duration};

impl fmt::Display for Why {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_section(out, "url", [self.url.clone()])?;
        write_section(out, "job", [self.job.to_string()])?;
        write_section(out, "state", [self.state_in_words()])?;
        write_section(out, "rule", self.rule_in_words())?;
        write_section(out, "rendered", self.rendering_in_words())?;
        write_section(out, "redirects to", self.row.as_ref().and_then(|row| row.redirect_to.clone()))?;
        write_section(out, "queue", self.queue.iter().flat_map(queue_lines))?;
        write_section(out, "found by", self.path.iter().map(|step| format!("{:8} {}", name(step.source), step.url)))?;
        write_section(out, "linked from", self.mention_lines())?;
        write_section(out, "attempts", self.attempts.iter().map(attempt_line))?;
        write_section(out, "archived", self.archived.as_ref().map(record_line))?;
        write_section(out, "original", self.original.as_ref().map(record_line))?;
        write_section(out, "DOM", self.dom.as_ref().map(record_line))?;
        write_section(out, "screenshot", self.screenshot.clone())?;
        write_section(out, "did you mean", self.near.clone())
    }
}

/// Only the first line has the label, and a section without lines is left out.
fn write_section(out: &mut fmt::Formatter, mut label: &str, lines: impl IntoIterator<Item = String>) -> fmt::Result {
    for line in lines {
        writeln!(out, "{label:13} {}", printable(&line))?;
        label = "";
    }
    Ok(())
}

impl Why {
    pub fn state_in_words(&self) -> String {
        let words = match self.state {
            State::Fetched => {
                let status = self.row.as_ref().and_then(|row| row.status).unwrap_or_default();
                return format!(
                    "fetched, with status {status}{}",
                    if self.original.is_some() { ": unchanged" } else { "" }
                );
            }
            State::Failed => "failed: there was no response",
            State::Refused => "refused: a rule forbids the request",
            State::Queued => "queued",
            State::AwaitingRobots => "queued until its origin's robots.txt has been read",
            State::AwaitingRetry => "waiting for a retry",
            State::InFlight => "in flight",
            State::Spilled => "queued in the part of its queue that has spilled, unless it has just been fetched",
            State::Settled => "settled: its row has not reached the archive yet, or a limit left it unvisited",
            State::Admitted => "admitted: it passes the rules, and the job has not come to it yet",
            State::Unvisited => "unvisited: it passes the rules, but was never requested",
            State::Dropped => "dropped: it was found, and a rule kept it out",
            State::RobotsTxt => "a robots.txt without a row: it is being fetched, was known already, or was not needed",
            State::NotLinked => "not linked: it is no seed, and nothing in the job's archive links to it",
        };
        words.to_owned()
    }

    /// `None` unless the job renders, and has decided on this page.
    pub fn rendering_in_words(&self) -> Option<String> {
        let rendering = self.row.as_ref()?.rendering()?;
        let answer = match (rendering.is_rendered, rendering.fault) {
            (true, _) => "yes",
            (false, Some(_)) => "no, but it was tried",
            (false, None) => "no",
        };
        Some(format!("{answer}, since {}", rendering.why))
    }

    fn rule_in_words(&self) -> Option<String> {
        let rule = self.rule.as_ref()?;
        if self.state == State::NotLinked {
            return Some(format!("a link to it would be dropped anyway, by {rule}"));
        }
        Some(rule.clone())
    }

    fn mention_lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.links.iter().map(|mention| self.mention_line(mention)).collect();
        let unlisted = self.link_count.saturating_sub(self.links.len() as u64);
        if unlisted > 0 {
            lines.push(format!("and {}", count(unlisted, "more page")));
        }
        lines
    }

    fn mention_line(&self, mention: &Mention) -> String {
        let mut line = format!("{:8} {}", name(mention.source), mention.source_url);
        if let Some(text) = &mention.anchor_text {
            line += &format!(" \"{text}\"");
        }
        if let Some(rule) = &mention.rule
            && mention.rule != self.rule
        {
            line += &format!(" ({rule})");
        }
        line
    }
}

fn name(via: Via) -> String {
    json!(via).as_str().unwrap_or_default().to_owned()
}

fn queue_lines(queue: &Queue) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(place) = queue.place {
        lines.push(format!("number {place} of {} on its domain", queue.length));
    }
    if let Some(retry_in_ms) = queue.retry_in_ms {
        lines.push(format!("{} spent, the next {}", count(queue.attempts.into(), "attempt"), when(retry_in_ms)));
    }
    lines.push(format!("{} is due {}", queue.domain, when(queue.domain_due_in_ms)));
    lines
}

fn when(in_ms: u64) -> String {
    if in_ms == 0 { "now".to_owned() } else { format!("in {}", duration(Duration::from_millis(in_ms))) }
}

fn attempt_line(attempt: &Attempt) -> String {
    let mut facts = Vec::new();
    if let Some(status) = attempt.status {
        facts.push(format!("status {status}"));
    }
    if let Some(reason) = &attempt.reason {
        facts.push(reason.to_string());
    }
    if attempt.is_probe {
        facts.push("cache probe".to_owned());
    }
    format!("{:.3}  {} ms  {}", attempt.started_at, attempt.total_ms, facts.join(", "))
}

fn record_line(record: &RecordLocation) -> String {
    format!("{}, {} bytes at offset {}", record.location, record.length, record.offset)
}
