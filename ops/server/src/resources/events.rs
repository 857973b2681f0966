//! A job's events as a stream, and the secret that signs them for its webhook.

use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response, Sse, sse};
use axum::{Extension, Json};
use futures_util::{StreamExt, stream};
use seine_control::{Control, Error};
use seine_model::job::{END, Event, JobId};
use serde::Serialize;
use tokio::time::sleep;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{JobPath, NamedJob, Routes};
use crate::problem::Result;

const LOOK_EVERY: Duration = Duration::from_millis(250);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(follow_events)).routes(routes!(get_webhook_secret))
}

/// Follow a job as server-sent events, from its first to its end
#[utoipa::path(get, path = "/v1/jobs/{id}/events", tag = "jobs",
    params(JobPath, ("Last-Event-ID" = Option<u8>, Header, description = "Start after this event.")),
    responses(
        (status = 200, description = "Each `data` line is an `Event`.", body = String, content_type = "text/event-stream"),
        (status = 204, description = "`Last-Event-ID` is that of the job's end."),
    ),
)]
async fn follow_events(
    Extension(control): Extension<Control>,
    NamedJob(job): NamedJob,
    headers: HeaderMap,
) -> Response {
    let last = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).unwrap_or(0);
    // Any other status would make a browser connect again for ever.
    if last >= END {
        return StatusCode::NO_CONTENT.into_response();
    }
    let batches = stream::unfold((control, job.id, last), async |(control, id, last)| {
        let events = if last < END { next_events(&control, &id, last).await } else { Vec::new() };
        let last = events.last()?.id;
        Some((stream::iter(events), (control, id, last)))
    });
    let write =
        |event: Event| sse::Event::default().id(event.id.to_string()).event(event.kind.to_string()).json_data(event);
    Sse::new(batches.flatten().map(write)).keep_alive(sse::KeepAlive::default()).into_response()
}

/// Waits for some, through any outage. Gives none if the job has been deleted.
async fn next_events(control: &Control, id: &JobId, after: u8) -> Vec<Event> {
    let mut has_logged = false;
    loop {
        match events_so_far(control, id, after).await {
            Ok(events) if !events.is_empty() => return events,
            Ok(_) => {}
            Err(Error::NotFound(_)) => return Vec::new(),
            // One line is enough for an error that comes again at every look.
            Err(error) if !has_logged && !error.is_transient() => {
                error.log_if_permanent("read a job's events");
                has_logged = true;
            }
            Err(_) => {}
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn events_so_far(control: &Control, id: &JobId, after: u8) -> Result<Vec<Event>, Error> {
    // The order of these two matters, since a job is active until after its last event is stored.
    let is_active = control.is_active(id).await?;
    let events = control.frontier.events(id, after).await?;
    if is_active || !events.is_empty() {
        return Ok(events);
    }
    let job = control.find(Some(id.as_str())).await?;
    Ok(if job.state.has_ended() { vec![Event::new(END, &job)] } else { Vec::new() })
}

#[derive(Serialize, ToSchema)]
struct WebhookSecret {
    secret: String,
}

/// Show the secret that signs the events for webhooks
#[utoipa::path(get, path = "/v1/webhooks/secret", tag = "jobs", responses(
    (status = 200, description = "The owner's own, or else `webhooks.secret` or the one that the deployment made.", body = WebhookSecret),
))]
async fn get_webhook_secret(Extension(control): Extension<Control>) -> Result<Json<WebhookSecret>> {
    Ok(Json(WebhookSecret { secret: control.webhook_secret().await? }))
}
