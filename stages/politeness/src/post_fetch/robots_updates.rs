//! Storing what visits have found out about robots.txt, which releases the URLs that await it.

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_frontier::{RobotsQuery, RobotsUpdate};
use seine_model::job::JobId;
use seine_model::row::Cause;
use seine_rules::robots::RobotsPolicy;
use seine_runtime::Context;

use crate::outcome_policy::{RobotsLifetime, RobotsResult, VisitDecision};
use crate::{PolitenessSettings, stored_policy};

/// Stores the policies, and queues the next hop of each robots.txt that redirects. Returns the changed partitions.
pub async fn store(
    context: &Context,
    settings: &PolitenessSettings,
    decisions: &[VisitDecision<'_>],
) -> Result<Vec<u16>> {
    let mut updates = Vec::new();
    let mut hops = Vec::new();
    for decision in decisions {
        for result in &decision.robots_results {
            updates.push(update_for(context, settings, decision, result));
        }
        if let Some(hop) = &decision.robots_hop {
            hops.push(hop.clone());
        }
    }
    let updates = try_join_all(updates).await?;
    context.frontier.update_robots(&updates, &hops).await
}

async fn update_for(
    context: &Context,
    settings: &PolitenessSettings,
    decision: &VisitDecision<'_>,
    result: &RobotsResult,
) -> Result<RobotsUpdate> {
    // RFC 9309, 2.4: while robots.txt answers with an error, the last known rules may be kept. That is not done for a
    // host that gives no response: it counts as dead, and its URLs fail without a request.
    let last_rules = if result.failure() == Some(Cause::RobotsUnavailable) {
        last_known_rules(context, decision.job, &result.origin).await?
    } else {
        None
    };
    let policy = last_rules.as_ref().unwrap_or(&result.policy);
    let blocks_domain = decision.settlement.signals.block.is_some();
    let lifetime = RobotsLifetime::of(result, blocks_domain, settings).after_rest(decision.rest, policy.delay_ms());
    Ok(RobotsUpdate {
        job: decision.job.clone(),
        origin: result.origin.clone(),
        shared: result.is_shared,
        closed: matches!(policy, RobotsPolicy::Unreachable(_)),
        fresh_ms: lifetime.fresh.as_millis() as u64,
        keep_ms: (lifetime.fresh + lifetime.stale).as_millis() as u64,
        delay: policy.delay_ms(),
        rules: serde_json::to_string(policy)?,
    })
}

async fn last_known_rules(context: &Context, job: &JobId, origin: &str) -> Result<Option<RobotsPolicy>> {
    for stored in context.frontier.read_robots(&[RobotsQuery { job, origin }]).await?.into_iter().flatten() {
        let policy = stored_policy::decode_or_report(&context.failures, job, origin, &stored).await;
        if matches!(policy, Some(RobotsPolicy::Rules(_))) {
            return Ok(policy);
        }
    }
    Ok(None)
}
