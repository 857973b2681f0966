//! This replica's leases: claimed in batches, renewed in one call, and never used past their end.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use seine_frontier::{Frontier, LeaseToRenew, LeaseToReport, Renewal};
use seine_model::job::JobId;
use seine_model::message::{LeaseId, Visit};
use seine_runtime::{Context, Failures, retry_transient};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

/// Often enough that a pause takes effect within two seconds.
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// What a request that is under way gets after it is told to stop.
const STOP_GRACE: Duration = Duration::from_secs(2);

pub struct LeaseRenewer {
    frontier: Frontier,
    failures: Failures,
    shutdown: CancellationToken,
    /// How long a lease lasts without a renewal.
    term: Duration,
    table: Arc<Mutex<LeaseTable>>,
}

#[derive(Default)]
struct LeaseTable {
    /// The leases of the visits that are under way.
    held: HashMap<LeaseId, HeldLease>,
    /// Leases whose reports are durable, which Redis is yet to be told.
    reported: HashSet<LeaseId>,
}

/// The renewer's side of a [`Lease`].
struct HeldLease {
    job: JobId,
    domain: String,
    job_version: u64,
    until: watch::Sender<Instant>,
    stop: CancellationToken,
}

/// A visit's right to make requests. If it is dropped without `end_as_reported`, it is left to expire.
pub struct Lease {
    id: LeaseId,
    until: watch::Receiver<Instant>,
    stop: CancellationToken,
    table: Arc<Mutex<LeaseTable>>,
}

fn lock(table: &Mutex<LeaseTable>) -> MutexGuard<'_, LeaseTable> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LeaseRenewer {
    pub fn new(context: &Context) -> Self {
        Self {
            frontier: context.frontier.clone(),
            failures: context.failures.clone(),
            shutdown: context.shutdown.clone(),
            term: context.settings.scheduling.lease.duration(),
            table: Arc::default(),
        }
    }

    /// Gives `None` for a visit that has expired, or that another replica has.
    pub async fn claim(&self, visits: &[Visit]) -> Result<Vec<Option<Lease>>> {
        let visits: Vec<&Visit> = visits.iter().collect();
        // Every retry names the same holder, so that Redis knows a repeated call from another replica's.
        let holder = format!("{:016x}", fastrand::u64(..));
        let (until, grants) = retry_transient(|| async {
            let until = self.safe_until();
            let grants = self.frontier.claim(&visits, &holder, self.term).await?;
            Ok((until, grants))
        })
        .await?;

        let mut table = lock(&self.table);
        let mut leases = Vec::with_capacity(visits.len());
        for (visit, is_granted) in visits.into_iter().zip(grants) {
            // The same visit can be in a batch twice, and Redis takes the second for a repeated call.
            if is_granted && !table.held.contains_key(&visit.lease) {
                leases.push(Some(self.hold(&mut table, visit, until)));
            } else {
                leases.push(None);
            }
        }
        Ok(leases)
    }

    /// Stops this replica's visits to a domain at once. Other replicas hear of it when they renew.
    pub fn stop_visits_to(&self, domain: &str) {
        for lease in lock(&self.table).held.values() {
            if lease.domain == domain {
                lease.stop.cancel();
            }
        }
    }

    /// While renewal fails, the leases run out, and their visits break off by themselves.
    pub async fn keep_renewing(&self) -> Infallible {
        loop {
            sleep(RENEW_EVERY.min(self.term / 4)).await;
            let renewing = || async { tokio::try_join!(self.renew(), self.mark_reported()) };
            self.failures.attempt(None, "cannot renew leases", renewing).await;
        }
    }

    /// Tells Redis which leases have durable reports.
    ///
    /// Politeness has mostly settled them by now. If it lags, this keeps them from expiring.
    pub async fn mark_reported(&self) -> Result<()> {
        let reported = lock(&self.table).reported.clone();
        let leases: Vec<_> = reported.iter().map(|lease| LeaseToReport { lease, claimed: true }).collect();
        self.frontier.report(&leases).await?;
        lock(&self.table).reported.retain(|id| !reported.contains(id));
        Ok(())
    }

    /// Counted from before the call to Redis and with a tenth to spare, so that we stop before Redis ends the lease.
    fn safe_until(&self) -> Instant {
        Instant::now() + self.term * 9 / 10
    }

    fn hold(&self, table: &mut LeaseTable, visit: &Visit, until: Instant) -> Lease {
        let (sender, receiver) = watch::channel(until);
        let stop = self.shutdown.child_token();
        let held = HeldLease {
            job: visit.job.clone(),
            domain: visit.domain.clone(),
            job_version: visit.version,
            until: sender,
            stop: stop.clone(),
        };
        table.held.insert(visit.lease.clone(), held);
        Lease { id: visit.lease.clone(), until: receiver, stop, table: self.table.clone() }
    }

    async fn renew(&self) -> Result<()> {
        let leases: Vec<_> = lock(&self.table)
            .held
            .iter()
            .map(|(id, held)| LeaseToRenew {
                lease: id.clone(),
                job: held.job.clone(),
                domain: held.domain.clone(),
                version: held.job_version,
            })
            .collect();
        let until = self.safe_until();
        let renewals = self.frontier.renew(&leases, self.term).await?;

        let table = lock(&self.table);
        for (asked, renewal) in leases.iter().zip(renewals) {
            // The visit may have ended during the call.
            let Some(held) = table.held.get(&asked.lease) else { continue };
            held.until.send_replace(if renewal == Renewal::Lost { Instant::now() } else { until });
            if renewal != Renewal::Go {
                held.stop.cancel();
            }
        }
        Ok(())
    }
}

impl Lease {
    pub fn allows_a_request(&self) -> bool {
        !self.stop.is_cancelled() && Instant::now() < *self.until.borrow()
    }

    /// Resolves when no further request may start.
    pub async fn stopped(&self) {
        self.stop.run_until_cancelled(self.expired()).await;
    }

    /// Resolves when the request that is under way must be broken off.
    pub async fn revoked(&self) {
        let out_of_grace = async {
            self.stop.cancelled().await;
            sleep(STOP_GRACE).await;
        };
        tokio::select! {
            () = self.expired() => {}
            () = out_of_grace => {}
        }
    }

    /// Call this once the visit's report is durable.
    pub fn end_as_reported(self) {
        lock(&self.table).reported.insert(self.id.clone());
    }

    async fn expired(&self) {
        loop {
            let until = *self.until.borrow();
            if until <= Instant::now() {
                return;
            }
            sleep_until(until).await;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.table).held.remove(&self.id);
    }
}
