//! The front page: the jobs, and the form for a new one.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::future::join_all;
use seine_control::catalog::JobQuery;
use seine_model::job::{Access, JobId, JobStatus};
use serde::Deserialize;

use super::progress::Progress;
use crate::console::form::{Field, FieldKind, Form};
use crate::console::frame::page_as;
use crate::console::words::{Amount, Badged, Moment, Prose};
use crate::console::{Console, links, options};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

const PAGE_SIZE: usize = 20;
/// A search looks at this many jobs for each page, since it may have to read each one's seeds.
const SEARCHED_JOBS: usize = 500;
const OWN_FIELDS: &[Field] = &[options::SINCE_JOB];

#[derive(Template)]
#[template(path = "jobs.html")]
struct Jobs {
    jobs: Vec<ListedJob>,
    /// The address of the next page.
    older: Option<String>,
    search: String,
    is_first_page: bool,
    form: Form,
    access: Access,
}

struct ListedJob {
    job: JobStatus,
    label: String,
    progress: Progress,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct JobsQuery {
    before: Option<JobId>,
    /// What to search for.
    q: String,
}

impl ListedJob {
    fn matches(&self, search: &str) -> bool {
        let owner = self.job.options.owner.as_deref().unwrap_or_default();
        let text = format!("{} {} {} {owner}", self.label, self.job.id, self.job.state).to_lowercase();
        search.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }
}

impl Jobs {
    /// Jobs also start from elsewhere, so even a list at rest looks again.
    fn refresh_ms(&self) -> u32 {
        if self.jobs.iter().all(|listed| listed.job.state.has_ended()) { 10_000 } else { 2000 }
    }
}

pub async fn show(Extension(console): Extension<Console>, Query(query): Query<JobsQuery>) -> Result<Response> {
    render(&console, query, Form::showing(&console.control.job_defaults())).await
}

pub async fn start(Extension(console): Extension<Console>, body: Bytes) -> Result<Response> {
    let control = console.control.clone();
    let submitting = on_own_thread(async move || {
        let mut form = Form::posted(&body);
        let fields = options::shared_fields_and(OWN_FIELDS);
        let defaults = &control.job_defaults();
        let seeds = form.seeds();
        let changes = form.changes(&fields, defaults);
        if !form.is_valid() {
            return Ok((None, form));
        }
        let submitted = control.submit(changes.apply(defaults)?, &seeds, false).await;
        Ok((form.keep_input_error(&fields, submitted)?, form))
    });
    match submitting.await? {
        (Some(submitted), _) => Ok(Redirect::to(&format!("/jobs/{}", submitted.job.id)).into_response()),
        (None, form) => render(&console, JobsQuery::default(), form).await,
    }
}

async fn render(console: &Console, query: JobsQuery, form: Form) -> Result<Response> {
    let Console { control, state } = console;
    let search = query.q.trim().to_owned();
    let is_first_page = query.before.is_none();
    let limit = if search.is_empty() { PAGE_SIZE } else { SEARCHED_JOBS };
    let found = control.list(&JobQuery { cursor: query.before, limit: Some(limit), ..Default::default() }).await?;
    let mut listed = Vec::new();
    for jobs in found.jobs.chunks(PAGE_SIZE) {
        let labels = join_all(jobs.iter().map(|job| state.caches.labels.of(control, job))).await;
        for (job, label) in jobs.iter().zip(labels) {
            listed.push(ListedJob { label, progress: Progress::of(job), job: job.clone() });
        }
    }
    listed.retain(|job| job.matches(&search));
    let cursor = if listed.len() > PAGE_SIZE { Some(listed[PAGE_SIZE - 1].job.id.clone()) } else { found.next_cursor };
    listed.truncate(PAGE_SIZE);
    let older = cursor.map(|cursor| links::with_query("/", [("before", cursor.as_str()), ("q", &search)]));
    page_as(form.status(), &Jobs { jobs: listed, older, search, is_first_page, form, access: control.access().clone() })
}
