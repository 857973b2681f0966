//! Wider rules for the links that a job has found, without refetching their pages.

use std::borrow::Cow;

use jiff::Timestamp;
use seine_archive::Archive;
use seine_frontier::{JobCache, SeenUrl};
use seine_model::job::{Command, Job, JobId, JobOptions, JobState, JobStatus};
use seine_model::row::Row;
use seine_model::url::{self, Kind, Seed, Source, Url};
use seine_rules::{identity, ignored_parameters};
use tokio::time::sleep;

use super::feed::{Feed, Selection};
use super::{Filter, Replay, Replayed};
use crate::changes::Changes;
use crate::{Error, Result, words};

const AREAS_A_CHUNK: usize = 1000;

/// What the job's rows tell.
#[derive(Default)]
struct Past {
    selection: Selection,
    /// Each URL that has a row, with its domain.
    urls: Vec<(String, String)>,
    /// Where seeds' redirects ended.
    homes: Vec<Url>,
}

impl Replay {
    pub(super) async fn links(&self, mut old: JobStatus, filter: &Filter, changes: &Changes) -> Result<Replayed> {
        let Self { control, progress, .. } = self;
        let (archive, mut summary) = (control.archive().await?, Vec::new());
        // An earlier job in the chain would not know what was fetched since.
        for later in archive.jobs_after(&old.id).await? {
            if later.continues.as_ref() == Some(&old.id) && later.state != JobState::Cancelled {
                summary.push(format!("Job {} continues job {}, so the replay goes on from there.", later.id, old.id));
                old = control.find(Some(later.id.as_str())).await?;
            }
        }
        let options = changes.apply(&JobOptions { follow_links: true, name: None, ..old.options.clone() })?;
        let scope = options.scope;
        if scope < old.options.scope {
            return Err(Error::BadInput("a replay can only widen the scope: prefix, host, domain, any".to_owned()));
        }

        let goes_on = self.hold(&old.id).await?;
        let (seeds, past) = (archive.seeds(&old.id).await?, read_past(archive, &old, filter).await?);
        let id = match goes_on {
            true => self.widen(&old.id, &options).await?,
            false => self.succeed(&old.id, options, &seeds, &past.urls).await?,
        };
        let areas: Vec<_> = seeds
            .iter()
            .map(|seed| &seed.url)
            .chain(&past.homes)
            .map(|url| seine_rules::scope::area(scope, url))
            .collect();
        for areas in areas.chunks(AREAS_A_CHUNK) {
            control.frontier.extend_scope(&id, areas).await?;
        }

        let admitted = async || control.find(Some(id.as_str())).await.map(|job| job.counts.admitted);
        let (before, name) = (admitted().await?, JobId::generate(Timestamp::now()));
        let feed = Feed { control, progress, archive, from: &old.id, to: &id, name, links_only: true, extract: None };
        summary.push(format!("Replayed the links of {}.", feed.replay(past.selection).await?));
        summary.push(format!("Job {id} has {}.", words::count(admitted().await?.saturating_sub(before), "new URL")));
        if !goes_on {
            self.owed.replace(vec![(id.clone(), Command::Resume)]);
        }
        Ok(self.outcome(&id, true, summary))
    }

    /// Gives a paused job its new rules.
    async fn widen(&self, id: &JobId, wanted: &JobOptions) -> Result<JobId> {
        let widening = self.control.change(id, |stored| {
            let options = JobOptions {
                scope: wanted.scope,
                include: wanted.include.clone(),
                exclude: wanted.exclude.clone(),
                keep_extensions: wanted.keep_extensions.clone(),
                trap_limit: wanted.trap_limit,
                max_depth: wanted.max_depth,
                min_priority: wanted.min_priority,
                follow_links: wanted.follow_links,
                contact: wanted.contact.clone(),
                ..stored.job.options.clone()
            };
            if !options.is_same_as(&JobOptions { name: options.name.clone(), ..wanted.clone() }) {
                let mend = "only its rules for links can change in a replay, not its pace or limits";
                return Err(Error::BadInput(format!("job {id} has not ended, so {mend}")));
            }
            Ok(Job { options, ..stored.job.clone() })
        });
        widening.await?;
        sleep(JobCache::FRESH_FOR).await;
        Ok(id.clone())
    }

    /// Submits a paused job that knows which URLs the ended one has dealt with.
    async fn succeed(
        &self,
        old: &JobId,
        options: JobOptions,
        seeds: &[Seed],
        seen: &[(String, String)],
    ) -> Result<JobId> {
        let control = &self.control;
        let mut job = Job { state: JobState::Paused, continues: Some(old.clone()), ..control.new_job(options, seeds) };
        job.options.name.get_or_insert_with(|| format!("links-{}", job.id));
        control.inherit_headers(&mut job, old).await?;
        let id = control.start(job, seeds).await?.id;
        // With only some of the links, it must not pass for complete.
        self.owed.replace(vec![(id.clone(), Command::Cancel)]);
        control.announce(&control.frontier.known_job(&id).await?).await?;
        let seen: Vec<_> = seen.iter().map(|(url, domain)| SeenUrl { url, domain }).collect();
        control.frontier.remember(&id, &seen).await?;
        Ok(id)
    }
}

/// Of the job, and of the jobs that it continues.
async fn read_past(archive: &Archive, job: &JobStatus, filter: &Filter) -> Result<Past> {
    let (mut past, mut next) = (Past::default(), Some(job.clone()));
    while let Some(this) = next {
        let mut each_row = |row: Row| {
            let Some(url) = url::parse(&row.url).filter(|_| row.kind == Kind::Page) else { return Ok(()) };
            if filter.admits_row(&row) {
                past.selection.add(&row);
            }
            if let Cow::Owned(key) = ignored_parameters::key(&row.url, &this.options.ignore_params) {
                past.urls.push((key, url::domain(&url).to_owned()));
            }
            if row.source == Source::Redirect {
                past.urls.push((identity::name_when_taken(&row.url), url::domain(&url).to_owned()));
            }
            past.urls.push((row.url, url::domain(&url).to_owned()));
            // A job that was read from WARC files has no seeds but its pages.
            if row.depth == 0 && row.redirect_to.is_none() && (row.source == Source::Redirect || this.seeds == 0) {
                past.homes.push(url);
            }
            Ok(())
        };
        archive.read_rows(&this, &mut each_row).await?;
        next = match this.continues.filter(|earlier| *earlier < this.id) {
            Some(earlier) => archive.status(&earlier).await?,
            None => None,
        };
    }
    Ok(past)
}
