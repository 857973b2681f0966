//! What became of one URL in a job, and which rule decided it.

mod answer;
mod attempts;
mod live;
mod mentions;
mod row_scan;
mod rules;
mod words;

use seine_archive::BoxedWork;
use seine_model::job::JobOptions;
use seine_model::row::{Outcome, Row, WarcLocation};
use seine_model::url::{self, Lineage, Seed, Url};

pub use self::answer::{Attempt, Mention, PathStep, Queue, RecordLocation, State, Why};
pub use self::live::{LiveQueues, LiveUrl};
use self::row_scan::RowScan;
use self::rules::LinkRules;
use crate::{Crawl, Error, Result};

/// A URL in normal form, and then what else a bare domain may stand for.
pub struct Question {
    url: Url,
    over_http: Option<Url>,
}

impl Question {
    pub fn parse(text: &str) -> Result<Self> {
        // A link may have what a seed may not, such as a password or any length.
        if let Some(url) = url::parse_with_route(text.trim()) {
            return Ok(Self { url, over_http: None });
        }
        let Seed { url, .. } =
            Seed::parse(text).map_err(|cause| Error::BadInput(format!("cannot look up `{text}`: {cause}")))?;
        Ok(Self { over_http: url::parse(&url.as_str().replacen("https:", "http:", 1)), url })
    }

    /// A route is a page of its own only in a job that renders.
    fn in_job(&self, options: &JobOptions) -> Self {
        let mut url = self.url.clone();
        if !options.renders() {
            url.set_fragment(None);
        }
        Self { url, over_http: self.over_http.clone() }
    }
}

impl Crawl<'_> {
    /// `queues` are for a job that has not ended, if its servers run.
    pub fn why<'a>(&'a self, question: &'a Question, queues: Option<&'a dyn LiveQueues>) -> BoxedWork<'a, Result<Why>> {
        Box::pin(self.explain(question, queues))
    }

    async fn explain(&self, question: &Question, queues: Option<&dyn LiveQueues>) -> Result<Why> {
        let question = &question.in_job(&self.job.options);
        let mut scan = RowScan::run(self, question).await?;
        let url = scan.choose_url(question).clone();
        let mut why = Why::new(self.job.id.clone(), url.to_string());
        why.attempts = attempts::read(self, url.as_str()).await?;
        let lineage = match scan.take_row(&url) {
            Some(row) => Some(self.explain_row(row, &mut why)),
            None => match self.explain_queued(&url, queues, &mut why).await? {
                Some(lineage) => Some(lineage),
                None => self.explain_absence(&url, &scan, &mut why).await?,
            },
        };
        if let Some(lineage) = lineage {
            why.path = scan.path_to(PathStep::new(url.into(), &lineage), lineage.source_url)?;
        }
        Ok(why)
    }

    fn explain_row(&self, row: Row, why: &mut Why) -> Lineage {
        why.state = match row.outcome {
            Outcome::Fetched => State::Fetched,
            Outcome::Failed => State::Failed,
            Outcome::Refused => State::Refused,
        };
        why.rule = row.reason.as_ref().map(ToString::to_string);
        why.archived = row.record().map(|record| self.locate(record));
        why.original = row.original().map(|record| self.locate(record));
        why.dom = row.dom().map(|record| self.locate(record));
        why.screenshot = row.screenshot_file.as_ref().map(|path| self.archive.locate(path));
        let lineage = row.lineage();
        why.row = Some(Row { text: None, ..row });
        lineage
    }

    fn locate(&self, record: WarcLocation) -> RecordLocation {
        RecordLocation { location: self.archive.locate(&record.file), offset: record.offset, length: record.length }
    }

    /// `None` unless the URL waits or is under way.
    async fn explain_queued(
        &self,
        url: &Url,
        queues: Option<&dyn LiveQueues>,
        why: &mut Why,
    ) -> Result<Option<Lineage>> {
        if self.job.state.has_ended() {
            return Ok(None);
        }
        let Some(queues) = queues else { return Ok(None) };
        let Some(live) = queues.find(&self.job.id, url).await? else { return Ok(None) };
        why.state = live.state;
        why.rule = live.domain_block.map(|error| error.to_string());
        why.queue = live.queue;
        Ok(live.lineage)
    }

    /// Gives the lineage of the link that came closest to admitting the URL, if it has any.
    async fn explain_absence(&self, url: &Url, scan: &RowScan, why: &mut Why) -> Result<Option<Lineage>> {
        let seeds = self.archive.seeds(&self.job.id).await?;
        let scope_roots = seeds.iter().map(|seed| &seed.url).chain(&scan.seed_destinations);
        let rules = LinkRules::new(&self.job, scope_roots, scan.equivalent_url.as_deref());
        let mentions = mentions::find(self, url, &seeds, &rules).await?;
        why.links = mentions.links;
        why.link_count = mentions.count;

        // The frontier has said that it admitted the URL, and then no rule kept it out.
        let is_known_to_frontier = matches!(why.state, State::Settled | State::Spilled);
        let Some(link) = mentions.closest else {
            if url::path_and_query(url) == "/robots.txt" {
                why.state = State::RobotsTxt;
            } else if !is_known_to_frontier {
                why.rule = rules.against_unlinked(url).map(|rule| rule.to_string());
                why.near = scan.near_misses();
            }
            return Ok(None);
        };
        if is_known_to_frontier {
            why.rule = None;
        } else if let Some(rule) = link.dropped_by {
            why.state = State::Dropped;
            why.rule = Some(rule.to_string());
        } else if self.job.state.has_ended() {
            why.state = State::Unvisited;
            why.rule = Some(rules::why_unvisited(&self.job, scan.domain_pages));
        } else {
            why.state = State::Admitted;
            why.rule = None;
        }
        Ok(Some(link.lineage))
    }
}
