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
        let rule = |rule: &String| match self.state {
            State::NotLinked => format!("a link to it would be dropped anyway, by {rule}"),
            _ => rule.clone(),
        };
        let unlisted = self.link_count.saturating_sub(self.links.len() as u64);
        let more = (unlisted > 0).then(|| format!("and {}", count(unlisted, "more page")));
        let sections: [(&str, Vec<String>); 12] = [
            ("url", vec![self.url.clone()]),
            ("job", vec![self.job.to_string()]),
            ("state", vec![self.state_in_words()]),
            ("rule", self.rule.iter().map(rule).collect()),
            ("redirects to", self.row.iter().filter_map(|row| row.redirect_to.clone()).collect()),
            ("queue", self.queue.iter().flat_map(queue).collect()),
            ("found by", self.path.iter().map(|step| format!("{:8} {}", name(step.source), step.url)).collect()),
            ("linked from", self.links.iter().map(|link| self.mention(link)).chain(more).collect()),
            ("attempts", self.attempts.iter().map(attempt).collect()),
            ("archived", self.archived.iter().map(record).collect()),
            ("original", self.original.iter().map(record).collect()),
            ("did you mean", self.near.clone()),
        ];
        for (mut label, lines) in sections {
            for line in lines {
                writeln!(out, "{:13} {}", std::mem::take(&mut label), printable(&line))?;
            }
        }
        Ok(())
    }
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

    fn mention(&self, Mention { source_url, source, anchor_text, rule }: &Mention) -> String {
        let text = anchor_text.iter().map(|text| format!(" \"{text}\""));
        let own_rule = rule.iter().filter(|_| *rule != self.rule).map(|rule| format!(" ({rule})"));
        format!("{:8} {source_url}{}", name(*source), text.chain(own_rule).collect::<String>())
    }
}

fn name(via: Via) -> String {
    json!(via).as_str().unwrap_or_default().to_owned()
}

fn queue(queue: &Queue) -> Vec<String> {
    let when = |ms| if ms == 0 { "now".to_owned() } else { format!("in {}", duration(Duration::from_millis(ms))) };
    let place = queue.place.map(|place| format!("number {place} of {} on its domain", queue.length));
    let retry =
        queue.retry_in_ms.map(|ms| format!("{} spent, the next {}", count(queue.attempts.into(), "attempt"), when(ms)));
    place
        .into_iter()
        .chain(retry)
        .chain([format!("{} is due {}", queue.domain, when(queue.domain_due_in_ms))])
        .collect()
}

fn attempt(Attempt { started_at, total_ms, status, reason, is_probe }: &Attempt) -> String {
    let probe = is_probe.then(|| "cache probe".to_owned());
    let facts = status
        .map(|status| format!("status {status}"))
        .into_iter()
        .chain(reason.as_ref().map(ToString::to_string))
        .chain(probe);
    format!("{started_at:.3}  {total_ms} ms  {}", facts.collect::<Vec<_>>().join(", "))
}

fn record(RecordLocation { location, offset, length }: &RecordLocation) -> String {
    format!("{location}, {length} bytes at offset {offset}")
}
