//! Making, changing and listing schedules.

use std::num::NonZeroU32;

use jiff::Timestamp;
use seine_frontier::StoredSchedule;
use seine_model::duration::HumanDuration;
use seine_model::job::{JobId, JobOptions, Schedule, Timetable};
use seine_model::url::Seed;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::catalog::page_size;
use crate::changes::Changes;
use crate::seeds::{self, WrittenSeed};
use crate::submit::NO_SEEDS;
use crate::{Control, Error, Result};

/// A schedule is one record in Redis, which is read and written whole.
const MAX_SEEDS: usize = 10_000;

/// For a new schedule, `job` and one of `every` and `cron`. For a change, only what is to be different.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({ "cron": "30 2 * * *", "job": { "seeds": ["https://example.com/"], "name": "nightly" } }))]
pub struct ScheduleChanges {
    pub every: Option<HumanDuration>,
    /// Five fields, or six with seconds first.
    pub cron: Option<String>,
    /// For `cron`. UTC by default.
    pub timezone: Option<String>,
    pub enabled: Option<bool>,
    /// Every so many jobs, one fetches all pages in full; the others recrawl the one before. 30 by default.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub full_every: Option<NonZeroU32>,
    pub job: Option<ScheduledJob>,
}

#[derive(Deserialize)]
pub struct ScheduledJob {
    pub seeds: Option<Vec<WrittenSeed>>,
    #[serde(flatten)]
    pub options: Changes,
}

impl ToSchema for ScheduledJob {}

impl PartialSchema for ScheduledJob {
    fn schema() -> RefOr<Schema> {
        let mut job = Changes::schema_of(|_| true);
        job.properties.insert("seeds".to_owned(), Vec::<WrittenSeed>::schema());
        job.into()
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Schedule)]
pub struct ScheduleView {
    pub id: JobId,
    pub every: Option<HumanDuration>,
    pub cron: Option<String>,
    pub timezone: Option<String>,
    pub enabled: bool,
    pub full_every: u32,
    pub job: JobOptions,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Null while it is not enabled.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_at: Option<Timestamp>,
    pub last_job: Option<JobId>,
    /// Times that passed while its last job was still going.
    pub skipped: u64,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ScheduleQuery {
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct SchedulePage {
    /// Oldest first.
    pub schedules: Vec<ScheduleView>,
    pub next_cursor: Option<JobId>,
}

impl From<StoredSchedule> for ScheduleView {
    fn from(StoredSchedule { schedule, .. }: StoredSchedule) -> Self {
        let Schedule { id, timetable, enabled, full_every, job, created_at, next_at, last_job, skipped, .. } = schedule;
        let (every, cron, timezone) = match timetable {
            Timetable::Every(interval) => (Some(interval), None, None),
            Timetable::Cron { expression, timezone } => (None, Some(expression), Some(timezone)),
        };
        let seeds = job.seeds.iter().filter_map(|line| line.split('\t').next()).map(str::to_owned).collect();
        let (job, next_at) = (JobOptions { seeds, ..job.public() }, next_at.filter(|_| enabled));
        Self { id, every, cron, timezone, enabled, full_every, job, created_at, next_at, last_job, skipped }
    }
}

impl ScheduleChanges {
    fn timetable(&self, old: Option<&Timetable>) -> Result<Timetable, String> {
        let (old_cron, old_zone) = match old {
            Some(Timetable::Cron { expression, timezone }) => (Some(expression), Some(timezone)),
            _ => (None, None),
        };
        match (self.every, self.cron.as_ref().or(old_cron)) {
            (Some(_), _) if self.cron.is_some() => Err("give `every` or `cron`, not both".to_owned()),
            (None, Some(expression)) => {
                let timezone = self.timezone.as_ref().or(old_zone).map_or("UTC", String::as_str).to_owned();
                Ok(Timetable::Cron { expression: expression.clone(), timezone })
            }
            _ if self.timezone.is_some() => Err("`timezone` goes only with `cron`".to_owned()),
            (every, _) => every.map(Timetable::Every).or(old.cloned()).ok_or("give `every` or `cron`".to_owned()),
        }
    }

    fn job(&self, base: &JobOptions) -> Result<JobOptions> {
        let Some(ScheduledJob { seeds, options }) = &self.job else { return Ok(base.clone()) };
        let seeds = match seeds {
            Some(written) => seeds::read("job.seeds", written)?.iter().map(Seed::to_string).collect(),
            None => base.seeds.clone(),
        };
        Ok(JobOptions { seeds, ..options.apply(base)? })
    }

    fn apply(&self, old: Option<&Schedule>, defaults: &JobOptions, now: Timestamp) -> Result<Schedule> {
        let timetable = self.timetable(old.map(|old| &old.timetable)).map_err(Error::BadInput)?;
        let first = timetable.first(now).map_err(Error::BadInput)?;
        let job = self.job(&old.map_or_else(
            || JobOptions { seeds: Vec::new(), since_job: None, ..defaults.clone() },
            |it| it.job.clone(),
        ))?;
        if job.since_job.is_some() {
            return Err(Error::BadInput("a schedule sets `since_job` itself: see `full_every`".to_owned()));
        }
        match job.seeds.len() {
            0 => return Err(Error::BadInput(format!("`job`: {NO_SEEDS}"))),
            1..=MAX_SEEDS => {}
            _ => return Err(Error::BadInput(format!("a schedule can have at most {MAX_SEEDS} seeds"))),
        }
        let base = old.cloned().unwrap_or_else(|| Schedule::new(timetable.clone(), job.clone(), now));
        let keeps_its_time = old.is_some_and(|old| old.enabled && old.timetable == timetable);
        let next_at = if keeps_its_time { base.next_at } else { Some(first) };
        let full_every = self.full_every.map_or(base.full_every, NonZeroU32::get);
        Ok(Schedule { timetable, full_every, job, next_at, enabled: self.enabled.unwrap_or(base.enabled), ..base })
    }
}

impl Control {
    /// Without an id, makes a new one.
    pub async fn put_schedule(&self, id: Option<&str>, changes: &ScheduleChanges) -> Result<ScheduleView> {
        loop {
            let old = match id {
                Some(id) => Some(self.schedule(id).await?),
                None => None,
            };
            let new = changes.apply(old.as_ref().map(|old| &old.schedule), &self.settings.job, Timestamp::now())?;
            if let Some(stored) = self.frontier.put_schedule(old.as_ref(), new).await? {
                return Ok(stored.into());
            }
        }
    }

    pub async fn schedule(&self, id: &str) -> Result<StoredSchedule> {
        self.frontier.schedule(id).await?.ok_or_else(|| Error::NotFound(format!("there is no schedule `{id}`")))
    }

    pub async fn schedules(&self, query: &ScheduleQuery) -> Result<SchedulePage> {
        let limit = page_size(query.limit)?;
        let mut stored = self.frontier.schedules(query.cursor.as_deref().unwrap_or_default(), limit + 1).await?;
        let next_cursor = (stored.len() > limit).then(|| stored[limit - 1].schedule.id.clone());
        stored.truncate(limit);
        Ok(SchedulePage { schedules: stored.into_iter().map(Into::into).collect(), next_cursor })
    }

    /// Its jobs stay, and one that is running goes on.
    pub async fn delete_schedule(&self, id: &str) -> Result<()> {
        while !self.frontier.delete_schedule(&self.schedule(id).await?).await? {}
        Ok(())
    }
}
