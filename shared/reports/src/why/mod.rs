//! What became of one URL in a job, and which rule decided it.

mod answer;
mod attempts;
mod live;
mod mentions;
mod rules;
mod survey;
mod words;

use seine_model::row::{Outcome, Row, WarcLocation};
use seine_model::url::{self, Lineage, Seed, Url};

use crate::{Error, Result};

pub use self::answer::{Attempt, Mention, PathStep, Queue, RecordLocation, State, Why};
pub use self::live::{LiveQueues, LiveUrl};
use self::rules::Rules;
use self::survey::Survey;
use crate::Crawl;

/// A URL in normal form, and then what else a bare domain may stand for.
pub struct Question {
    url: Url,
    over_http: Option<Url>,
}

impl Question {
    pub fn parse(text: &str) -> Result<Self> {
        // A link may have what a seed may not, such as a password or any length.
        if let Some(url) = url::parse(text.trim()) {
            return Ok(Self { url, over_http: None });
        }
        let Seed { url, .. } =
            Seed::parse(text).map_err(|cause| Error::BadInput(format!("cannot look up `{text}`: {cause}")))?;
        Ok(Self { over_http: url::parse(&url.as_str().replacen("https:", "http:", 1)), url })
    }
}

impl Crawl<'_> {
    /// `queues` are for a job that has not ended, if its servers run.
    pub async fn why(&self, question: &Question, queues: Option<&dyn LiveQueues>) -> Result<Why> {
        let mut survey = Survey::take(self, question).await?;
        let url = survey.settle_on(question).clone();
        let mut why = Why::new(self.job.id.clone(), url.to_string());
        why.attempts = attempts::read(self, url.as_str()).await?;
        let lineage = match survey.take_row(&url) {
            Some(row) => Some(self.explain_row(row, &mut why)),
            None => match self.explain_queued(&url, queues, &mut why).await? {
                Some(lineage) => Some(lineage),
                None => self.explain_absence(&url, &survey, &mut why).await?,
            },
        };
        if let Some(lineage) = lineage {
            why.path = survey.path_to(PathStep::new(url.into(), &lineage), lineage.source_url)?;
        }
        Ok(why)
    }

    fn explain_row(&self, row: Row, why: &mut Why) -> Lineage {
        let locate = |WarcLocation { file, offset, length }| RecordLocation {
            location: self.archive.locate(&file),
            offset,
            length,
        };
        why.state = match row.outcome {
            Outcome::Fetched => State::Fetched,
            Outcome::Failed => State::Failed,
            Outcome::Refused => State::Refused,
        };
        (why.rule, why.archived, why.original) =
            (row.reason.as_ref().map(ToString::to_string), row.record().map(locate), row.original().map(locate));
        why.row.insert(Row { text: None, ..row }).lineage()
    }

    /// `None` unless the URL waits or is under way.
    async fn explain_queued(
        &self,
        url: &Url,
        queues: Option<&dyn LiveQueues>,
        why: &mut Why,
    ) -> Result<Option<Lineage>> {
        let Some(queues) = queues.filter(|_| !self.job.state.has_ended()) else { return Ok(None) };
        let Some(live) = queues.find(&self.job.id, url).await? else { return Ok(None) };
        why.state = live.state;
        why.rule = live.domain_block.map(|error| error.to_string());
        why.queue = live.queue;
        Ok(live.lineage)
    }

    /// Gives the lineage of the link that came closest to admitting the URL, if it has any.
    async fn explain_absence(&self, url: &Url, survey: &Survey, why: &mut Why) -> Result<Option<Lineage>> {
        let seeds = self.archive.seeds(&self.job.id).await?;
        let rules =
            Rules::new(&self.job, seeds.iter().map(|seed| &seed.url).chain(&survey.homes), survey.twin.as_deref());
        let found = mentions::find(self, url, &seeds, &rules).await?;
        (why.links, why.link_count) = (found.links, found.count);
        let is_known = matches!(why.state, State::Settled | State::Spilled);
        let Some((lineage, rule)) = found.best else {
            if url::path_and_query(url) == "/robots.txt" {
                why.state = State::RobotsTxt;
            } else if !is_known {
                (why.rule, why.near) = (rules.against_unlinked(url), survey.near_misses());
            }
            return Ok(None);
        };
        (why.state, why.rule) = match rule {
            _ if is_known => (why.state, None),
            Some(rule) => (State::Dropped, Some(rule)),
            None if self.job.state.has_ended() => {
                (State::Unvisited, Some(rules::unvisited(&self.job, survey.domain_pages)))
            }
            None => (State::Admitted, None),
        };
        Ok(Some(lineage))
    }
}
