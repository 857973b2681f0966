//! Schedules: the list, the form for a new one, and the switch.

use askama::Template;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use seine_control::Control;
use seine_control::schedules::{ScheduleChanges, SchedulePage, ScheduleQuery, ScheduleView, ScheduledJob};
use seine_model::job::Timetable;

use super::{action, head, unknown_action};
use crate::apart::apart;
use crate::console::form::{Field, Form, Kind};
use crate::console::frame::page_as;
use crate::console::options;
use crate::console::words::{Amount, Moment, Prose};
use crate::problem::Result;

const WHEN: Field =
    Field::new("when", "How often", Kind::Text).like("1d").hint("Such as 6h or 7d, or cron: 30 2 * * *");
const TIMEZONE: Field =
    Field::new("timezone", "Time zone", Kind::Text).like("UTC").hint("For cron, such as Europe/Paris.");
/// A schedule decides by itself which job to recrawl.
const OWN_FIELDS: &[Field] = &[];

#[derive(Template)]
#[template(path = "schedules.html")]
struct Schedules {
    found: SchedulePage,
    form: Form,
}

impl Schedules {
    fn label(&self, ScheduleView { job, .. }: &ScheduleView) -> String {
        let by_seeds = || head::label(job.seeds.first().map_or("", String::as_str), job.seeds.len() as u64);
        job.name.clone().unwrap_or_else(by_seeds)
    }
}

pub async fn show(State(control): State<Control>, Query(query): Query<ScheduleQuery>) -> Result<Response> {
    render(&control, &query, Form::showing(&control.settings.job)).await
}

pub async fn add(State(control): State<Control>, body: Bytes) -> Result<Response> {
    let adder = control.clone();
    let adding = apart(async move || {
        let (mut form, fields) = (Form::posted(&body), options::all_and(OWN_FIELDS));
        let seeds = Some(form.seeds().iter().map(Into::into).collect());
        let job = Some(ScheduledJob { seeds, options: form.changes(&fields, &adder.settings.job) });
        let new = ScheduleChanges { job, ..timetable(&mut form) };
        if form.is_sound() {
            form.absorb(&fields, adder.put_schedule(None, &new).await)?;
        }
        Ok(form)
    });
    match adding.await? {
        form if form.is_sound() => Ok(Redirect::to("/schedules").into_response()),
        form => render(&control, &ScheduleQuery::default(), form).await,
    }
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
    let (when, zone) = (form.given(&WHEN).unwrap_or_default(), form.given(&TIMEZONE));
    let is_cron = when.split_whitespace().count() >= 5 || when.contains(['*', '@']);
    let mut timezone = zone.clone().unwrap_or_else(|| "UTC".to_owned());
    if TimeZone::get(&timezone).is_err() {
        form.refuse(&TIMEZONE, format!("`{timezone}` is not a time zone: write it like Europe/Paris"));
        timezone = "UTC".to_owned();
    }
    let timetable = match is_cron {
        true => Ok(Timetable::Cron { expression: when.clone(), timezone }),
        false if when.is_empty() => Err("say how often, such as 1d".to_owned()),
        false => when.parse().map(Timetable::Every),
    };
    if let Err(cause) = timetable.and_then(|timetable| timetable.first(Timestamp::now())) {
        form.refuse(&WHEN, cause);
    }
    match is_cron {
        true => ScheduleChanges { cron: Some(when), timezone: zone, ..Default::default() },
        false => ScheduleChanges { every: when.parse().ok(), ..Default::default() },
    }
}

async fn render(control: &Control, query: &ScheduleQuery, form: Form) -> Result<Response> {
    page_as(form.status(), &Schedules { found: control.schedules(query).await?, form })
}
