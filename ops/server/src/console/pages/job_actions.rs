//! A job's buttons.

use axum::Extension;
use axum::body::Bytes;
use axum::extract::Path;
use axum::response::Redirect;
use seine_control::Control;
use seine_model::job::Command;

use super::{action, unknown_action};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

pub async fn act(Extension(control): Extension<Control>, Path(id): Path<String>, body: Bytes) -> Result<Redirect> {
    let id = control.find(Some(&id)).await?.id;
    let job = match action(&body).as_str() {
        "pause" => control.command(&id, Command::Pause).await?,
        "resume" => control.command(&id, Command::Resume).await?,
        "cancel" => control.command(&id, Command::Cancel).await?,
        "restart" => on_own_thread(async move || control.restart(&id).await).await?,
        "retry" => on_own_thread(async move || control.retry(&id, Default::default()).await).await?,
        "recover" => on_own_thread(async move || control.recover(&id, Default::default()).await).await?,
        "delete" => {
            control.delete(&id).await?;
            return Ok(Redirect::to("/"));
        }
        _ => return Err(unknown_action("pause, resume, cancel, restart, retry, recover or delete")),
    };
    Ok(Redirect::to(&format!("/jobs/{}", job.id)))
}
