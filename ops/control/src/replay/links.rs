//! Wider rules for the links that a job has found, without refetching their pages.

use jiff::Timestamp;
use seine_archive::Archive;
use seine_frontier::{JobCache, SeenUrl};
use seine_model::job::{Command, Job, JobId, JobOptions, JobState, JobStatus};
use seine_model::row::Row;
use seine_model::url::{self, Kind, Seed, Source, Url};
use seine_recovery::{PageSender, SelectedPages, names_in_filter};
use tokio::time::sleep;

use super::{PageFilter, Replay, Replayed, describe_sources};
use crate::changes::Changes;
use crate::{Error, Result, words};

const AREAS_A_CHUNK: usize = 1000;

/// What the job's rows tell.
#[derive(Default)]
struct CrawlHistory {
    selection: SelectedPages,
    /// Each name under which the Bloom filter knows a URL that has a row, with the URL's domain.
    urls: Vec<(String, String)>,
    /// Where seeds' redirects ended.
    redirected_seeds: Vec<Url>,
}

impl Replay {
    pub(super) async fn links(&self, mut old: JobStatus, filter: &PageFilter, changes: &Changes) -> Result<Replayed> {
        let Self { control, progress, .. } = self;
        let archive = control.archive().await?;
        let mut summary = Vec::new();
        // An earlier job in the chain would not know what was fetched since.
        for later in archive.jobs_after(&old.id).await? {
            if later.continues.as_ref() == Some(&old.id) && later.state != JobState::Cancelled {
                summary.push(format!("Job {} continues job {}, so the replay goes on from there.", later.id, old.id));
                old = control.find(Some(later.id.as_str())).await?;
            }
        }
        let options = changes.apply(&JobOptions { follow_links: true, name: None, ..old.options.clone() })?;
        control.check_overrides(&options)?;
        if options.renders() && !old.options.renders() {
            let mend = "a replay asks the sites nothing, so it cannot render the pages that the job has: crawl again \
                        with --render";
            return Err(Error::BadInput(mend.to_owned()));
        }
        let scope = options.scope;
        if scope < old.options.scope {
            return Err(Error::BadInput("a replay can only widen the scope: prefix, host, domain, any".to_owned()));
        }

        let goes_on = self.pause_and_drain(&old.id).await?;
        let seeds = archive.seeds(&old.id).await?;
        let history = read_history(archive, &old, filter, &options).await?;
        let id = if goes_on {
            self.widen(&old.id, &options, &seeds).await?
        } else {
            self.start_successor(&old.id, options, &seeds, &history.urls).await?
        };
        let starts = seeds.iter().map(|seed| &seed.url).chain(&history.redirected_seeds);
        let areas: Vec<_> = starts.map(|url| seine_rules::scope::area(scope, url)).collect();
        for areas in areas.chunks(AREAS_A_CHUNK) {
            control.frontier.extend_scope(&id, areas).await?;
        }

        let admitted_before = control.find(Some(id.as_str())).await?.counts.admitted;
        let name = JobId::generate(Timestamp::now());
        let sender = PageSender {
            recovery: control.recovery().await?,
            progress,
            from: &old.id,
            to: &id,
            name,
            links_only: true,
            extraction: Default::default(),
        };
        summary.push(format!(
            "Replayed the links of {}.",
            describe_sources(sender.replay(history.selection).await?, &old.id)
        ));
        let admitted = control.find(Some(id.as_str())).await?.counts.admitted;
        summary.push(format!("Job {id} has {}.", words::count(admitted.saturating_sub(admitted_before), "new URL")));
        if !goes_on {
            self.undo_commands.replace(vec![(id.clone(), Command::Resume)]);
        }
        Ok(self.replayed(&id, true, summary))
    }

    /// Gives a paused job its new rules.
    async fn widen(&self, id: &JobId, wanted: &JobOptions, seeds: &[Seed]) -> Result<JobId> {
        let widening = self.control.change(id, |stored| {
            let options = JobOptions {
                scope: wanted.scope,
                include: wanted.include.clone(),
                exclude: wanted.exclude.clone(),
                keep_extensions: wanted.keep_extensions.clone(),
                trap_limit: wanted.trap_limit,
                max_depth: wanted.max_depth,
                paging_uses_depth: wanted.paging_uses_depth,
                ignore_nofollow: wanted.ignore_nofollow,
                min_priority: wanted.min_priority,
                follow_links: wanted.follow_links,
                contact: wanted.contact.clone(),
                ..stored.job.options.clone()
            };
            if !options.is_same_as(&JobOptions { name: options.name.clone(), ..wanted.clone() }) {
                let mend = "only its rules for links can change in a replay, not its pace or limits";
                return Err(Error::BadInput(format!("job {id} has not ended, so {mend}")));
            }
            Ok(Job { own_sites: Job::own_sites_of(&options, seeds), options, ..stored.job.clone() })
        });
        widening.await?;
        // The stages keep a job's options for this long, and must not judge the links by the old ones.
        sleep(JobCache::FRESH_FOR).await;
        Ok(id.clone())
    }

    /// Submits a paused job that knows which URLs the ended one has dealt with.
    async fn start_successor(
        &self,
        old: &JobId,
        options: JobOptions,
        seeds: &[Seed],
        seen: &[(String, String)],
    ) -> Result<JobId> {
        let control = &self.control;
        let mut job = Job { state: JobState::Paused, continues: Some(old.clone()), ..control.new_job(options, seeds) };
        job.options.name.get_or_insert_with(|| format!("links-{}", job.id));
        control.inherit(&mut job, old).await?;
        let id = control.start(job, seeds).await?.id;
        // With only some of the links, it must not pass for complete.
        self.undo_commands.replace(vec![(id.clone(), Command::Cancel)]);
        control.announce(&control.frontier.known_job(&id).await?).await?;
        let seen: Vec<_> = seen.iter().map(|(url, domain)| SeenUrl { url, domain }).collect();
        control.frontier.remember(&id, &seen).await?;
        Ok(id)
    }
}

/// Reads the rows of the job, and of the jobs that it continues.
async fn read_history(
    archive: &Archive,
    job: &JobStatus,
    filter: &PageFilter,
    wanted: &JobOptions,
) -> Result<CrawlHistory> {
    let mut history = CrawlHistory::default();
    for current in archive.with_earlier_jobs(job.clone()).await? {
        let mut each_row = |row: Row| {
            if row.kind != Kind::Page {
                return Ok(());
            }
            let Some(url) = url::parse(&row.url) else { return Ok(()) };
            if filter.matches_row(&row) {
                history.selection.add(&row);
            }
            // A file that was cut is fetched again if it may now be longer.
            if !(row.truncated && wanted.body_limit() > current.options.body_limit()) {
                for name in names_in_filter(&row.url, &row.lineage(), &current.options) {
                    history.urls.push((name, url::domain(&url).to_owned()));
                }
            }
            // A job that was read from WARC files has no seeds but its pages.
            if row.depth == 0 && row.redirect_to.is_none() && (row.source == Source::Redirect || current.seeds == 0) {
                history.redirected_seeds.push(url);
            }
            Ok(())
        };
        archive.read_rows(&current, &mut each_row).await?;
    }
    Ok(history)
}
