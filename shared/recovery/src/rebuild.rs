//! Making a job's frontier again from the archive.
//!
//! 1. The job's requests stop, its leases end, and all that is under way for it reaches the archive.
//! 2. Rows that lack their response, or that a URL has twice, are withdrawn.
//! 3. The job is emptied in Redis. It gets the counters of its rows, and takes their URLs for seen.
//! 4. Its stored pages are read for links again, which queues every URL that has no row.
//!
//! A rebuild that breaks off starts again from the first step.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use seine_archive::{BoxedWork, MissingOrDamaged};
use seine_frontier::catalog::Forget;
use seine_frontier::{JobCache, SeenUrl, StoredJob};
use seine_model::job::{Job, JobId, JobState, JobStatus, LimitState, RebuildCause};
use seine_model::message::Links;
use seine_model::topology::LINKS;
use seine_rules::scope;
use seine_runtime::crash_point;
use tokio::time::sleep;

use crate::history::History;
use crate::{PageSender, Recovery, ReplayProgress};

const LOCK_TERM: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(200);
const ITEMS_A_CALL: usize = 1000;

impl Recovery<'_> {
    /// Does the rebuild that the job has due. False if another scheduler is doing it.
    ///
    /// A job that has been cancelled meanwhile gets only its counters back, and its rebuild stays due.
    pub fn rebuild<'a>(&'a self, id: &'a JobId) -> BoxedWork<'a, Result<bool>> {
        Box::pin(async move {
            let holder = format!("{:016x}", fastrand::u64(..));
            if !self.frontier.lock_for_rebuild(id, &holder, LOCK_TERM).await? {
                sleep(LOOK_EVERY).await;
                return Ok(false);
            }
            let keeping_lock = async {
                while self.frontier.renew_rebuild_lock(id, &holder, LOCK_TERM).await? {
                    sleep(RENEW_EVERY).await;
                }
                Ok(false)
            };
            let result = tokio::select! {
                result = self.rebuild_or_give_up(id) => result.map(|()| true),
                lost = keeping_lock => lost,
            };
            self.frontier.renew_rebuild_lock(id, &holder, Duration::ZERO).await?;
            result
        })
    }

    /// A rebuild would meet a damaged file again each time, so the job ends.
    async fn rebuild_or_give_up(&self, id: &JobId) -> Result<()> {
        let error = match self.rebuild_alone(id).await {
            Err(error) if error.is::<MissingOrDamaged>() => error,
            result => return result,
        };
        let reason = format!("it cannot be repaired from the archive: {error:#}");
        tracing::warn!("job {id} ends, since {reason}");
        let fail = |job: &mut Job| {
            job.state = JobState::Failed;
            job.reason = Some(reason.clone());
            job.ended_at = Some(Timestamp::now());
        };
        self.change(id, fail).await?;
        Ok(())
    }

    async fn rebuild_alone(&self, id: &JobId) -> Result<()> {
        let stored = self.frontier.job(id).await?;
        let Some(before) = stored.filter(|stored| stored.active && stored.job.rebuilds.due.is_some()) else {
            return Ok(());
        };
        let archived = self.archive.status(id).await?.with_context(|| format!("the archive has no job {id}"))?;
        let stored = self.begin(&archived).await?.unwrap_or(before);
        self.frontier.copy_job(&stored).await?;
        self.end_leases(id).await?;
        self.bus.flush_lost_messages(id).await;
        self.drain(id).await?;
        if archived.state.has_ended() {
            // Redis has forgotten the job's end.
            self.frontier.retire(id).await?;
            return self.frontier.forget(id, Forget::State).await;
        }

        let history = self.read_history(&stored.job, &archived).await?;
        self.frontier.empty_job(&stored.job).await?;
        crash_point("scheduler.emptied");
        let Some(emptied) = self.start_generation(&stored.job).await? else { return Ok(()) };
        self.frontier.copy_job(&emptied).await?;
        self.frontier.restore_tally(&emptied.job, &history.tally, archived.ran_ms).await?;
        if emptied.job.state.has_ended() {
            return Ok(());
        }
        // After this, no stage goes by what it has cached of the last generation.
        sleep(JobCache::FRESH_FOR).await;
        let rows = history.tally.admitted;
        self.queue_the_rest(&emptied.job, history).await?;

        let generation = emptied.job.rebuilds.generation;
        let finish = |job: &mut Job| {
            // Otherwise more has been lost meanwhile.
            if job.rebuilds.generation == generation {
                job.rebuilds.due = None;
            }
        };
        self.change(id, finish).await?;
        tracing::info!("job {id} is rebuilt from its {rows} rows");
        Ok(())
    }

    /// Has dedup take the links of a job that has just been emptied, and voids what it has cached. `None` if more has
    /// been lost since `begun`, so that the rebuild must start again.
    async fn start_generation(&self, begun: &Job) -> Result<Option<StoredJob>> {
        loop {
            let stored = self.frontier.known_job(&begun.id).await?;
            if stored.job.rebuilds.generation != begun.rebuilds.generation {
                return Ok(None);
            }
            if stored.job.state.has_ended() {
                return Ok(Some(stored));
            }
            if let Some(changed) = self.frontier.update_job(&stored, |job| job.rebuilds.start_refilling()).await? {
                return Ok(Some(changed));
            }
        }
    }

    /// Gives the job whatever the user has changed and Redis has forgotten.
    async fn begin(&self, archived: &JobStatus) -> Result<Option<StoredJob>> {
        let seeds = self.archive.seeds(&archived.id).await?;
        loop {
            let stored = self.frontier.known_job(&archived.id).await?;
            let forgotten = seeds.get(stored.job.seeds as usize..).unwrap_or_default();
            if forgotten.is_empty() || stored.job.state.has_ended() {
                break;
            }
            self.frontier.add_seeds(&stored, forgotten).await?;
        }
        self.change(&archived.id, |job| {
            job.rebuilds.is_refilling = false;
            // A limit may have been reached by pages that are lost. The scheduler finds out again.
            job.limit_state = LimitState::Open;
            job.reason = None;
            // A change reaches Redis first, so the archive may be the one that is behind.
            if job.rebuilds.due == Some(RebuildCause::RedisLostState) && archived.revision >= job.revision {
                job.revision = archived.revision;
                job.options = archived.options.clone().with_credentials(job.options.credentials());
                if archived.state == JobState::Paused {
                    job.state = JobState::Paused;
                }
            }
        })
        .await
    }

    /// Changes a job by compare-and-set. `None` if it has ended, or Redis does not know it.
    pub(crate) async fn change(&self, id: &JobId, change: impl Fn(&mut Job)) -> Result<Option<StoredJob>> {
        while let Some(stored) = self.frontier.job(id).await?.filter(|stored| !stored.job.state.has_ended()) {
            if let Some(changed) = self.frontier.update_job(&stored, &change).await? {
                return Ok(Some(changed));
            }
        }
        Ok(None)
    }

    /// Waits for the job's visits that fetchers have, and takes back the leases whose messages are lost.
    pub fn end_leases<'a>(&'a self, id: &'a JobId) -> BoxedWork<'a, Result<()>> {
        Box::pin(async move {
            loop {
                let mut before = self.frontier.open_leases().await?;
                before.retain(|open| open.job == *id);
                if before.is_empty() {
                    return Ok(());
                }
                // A report is stored before its lease is marked as reported, so any that exists is settled after this.
                self.bus.drain_discovery(id).await?;
                for open in before.iter().filter(|open| !open.is_claimed) {
                    self.frontier.forfeit(&open.lease).await?;
                }
                sleep(LOOK_EVERY).await;
            }
        })
    }

    /// Waits until all that is on its way through the stages for this job is in the archive.
    pub(crate) async fn drain(&self, id: &JobId) -> Result<()> {
        self.bus.drain_discovery(id).await?;
        self.bus.flush_and_drain(id).await
    }

    async fn read_history(&self, job: &Job, archived: &JobStatus) -> Result<History> {
        let jobs = self.archive.with_earlier_jobs(archived.clone()).await?;
        let earlier: Vec<JobId> = jobs.into_iter().skip(1).map(|job| job.id).collect();
        let job = job.clone();
        self.on_own_thread(move |archive| Box::pin(async move { History::read(archive, &job, &earlier).await })).await
    }

    async fn queue_the_rest(&self, job: &Job, history: History) -> Result<()> {
        let History { seen, redirected_seeds, pages, mut links, sitemap_searches, timed_pages, .. } = history;
        let id = &job.id;
        if job.options.audit {
            self.frontier.restore_audits(id, self.archive.audits(id).await?, &timed_pages).await?;
        }
        for seen in seen.chunks(ITEMS_A_CALL * usize::from(self.frontier.partitions())) {
            let seen: Vec<_> = seen.iter().map(|(url, domain)| SeenUrl { url, domain }).collect();
            self.frontier.remember(id, &seen).await?;
        }
        for seeds in redirected_seeds.chunks(ITEMS_A_CALL) {
            let areas: Vec<String> = seeds.iter().map(|seed| scope::area(job.options.scope, seed)).collect();
            self.frontier.extend_scope(id, &areas).await?;
        }
        links.extend(sitemap_searches.links(self.archive, id).await?);
        for groups in links.chunks(ITEMS_A_CALL) {
            self.bus.publish_all(&LINKS, id, groups, |job, groups| Links { job, groups }).await?;
        }
        let progress = ReplayProgress::default();
        for (from, selection) in pages {
            let name = JobId::generate(Timestamp::now());
            let sender = PageSender {
                recovery: *self,
                progress: &progress,
                from: &from,
                to: id,
                name,
                links_only: true,
                extraction: job.options.extraction(),
            };
            sender.replay(selection).await?;
        }
        Ok(())
    }
}
