//! Taking each active job through its life.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use seine_archive::Archive;
use seine_frontier::{DayUsage, JobCounters, StoredJob};
use seine_model::failure::is_transient;
use seine_model::job::{END, Job, JobId, JobState};
use seine_model::message::{LinkGroup, Links};
use seine_model::row::Cause;
use seine_model::topology::{LINKS, SEEDS, Stage};
use seine_model::url;
use seine_runtime::{Context, crash_point, retry_transient};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::step::{self, Step};
use crate::{Board, spill};

const EVERY: Duration = Duration::from_millis(200);
/// Chunks of seeds that may wait for dedup.
const MAX_SEED_BACKLOG: u64 = 8;
/// So few seeds are no import, and need not wait behind one.
const FEW_SEEDS: usize = 100;
const SEED_PAUSE: Duration = Duration::from_millis(25);

/// Each job advances on its own, so that a long step of one holds no other up.
pub async fn run(context: &Context, archive: &Archive, board: &Board) -> Infallible {
    let steward = Steward { context, archive };
    let (mut advancing, mut busy) = (FuturesUnordered::new(), HashSet::new());
    let mut ticks = interval(EVERY);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let surveying = async {
            ticks.tick().await;
            retry_transient(|| steward.survey(board)).await.unwrap_or_default()
        };
        tokio::pin!(surveying);
        let needy = loop {
            tokio::select! {
                needy = &mut surveying => break needy,
                Some(id) = advancing.next() => drop(busy.remove(&id)),
            }
        };
        advancing.extend(needy.into_iter().filter(|id| busy.insert(id.clone())).map(|id| steward.advance(id)));
    }
}

struct Steward<'a> {
    context: &'a Context,
    archive: &'a Archive,
}

impl Steward<'_> {
    /// The jobs that have a step to take.
    async fn survey(&self, board: &Board) -> Result<Vec<JobId>> {
        let frontier = &self.context.frontier;
        let jobs = frontier.active_jobs().await?;
        board.has_jobs.send_replace(!jobs.is_empty());
        if jobs.is_empty() {
            board.gauges.set_jobs(&[]);
            return Ok(Vec::new());
        }
        let (all_counters, today) = tokio::try_join!(frontier.counters_of_all(&jobs), frontier.usage(0))?;
        frontier.tend(&jobs, &all_counters).await?;
        let unended = jobs
            .iter()
            .zip(&all_counters)
            .filter(|(it, _)| !it.job.state.has_ended())
            .map(|(it, tally)| (&it.job.id, tally));
        board.spills.set(spill::plan(unended, board.settings.max_queued));
        board.gauges.set_jobs(&all_counters);
        let needy =
            jobs.into_iter().zip(all_counters).filter(|(stored, tally)| self.next(stored, tally, &today).is_some());
        Ok(needy.map(|(stored, _)| stored.job.id).collect())
    }

    fn next(&self, stored: &StoredJob, tally: &JobCounters, today: &DayUsage) -> Option<Step> {
        step::next(stored, tally, step::out_of_quota(&stored.job.options, &self.context.settings.quota, today))
    }

    async fn advance(&self, id: JobId) -> JobId {
        while retry_transient(|| self.take_step(&id)).await.unwrap_or(false) {}
        id
    }

    /// False if there was none to take.
    async fn take_step(&self, id: &JobId) -> Result<bool> {
        let Context { frontier, bus, .. } = self.context;
        let Some(stored) = frontier.job(id).await? else { return Ok(false) };
        let (tally, today) = tokio::try_join!(frontier.counters(&stored), frontier.usage(0))?;
        match self.next(&stored, &tally, &today) {
            None => return Ok(false),
            Some(Step::Become(state)) => drop(frontier.update_job(&stored, |job| job.state = state).await?),
            Some(Step::Limit(limit_state, reason)) => {
                frontier.update_job(&stored, |job| (job.limit_state, job.reason) = (limit_state, reason)).await?;
            }
            Some(Step::Copy) => {
                frontier.copy_job(&stored).await?;
                bus.wake_all(frontier.partitions()).await;
            }
            Some(Step::SendSeeds) => self.send_seeds(&stored).await?,
            Some(Step::Finish) => self.finish(&stored, &tally).await?,
            Some(Step::Retire) => self.retire(&stored).await?,
        }
        Ok(true)
    }

    async fn send_seeds(&self, stored: &StoredJob) -> Result<()> {
        let Context { frontier, bus, .. } = self.context;
        let (job, number) = (&stored.job.id, stored.seed_chunks_sent);
        if number == 0 {
            self.prepare_past(&stored.job).await?;
        }
        let seeds = frontier.seed_chunk(job, number).await?;
        let lane = if seeds.len() <= FEW_SEEDS { LINKS } else { SEEDS };
        // The first chunk always goes, so that every job gets started.
        if number > 0
            && lane.name == SEEDS.name
            && bus.lag(SEEDS.consumer(Stage::Dedup)).await?.waiting >= MAX_SEED_BACKLOG
        {
            sleep(SEED_PAUSE).await;
            return Ok(());
        }
        let groups = LinkGroup::of_seeds(&format!("seeds.{number}"), &seeds);
        bus.publish_all(&lane, job, &groups, |job, groups| Links { job, groups }).await?;
        crash_point("scheduler.seeds_sent");
        frontier.mark_seed_chunks_sent(job, number + 1).await
    }

    /// On a thread of its own, since it reads every row of the earlier job.
    async fn prepare_past(&self, job: &Job) -> Result<()> {
        let Some(since) = job.options.since_job.clone().and_then(|id| JobId::try_from(id).ok()) else { return Ok(()) };
        let (archive, id, runtime) = (self.archive.clone(), job.id.clone(), Handle::current());
        match spawn_blocking(move || runtime.block_on(archive.prepare_previous_captures(&id, &since))).await? {
            Err(error) if !is_transient(&error) => {
                tracing::warn!("job {} fetches every page in full: {error:#}", job.id)
            }
            result => result?,
        }
        Ok(())
    }

    async fn finish(&self, stored: &StoredJob, before: &JobCounters) -> Result<()> {
        let Context { frontier, bus, .. } = self.context;
        let is_unchanged = async || anyhow::Ok(frontier.counters(stored).await?.changes == before.changes);
        bus.drain_discovery(&stored.job.id).await?;
        // Looking here spares the archiver a flush each time that a crawl is between two pages.
        if !is_unchanged().await? {
            return Ok(());
        }
        bus.flush_and_drain(&stored.job.id).await?;
        if is_unchanged().await? {
            let (state, reason) = step::ending(stored, before, self.is_walled(stored, before).await?);
            crash_point("scheduler.drained");
            let ended_at = Some(Timestamp::now());
            frontier
                .update_job(stored, |job| (job.state, job.reason, job.ended_at) = (state, reason, ended_at))
                .await?;
        }
        Ok(())
    }

    /// Whether the job has met a wall, and either no page got past one or every seed's domain is now blocked by one.
    async fn is_walled(&self, stored: &StoredJob, tally: &JobCounters) -> Result<bool> {
        let frontier = &self.context.frontier;
        if tally.wall.is_none() || (tally.reached == 0 && stored.job.continues.is_none()) {
            return Ok(tally.wall.is_some());
        }
        for number in 0..stored.seed_chunks {
            let seeds = frontier.seed_chunk(&stored.job.id, number).await?;
            let domain_statuses =
                frontier.domain_statuses(&Vec::from_iter(seeds.iter().map(|it| url::domain(&it.url)))).await?;
            if !domain_statuses.into_iter().all(|it| it.block.is_some_and(|block| block.cause == Cause::BotWall)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn retire(&self, stored: &StoredJob) -> Result<()> {
        let (Context { frontier, bus, .. }, id) = (self.context, &stored.job.id);
        // Every other end comes after the pipeline has drained.
        if stored.job.state == JobState::Cancelled {
            bus.drain_discovery(id).await?;
            bus.flush_and_drain(id).await?;
        }
        let Some(stored) = frontier.job(id).await?.filter(|stored| stored.active) else { return Ok(()) };
        let status = frontier.counters(&stored).await?.status(&stored);
        crash_point("scheduler.ended");
        self.archive.save_status(&status).await?;
        crash_point("scheduler.end_stored");
        // A dead letter may need its body again.
        if stored.dead == 0 {
            self.archive.clear_offloaded_bodies(id).await?;
        }
        if stored.job.options.since_job.is_some() {
            self.archive.clear_previous_captures(id).await?;
        }
        self.archive.clear_spill_blocks(id).await?;
        let first = if status.state == JobState::Completed { 1 } else { END };
        frontier.announce(&status, first..=END).await?;
        frontier.sweep_budgets(&[id]).await?;
        frontier.retire(id).await
    }
}
