//! A job that is started again and again.

use std::str::FromStr;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::duration::HumanDuration;
use crate::job::{FieldError, JobId, JobOptions};

/// A job needs the files of those that it recrawls, so an endless chain could never be deleted.
const FULL_EVERY: u32 = 30;
const SHORTEST_INTERVAL: HumanDuration = HumanDuration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// Formed like a job's.
    pub id: JobId,
    pub timetable: Timetable,
    pub enabled: bool,
    /// With the seeds in their stored form.
    pub job: JobOptions,
    pub created_at: Timestamp,
    /// `None` if the timetable has no further time.
    pub next_at: Option<Timestamp>,
    pub last_job: Option<JobId>,
    /// `last_job` is decided on, and may not exist yet.
    pub starting: bool,
    /// How often a scheduler has taken a start over from one that went silent.
    pub takeovers: u64,
    /// Every so many jobs, one fetches all pages in full. The others recrawl the one before.
    pub full_every: u32,
    /// How many jobs have started since the last one that fetched all pages in full.
    pub recrawls: u32,
    /// What `last_job` recrawls.
    pub since_job: Option<JobId>,
    /// Times that passed while the last job was still going.
    pub skipped: u64,
    /// A job that a user has asked for out of turn, and that no scheduler has decided on yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requested_job: Option<JobId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Timetable {
    Every(HumanDuration),
    Cron { expression: String, timezone: String },
}

impl Schedule {
    pub fn new(timetable: Timetable, job: JobOptions, now: Timestamp) -> Self {
        let next_at = timetable.first(now).ok();
        Self {
            id: JobId::generate(now),
            timetable,
            enabled: true,
            job,
            created_at: now,
            next_at,
            last_job: None,
            starting: false,
            takeovers: 0,
            full_every: FULL_EVERY,
            recrawls: 0,
            since_job: None,
            skipped: 0,
            requested_job: None,
        }
    }
}

impl Timetable {
    /// The first time to start a job. An interval starts at once.
    pub fn first(&self, now: Timestamp) -> Result<Timestamp, FieldError> {
        match self {
            Self::Every(interval) if *interval < SHORTEST_INTERVAL => {
                Err(FieldError::breaks_rule("every", format!("must be at least {SHORTEST_INTERVAL}")))
            }
            Self::Every(_) => Ok(now),
            Self::Cron { expression, timezone } => {
                let zone = Self::time_zone(timezone)?;
                let cron = Cron::from_str(expression).map_err(|error| {
                    let cause = format!("`{expression}` is not a cron expression such as `30 2 * * *`: {error}");
                    FieldError::new("cron", cause)
                })?;
                match cron.find_next_occurrence(&now.to_zoned_datetime(zone), false) {
                    Ok(next) => Ok(next.timestamp()),
                    Err(_) => Err(FieldError::new("cron", format!("the cron expression `{expression}` never fires"))),
                }
            }
        }
    }

    pub fn time_zone(name: &str) -> Result<TimeZone, FieldError> {
        TimeZone::get(name).map_err(|_| {
            FieldError::new("timezone", format!("`{name}` is not a time zone: write it like Europe/Paris"))
        })
    }

    /// The first time after `now`, given the one that was `due`. Times that were missed are not made up for.
    pub fn next(&self, due: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let Self::Every(interval) = self else { return self.first(now.max(due)).ok() };
        let due_ms = due.as_millisecond();
        let interval_ms = interval.millis().max(1) as i64;
        let missed = (now.as_millisecond() - due_ms).max(0) / interval_ms;
        Timestamp::from_millisecond(due_ms + (missed + 1) * interval_ms).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cron(expression: &str, timezone: &str) -> Timetable {
        Timetable::Cron { expression: expression.to_owned(), timezone: timezone.to_owned() }
    }

    #[test]
    fn the_next_time() {
        let time = |text: &str| format!("2026-03-{text}Z").parse::<Timestamp>().unwrap();
        let hourly = Timetable::Every(HumanDuration::from_secs(3600));
        for (timetable, due, now, expected) in [
            (&hourly, "28T10:00:00", "28T10:00:01", "28T11:00:00"),
            (&hourly, "28T10:00:00", "28T15:30:00", "28T16:00:00"),
            (&cron("*/15 * * * *", "UTC"), "28T10:00:00", "28T10:00:00.4", "28T10:15:00"),
            (&cron("*/15 * * * *", "UTC"), "28T10:00:00", "28T09:59:59", "28T10:15:00"),
            (&cron("0 6 * * MON", "UTC"), "23T06:00:00", "23T06:00:01", "30T06:00:00"),
            (&cron("@daily", "UTC"), "23T00:00:00", "23T00:00:01", "24T00:00:00"),
            // Summer time begins in between.
            (&cron("0 9 * * *", "Europe/Paris"), "28T08:00:00", "28T08:00:01", "29T07:00:00"),
        ] {
            assert_eq!(timetable.next(time(due), time(now)), Some(time(expected)), "{timetable:?} at {now}");
        }
    }

    #[test]
    fn a_bad_timetable_says_why() {
        for (timetable, words) in [
            (Timetable::Every(HumanDuration::default()), "at least 1s"),
            (cron("61 * * * *", "UTC"), "not a cron expression"),
            (cron("0 0 30 2 *", "UTC"), "never fires"),
            (cron("* * * * *", "Mars/Olympus"), "not a time zone"),
        ] {
            assert!(timetable.first(Timestamp::now()).unwrap_err().to_string().contains(words), "{timetable:?}");
        }
    }
}
