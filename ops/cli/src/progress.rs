//! A job's progress on standard error: redrawn on a terminal, and as plain lines elsewhere.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use seine_control::status::Status;
use seine_model::job::{Warning, WarningCode};

use crate::words;

const FIRST_LINE_AFTER: Duration = Duration::from_secs(1);
const LINE_EVERY: Duration = Duration::from_secs(5);

/// Prints without tearing the display.
#[derive(Clone)]
pub struct Terminal(ProgressBar);

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} [{bar:20}] {prefix}\n  {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        Self(ProgressBar::new(1).with_style(style))
    }

    pub fn say(&self, text: &str) {
        self.0.suspend(|| words::say(text));
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

pub struct ProgressDisplay {
    terminal: Terminal,
    started: Instant,
    next_line: Instant,
}

impl ProgressDisplay {
    pub fn new(terminal: Terminal) -> Self {
        let started = Instant::now();
        Self { terminal, started, next_line: started + FIRST_LINE_AFTER }
    }

    pub fn show(&mut self, status: &Status) {
        let Status { job, pages_per_second, waiting_for, .. } = status;
        let counts = &job.counts;
        let detail = match waiting_for {
            Some(cause) => format!("{}; waiting for {cause}", words::counts(counts)),
            None => match job.warnings.iter().find(|warning| warning.code == WarningCode::Failed) {
                Some(Warning { detail: Some(error), .. }) => {
                    format!("{}; one failed with {error}", words::counts(counts))
                }
                _ => words::counts(counts),
            },
        };
        let most_pages = job.options.max_pages.map_or(u64::MAX, |most| most.saturating_sub(counts.pages));
        self.fill(counts.done(), counts.done() + (counts.queued + counts.in_flight).min(most_pages));
        self.draw(&format!("{}, {pages_per_second:.1} a second", words::count(counts.pages, "page")), detail);
    }

    /// How long it would show nothing anyway.
    pub fn silent_for(&self) -> Duration {
        if self.terminal.0.is_hidden() {
            self.next_line.saturating_duration_since(Instant::now())
        } else {
            Duration::ZERO
        }
    }

    pub fn show_outage(&mut self, cause: &str) {
        self.draw("held", format!("waiting for {cause}"));
    }

    pub fn fill(&self, done: u64, total: u64) {
        self.terminal.0.set_length(total.max(1));
        self.terminal.0.set_position(done);
    }

    pub fn draw(&mut self, headline: &str, detail: String) {
        let bar = &self.terminal.0;
        let elapsed = words::duration(self.started.elapsed());
        if !bar.is_hidden() {
            bar.set_prefix(format!("{headline}, {elapsed}"));
            bar.set_message(words::plain(&detail));
        } else if Instant::now() >= self.next_line {
            self.next_line = Instant::now() + LINE_EVERY;
            words::say(&format!("[{elapsed}] {headline}: {detail}"));
        }
    }
}
