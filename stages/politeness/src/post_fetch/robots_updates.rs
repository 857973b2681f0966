//! Storing what visits have found out about robots.txt, which releases the URLs that await it.

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_frontier::{RobotsQuery, RobotsUpdate};
use seine_model::message::Visit;
use seine_model::row::{Cause, FetchError};
use seine_rules::robots::{RobotsPolicy, RobotsRules};
use seine_runtime::Context;

use crate::outcome_policy::{RobotsLifetime, RobotsResult, TdmrepResult, VisitDecision};
use crate::{PolitenessSettings, stored_policy};

/// Stores the policies, and queues the requests that must follow those for robots.txt.
/// Returns the partitions for which a scheduler should be woken.
pub async fn store(
    context: &Context,
    settings: &PolitenessSettings,
    decisions: &[VisitDecision<'_>],
) -> Result<Vec<u16>> {
    let mut updates = Vec::new();
    let mut with_tdmrep = Vec::new();
    let mut hops = Vec::new();
    for decision in decisions {
        for result in &decision.robots_results {
            updates.push(update_for(context, settings, decision, result));
        }
        if let Some(result) = &decision.tdmrep_result {
            with_tdmrep.push(update_with_tdmrep(context, settings, decision, result));
        }
        hops.extend(decision.robots_hops.iter().cloned());
    }
    let mut updates = try_join_all(updates).await?;
    updates.extend(try_join_all(with_tdmrep).await?);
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
        last_known_rules(context, decision.visit, &result.origin).await?.map(RobotsPolicy::Rules)
    } else {
        None
    };
    let policy = last_rules.as_ref().unwrap_or(&result.policy);
    let blocks_domain = decision.settlement.signals.block.is_some();
    let lifetime = RobotsLifetime::of(result, blocks_domain, settings).after_rest(decision.rest, policy.delay_ms());
    let mut update = new_update(decision, &result.origin, policy, &lifetime)?;
    update.shared = result.is_shared;
    if result.awaits_tdmrep {
        update.awaits_tdmrep = true;
        update.fresh_ms = 0;
    }
    Ok(update)
}

async fn update_with_tdmrep(
    context: &Context,
    settings: &PolitenessSettings,
    decision: &VisitDecision<'_>,
    result: &TdmrepResult,
) -> Result<RobotsUpdate> {
    let lifetime = RobotsLifetime::full(settings);
    let Some(mut rules) = last_known_rules(context, decision.visit, &result.origin).await? else {
        // The rules have left Redis meanwhile. These stand in until robots.txt is fetched again, which is at once.
        let policy = RobotsPolicy::Unreachable(FetchError::new(Cause::RobotsUnavailable, "robots.txt is not known"));
        return Ok(RobotsUpdate { fresh_ms: 0, ..new_update(decision, &result.origin, &policy, &lifetime)? });
    };
    rules.opt_outs.set_tdmrep(&result.file);
    let policy = RobotsPolicy::Rules(rules);
    new_update(decision, &result.origin, &policy, &lifetime.after_rest(decision.rest, policy.delay_ms()))
}

/// For the visit's job alone.
fn new_update(
    decision: &VisitDecision,
    origin: &str,
    policy: &RobotsPolicy,
    lifetime: &RobotsLifetime,
) -> Result<RobotsUpdate> {
    Ok(RobotsUpdate {
        job: decision.job.clone(),
        origin: origin.to_owned(),
        shared: false,
        closed: matches!(policy, RobotsPolicy::Unreachable(_)),
        fresh_ms: lifetime.fresh.as_millis() as u64,
        keep_ms: (lifetime.fresh + lifetime.stale).as_millis() as u64,
        delay: policy.delay_ms(),
        rules: serde_json::to_string(policy)?,
        awaits_tdmrep: false,
    })
}

async fn last_known_rules(context: &Context, visit: &Visit, origin: &str) -> Result<Option<RobotsRules>> {
    let mut editions = context.frontier.read_robots(&[RobotsQuery { job: &visit.job, origin }]).await?.concat();
    // The job's own rules come last. Only they have the TDMRep file.
    if visit.reads_tdmrep {
        editions.reverse();
    }
    for stored in editions {
        let policy = stored_policy::decode_or_report(&context.failures, &visit.job, origin, &stored).await;
        if let Some(RobotsPolicy::Rules(rules)) = policy
            && rules.is_for(&visit.robots_tokens)
        {
            return Ok(Some(rules));
        }
    }
    Ok(None)
}
