//! Making, changing and listing schedules.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::Timestamp;
use seine_frontier::StoredSchedule;
use seine_model::duration::HumanDuration;
use seine_model::job::{FieldError, JobId, JobOptions, Schedule, Timetable};
use seine_model::url::Seed;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::catalog::{MAX_LIMIT, page_size};
use crate::changes::Changes;
use crate::seeds::{self, WrittenSeed};
use crate::submit::NO_SEEDS;
use crate::{Control, Error, Operation, Result};

/// A schedule is one record in Redis, which is read and written whole.
const MAX_SEEDS: usize = 10_000;
const MAX_PAGE_VIEWS_BYTES: usize = 1 << 20;
/// How long a request to run a schedule waits for a scheduler to start the job.
const START_TIMEOUT: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// For a new schedule, `job` and one of `every` and `cron`. For a change, only what is to be different.
#[derive(Default, Serialize, Deserialize, ToSchema)]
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

#[derive(Serialize, Deserialize)]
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

#[derive(Serialize, Deserialize, ToSchema)]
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
    /// A job that has been asked for out of turn, and that no scheduler has started yet.
    pub requested_job: Option<JobId>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ScheduleQuery {
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SchedulePage {
    /// Oldest first.
    pub schedules: Vec<ScheduleView>,
    pub next_cursor: Option<JobId>,
}

impl From<StoredSchedule> for ScheduleView {
    fn from(stored: StoredSchedule) -> Self {
        let schedule = stored.schedule;
        // A stored seed has its priority after a tab.
        let seeds = schedule.job.seeds.iter().filter_map(|line| line.split('\t').next()).map(str::to_owned).collect();
        let mut view = Self {
            id: schedule.id,
            every: None,
            cron: None,
            timezone: None,
            enabled: schedule.enabled,
            full_every: schedule.full_every,
            job: JobOptions { seeds, ..schedule.job.public() },
            created_at: schedule.created_at,
            next_at: if schedule.enabled { schedule.next_at } else { None },
            last_job: schedule.last_job,
            skipped: schedule.skipped,
            requested_job: schedule.requested_job,
        };
        match schedule.timetable {
            Timetable::Every(interval) => view.every = Some(interval),
            Timetable::Cron { expression, timezone } => {
                view.cron = Some(expression);
                view.timezone = Some(timezone);
            }
        }
        view
    }
}

impl ScheduleChanges {
    fn timetable(&self, old: Option<&Timetable>) -> Result<Timetable> {
        if self.every.is_some() && self.cron.is_some() {
            return Err(Error::BadInput("give `every` or `cron`, not both".to_owned()));
        }
        let mut cron = self.cron.as_deref();
        let mut timezone = self.timezone.as_deref();
        if let Some(Timetable::Cron { expression: old_cron, timezone: old_timezone }) = old {
            cron = cron.or(Some(old_cron));
            timezone = timezone.or(Some(old_timezone));
        }
        if self.every.is_none()
            && let Some(expression) = cron
        {
            return Ok(Timetable::Cron {
                expression: expression.to_owned(),
                timezone: timezone.unwrap_or("UTC").to_owned(),
            });
        }
        if self.timezone.is_some() {
            return Err(FieldError::new("timezone", "goes only with `cron`").with_prefix("`timezone` ").into());
        }
        match self.every {
            Some(interval) => Ok(Timetable::Every(interval)),
            None => old.cloned().ok_or_else(|| Error::BadInput("give `every` or `cron`".to_owned())),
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
        let timetable = self.timetable(old.map(|old| &old.timetable))?;
        let first = timetable.first(now)?;
        let job = match old {
            Some(old) => self.job(&old.job)?,
            None => self.job(&JobOptions { seeds: Vec::new(), since_job: None, ..defaults.clone() })?,
        };
        if job.since_job.is_some() {
            return Err(Error::BadInput("a schedule sets `since_job` itself: see `full_every`".to_owned()));
        }
        if job.seeds.is_empty() {
            return Err(Error::BadInput(format!("`job`: {NO_SEEDS}")));
        }
        if job.seeds.len() > MAX_SEEDS {
            return Err(Error::BadInput(format!("a schedule can have at most {MAX_SEEDS} seeds")));
        }
        if job.page_views.as_ref().is_some_and(|text| text.len() > MAX_PAGE_VIEWS_BYTES) {
            return Err(FieldError::breaks_rule("page_views", "can have at most 1 MiB in a schedule").into());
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
    pub fn put_schedule<'a>(
        &'a self,
        id: Option<&'a str>,
        changes: &'a ScheduleChanges,
    ) -> Operation<'a, ScheduleView> {
        Box::pin(async move {
            loop {
                let old = match id {
                    Some(id) => Some(self.schedule(id).await?),
                    None => None,
                };
                let mut new =
                    changes.apply(old.as_ref().map(|old| &old.schedule), &self.job_defaults(), Timestamp::now())?;
                self.claim(&mut new.job)?;
                if let Some(old) = &old {
                    self.check_kept_credentials(&new.job, &old.schedule.job)?;
                }
                // A schedule whose cookies have expired can still be switched off.
                if changes.job.is_some() || old.is_none() {
                    let seeds: Vec<Seed> = new.job.seeds.iter().filter_map(|line| Seed::from_stored(line)).collect();
                    self.prepare_options(&mut new.job, &seeds)?;
                }
                if let Some(stored) = self.frontier.put_schedule(old.as_ref(), new).await? {
                    return Ok(stored.into());
                }
            }
        })
    }

    /// Has a scheduler start the schedule's job now, even if the schedule is off. Its next time stays.
    pub fn run_schedule<'a>(&'a self, id: &'a str) -> Operation<'a, ScheduleView> {
        Box::pin(async move {
            let mut stored = self.request_job(id).await?;
            let deadline = Instant::now() + START_TIMEOUT;
            while (stored.schedule.requested_job.is_some() || stored.schedule.starting) && Instant::now() < deadline {
                sleep(LOOK_EVERY).await;
                stored = self.schedule(id).await?;
            }
            Ok(stored.into())
        })
    }

    async fn request_job(&self, id: &str) -> Result<StoredSchedule> {
        loop {
            let old = self.schedule(id).await?;
            if let Some(last_job) = &old.schedule.last_job
                && (old.schedule.starting || self.is_active(last_job).await?)
            {
                return Err(Error::Conflict(format!("the schedule's last job, {last_job}, has not ended")));
            }
            let job = old.schedule.requested_job.clone().unwrap_or_else(|| JobId::generate(Timestamp::now()));
            let new = Schedule { requested_job: Some(job), ..old.schedule.clone() };
            if let Some(stored) = self.frontier.put_schedule(Some(&old), new).await? {
                return Ok(stored);
            }
        }
    }

    pub async fn schedule(&self, id: &str) -> Result<StoredSchedule> {
        let stored = self.frontier.schedule(id).await?.and_then(|stored| self.schedule_as_seen(stored));
        stored.ok_or_else(|| Error::NotFound(format!("there is no schedule `{id}`")))
    }

    pub async fn schedules(&self, query: &ScheduleQuery) -> Result<SchedulePage> {
        let limit = page_size(query.limit)?;
        let mut stored = Vec::new();
        let mut after = query.cursor.clone().unwrap_or_default();
        while stored.len() <= limit {
            let page = self.frontier.schedules(&after, MAX_LIMIT).await?;
            let Some(last) = page.last() else { break };
            after = last.schedule.id.to_string();
            stored.extend(page.into_iter().filter_map(|stored| self.schedule_as_seen(stored)));
        }
        let next_cursor = if stored.len() > limit { Some(stored[limit - 1].schedule.id.clone()) } else { None };
        stored.truncate(limit);
        Ok(SchedulePage { schedules: stored.into_iter().map(Into::into).collect(), next_cursor })
    }

    /// `None` if it is another owner's.
    fn schedule_as_seen(&self, mut stored: StoredSchedule) -> Option<StoredSchedule> {
        let is_seen = self.access.sees(&stored.schedule.id, &stored.schedule.job);
        stored.schedule.job = self.access.shown(stored.schedule.job);
        is_seen.then_some(stored)
    }

    /// Its jobs stay, and one that is running goes on.
    pub async fn delete_schedule(&self, id: &str) -> Result<()> {
        // It fails if a scheduler has changed the schedule since it was read.
        loop {
            let stored = self.schedule(id).await?;
            if self.frontier.delete_schedule(&stored).await? {
                return Ok(());
            }
        }
    }
}
