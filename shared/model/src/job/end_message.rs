//! A job's end in a few lines, as Slack and Mattermost show them.

use crate::job::JobStatus;

/// A page that takes this long counts as slow.
pub const SLOW_MS: u64 = 1000;

pub fn of(job: &JobStatus) -> String {
    let name = as_code(job.options.name.as_deref().unwrap_or(job.id.as_str()));
    let pages = job.counts.pages;
    let noun = if pages == 1 { "page" } else { "pages" };
    let counts = format!("{pages} {noun}, {} broken, {} slow", job.broken_urls(), job.slow);
    let mut lines = vec![format!("Job {name} ended as {}: {counts}.", job.state)];
    lines.extend(job.reason.as_deref().map(|reason| format!("Reason: {}", as_code(reason))));
    lines.extend(job.warnings.iter().map(|warning| format!("Warning: {}", warning.message)));
    lines.join("\n")
}

/// Within backticks neither chat reads markup or `@channel`. Slack still reads `<…>` there, unless it is escaped.
fn as_code(text: &str) -> String {
    let plain = text.replace('`', "'").replace(char::is_control, " ");
    format!("`{}`", plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}
