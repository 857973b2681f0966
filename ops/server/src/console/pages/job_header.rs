//! What stands at the top of each of a job's pages.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::response::Response;
use quick_cache::sync::Cache;
use seine_control::status::Status;
use seine_control::{Control, Error};
use seine_model::job::{Access, JobId, JobState, JobStatus};
use seine_model::url::Seed;
use serde::Deserialize;

use super::progress::Progress;
use crate::console::frame::page;
use crate::console::words::{Amount, Badged, Moment};
use crate::console::{Console, links};
use crate::problem::{Problem, Result};

const SAMPLE: Duration = Duration::from_millis(100);
/// A longer list is not worth reading for its first line.
pub const MAX_SEEDS_TO_READ: u64 = 10_000;
const MAX_LABELS: usize = 1024;
/// Each has a name, a key, and a path below the job's.
const TABS: [(&str, &str, &str); 6] = [
    ("Overview", "overview", ""),
    ("Rows", "rows", "/rows"),
    ("Broken links", "broken", "/broken"),
    ("Reports", "reports", "/reports/summary"),
    ("Reprocess", "replay", "/replay"),
    ("Share", "share", "/share"),
];
/// The first ones, which change nothing.
const READERS_TABS: usize = 4;

pub struct JobHeader {
    pub status: Status,
    pub label: String,
    /// Of the job's first page.
    pub path: String,
    pub progress: Progress,
    pub access: Access,
}

#[derive(Deserialize)]
struct JobPath {
    id: String,
}

impl FromRequestParts<()> for JobHeader {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &()) -> Result<Self> {
        let Extension(console) =
            Extension::<Console>::from_request_parts(request, state).await.map_err(anyhow::Error::from)?;
        let path = Path::from_request_parts(request, state).await;
        let Path(JobPath { id }) = path.map_err(|rejection| Problem::bad_input(rejection.body_text()))?;
        let status = console.control.status(Some(&id), SAMPLE).await.map_err(|error| match error {
            Error::NotFound(_) => Error::NotFound(format!("there is no job `{id}`: it may have been deleted")),
            error => error,
        })?;
        let job = &status.job;
        let label = console.state.caches.labels.of(&console.control, job).await;
        let access = console.control.access().clone();
        let path = if access.is_shared() { format!("/share/{id}") } else { format!("/jobs/{}", job.id) };
        Ok(Self { label, path, progress: Progress::of(job), access, status })
    }
}

#[derive(Template)]
#[template(path = "job/working.html")]
struct Working<'a> {
    head: &'a JobHeader,
    tab: &'a str,
}

impl JobHeader {
    pub fn job(&self) -> &JobStatus {
        &self.status.job
    }

    pub fn tabs(&self) -> &'static [(&'static str, &'static str, &'static str)] {
        if self.access.may_write() { &TABS } else { &TABS[..READERS_TABS] }
    }

    /// Whether a retry would have anything to fetch.
    pub fn has_missed_urls(&self) -> bool {
        let counts = &self.job().counts;
        counts.failed + counts.unvisited > 0 || counts.statuses.contains_key("5xx")
    }

    pub fn is_paused(&self) -> bool {
        self.job().state == JobState::Paused
    }

    pub fn link_to(&self, url: impl AsRef<str>) -> String {
        links::with_query(&format!("{}/url", self.path), [("url", url.as_ref())])
    }

    /// A page that turns into the one that was asked for, once that is ready.
    pub fn working(&self, tab: &str) -> Result<Response> {
        page(&Working { head: self, tab })
    }
}

/// What to call jobs: by their name, or else by the site that they crawl.
pub struct Labels(Cache<JobId, String>);

impl Default for Labels {
    fn default() -> Self {
        Self(Cache::new(MAX_LABELS))
    }
}

impl Labels {
    pub async fn of(&self, control: &Control, job: &JobStatus) -> String {
        if let Some(name) = &job.options.name {
            return name.clone();
        }
        if let Some(url) = job.moved_to.as_deref().filter(|_| job.seeds == 1) {
            return label(url, 1);
        }
        match self.of_seeds(control, job).await {
            Some(label) => label,
            None if job.seeds == 0 => "Imported pages".to_owned(),
            None => job.seeds.of("seed"),
        }
    }

    /// The first seed, and how many more there are. `None` if there are none, or too many to read.
    pub async fn of_seeds(&self, control: &Control, job: &JobStatus) -> Option<String> {
        if let Some(label) = self.0.get(&job.id) {
            return Some(label);
        }
        if job.seeds > MAX_SEEDS_TO_READ {
            return None;
        }
        let first =
            first_seed(control, &job.id).await.inspect_err(|error| error.log_if_permanent("read a job's seeds"));
        let label = label(first.ok()??.url.as_str(), job.seeds);
        self.0.insert(job.id.clone(), label.clone());
        Some(label)
    }
}

pub async fn first_seed(control: &Control, job: &JobId) -> seine_control::Result<Option<Seed>> {
    Ok(control.archive().await?.seeds(job).await?.into_iter().next())
}

pub fn label(first_seed: &str, seeds: u64) -> String {
    let first = first_seed.split_once("://").map_or(first_seed, |(_, rest)| rest).trim_end_matches('/');
    if seeds > 1 { format!("{first} and {} more", (seeds - 1).grouped()) } else { first.to_owned() }
}
