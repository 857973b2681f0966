//! Schedules: the list, the form for a new one, and the switch.

use askama::Template;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use seine_control::Control;
use seine_control::schedules::{ScheduleChanges, SchedulePage, ScheduleQuery, ScheduleView, ScheduledJob};
use seine_model::job::Timetable;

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
}

impl Schedules {
    fn label(&self, schedule: &ScheduleView) -> String {
        let job = &schedule.job;
        let by_seeds = || job_header::label(job.seeds.first().map_or("", String::as_str), job.seeds.len() as u64);
        job.name.clone().unwrap_or_else(by_seeds)
    }
}

pub async fn show(State(control): State<Control>, Query(query): Query<ScheduleQuery>) -> Result<Response> {
    render(&control, &query, Form::showing(&control.settings.job)).await
}

pub async fn add(State(control): State<Control>, body: Bytes) -> Result<Response> {
    let adder = control.clone();
    let adding = on_own_thread(async move || {
        let mut form = Form::posted(&body);
        let fields = options::shared_fields_and(OWN_FIELDS);
        let seeds = Some(form.seeds().iter().map(Into::into).collect());
        let job = Some(ScheduledJob { seeds, options: form.changes(&fields, &adder.settings.job) });
        let new = ScheduleChanges { job, ..timetable(&mut form) };
        if form.is_valid() {
            form.keep_input_error(&fields, adder.put_schedule(None, &new).await)?;
        }
        Ok(form)
    });
    let form = adding.await?;
    if form.is_valid() {
        return Ok(Redirect::to("/schedules").into_response());
    }
    render(&control, &ScheduleQuery::default(), form).await
}

pub async fn change(State(control): State<Control>, Path(id): Path<String>, body: Bytes) -> Result<Redirect> {
    match action(&body).as_str() {
        "delete" => control.delete_schedule(&id).await?,
        switch @ ("on" | "off") => {
            let changes = ScheduleChanges { enabled: Some(switch == "on"), ..Default::default() };
            control.put_schedule(Some(&id), &changes).await?;
        }
        _ => return Err(unknown_action("on, off or delete")),
    }
    Ok(Redirect::to("/schedules"))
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
        return ScheduleChanges { cron: Some(when), timezone: given_zone, ..Default::default() };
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

async fn render(control: &Control, query: &ScheduleQuery, form: Form) -> Result<Response> {
    page_as(form.status(), &Schedules { found: control.schedules(query).await?, form })
}
