//! A job as Redis stores it, and the view of it that users get.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::{Counts, Example, HostSet, JobId, JobOptions, JobState, Rebuilds, Warning};
use crate::url::{self, Seed};

/// How far a job's limits let it go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LimitState {
    Open,
    /// The owner's quota is used up. Only retries go on until it is reset.
    Held,
    /// `max_pages` URLs have been requested. Only their retries, assets and redirect revisits go on.
    Closing,
    /// `max_duration` is over, the site has logged the job out, or it lacks a renderer. Nothing more is leased.
    Stopped,
}

/// A limit that ends a job before its queues are empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobLimit {
    MaxPages,
    MaxDuration,
}

/// The `reason` of a job that has reached the limit. Stored jobs are compared with it, so it must not change.
impl fmt::Display for JobLimit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::MaxPages => out.write_str("max_pages was reached"),
            Self::MaxDuration => out.write_str("max_duration was reached"),
        }
    }
}

/// A job's record in Redis. It changes only by compare-and-set, so its counts are kept apart from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub state: JobState,
    pub reason: Option<String>,
    #[serde(rename = "intake")]
    pub limit_state: LimitState,
    pub options: JobOptions,
    /// The seeds' hosts, if there are `headers`. Only a job of 0.1.0, which has no `header_origins`, goes by these.
    pub header_hosts: BTreeSet<String>,
    /// The seeds' origins, if there are credentials to send to them.
    #[serde(default)]
    pub header_origins: HostSet,
    /// The seeds' hosts without `www.`, if the job has an option that holds only for them.
    #[serde(default)]
    pub own_sites: HostSet,
    /// The option of that name, on its way to the archive. It is too large for a record that is read so often.
    #[serde(skip)]
    pub page_views: Option<Arc<str>>,
    #[serde(default)]
    pub has_page_views: bool,
    pub seeds: u64,
    /// The ended job whose links it starts from.
    pub continues: Option<JobId>,
    /// It also fetches what has failed in the job that it continues.
    #[serde(default)]
    pub is_retry: bool,
    /// How often a user has paused, resumed or changed it.
    #[serde(default)]
    pub revision: u64,
    #[serde(default)]
    pub rebuilds: Rebuilds,
    /// It began in a folder with `--allow-private`. That grants nothing, but going on without it is a mistake.
    pub began_private: bool,
    pub created_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

/// A job as `seine status` shows it and the archive keeps it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Job)]
pub struct JobStatus {
    pub id: JobId,
    pub state: JobState,
    pub reason: Option<String>,
    pub options: JobOptions,
    pub seeds: u64,
    /// The ended job whose links it starts from.
    pub continues: Option<JobId>,
    /// `jobs retry` has made it, and its exports have the rows of the job that it continues too.
    #[serde(default)]
    pub is_retry: bool,
    /// How often a user has paused, resumed or changed it.
    #[serde(default)]
    pub revision: u64,
    /// It began in a folder with `--allow-private`.
    #[serde(default)]
    pub began_private: bool,
    /// It has `headers`, `user`, `login_fields` or `cookie_file`, which are never shown.
    #[serde(default)]
    pub has_credentials: bool,
    #[serde(default)]
    pub has_page_views: bool,
    /// Why it was last repaired from the archive, if it ever was.
    #[serde(default)]
    pub repaired: Option<String>,
    pub counts: Counts,
    /// URLs of any kind with an error status or no response. Null for a job that ended under 0.1.0.
    #[serde(default)]
    pub broken: Option<u64>,
    /// Pages that took a second or more.
    #[serde(default)]
    pub slow: u64,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub ended_at: Option<Timestamp>,
    /// When its state in Redis and NATS was freed.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub archived_at: Option<Timestamp>,
    /// Time spent running, without pauses and interruptions.
    pub ran_ms: u64,
    /// Errors of Seine's own that trying again cannot mend, as when the job's state in Redis is damaged.
    #[serde(default)]
    pub errors: u64,
    #[serde(default)]
    pub last_error: Option<LastError>,
    /// What has kept the job from pages. Until it ends, a warning may still go away.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// A few of the links that `counts.dropped` counts, by reason.
    #[serde(default)]
    pub drop_examples: BTreeMap<String, Vec<Example>>,
    /// Where a seed's redirects ended, if that is on another domain.
    #[serde(default)]
    pub moved_to: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LastError {
    pub message: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

impl JobStatus {
    pub fn broken_urls(&self) -> u64 {
        self.broken.unwrap_or_else(|| self.counts.broken())
    }

    pub fn has_reached(&self, limit: JobLimit) -> bool {
        self.reason == Some(limit.to_string())
    }
}

impl Job {
    pub fn new(mut options: JobOptions, seeds: &[Seed], now: Timestamp) -> Self {
        let mut header_hosts = BTreeSet::new();
        let mut header_origins = HostSet::default();
        let page_views = options.page_views.take().map(Arc::from);
        if options.has_credentials() {
            for seed in seeds {
                header_hosts.extend(seed.url.host_str().map(str::to_owned));
                header_origins.insert(url::split_origin(seed.url.as_str()).0.to_owned());
            }
        }
        Self {
            id: JobId::generate(now),
            state: JobState::Pending,
            reason: None,
            limit_state: LimitState::Open,
            header_hosts,
            header_origins,
            own_sites: Self::own_sites_of(&options, seeds),
            has_page_views: page_views.is_some(),
            page_views,
            options: JobOptions { seeds: Vec::new(), ..options },
            seeds: seeds.len() as u64,
            continues: None,
            is_retry: false,
            revision: 0,
            rebuilds: Rebuilds::default(),
            began_private: false,
            created_at: now,
            ended_at: None,
        }
    }

    pub fn own_sites_of(options: &JobOptions, seeds: &[Seed]) -> HostSet {
        if options.first_override().is_none() && !options.audit {
            return HostSet::default();
        }
        seeds.iter().map(|seed| url::site(&seed.url).to_owned()).collect()
    }

    pub fn status(&self, counts: Counts, ran_ms: u64, now: Timestamp) -> JobStatus {
        JobStatus {
            id: self.id.clone(),
            state: self.state,
            reason: self.reason.clone(),
            options: self.options.public(),
            seeds: self.seeds,
            continues: self.continues.clone(),
            is_retry: self.is_retry,
            revision: self.revision,
            began_private: self.began_private,
            has_credentials: self.options.has_credentials(),
            has_page_views: self.has_page_views,
            broken: None,
            slow: 0,
            repaired: self.rebuilds.last_repair.map(|cause| cause.to_string()),
            counts: if self.state.has_ended() { counts.closed() } else { counts },
            created_at: self.created_at,
            updated_at: now,
            ended_at: self.ended_at,
            archived_at: None,
            ran_ms,
            errors: 0,
            last_error: None,
            warnings: Vec::new(),
            drop_examples: BTreeMap::new(),
            moved_to: None,
        }
    }
}
