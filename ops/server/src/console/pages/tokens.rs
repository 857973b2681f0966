//! The owners' tokens: the list, and the form that makes one.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::response::{IntoResponse, Redirect, Response};
use seine_control::Control;
use seine_control::grants::{NewToken, Token};

use super::{action, posted};
use crate::console::form::{Field, FieldKind, Form};
use crate::console::frame::page_as;
use crate::console::words::{Moment, Prose};
use crate::problem::{Problem, Result};

const OWNER: Field = Field::new("owner", "Owner", FieldKind::Text).hint("The token sees only this owner's jobs.");
const ROLE: Field = Field::new("role", "May", FieldKind::Choice(&[("read", "Only read"), ("write", "Read and write")]));

#[derive(Template)]
#[template(path = "tokens.html")]
struct TokensPage {
    tokens: Vec<Token>,
    /// The secret of the one that has just been made.
    secret: Option<String>,
    form: Form,
}

pub async fn show(Extension(control): Extension<Control>) -> Result<Response> {
    render(&control, None, Form::default()).await
}

pub async fn change(Extension(control): Extension<Control>, body: Bytes) -> Result<Response> {
    control.require_operator("tokens")?;
    if action(&body) == "revoke" {
        control.revoke_token(&posted(&body, "id")).await?;
        return Ok(Redirect::to("/tokens").into_response());
    }
    let mut form = Form::posted(&body);
    let role = form.value(&ROLE).parse().map_err(Problem::bad_input)?;
    let created = control.create_token(&NewToken { owner: form.value(&OWNER).to_owned(), role }).await;
    let secret = form.keep_input_error(&[&OWNER], created)?.and_then(|token| token.token);
    render(&control, secret, form).await
}

async fn render(control: &Control, secret: Option<String>, form: Form) -> Result<Response> {
    page_as(form.status(), &TokensPage { tokens: control.tokens().await?.tokens, secret, form })
}
