//! Counting the links that a job has dropped, and what the parser has found wrong with its pages.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_model::group;
use seine_model::job::{DropReason, Example, Finding, JobId, MissedBy};
use seine_model::message::LinkGroup;
use seine_model::url::Lineage;
use serde::Serialize;

use crate::jobs::findings::{self, Counter, Examples};
use crate::queue::admit::URLS_A_CALL;
use crate::queue::marks::{MARK_SEEN, MarkSeenInput, SeenMark};
use crate::script::{NoOutput, Script, script};
use crate::{Frontier, UrlId};

/// A group's links are dropped by rules and by conditions, and each is counted once under a mark of its own.
pub(crate) const BY_RULES: &str = "";
pub(crate) const BY_CONDITIONS: &str = "conditions ";

static NOTE_MISSED: Script<NoteMissedInput<'static>, NoOutput> = script!("queue/note_missed");

/// The links of one group that were dropped.
pub struct Drops<'a> {
    group: &'a str,
    lineage: &'a Lineage,
    by_reason: BTreeMap<DropReason, DroppedLinks<'a>>,
}

struct DroppedLinks<'a> {
    first: &'a str,
    count: u64,
}

/// A link that a rule has dropped, and that another page may yet bring into the job.
pub struct MissedLink {
    /// Of the URL without its ignored parameters.
    pub id: UrlId,
    pub domain: String,
    pub rule: MissedBy,
    pub example: Example,
}

#[derive(Serialize)]
struct NoteMissedInput<'a> {
    job: &'a JobId,
    links: Vec<EncodedMiss>,
}

#[derive(Serialize)]
struct EncodedMiss {
    id: UrlId,
    rule: MissedBy,
    example: String,
}

impl<'a> Drops<'a> {
    pub fn new(group: &'a str, lineage: &'a Lineage) -> Self {
        Self { group, lineage, by_reason: BTreeMap::new() }
    }

    pub fn add(&mut self, reason: DropReason, link: &'a str) {
        self.by_reason.entry(reason).or_insert(DroppedLinks { first: link, count: 0 }).count += 1;
    }

    pub fn count(&self) -> u64 {
        self.by_reason.values().map(|links| links.count).sum()
    }
}

impl Frontier {
    /// Once for each group and `cause`.
    pub(crate) async fn count_drops(&self, job: &JobId, drops: &[Drops<'_>], cause: &str) -> Result<()> {
        let mut marks = Vec::with_capacity(drops.len());
        let mut examples = Examples::default();
        for of_group in drops {
            let mut counts = BTreeMap::new();
            for (reason, links) in &of_group.by_reason {
                let counter = Counter::Dropped(*reason);
                counts.insert(counter, links.count);
                let source_url = &of_group.lineage.source_url;
                examples.add(counter, || Example {
                    url: links.first.to_owned(),
                    source_url: source_url.clone(),
                    detail: None,
                });
            }
            marks.push(SeenMark { id: UrlId::new(job, &[cause, of_group.group].concat()), counts });
        }
        self.count_once(job, &marks, examples).await
    }

    /// Counts a finding that no page has brought, once for its URL.
    pub async fn count_finding(&self, job: &JobId, finding: Finding, url: String, detail: String) -> Result<()> {
        let example = Example { url, source_url: None, detail: Some(detail) };
        self.count_findings(job, &[LinkGroup::of_finding(finding, example, Lineage::seed(false))]).await
    }

    /// Counts the finding of each group that has one, once.
    pub async fn count_findings(&self, job: &JobId, groups: &[LinkGroup]) -> Result<()> {
        let mut marks = Vec::new();
        let mut examples = Examples::default();
        for group in groups {
            let Some(found) = &group.finding else { continue };
            let counter = Counter::Found(found.finding);
            examples.add(counter, || found.example.clone());
            marks.push(SeenMark { id: UrlId::new(job, &group.id), counts: [(counter, 1)].into() });
        }
        self.count_once(job, &marks, examples).await
    }

    /// The filter remembers which marks have been counted, so they keep to one partition.
    async fn count_once(&self, job: &JobId, marks: &[SeenMark], examples: Examples) -> Result<()> {
        if !marks.is_empty() {
            let partition = self.partition_of_domain(job.as_str());
            self.on_partition(&MARK_SEEN, partition, &MarkSeenInput { job, marks, examples }).await?;
        }
        Ok(())
    }

    /// Remembers those that the job does not have, until it admits them. What is left at its end makes a warning.
    pub async fn note_missed(&self, job: &JobId, links: &[MissedLink]) -> Result<()> {
        let mut calls = Vec::new();
        for (partition, links) in group(links.iter().map(|link| (self.partition_of_domain(&link.domain), link))) {
            for batch in links.chunks(URLS_A_CALL) {
                let encode = |link: &&MissedLink| EncodedMiss {
                    id: link.id,
                    rule: link.rule,
                    example: findings::encode(&link.example),
                };
                let input = NoteMissedInput { job, links: batch.iter().map(encode).collect() };
                calls.push(async move { self.on_partition(&NOTE_MISSED, partition, &input).await });
            }
        }
        try_join_all(calls).await?;
        Ok(())
    }
}
