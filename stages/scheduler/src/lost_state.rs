//! Noticing that Redis or NATS has lost state, and having the jobs repaired.
//!
//! Twice a second, a scheduler stores a numbered checkpoint in NATS and then its number in Redis. A server that is behind
//! what the other has of it has rolled back or started empty. The partitions watch for their own losses, and the check
//! before a job's end finds what both have missed.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use seine_bus::Checkpoint;
use seine_frontier::{LossStep, UnreadableJob};
use seine_model::job::{JobId, RebuildCause};
use seine_recovery::Recovery;
use seine_runtime::Context;
use tokio::time::sleep;

use crate::SharedState;

const CHECK_EVERY: Duration = Duration::from_millis(500);
/// A report is mostly settled within a second.
const LOOK_FOR_ORPHANS_EVERY: Duration = Duration::from_secs(10);

/// What this replica last saw. It shows a loss even if both servers have lost their state at once.
#[derive(Default)]
struct Known {
    number: u64,
    jobs: BTreeSet<JobId>,
}

pub async fn watch(context: &Context, recovery: Recovery<'_>, shared: &SharedState) -> Infallible {
    let mut known = Known::default();
    loop {
        let check = || check(recovery, shared, &known);
        if let Some(Some(now_known)) = context.failures.attempt(None, "cannot check for lost state", check).await {
            known = now_known;
        }
        shared.is_checked.send_replace(true);
        if known.jobs.is_empty() {
            shared.until_there_are_jobs().await;
        }
        sleep(CHECK_EVERY).await;
    }
}

/// Gives what is known once it has stored a checkpoint.
async fn check(recovery: Recovery<'_>, shared: &SharedState, known: &Known) -> Result<Option<Known>> {
    let Recovery { frontier, bus, .. } = recovery;
    // Another scheduler may store a checkpoint meanwhile, so each server is read after the one that it is compared with.
    let redis_before = frontier.raise_checkpoint(0).await?;
    let last = bus.last_checkpoint().await?;
    let mut redis = frontier.raise_checkpoint(0).await?;
    let in_nats = &last.checkpoint;
    // The partition may have told of a loss that has been dealt with since.
    let has_partition_lost = shared.has_lost_partition.take() && frontier.handle_loss(LossStep::Look).await?;
    let has_redis_lost = redis.number < in_nats.in_redis.max(known.number) || has_partition_lost;
    let has_nats_lost = in_nats.number < redis_before.number.max(known.number);

    if has_redis_lost || has_nats_lost {
        let jobs: BTreeSet<&JobId> = redis.jobs.iter().chain(&in_nats.jobs).chain(&known.jobs).collect();
        if has_redis_lost {
            frontier.handle_loss(LossStep::Begin).await?;
            repair(recovery, &jobs, RebuildCause::RedisLostState).await?;
            frontier.handle_loss(LossStep::End).await?;
        } else {
            repair(recovery, &jobs, RebuildCause::NatsLostMessages).await?;
        }
        redis = frontier.raise_checkpoint(0).await?;
    }

    // The time puts it above the numbers that other replicas have seen, and that both servers may have lost.
    let now_ms = Timestamp::now().as_millisecond().unsigned_abs();
    let number = now_ms.max(in_nats.number.max(redis.number).max(known.number) + 1);
    let next = Checkpoint { number, in_redis: redis.number, jobs: redis.jobs, shards: bus.shard_count() };
    if !bus.store_checkpoint(&last, &next).await? {
        return Ok(None);
    }
    frontier.raise_checkpoint(number).await?;
    Ok(Some(Known { number, jobs: next.jobs.into_iter().collect() }))
}

async fn repair(recovery: Recovery<'_>, jobs: &BTreeSet<&JobId>, cause: RebuildCause) -> Result<()> {
    for id in jobs {
        match repair_job(recovery, id, cause).await {
            Ok(true) => tracing::warn!(job = id.as_str(), "job {id} is repaired from the archive: {cause}"),
            Ok(false) => {}
            // The frontier has reported it, and it must not keep the other jobs from their repair.
            Err(error) if error.is::<UnreadableJob>() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// False if the job needs no repair, or cannot have one.
async fn repair_job(recovery: Recovery<'_>, id: &JobId, cause: RebuildCause) -> Result<bool> {
    if recovery.frontier.job(id).await?.is_some() {
        return recovery.request_rebuild(id, cause).await;
    }
    let Some(archived) = recovery.archive.status(id).await?.filter(|job| !job.state.has_ended()) else {
        return Ok(false);
    };
    if archived.has_credentials {
        tracing::warn!(
            job = id.as_str(),
            "Redis has lost job {id} and its credentials: give them to `seine jobs recover`, which goes on"
        );
        return Ok(false);
    }
    recovery.restore(&archived, Default::default(), cause).await?;
    Ok(true)
}

/// A reported lease never expires. If NATS has lost its report, it would hold its domain and its job for ever.
pub async fn free_orphaned_leases(context: &Context, recovery: Recovery<'_>, shared: &SharedState) -> Infallible {
    loop {
        shared.until_there_are_jobs().await;
        sleep(LOOK_FOR_ORPHANS_EVERY).await;
        context.failures.attempt(None, "cannot look for orphaned leases", || look_for_orphans(recovery)).await;
    }
}

async fn look_for_orphans(recovery: Recovery<'_>) -> Result<()> {
    let Recovery { frontier, bus, .. } = recovery;
    let mut suspects = frontier.open_leases().await?;
    suspects.retain(|open| open.reported_for_ms > Some(LOOK_FOR_ORPHANS_EVERY.as_millis() as u64));
    let jobs: BTreeSet<&JobId> = suspects.iter().map(|open| &open.job).collect();
    for id in jobs {
        bus.drain_discovery(id).await?;
        let mut orphans = frontier.open_leases().await?;
        orphans.retain(|open| open.job == *id && suspects.iter().any(|suspect| suspect.lease == open.lease));
        if orphans.is_empty() {
            continue;
        }
        tracing::warn!(job = id.as_str(), "NATS has lost the reports of {} of job {id}'s visits", orphans.len());
        recovery.request_rebuild(id, RebuildCause::NatsLostMessages).await?;
        for orphan in orphans {
            frontier.forfeit(&orphan.lease).await?;
        }
    }
    Ok(())
}
