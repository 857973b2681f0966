//! `/v1/schedules`.

use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use seine_control::Control;
use seine_control::schedules::{ScheduleChanges, SchedulePage, ScheduleQuery, ScheduleView};
use utoipa_axum::routes;

use super::Routes;
use crate::json::Body;
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_schedule, list_schedules))
        .routes(routes!(get_schedule, change_schedule, delete_schedule))
        .routes(routes!(run_schedule))
}

/// Start a job at an interval, or by a cron expression
#[utoipa::path(post, path = "/v1/schedules", tag = "schedules", request_body = ScheduleChanges, responses(
    (status = 201, description = "The new schedule.", body = ScheduleView, headers(("Location" = String))),
))]
async fn create_schedule(
    Extension(control): Extension<Control>,
    Body(new): Body<ScheduleChanges>,
) -> Result<impl IntoResponse> {
    let schedule = on_own_thread(async move || control.put_schedule(None, &new).await).await?;
    Ok((StatusCode::CREATED, [(header::LOCATION, format!("/v1/schedules/{}", schedule.id))], Json(schedule)))
}

/// List schedules
#[utoipa::path(get, path = "/v1/schedules", tag = "schedules", params(ScheduleQuery), responses(
    (status = 200, description = "One page of them.", body = SchedulePage),
))]
async fn list_schedules(
    Extension(control): Extension<Control>,
    Query(query): Query<ScheduleQuery>,
) -> Result<Json<SchedulePage>> {
    Ok(Json(control.schedules(&query).await?))
}

/// Show a schedule
#[utoipa::path(get, path = "/v1/schedules/{id}", tag = "schedules", params(("id" = String, Path)), responses(
    (status = 200, description = "The schedule.", body = ScheduleView),
))]
async fn get_schedule(Extension(control): Extension<Control>, Path(id): Path<String>) -> Result<Json<ScheduleView>> {
    Ok(Json(control.schedule(&id).await?.into()))
}

/// Change a schedule, or switch it off or on
#[utoipa::path(patch, path = "/v1/schedules/{id}", tag = "schedules", params(("id" = String, Path)),
    request_body = ScheduleChanges, responses((status = 200, description = "The schedule as it is now.", body = ScheduleView)),
)]
async fn change_schedule(
    Extension(control): Extension<Control>,
    Path(id): Path<String>,
    Body(changes): Body<ScheduleChanges>,
) -> Result<Json<ScheduleView>> {
    Ok(Json(on_own_thread(async move || control.put_schedule(Some(&id), &changes).await).await?))
}

/// Start a schedule's job now
///
/// The schedule may be off, and its next time stays. The answer is 409 while its last job has not ended.
#[utoipa::path(post, path = "/v1/schedules/{id}/run", tag = "schedules", params(("id" = String, Path)), responses(
    (status = 200, description = "The job is `last_job`, or `requested_job` if no scheduler has started it in 10 s.",
        body = ScheduleView),
))]
async fn run_schedule(Extension(control): Extension<Control>, Path(id): Path<String>) -> Result<Json<ScheduleView>> {
    Ok(Json(control.run_schedule(&id).await?))
}

/// Delete a schedule, but not its jobs
#[utoipa::path(delete, path = "/v1/schedules/{id}", tag = "schedules", params(("id" = String, Path)), responses(
    (status = 204, description = "It is gone."),
))]
async fn delete_schedule(Extension(control): Extension<Control>, Path(id): Path<String>) -> Result<StatusCode> {
    control.delete_schedule(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
