//! Schedules: the list with its buttons, and the form that adds or edits one.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use seine_control::Control;
use seine_control::schedules::{ScheduleChanges, SchedulePage, ScheduleQuery, ScheduleView, ScheduledJob};
use seine_model::job::{Access, JobId, Timetable};

use super::{action, job_header, unknown_action};
use crate::console::form::{Field, FieldKind, Form};
use crate::console::frame::page_as;
use crate::console::options;
use crate::console::words::{Amount, Moment, Prose};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

const WHEN: Field =
    Field::new("when", "How often", FieldKind::Text).placeholder("1d").hint("Such as 6h or 7d, or cron: 30 2 * * *");
const TIMEZONE: Field =
    Field::new("timezone", "Time zone", FieldKind::Text).placeholder("UTC").hint("For cron, such as Europe/Paris.");
/// A schedule decides by itself which job to recrawl.
const OWN_FIELDS: &[Field] = &[];

#[derive(Template)]
#[template(path = "schedules.html")]
struct Schedules {
    found: SchedulePage,
    form: Form,
    /// The schedule that the form edits, if it is not for a new one.
    edited: Option<JobId>,
    access: Access,
}

impl Schedules {
    fn label(&self, schedule: &ScheduleView) -> String {
        let job = &schedule.job;
        let by_seeds = || job_header::label(job.seeds.first().map_or("", String::as_str), job.seeds.len() as u64);
        job.name.clone().unwrap_or_else(by_seeds)
    }
}

pub async fn show(Extension(control): Extension<Control>, Query(query): Query<ScheduleQuery>) -> Result<Response> {
    render(&control, &query, Form::showing(&control.job_defaults()), None).await
}

pub async fn show_one(Extension(control): Extension<Control>, Path(id): Path<String>) -> Result<Response> {
    let schedule = ScheduleView::from(control.schedule(&id).await?);
    let mut form = Form::showing(&schedule.job);
    form.set_value(&options::SEEDS, schedule.job.seeds.join("\n"));
    form.set_value(&WHEN, schedule.cron.or(schedule.every.map(|every| every.to_string())).unwrap_or_default());
    form.set_value(&TIMEZONE, schedule.timezone.unwrap_or_default());
    render(&control, &ScheduleQuery::default(), form, Some(schedule.id)).await
}

pub async fn add(Extension(control): Extension<Control>, body: Bytes) -> Result<Response> {
    save(control, None, body).await
}

pub async fn change(Extension(control): Extension<Control>, Path(id): Path<String>, body: Bytes) -> Result<Response> {
    match action(&body).as_str() {
        "save" => {
            let old = control.schedule(&id).await?.into();
            return save(control, Some(old), body).await;
        }
        "run" => {
            let schedule = control.run_schedule(&id).await?;
            if let (Some(job), None) = (schedule.last_job, schedule.requested_job) {
                return Ok(Redirect::to(&format!("/jobs/{job}")).into_response());
            }
        }
        "delete" => control.delete_schedule(&id).await?,
        switch @ ("on" | "off") => {
            let changes = ScheduleChanges { enabled: Some(switch == "on"), ..Default::default() };
            control.put_schedule(Some(&id), &changes).await?;
        }
        _ => return Err(unknown_action("save, run, on, off or delete")),
    }
    Ok(Redirect::to("/schedules").into_response())
}

/// Without an `old` schedule, makes a new one.
async fn save(control: Control, old: Option<ScheduleView>, body: Bytes) -> Result<Response> {
    let edited = old.as_ref().map(|old| old.id.clone());
    let saver = control.clone();
    let saving = on_own_thread(async move || {
        let mut form = Form::posted(&body);
        let fields = options::shared_fields_and(OWN_FIELDS);
        // The form does not show the seeds' priorities, so those stay unless the seeds are edited.
        let written_seeds = form.value(&options::SEEDS).lines();
        let keeps_seeds = old.as_ref().is_some_and(|old| written_seeds.eq(old.job.seeds.iter().map(String::as_str)));
        let seeds = (!keeps_seeds).then(|| form.seeds().iter().map(Into::into).collect());
        let defaults = saver.job_defaults();
        let base = old.as_ref().map_or(&defaults, |old| &old.job);
        let job = Some(ScheduledJob { seeds, options: form.changes(&fields, base) });
        let changes = ScheduleChanges { job, ..timetable(&mut form) };
        if form.is_valid() {
            let id = old.as_ref().map(|old| old.id.as_str());
            form.keep_input_error(&fields, saver.put_schedule(id, &changes).await)?;
        }
        Ok(form)
    });
    let form = saving.await?;
    if form.is_valid() {
        return Ok(Redirect::to("/schedules").into_response());
    }
    render(&control, &ScheduleQuery::default(), form, edited).await
}

/// One field takes both kinds, since only a cron expression has five parts or starts with `@`.
fn timetable(form: &mut Form) -> ScheduleChanges {
    let when = form.given(&WHEN).unwrap_or_default();
    let given_zone = form.given(&TIMEZONE);
    let mut timezone = given_zone.as_deref().unwrap_or("UTC");
    if let Err(error) = Timetable::time_zone(timezone) {
        form.set_error(&TIMEZONE, error.beside_field());
        // The other field is still checked, so that both mistakes show at once.
        timezone = "UTC";
    }
    if when.split_whitespace().count() >= 5 || when.contains(['*', '@']) {
        check_timetable(form, &Timetable::Cron { expression: when.clone(), timezone: timezone.to_owned() });
        return ScheduleChanges { cron: Some(when), timezone: Some(timezone.to_owned()), ..Default::default() };
    }
    if when.is_empty() {
        form.set_error(&WHEN, "say how often, such as 1d");
        return ScheduleChanges::default();
    }
    match when.parse() {
        Ok(interval) => {
            check_timetable(form, &Timetable::Every(interval));
            ScheduleChanges { every: Some(interval), ..Default::default() }
        }
        Err(cause) => {
            form.set_error(&WHEN, cause);
            ScheduleChanges::default()
        }
    }
}

fn check_timetable(form: &mut Form, timetable: &Timetable) {
    if let Err(error) = timetable.first(Timestamp::now()) {
        form.set_error(&WHEN, error.without_field());
    }
}

async fn render(control: &Control, query: &ScheduleQuery, form: Form, edited: Option<JobId>) -> Result<Response> {
    page_as(
        form.status(),
        &Schedules { found: control.schedules(query).await?, form, edited, access: control.access().clone() },
    )
}
