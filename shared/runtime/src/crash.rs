//! Named points at which a stage can be made to die, so that tests reach each side of every commit.

use std::fmt::Display;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

/// `SEINE_CRASH_AT=NAME`, or `NAME:N` for the Nth time that the point is reached.
static PLAN: LazyLock<Option<(String, AtomicI64)>> = LazyLock::new(|| {
    let plan = std::env::var("SEINE_CRASH_AT").ok()?;
    let (name, times) = plan.split_once(':').unwrap_or((&plan, "1"));
    Some((name.to_owned(), AtomicI64::new(times.parse().ok()?)))
});

/// `SEINE_CRASH_ON=TEXT`, for any message that holds the text.
static POISON: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var("SEINE_CRASH_ON").ok().filter(|text| !text.is_empty()));

pub fn crash_point(name: impl Display) {
    let Some((planned, left)) = &*PLAN else { return };
    if *planned == name.to_string() && left.fetch_sub(1, Ordering::Relaxed) <= 1 {
        die(planned);
    }
}

pub(crate) fn crash_if_poisoned(payload: &[u8]) {
    if POISON.as_ref().is_some_and(|text| payload.windows(text.len()).any(|part| part == text.as_bytes())) {
        die("a poisoned message");
    }
}

/// As abrupt as a kill: nothing is flushed or acknowledged.
fn die(place: &str) {
    eprintln!("crashing on purpose at {place}");
    rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).ok();
}
