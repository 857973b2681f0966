//! What `why` answers.

use jiff::Timestamp;
use seine_model::job::JobId;
use seine_model::row::{Reason, Row};
use seine_model::url::Lineage;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::graph::Via;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Why {
    pub job: JobId,
    /// In normal form.
    pub url: String,
    pub state: State,
    /// What decided: a code, a colon, and words. For `not_linked`, what would drop a link to it.
    pub rule: Option<String>,
    /// From the seed to the URL.
    pub path: Vec<PathStep>,
    /// The requests that the archive knows of, oldest first.
    pub attempts: Vec<Attempt>,
    /// Without its `text`.
    pub row: Option<Row>,
    pub archived: Option<RecordLocation>,
    /// For a revisit, the record that has the body.
    pub original: Option<RecordLocation>,
    /// For a rendered page, the record that has its DOM.
    pub dom: Option<RecordLocation>,
    /// The PNG's path, or its URL in a bucket.
    pub screenshot: Option<String>,
    pub queue: Option<Queue>,
    /// For a URL without a row, the first 100 pages that link to it.
    pub links: Vec<Mention>,
    /// How many there are in all.
    pub link_count: u64,
    /// For `not_linked`, URLs with a row that differ only in scheme, `www.`, a last slash, case or query.
    pub near: Vec<String>,
}

impl Why {
    pub(super) fn new(job: JobId, url: String) -> Self {
        Self {
            job,
            url,
            state: State::NotLinked,
            rule: None,
            path: Vec::new(),
            attempts: Vec::new(),
            row: None,
            archived: None,
            original: None,
            dom: None,
            screenshot: None,
            queue: None,
            links: Vec::new(),
            link_count: 0,
            near: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = UrlState)]
pub enum State {
    Fetched,
    Failed,
    Refused,
    Queued,
    AwaitingRobots,
    AwaitingRetry,
    InFlight,
    /// The frontier is done with it, and the archive has no row for it yet.
    Settled,
    /// It is queued in the archive, or has just got its verdict.
    Spilled,
    /// A link to it passes the rules, in a job that has not ended. No more is known.
    Admitted,
    Unvisited,
    Dropped,
    /// A robots.txt that has no row in this job.
    RobotsTxt,
    NotLinked,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Step)]
pub struct PathStep {
    pub url: String,
    /// How the step before leads here.
    pub source: Via,
}

impl PathStep {
    pub(super) fn new(url: String, lineage: &Lineage) -> Self {
        Self { url, source: Via::of(lineage) }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    pub total_ms: u64,
    pub status: Option<u16>,
    #[schema(value_type = Option<String>)]
    pub reason: Option<Reason>,
    /// The second request of `warm_cache`.
    pub is_probe: bool,
}

/// A WARC record.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Record)]
pub struct RecordLocation {
    /// The file's path, or its URL in a bucket.
    pub location: String,
    pub offset: u64,
    pub length: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = PlaceInQueue)]
pub struct Queue {
    /// In the queue of its job and domain, from 1.
    pub place: Option<u64>,
    pub length: u64,
    /// Spent so far.
    pub attempts: u32,
    pub retry_in_ms: Option<u64>,
    pub domain: String,
    pub domain_due_in_ms: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Mention {
    pub source_url: String,
    pub source: Via,
    pub anchor_text: Option<String>,
    /// What dropped this link.
    pub rule: Option<String>,
}
