//! Offering visits to the domains that are due.

use std::time::Duration;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::message::{LeaseId, Visit};
use seine_model::row::FetchError;
use serde::{Deserialize, Serialize};

use crate::lease::cookies::{self, StoredCookie};
use crate::queue::entry::QueueEntry;
use crate::script::{Packed, Script, script};
use crate::{Frontier, boxed};

static OFFER: Script<OfferInput<'static>, OfferOutput> = script!("lease/offer");

#[derive(Clone, Copy, Serialize)]
pub struct LeaseTerms {
    /// Leases in one partition that no fetcher has claimed yet. With 0, nothing is offered.
    pub max_offered: u64,
    pub lease_ms: u64,
    pub visit_ms: u64,
    pub visit_urls: u32,
    /// The last `mark` that this partition has given, or 0.
    pub known_mark: u64,
}

pub struct Offers {
    pub visits: Vec<Visit>,
    /// Until a domain, a retry or the end of a lease is next due.
    pub next_due: Option<Duration>,
    /// `max_offered` is reached, so due domains may be left.
    pub capped: bool,
    /// It never falls, unless Redis has lost state.
    pub mark: u64,
    /// Nothing is offered until [`LossStep::End`](crate::LossStep::End).
    pub has_lost_state: bool,
}

#[derive(Serialize)]
struct OfferInput<'a> {
    /// Each lease's id is this and a number.
    id_prefix: String,
    terms: LeaseTerms,
    suspended_jobs: &'a [JobId],
}

#[derive(Deserialize)]
struct OfferOutput {
    visits: Vec<OfferedVisit>,
    next_due_ms: Option<u64>,
    capped: bool,
    mark: u64,
    #[serde(default)]
    has_lost_state: bool,
}

#[derive(Deserialize)]
struct OfferedVisit {
    job: JobId,
    lease: LeaseId,
    domain: String,
    version: u64,
    delay_ms: u64,
    blocked: Option<FetchError>,
    #[serde(default)]
    cookies: Vec<StoredCookie>,
    silent_ms: Option<u64>,
    targets: Vec<OfferedUrl>,
}

#[derive(Deserialize)]
struct OfferedUrl {
    entry: Packed<QueueEntry>,
    /// Of the robots.txt that applies.
    edition: u64,
}

impl Frontier {
    /// Takes back the partition's expired leases, and offers new ones to all jobs but the suspended.
    #[boxed]
    pub async fn lease(&self, partition: u16, terms: LeaseTerms, suspended_jobs: &[JobId]) -> Result<Offers> {
        let id_prefix = format!("{partition}-{:016x}", fastrand::u64(..));
        let output = self.on_partition(&OFFER, partition, &OfferInput { id_prefix, terms, suspended_jobs }).await?;
        Ok(Offers {
            visits: output.visits.into_iter().filter_map(|offered| self.decode_visit(offered)).collect(),
            next_due: output.next_due_ms.map(Duration::from_millis),
            capped: output.capped,
            mark: output.mark,
            has_lost_state: output.has_lost_state,
        })
    }

    /// A visit with a damaged entry is not made. Its lease expires, which puts its URLs back.
    fn decode_visit(&self, offered: OfferedVisit) -> Option<Visit> {
        let mut targets = Vec::with_capacity(offered.targets.len());
        for url in offered.targets {
            match url.entry.0 {
                Ok(entry) => targets.push(entry.into_target(url.edition)),
                Err(error) => {
                    let cause = format!("a queued URL's entry is damaged, or from a newer Seine: {error}");
                    self.pass_on_error(Some(offered.job), "cannot offer a visit", cause);
                    return None;
                }
            }
        }
        Some(Visit {
            robots_tokens: Vec::new(),
            reads_tdmrep: false,
            address_rate: 0,
            job: offered.job,
            lease: offered.lease,
            domain: offered.domain,
            version: offered.version,
            delay_ms: offered.delay_ms,
            blocked: offered.blocked,
            warm_cache: false,
            check_links: false,
            cookies: cookies::jar_of(&offered.cookies),
            silent_ms: offered.silent_ms,
            targets,
        })
    }
}
