//! The front page: the jobs, and the form for a new one.

use askama::Template;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::future::join_all;
use seine_control::catalog::JobQuery;
use seine_model::job::{JobId, JobStatus};
use serde::Deserialize;

use super::progress::Progress;
use crate::console::form::{Field, FieldKind, Form};
use crate::console::frame::page_as;
use crate::console::words::{Amount, Badged, Moment, Prose};
use crate::console::{Console, options};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

const PAGE_SIZE: usize = 20;
const OWN_FIELDS: &[Field] = &[options::SINCE_JOB];

#[derive(Template)]
#[template(path = "jobs.html")]
struct Jobs {
    jobs: Vec<ListedJob>,
    older: Option<JobId>,
    is_first_page: bool,
    form: Form,
}

struct ListedJob {
    job: JobStatus,
    label: String,
    progress: Progress,
}

#[derive(Deserialize)]
pub struct JobsQuery {
    before: Option<JobId>,
}

impl Jobs {
    /// Jobs also start from elsewhere, so even a list at rest looks again.
    fn refresh_ms(&self) -> u32 {
        if self.jobs.iter().all(|listed| listed.job.state.has_ended()) { 10_000 } else { 2000 }
    }
}

pub async fn show(State(console): State<Console>, Query(query): Query<JobsQuery>) -> Result<Response> {
    render(&console, query.before, Form::showing(&console.control.settings.job)).await
}

pub async fn start(State(console): State<Console>, body: Bytes) -> Result<Response> {
    let control = console.control.clone();
    let submitting = on_own_thread(async move || {
        let mut form = Form::posted(&body);
        let fields = options::shared_fields_and(OWN_FIELDS);
        let defaults = &control.settings.job;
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
        (None, form) => render(&console, None, form).await,
    }
}

async fn render(console: &Console, before: Option<JobId>, form: Form) -> Result<Response> {
    let Console { control, caches, .. } = console;
    let is_first_page = before.is_none();
    let found = control.list(&JobQuery { cursor: before, limit: Some(PAGE_SIZE), ..Default::default() }).await?;
    let list =
        async |job| ListedJob { label: caches.labels.of(control, &job).await, progress: Progress::of(&job), job };
    let jobs = join_all(found.jobs.into_iter().map(list)).await;
    page_as(form.status(), &Jobs { jobs, older: found.next_cursor, is_first_page, form })
}
