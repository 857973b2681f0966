//! Comparing the pages that look like traps with the job's earlier pages.

use std::collections::HashMap;

use anyhow::Result;
use seine_frontier::{Frontier, SeenUrl};
use seine_model::job::Job;
use seine_model::message::LinkGroup;
use seine_model::url;
use seine_rules::traps::{Marks, Novelty};

/// By the URL of the page. Only pages that have a fingerprint are in it, so it mostly costs no call.
pub type Novelties<'a> = HashMap<&'a str, Novelty>;

pub async fn of_pages<'a>(frontier: &Frontier, job: &Job, groups: &'a [LinkGroup]) -> Result<Novelties<'a>> {
    let mut found: Vec<(&str, String, Marks)> = Vec::new();
    for group in groups.iter().filter(|group| group.fingerprint.is_some() && job.options.trap_limit > 0) {
        let Some(page) = group.lineage.source_url.as_deref() else { continue };
        // The groups of one page come in a row.
        if found.last().is_some_and(|(last, ..)| *last == page) {
            continue;
        }
        if let Some(parsed) = url::parse(page)
            && let Some(marks) = Marks::of(group, &job.options)
        {
            found.push((page, url::domain(&parsed).to_owned(), marks));
        }
    }
    let pages: Vec<_> = found.iter().map(|(url, domain, marks)| (SeenUrl { url, domain }, marks)).collect();
    let novelties = frontier.compare_pages(&job.id, &pages).await?;
    Ok(found.iter().map(|(page, ..)| *page).zip(novelties).collect())
}
