//! Parses batches of pages off the runtime's thread, loading any body that is not in its message.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::vec::IntoIter;

use anyhow::Result;
use futures_util::future::try_join_all;
use seine_archive::Archive;
use seine_content::ParseOptions;
use seine_frontier::JobCache;
use seine_model::failure::TransientError;
use seine_model::job::{Job, JobId};
use seine_model::message::{Page, Replay};
use seine_runtime::{Context, Handler};
use seine_telemetry::Timing;
use tokio::task::spawn_blocking;

use crate::purpose::{PageOutput, Purpose};
use crate::{ParserSettings, publish, render_choice, render_requests};

/// Bodies from the archive are outside the bound on a batch's bytes, so they have this one of their own.
const MAX_LOADED_BYTES: usize = 8 << 20;
/// A page of a few kilobytes can give 8 MiB of links, so what a batch gives has a bound too.
const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// PDFs can take seconds each, and what has been read should not wait for them.
const PUBLISH_EVERY: Duration = Duration::from_secs(1);

/// All workers share one.
pub struct PageParser<'a> {
    context: &'a Context,
    archive: Archive,
    jobs: JobCache,
    max_decoded: usize,
    pdf_limits: seine_pdf::Limits,
    timing: Timing,
}

struct ParseTask {
    page: Page,
    purpose: Purpose,
}

impl Handler<Page> for &PageParser<'_> {
    async fn handle(&mut self, pages: Vec<Page>) -> Result<()> {
        self.load_and_parse(pages.into_iter().map(|page| ParseTask { page, purpose: Purpose::Crawl })).await
    }
}

impl Handler<Replay> for &PageParser<'_> {
    async fn handle(&mut self, replays: Vec<Replay>) -> Result<()> {
        let tasks = replays
            .into_iter()
            .map(|replay| ParseTask { page: replay.page, purpose: Purpose::of_replay(replay.run, replay.step) });
        self.load_and_parse(tasks).await
    }
}

impl<'a> PageParser<'a> {
    pub async fn new(context: &'a Context, settings: &ParserSettings) -> Result<Self> {
        Ok(Self {
            context,
            archive: context.archive().await?,
            jobs: JobCache::new(context.frontier.clone()),
            max_decoded: usize::try_from(settings.max_decoded.as_u64())?,
            pdf_limits: settings.pdf_limits(),
            timing: context.metrics.timing("parse", "Reading one page"),
        })
    }

    async fn load_and_parse(&self, tasks: impl Iterator<Item = ParseTask>) -> Result<()> {
        // The archive has the body if it was too large for a message, or if a 304 stands for an earlier job's response.
        let is_in_archive = |page: &Page| page.body.offloaded || page.whole_body.is_some() || page.is_unmodified();
        let (to_load, complete): (Vec<_>, Vec<_>) = tasks.partition(|task| is_in_archive(&task.page));

        let mut loaded = Vec::new();
        let mut loaded_bytes = 0;
        for mut task in to_load {
            task.page = self.archive.with_content(task.page).await?;
            task.page = self.archive.with_readable_body(task.page, self.max_decoded).await?;
            loaded_bytes += task.page.body.data.len();
            loaded.push(task);
            if loaded_bytes >= MAX_LOADED_BYTES {
                self.parse_and_publish(std::mem::take(&mut loaded)).await?;
                loaded_bytes = 0;
            }
        }
        self.parse_and_publish(loaded).await?;
        self.parse_and_publish(complete).await
    }

    async fn parse_and_publish(&self, tasks: Vec<ParseTask>) -> Result<()> {
        let mut with_jobs = Vec::with_capacity(tasks.len());
        for task in tasks {
            // A job that has ended has no options here. They shape only the links, which such a job does not take.
            let job = self.jobs.live(&task.page.job).await?;
            with_jobs.push((task, job));
        }

        let mut unparsed = with_jobs.into_iter();
        let max_decoded = self.max_decoded;
        let pdf_limits = self.pdf_limits;
        while unparsed.len() > 0 {
            let timing = self.timing.clone();
            let parsing =
                spawn_blocking(move || (parse_some(&mut unparsed, max_decoded, pdf_limits, &timing), unparsed));
            let by_job;
            (by_job, unparsed) = match parsing.await {
                Ok(parsed) => parsed,
                // The consume loop catches the panic, and then finds the page that causes it.
                Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
                Err(error) => return Err(error.into()),
            };
            try_join_all(by_job?.into_iter().map(|(job, outputs)| self.publish(job, outputs))).await?;
        }
        Ok(())
    }

    async fn publish(&self, job: JobId, mut outputs: Vec<PageOutput>) -> Result<()> {
        render_requests::settle(self.context, &self.archive, &job, &mut outputs).await?;
        publish::outputs(&self.context.bus, job, outputs).await
    }
}

/// Stops early when it has much to publish, or has taken long.
fn parse_some(
    tasks: &mut IntoIter<(ParseTask, Option<Arc<Job>>)>,
    max_decoded: usize,
    pdf_limits: seine_pdf::Limits,
    timing: &Timing,
) -> Result<BTreeMap<JobId, Vec<PageOutput>>> {
    let began = Instant::now();
    let pdf_error = Cell::new(None);
    let read_pdf =
        |file: &[u8]| seine_pdf::read(file, pdf_limits).map_err(|error| pdf_error.set(Some(error))).unwrap_or_default();
    let mut by_job: BTreeMap<JobId, Vec<PageOutput>> = BTreeMap::new();
    let mut output_bytes = 0;
    while output_bytes < MAX_OUTPUT_BYTES
        && (by_job.is_empty() || began.elapsed() < PUBLISH_EVERY)
        && let Some((task, job)) = tasks.next()
    {
        let ParseTask { page, purpose } = task;
        let started = Instant::now();
        let options = job.as_ref().map(|job| &job.options);
        let (result, links) =
            seine_content::read_with_pdfs(&page, ParseOptions::new(options, max_decoded), Some(&read_pdf));
        // The machine could not start the reader, or has stopped it. The page is tried again.
        if let Some(error) = pdf_error.take() {
            return Err(TransientError::mark(error));
        }
        let rendering_options = options.filter(|options| options.renders() && purpose == Purpose::Crawl);
        let choice = rendering_options.and_then(|options| render_choice::choose(&page, &result, options, max_decoded));
        timing.observe(started.elapsed());
        tracing::debug!(
            job = %page.job,
            url = page.url,
            capture = page.capture,
            links = links.iter().map(|group| group.urls.len()).sum::<usize>(),
            reason = result.reason.as_ref().map(tracing::field::display),
            "the response is parsed"
        );
        output_bytes += result.text.as_ref().map_or(0, String::len);
        output_bytes += links.iter().map(|group| group.urls.bytes()).sum::<usize>();
        let outputs = by_job.entry(page.job.clone()).or_default();
        let render_choice = choice.map(|choice| Box::new((page, choice)));
        outputs.push(PageOutput { render_choice, ..purpose.output(result, links) });
    }
    Ok(by_job)
}
