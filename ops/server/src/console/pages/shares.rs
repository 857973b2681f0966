//! A job's share links: the list, and the form that makes one.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use seine_control::Control;
use seine_control::grants::{NewShareLink, ShareLink};

use super::job_header::JobHeader;
use super::{action, posted};
use crate::console::form::{Field, FieldKind, Form};
use crate::console::frame::page_as;
use crate::console::links;
use crate::console::words::{Badged, Moment, Prose};
use crate::problem::Result;

const EXPIRES_IN: Field =
    Field::new("expires_in", "Expires in", FieldKind::Text).placeholder("Never").hint("Such as 12h or 30d.");

#[derive(Template)]
#[template(path = "job/shares.html")]
struct SharesPage {
    head: JobHeader,
    shared: Vec<ShareLink>,
    /// Of the link that has just been made.
    url: Option<String>,
    form: Form,
}

pub async fn show(Extension(control): Extension<Control>, head: JobHeader) -> Result<Response> {
    render(&control, head, None, Form::default()).await
}

pub async fn change(
    Extension(control): Extension<Control>,
    head: JobHeader,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    let id = &head.job().id;
    if action(&body) == "revoke" {
        control.revoke_share_links(id, Some(&posted(&body, "id"))).await?;
        return Ok(Redirect::to(&format!("{}/share", head.path)).into_response());
    }
    let mut form = Form::posted(&body);
    let mut url = None;
    match form.given(&EXPIRES_IN).map(|text| text.parse()).transpose() {
        Ok(expires_in) => {
            let shared = control.share(id, &NewShareLink { expires_in }).await;
            let path = form.keep_input_error(&[&EXPIRES_IN], shared)?.and_then(|link| link.path);
            url = path.map(|path| links::absolute(&headers, &path));
        }
        Err(cause) => form.set_error(&EXPIRES_IN, cause),
    }
    render(&control, head, url, form).await
}

async fn render(control: &Control, head: JobHeader, url: Option<String>, form: Form) -> Result<Response> {
    let shared = control.share_links(&head.job().id).await?.links;
    page_as(form.status(), &SharesPage { head, shared, url, form })
}
