//! The domains that have more URLs waiting than `max_pages_per_domain` will let a job request.
//!
//! Admitting a link costs Redis far more than dropping it costs here. So links to such a domain are dropped, if they
//! come from a page that has very many. Ordinary pages never lead to the question.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use seine_frontier::{Admission, Frontier};
use seine_model::job::{Job, JobId};
use seine_model::message::LinkGroup;
use seine_model::url::{Kind, Source};

/// A full group has at least this many links, however long they are.
const MANY_LINKS: usize = 250;
/// URLs that robots.txt refuses do not count against the limit, so a queue may hold this many more.
const SURPLUS: u64 = 10_000;
/// The queue may shrink, and the limit may be raised.
const BELIEVED_FOR: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct FullDomains {
    by_job: RefCell<HashMap<JobId, HashMap<String, Fullness>>>,
}

struct Fullness {
    /// A link with a higher one would go ahead of the URLs that wait.
    priority: f64,
    since: Instant,
}

impl FullDomains {
    pub fn forget_old(&mut self) {
        self.by_job.get_mut().retain(|_, domains| {
            domains.retain(|_, fullness| fullness.since.elapsed() < BELIEVED_FOR);
            !domains.is_empty()
        });
    }

    /// Whether a link of this group to this domain is to be dropped.
    pub fn turn_away(&self, job: &JobId, group: &LinkGroup, domain: &str) -> bool {
        if !has_many_links(group) {
            return false;
        }
        let by_job = self.by_job.borrow();
        let fullness = by_job.get(job).and_then(|domains| domains.get(domain));
        fullness.is_some_and(|fullness| group.lineage.priority <= fullness.priority)
    }

    /// Asks the frontier about the domains that have just been given many links.
    pub async fn update(
        &self,
        frontier: &Frontier,
        job: &Job,
        groups: &[LinkGroup],
        admissions: &[Admission<'_>],
    ) -> Result<()> {
        if job.options.max_pages_per_domain.is_none() || !groups.iter().any(has_many_links) {
            return Ok(());
        }
        let mut links_by_place: HashMap<(&str, u64), usize> = HashMap::new();
        for admission in admissions {
            *links_by_place.entry((&admission.domain, admission.lineage.priority.to_bits())).or_default() += 1;
        }
        let mut places = Vec::new();
        for ((domain, priority), links) in links_by_place {
            // A page may spread its links over several domains.
            if links >= MANY_LINKS / 10 {
                places.push((domain, f64::from_bits(priority)));
            }
        }
        // Where a domain is full at two priorities, the higher one says more, and so is noted last.
        places.sort_by(|one, other| one.1.total_cmp(&other.1));

        let answers = frontier.are_full(&job.id, &places, SURPLUS).await?;
        for ((domain, priority), is_full) in places.into_iter().zip(answers) {
            if is_full {
                let fullness = Fullness { priority, since: Instant::now() };
                self.by_job.borrow_mut().entry(job.id.clone()).or_default().insert(domain.to_owned(), fullness);
            }
        }
        Ok(())
    }
}

fn has_many_links(group: &LinkGroup) -> bool {
    group.urls.len() >= MANY_LINKS && group.lineage.kind == Kind::Page && group.lineage.source == Source::Link
}
