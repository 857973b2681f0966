//! Whether more links to a domain could still be requested within its job's `max_pages_per_domain`.

use anyhow::Result;
use seine_model::job::JobId;
use serde::Serialize;

use crate::queue::admit::rank;
use crate::script::{Results, Script, script};
use crate::{Frontier, boxed};

static IS_FULL: Script<IsFullInput<'static>, Results<bool>> = script!("queue/is_full");

#[derive(Serialize)]
struct IsFullInput<'a> {
    job: &'a JobId,
    surplus: u64,
    items: Vec<Place<'a>>,
}

#[derive(Clone, Copy, Serialize)]
struct Place<'a> {
    domain: &'a str,
    rank: u32,
}

impl Frontier {
    /// For each domain and priority, whether the job's limit there is used up, or would be by the URLs that wait ahead
    /// of such a link even if `surplus` of them were refused.
    #[boxed]
    pub async fn are_full(&self, job: &JobId, places: &[(&str, f64)], surplus: u64) -> Result<Vec<bool>> {
        let mut items = Vec::with_capacity(places.len());
        for &(domain, priority) in places {
            items.push((self.partition_of_domain(domain), Place { domain, rank: rank(priority) }));
        }
        self.scatter(&IS_FULL, items, |items| IsFullInput { job, surplus, items }).await
    }
}
