//! How long a body may be, when it is streamed, and how much time it gets. Nothing here does I/O.

use std::time::Duration;

use seine_model::job::JobOptions;
use seine_model::message::{BODY_START_BYTES, Target};
use seine_model::url::{Kind, MAX_SITEMAP_BYTES};

/// A job that streams holds no longer body in memory, whatever `fetcher.max_body` is.
const MAX_HELD_BYTES: u64 = 10 << 20;
/// The least bytes a second at which a body of a stated length goes on.
const SLOWEST_RATE: f64 = 1000.0;
/// A body without one may be a live stream, which never ends. This is above the rate of a radio station.
const SLOWEST_RATE_WITHOUT_LENGTH: f64 = 48_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodyLimits {
    pub max_bytes: u64,
    /// Only if a longer body is streamed. Its deadline is then on its progress.
    held_bytes: Option<u64>,
}

impl BodyLimits {
    /// `setting` is `fetcher.max_body`.
    pub fn of(target: &Target, options: &JobOptions, setting: u64) -> Self {
        let held = |max_bytes| Self { max_bytes, held_bytes: None };
        match (target.lineage.kind, options.body_limit()) {
            // A sitemap may be as large as its protocol allows, whatever the limit on other bodies.
            (Kind::Sitemap, _) => held(setting.max(MAX_SITEMAP_BYTES)),
            // The body of a cache probe is not stored.
            (Kind::Page | Kind::Asset, Some(limit)) if target.probes.is_some() => held(limit.min(setting)),
            (Kind::Page | Kind::Asset, Some(limit)) => {
                Self { max_bytes: limit, held_bytes: Some(setting.min(MAX_HELD_BYTES)) }
            }
            _ => held(setting),
        }
    }

    /// A camera's stream of pictures never ends, however fast it comes. It gets no more than in any other job.
    pub fn for_content_type(self, content_type: Option<&str>) -> Self {
        let is_live = content_type.is_some_and(|name| name.to_ascii_lowercase().contains("x-mixed-replace"));
        match self.held_bytes {
            Some(held_bytes) if is_live => Self { max_bytes: self.max_bytes.min(held_bytes), held_bytes: None },
            _ => self,
        }
    }

    /// A body that `is_slow` is streamed too, since it would else hold memory for as long as it takes.
    pub fn calls_for_streaming(&self, arrived: u64, stated: Option<u64>, is_slow: bool) -> bool {
        let Some(held_bytes) = self.held_bytes else { return false };
        let expected = stated.map_or(arrived, |stated| stated.min(self.max_bytes));
        arrived > BODY_START_BYTES as u64 && (expected > held_bytes || is_slow)
    }

    /// By how much these bytes put off the deadline.
    pub fn time_earned_by(&self, bytes: usize, has_stated_length: bool) -> Duration {
        if self.held_bytes.is_none() {
            return Duration::ZERO;
        }
        Duration::from_secs_f64(
            bytes as f64 / if has_stated_length { SLOWEST_RATE } else { SLOWEST_RATE_WITHOUT_LENGTH },
        )
    }
}
