//! Logs on standard error. A reader that is slow loses lines, and never holds a stage up.
//!
//! A line says what it is about in the fields `job`, `domain`, `lease` and `url`. The first three may come from a span
//! around it. `url` is always the line's own, since `log.url` picks lines by it.

use std::fmt::Debug;
use std::io::IsTerminal;

use anyhow::Result;
use seine_model::message::Visit;
use tracing::field::Field;
use tracing::{Event, Level, Span, Subscriber};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::settings::{LogFormat, LogSettings};

const BUFFERED_LINES: usize = 4096;

/// Dropping the guard writes the last lines.
pub fn start(settings: &LogSettings) -> Result<WorkerGuard> {
    let level: Level = settings.level.parse()?;
    let one_url = settings.url.as_ref().map(|followed| OneUrl { url: followed.0.to_string(), level });
    // A greater level is a more talkative one.
    let our_level = if one_url.is_some() { level.max(Level::DEBUG) } else { level };
    // Our level is not for our libraries, whose debug lines can hold headers and keys.
    let targets = Targets::new().with_default(Level::ERROR).with_target("seine", our_level);
    let logs = tracing_subscriber::registry().with(one_url).with(targets);

    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(BUFFERED_LINES).finish(std::io::stderr());
    let is_text = match settings.format {
        LogFormat::Text => true,
        LogFormat::Json => false,
        LogFormat::Auto => std::io::stderr().is_terminal(),
    };
    if is_text {
        logs.with(tracing_subscriber::fmt::layer().with_writer(writer)).init();
    } else {
        let json = json_subscriber::layer()
            .with_writer(writer)
            .flatten_event(true)
            .with_current_span(false)
            .with_span_list(false)
            .flatten_span_list_on_top_level(true);
        logs.with(json).init();
    }
    Ok(guard)
}

/// The span around the work on one visit. It has the level `error` so that no setting of `log.level` turns it off.
pub fn visit_span(visit: &Visit) -> Span {
    tracing::error_span!("visit", job = visit.job.as_str(), domain = visit.domain, lease = visit.lease.0)
}

/// Lets the lines of `level` through, and more talkative ones only if they are about `url`.
struct OneUrl {
    url: String,
    level: Level,
}

impl<S: Subscriber> Layer<S> for OneUrl {
    fn event_enabled(&self, event: &Event, _: Context<S>) -> bool {
        if *event.metadata().level() <= self.level {
            return true;
        }
        let mut is_about_it = false;
        event.record(&mut |field: &Field, value: &dyn Debug| {
            // A string is recorded in quotes, and any other value as it is displayed.
            if field.name() == "url" {
                let value = format!("{value:?}");
                is_about_it = value == self.url || value == format!("{:?}", self.url);
            }
        });
        is_about_it
    }
}
