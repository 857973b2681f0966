//! Names that a job's filter holds beside the URLs that it has admitted.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use seine_model::job::JobId;
use seine_rules::traps::{Marks, Novelty};
use serde::Serialize;

use crate::jobs::findings::{Counter, Examples};
use crate::queue::admit::URLS_A_CALL;
use crate::script::{NoOutput, Results, Script, script};
use crate::{Frontier, UrlId};

pub(crate) static MARK_SEEN: Script<MarkSeenInput<'static>, NoOutput> = script!("queue/mark_seen");
static COMPARE_MARKS: Script<CompareInput<'static>, Results<bool>> = script!("queue/compare_marks");

pub struct SeenUrl<'a> {
    pub url: &'a str,
    pub domain: &'a str,
}

#[derive(Serialize)]
pub(crate) struct MarkSeenInput<'a> {
    pub(crate) job: &'a JobId,
    pub(crate) marks: &'a [SeenMark],
    pub(crate) examples: Examples,
}

#[derive(Serialize)]
pub(crate) struct SeenMark {
    pub(crate) id: UrlId,
    /// These are counted if the id is new.
    pub(crate) counts: BTreeMap<Counter, u64>,
}

#[derive(Serialize)]
struct CompareInput<'a> {
    job: &'a JobId,
    items: Vec<ContentMark>,
}

#[derive(Serialize)]
struct ContentMark {
    id: UrlId,
    /// Names the mark together with its page. Without it, the mark is only looked for.
    first_id: Option<UrlId>,
}

impl Frontier {
    /// Makes the job take these URLs for seen, without queueing or counting them.
    pub async fn remember(&self, job: &JobId, urls: &[SeenUrl<'_>]) -> Result<()> {
        let mut by_partition: BTreeMap<u16, Vec<SeenMark>> = BTreeMap::new();
        for seen in urls {
            let mark = SeenMark { id: UrlId::new(job, seen.url), counts: BTreeMap::new() };
            by_partition.entry(self.partition_of_domain(seen.domain)).or_default().push(mark);
        }
        for (partition, marks) in by_partition {
            for marks in marks.chunks(URLS_A_CALL) {
                let input = MarkSeenInput { job, marks, examples: Examples::default() };
                self.on_partition(&MARK_SEEN, partition, &input).await?;
            }
        }
        Ok(())
    }

    /// Leaves each page's marks, and says what is new about it. A page that comes again is as new as it was.
    pub async fn compare_pages(&self, job: &JobId, pages: &[(SeenUrl<'_>, &Marks)]) -> Result<Vec<Novelty>> {
        let mut items = Vec::new();
        for (page, marks) in pages {
            let partition = self.partition_of_domain(page.domain);
            for mark in marks.own() {
                let first_id = Some(UrlId::new(job, &format!("{mark} first on {}", page.url)));
                items.push((partition, ContentMark { id: UrlId::new(job, mark), first_id }));
            }
            for mark in marks.of_ancestors() {
                items.push((partition, ContentMark { id: UrlId::new(job, mark), first_id: None }));
            }
        }
        let mut answers = self.scatter(&COMPARE_MARKS, items, |items| CompareInput { job, items }).await?.into_iter();

        let mut novelties = Vec::with_capacity(pages.len());
        for (_, marks) in pages {
            let asked = marks.own().chain(marks.of_ancestors());
            let known: HashSet<&String> =
                asked.zip(&mut answers).filter(|(_, is_known)| *is_known).map(|(mark, _)| mark).collect();
            novelties.push(marks.novelty(|mark| known.contains(mark)));
        }
        Ok(novelties)
    }
}
