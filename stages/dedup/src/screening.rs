//! Sorts links into repeats, those that a rule drops, and those that go on to the frontier. It does no I/O.

use std::collections::HashMap;

use seine_frontier::{Admission, Conditions, Drops, UrlId};
use seine_model::job::{DropReason, Job, MissedBy};
use seine_model::message::LinkGroup;
use seine_model::url::{self, Kind, Lineage};
use seine_rules::scope::Scope;
use seine_rules::traps::TrapDetector;
use seine_rules::{identity, ignored_parameters, link_checks, link_filter, unsafe_links};

use crate::foreign_sitemaps;
use crate::full_domains::FullDomains;
use crate::missed::MissedLinks;
use crate::novelty::Novelties;
use crate::seen_cache::SeenCache;

/// What is left of one job's links in a batch. The repeats are in none of these.
#[derive(Default)]
pub struct Screened<'a> {
    pub admissions: Vec<Admission<'a>>,
    pub drops: Vec<Drops<'a>>,
    pub missed: MissedLinks,
    /// With `check_links`, the links that are checked in place of being fetched.
    pub to_check: Vec<LinkGroup>,
    /// The admissions that have no conditions, each with the best priority that it has in the batch.
    pub unconditional: HashMap<UrlId, f64>,
}

pub fn screen<'a>(
    job: &Job,
    groups: &'a [LinkGroup],
    scope: &Scope,
    seen: &SeenCache,
    novelties: &Novelties,
    full_domains: &FullDomains,
) -> Screened<'a> {
    let mut screened = Screened::default();
    for group in groups {
        let mut traps = TrapDetector::new(group, &job.options, job.created_at);
        if let Some(novelty) = group.lineage.source_url.as_deref().and_then(|page| novelties.get(page)) {
            traps = traps.with_novelty(*novelty);
        }
        screened.add_group(job, group, scope, seen, &traps, full_domains);
    }
    screened
}

impl<'a> Screened<'a> {
    fn add_group(
        &mut self,
        job: &Job,
        group: &'a LinkGroup,
        scope: &Scope,
        seen: &SeenCache,
        traps: &TrapDetector,
        full_domains: &FullDomains,
    ) {
        let lineage = &group.lineage;
        let is_unfollowed = group.nofollow && !ignores_nofollow(job, group);
        let mut drops = Drops::new(&group.id, lineage);
        let mut to_check = Vec::new();
        let id_of = |link| UrlId::new(&job.id, &identity::name(link, lineage, &job.options));
        let ids: Vec<UrlId> = group.urls.iter().map(id_of).collect();
        // Each lookup waits for memory. In a loop of their own, those waits overlap. A URL that comes again with a
        // higher priority is no repeat: the frontier may move it up in its queue.
        let are_seen: Vec<bool> =
            ids.iter().map(|id| seen.has(id.in_generation(job.rebuilds.generation), lineage.priority)).collect();
        for ((link, id), is_seen) in group.urls.iter().zip(ids).zip(are_seen) {
            if is_seen || self.has(id, lineage.priority) {
                tracing::debug!(job = %job.id, url = link, found_on = lineage.source_url, "the link is a repeat");
                continue;
            }
            let checked = if group.hidden {
                Err(DropReason::Hidden)
            } else {
                link_filter::check(link, lineage, &job.options, scope)
            };
            // It comes last, so that it counts only the links which the job would else have followed.
            let checked = if is_unfollowed { checked.and(Err(DropReason::Nofollow)) } else { checked };
            let checked = match checked {
                Ok(url) if unsafe_links::is_unsafe_for(job, &url, lineage) => Err(DropReason::Unsafe),
                Ok(url) if link_checks::is_only_checked(&url, lineage, &job.options, scope) => {
                    to_check.push(link.to_owned());
                    continue;
                }
                Ok(url) if full_domains.turn_away(&job.id, group, url::domain(&url)) => {
                    Err(DropReason::MaxPagesPerDomain)
                }
                checked => checked,
            };
            match checked {
                Ok(url) => {
                    let conditions = conditions(job, group, link, traps);
                    // A link with conditions may be refused, and the same URL may yet be admitted from another page.
                    if conditions.is_none() {
                        self.unconditional.insert(id, lineage.priority);
                    }
                    let domain = url::domain(&url).to_owned();
                    self.admissions.push(Admission { id, url: link, domain, lineage, conditions });
                }
                Err(reason) => {
                    tracing::debug!(
                        job = %job.id,
                        url = link,
                        found_on = lineage.source_url,
                        %reason,
                        "the link is dropped"
                    );
                    drops.add(reason, link);
                    if job.options.check_links && !is_unfollowed && link_checks::is_checked_despite(reason, lineage) {
                        to_check.push(link.to_owned());
                    }
                    match reason {
                        DropReason::Nofollow => self.missed.add(job, MissedBy::Nofollow, link, lineage, None),
                        DropReason::MaxDepth => self.missed.add(job, MissedBy::MaxDepth, link, lineage, None),
                        _ => {}
                    }
                }
            }
        }
        if drops.count() > 0 {
            self.drops.push(drops);
        }
        if !to_check.is_empty() {
            let lineage = Lineage { kind: Kind::Link, ..lineage.clone() };
            self.to_check.push(LinkGroup::new(format!("check {}", group.id), lineage, to_check));
        }
    }

    /// Whether the batch has the URL already, with this priority or a higher one.
    fn has(&self, id: UrlId, priority: f64) -> bool {
        self.unconditional.get(&id).is_some_and(|best| *best >= priority)
    }
}

fn ignores_nofollow(job: &Job, group: &LinkGroup) -> bool {
    job.options.ignore_nofollow && group.lineage.source_url.as_deref().is_some_and(|page| job.is_own_site(page))
}

/// What only the frontier can check: that the job has no duplicate of the link, and that no trap's limit is reached.
fn conditions<'a>(job: &Job, group: &'a LinkGroup, link: &str, traps: &TrapDetector) -> Option<Box<Conditions<'a>>> {
    let ignored = &job.options.ignore_params;
    let plain_url = ignored_parameters::key(link, ignored);
    let trap = traps.detect(&plain_url).or_else(|| foreign_sitemaps::limit_for(link, &group.lineage));
    let duplicate_key = if identity::yields_to_duplicates(link, &plain_url, &group.lineage, ignored) {
        Some(UrlId::new(&job.id, &plain_url))
    } else {
        None
    };
    if duplicate_key.is_none() && trap.is_none() {
        return None;
    }
    Some(Box::new(Conditions { group: &group.id, duplicate_key, trap }))
}
