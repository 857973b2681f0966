//! This replica's leases: claimed in batches, renewed in one call, and never outstayed.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use seine_frontier::{Frontier, LeaseToRenew, LeaseToReport, Renewal};
use seine_model::job::JobId;
use seine_model::message::{LeaseId, Visit};
use seine_runtime::{Context, retry_transient};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

/// Often enough that a pause takes effect within two seconds.
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// What a request that is under way gets after it is told to stop.
const STOP_GRACE: Duration = Duration::from_secs(2);

pub struct Keeper {
    frontier: Frontier,
    shutdown: CancellationToken,
    term: Duration,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    working: HashMap<LeaseId, Grip>,
    /// Leases whose reports are durable, which Redis is yet to be told.
    reported: HashSet<LeaseId>,
}

struct Grip {
    job: JobId,
    domain: String,
    version: u64,
    until: watch::Sender<Instant>,
    stop: CancellationToken,
}

/// A visit's right to make requests. Dropped without `reported`, it is left to expire.
pub struct Lease {
    token: LeaseId,
    until: watch::Receiver<Instant>,
    stop: CancellationToken,
    held: Arc<Mutex<Held>>,
}

fn lock(held: &Mutex<Held>) -> MutexGuard<'_, Held> {
    held.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Keeper {
    pub fn new(context: &Context) -> Self {
        let term = context.settings.scheduling.lease.duration();
        Self { frontier: context.frontier.clone(), shutdown: context.shutdown.clone(), term, held: Arc::default() }
    }

    /// Counted from before the call to Redis and with a tenth to spare, so that we stop before Redis thinks so.
    fn safe_until(&self) -> Instant {
        Instant::now() + self.term * 9 / 10
    }

    /// `None` for a visit that has expired or that another replica has.
    pub async fn claim(&self, visits: &[&Visit]) -> Result<Vec<Option<Lease>>> {
        let holder = format!("{:016x}", fastrand::u64(..));
        let claiming = || async { Ok((self.safe_until(), self.frontier.claim(visits, &holder, self.term).await?)) };
        let (until, granted) = retry_transient(claiming).await?;

        let mut held = lock(&self.held);
        let mut hold = |visit: &Visit| {
            // The same visit can be in a batch twice, and Redis takes the second for a repeated call.
            if held.working.contains_key(&visit.lease) {
                return None;
            }
            let ((sender, until), stop) = (watch::channel(until), self.shutdown.child_token());
            held.working.insert(
                visit.lease.clone(),
                Grip {
                    job: visit.job.clone(),
                    domain: visit.domain.clone(),
                    version: visit.version,
                    until: sender,
                    stop: stop.clone(),
                },
            );
            Some(Lease { token: visit.lease.clone(), until, stop, held: self.held.clone() })
        };
        Ok(visits.iter().zip(granted).map(|(visit, granted)| if granted { hold(visit) } else { None }).collect())
    }

    /// Stops this replica's visits to a domain at once. Other replicas hear of it when they renew.
    pub fn stop_visits_to(&self, domain: &str) {
        lock(&self.held).working.values().filter(|grip| grip.domain == domain).for_each(|grip| grip.stop.cancel());
    }

    pub async fn keep(&self) -> Infallible {
        loop {
            sleep(RENEW_EVERY.min(self.term / 4)).await;
            retry_transient(|| async { tokio::try_join!(self.renew(), self.send_reports()) }).await.ok();
        }
    }

    async fn renew(&self) -> Result<()> {
        let leases: Vec<_> = lock(&self.held)
            .working
            .iter()
            .map(|(token, grip)| LeaseToRenew {
                lease: token.clone(),
                job: grip.job.clone(),
                domain: grip.domain.clone(),
                version: grip.version,
            })
            .collect();
        let until = self.safe_until();
        let renewals = self.frontier.renew(&leases, self.term).await?;
        let held = lock(&self.held);
        for (LeaseToRenew { lease: token, .. }, renewal) in leases.iter().zip(renewals) {
            let Some(grip) = held.working.get(token) else { continue };
            grip.until.send_replace(if renewal == Renewal::Lost { Instant::now() } else { until });
            if renewal != Renewal::Go {
                grip.stop.cancel();
            }
        }
        Ok(())
    }

    /// Politeness has mostly settled these by now. If it lags, this keeps them from expiring.
    pub async fn send_reports(&self) -> Result<()> {
        let tokens = lock(&self.held).reported.clone();
        self.frontier
            .report(&Vec::from_iter(tokens.iter().map(|lease| LeaseToReport { lease, claimed: true })))
            .await?;
        lock(&self.held).reported.retain(|token| !tokens.contains(token));
        Ok(())
    }
}

impl Lease {
    pub fn allows_a_request(&self) -> bool {
        !self.stop.is_cancelled() && Instant::now() < *self.until.borrow()
    }

    /// Resolves when no further request may start.
    pub async fn stopped(&self) {
        self.stop.run_until_cancelled(self.lapsed()).await;
    }

    /// Resolves when the request that is under way must be broken off.
    pub async fn revoked(&self) {
        let out_of_grace = async {
            self.stop.cancelled().await;
            sleep(STOP_GRACE).await;
        };
        tokio::select! {
            () = self.lapsed() => {}
            () = out_of_grace => {}
        }
    }

    async fn lapsed(&self) {
        loop {
            let until = *self.until.borrow();
            if until <= Instant::now() {
                return;
            }
            sleep_until(until).await;
        }
    }

    pub fn reported(self) {
        lock(&self.held).reported.insert(self.token.clone());
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.held).working.remove(&self.token);
    }
}
