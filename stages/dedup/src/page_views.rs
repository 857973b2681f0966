//! Raising the priority of links by their pages' views.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use seine_archive::Archive;
use seine_model::job::{Job, JobId};
use seine_model::message::{LinkGroup, UrlList};
use seine_model::url::{Kind, Lineage};
use seine_rules::page_views::PageViews;
use seine_runtime::Context;

const FORGET_AFTER: Duration = Duration::from_secs(600);

/// Each job's views, with when they were last used.
#[derive(Default)]
pub struct PageViewsCache {
    /// It is opened for the first job that has views, so that dedup needs no archive otherwise.
    archive: Option<Archive>,
    by_job: HashMap<JobId, (Option<PageViews>, Instant)>,
}

impl PageViewsCache {
    pub fn forget_unused(&mut self) {
        self.by_job.retain(|_, (_, used_at)| used_at.elapsed() < FORGET_AFTER);
    }

    /// Moves each link that its views raise into a group of its own, since a group has one priority.
    pub async fn raise(&mut self, context: &Context, job: &Job, groups: &mut Vec<LinkGroup>) -> Result<()> {
        if !self.by_job.contains_key(&job.id) {
            let views = self.load(context, job).await?;
            self.by_job.insert(job.id.clone(), (views, Instant::now()));
        }
        if let Some((Some(views), used_at)) = self.by_job.get_mut(&job.id) {
            *used_at = Instant::now();
            let raised: Vec<LinkGroup> = groups.iter_mut().flat_map(|group| take_raised(group, views)).collect();
            // They go first, so that none of them is left out at a limit for a link that matters less.
            groups.splice(..0, raised);
        }
        Ok(())
    }

    async fn load(&mut self, context: &Context, job: &Job) -> Result<Option<PageViews>> {
        let archive = match &self.archive {
            Some(archive) => archive,
            None => self.archive.insert(context.archive().await?),
        };
        let Some(text) = archive.page_views(&job.id).await? else { return Ok(None) };
        let views = PageViews::parse(&text, &job.options.ignore_params);
        views.map(Some).map_err(|cause| anyhow!("the job's page views cannot be read: {cause}"))
    }
}

fn take_raised(group: &mut LinkGroup, views: &PageViews) -> Vec<LinkGroup> {
    let mut raised = Vec::new();
    if group.lineage.kind != Kind::Page {
        return raised;
    }
    let mut others = UrlList::default();
    for url in std::mem::take(&mut group.urls).iter() {
        match views.priority_of(url).filter(|priority| *priority > group.lineage.priority) {
            Some(priority) => raised.push(LinkGroup {
                id: format!("{} {url}", group.id),
                lineage: Lineage { priority, ..group.lineage.clone() },
                urls: UrlList::from_iter([url]),
                ..group.clone()
            }),
            None => others.push(url),
        }
    }
    group.urls = others;
    raised
}
