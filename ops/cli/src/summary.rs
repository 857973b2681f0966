//! A job in a few lines: its state, its counts and its warnings.

use std::time::Duration;

use indicatif::HumanCount;
use seine_model::job::{JobState, JobStatus};

use crate::words;

const WIDTH: usize = 100;

pub fn headline(job: &JobStatus) -> String {
    let verb = if job.state.has_ended() { "" } else { "is " };
    headline_with(job, &format!("{verb}{}", job.state))
}

/// For a job that nothing runs any more, although its state says otherwise.
pub fn headline_when_stopped(job: &JobStatus) -> String {
    if job.state.has_ended() || job.state == JobState::Paused {
        return headline(job);
    }
    headline_with(job, "was interrupted")
}

fn headline_with(job: &JobStatus, state: &str) -> String {
    let name = job.options.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let reason = job.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let ran = words::duration(Duration::from_millis(job.ran_ms));
    let warnings = match job.warnings.len() {
        0 => String::new(),
        _ if job.state != JobState::Completed => String::new(),
        count => format!(", with {}", words::count(count as u64, "warning")),
    };
    format!("Job {}{name} {state} after {ran}{warnings}{reason}", job.id)
}

pub fn count_lines(job: &JobStatus) -> Vec<String> {
    let counts = &job.counts;
    let mut lines = Vec::new();
    if let Some(url) = &job.moved_to {
        lines.push(format!("  Moved    a seed redirects to {url}"));
    }
    lines.push(format!("  Pages    {} fetched", HumanCount(counts.pages)));
    if !counts.statuses.is_empty() {
        let classes: Vec<_> =
            counts.statuses.iter().map(|(class, pages)| format!("{} with {class}", HumanCount(*pages))).collect();
        lines.push(format!("  Statuses {}", classes.join(", ")));
    }
    lines.push(format!("  URLs     {}, robots.txt included", words::counts(counts)));
    if !counts.dropped.is_empty() {
        let reasons: Vec<_> =
            counts.dropped.iter().map(|(reason, links)| format!("{} by {reason}", HumanCount(*links))).collect();
        lines.push(format!("  Dropped  links: {}", reasons.join(", ")));
    }
    if let Some(cause) = &job.repaired {
        lines.push(format!("  Repaired from the archive, since {cause}"));
    }
    if counts.dead > 0 {
        lines.push(format!("  Dead     {}, whose causes are in the stages' logs", words::count(counts.dead, "letter")));
    }
    if let Some(last) = &job.last_error {
        lines.push(format!("  Errors   {}, the last at {:.0}: {}", HumanCount(job.errors), last.at, last.message));
    }
    lines
}

/// They go last, where the eye is when a command ends.
pub fn warning_lines(job: &JobStatus) -> Vec<String> {
    let so_far = if job.state.has_ended() { "" } else { " so far" };
    let mut lines = Vec::new();
    for warning in &job.warnings {
        lines.push(format!("\nWarning{so_far} ({}): {}", warning.code, warning.message));
        match &warning.detail {
            Some(detail) => lines.push(format!("  For example {} ({detail})", warning.url)),
            None => lines.push(format!("  For example {}", warning.url)),
        }
        lines.extend(warning.advice.split_inclusive(". ").map(str::trim_end).fold(Vec::new(), fill_lines));
    }
    lines
}

/// Breaks only between sentences, so that a command in one can be copied.
fn fill_lines(mut lines: Vec<String>, sentence: &str) -> Vec<String> {
    match lines.last_mut() {
        Some(line) if line.len() + sentence.len() < WIDTH => line.extend([" ", sentence]),
        _ => lines.push(format!("  {sentence}")),
    }
    lines
}
