//! Sending a job's stored pages, their links, or its dead letters through the pipeline again.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::Query;
use axum::response::Response;
use seine_control::Control;
use seine_control::replay::{Replay, ReplayKind, ReplayRequest, Replayed};
use seine_model::job::{Extract, JobOptions};
use serde::Deserialize;

use super::job_header::JobHeader;
use crate::console::form::{Field, FieldKind, Form};
use crate::console::frame::{page, page_as};
use crate::console::options::{
    CONTACT, DROP, EXCLUDE, EXTRACT, EXTRACT_MODE, FIELDS, IGNORE_NOFOLLOW, INCLUDE, MARKDOWN_LINKS, MAX_DEPTH,
    MAX_PAGES, SCOPE, SELECT, TRAP_LIMIT,
};
use crate::console::words::{self, Amount, Badged, Moment, Prose};
use crate::own_thread::on_own_thread;
use crate::problem::Result;

const SINCE: Field = Field::new("since", "Only pages since", FieldKind::Text).hint("A date, or a time ago such as 2h.");
const DOMAIN: Field = Field::new("domain", "Only pages of", FieldKind::Text).hint("A domain or a host.");

struct ReplayTab {
    what: ReplayKind,
    name: &'static str,
    about: &'static str,
}

const REPLAYS: [ReplayTab; 3] = [
    ReplayTab {
        what: ReplayKind::Pages,
        name: "Pages",
        about: "Reads the stored pages again, for instance to add their text. No site gets a request.",
    },
    ReplayTab {
        what: ReplayKind::Links,
        name: "Links",
        about: "Applies wider rules to the links that were found, and crawls only the URLs that are new.",
    },
    ReplayTab {
        what: ReplayKind::Dead,
        name: "Dead letters",
        about: "Gives the messages that a stage could not handle another try.",
    },
];

#[derive(Deserialize)]
pub struct Chosen {
    what: Option<ReplayKind>,
}

#[derive(Template)]
#[template(path = "job/replay.html")]
struct ReplayPage {
    head: JobHeader,
    what: ReplayKind,
    form: Form,
    replayed: Option<Replayed>,
}

fn option_fields(what: ReplayKind) -> &'static [Field] {
    match what {
        ReplayKind::Pages => &[EXTRACT, EXTRACT_MODE, SELECT, DROP, FIELDS, MARKDOWN_LINKS],
        ReplayKind::Links => &[SCOPE, MAX_PAGES, MAX_DEPTH, TRAP_LIMIT, CONTACT, INCLUDE, EXCLUDE, IGNORE_NOFOLLOW],
        ReplayKind::Dead => &[],
    }
}

fn fields(what: ReplayKind) -> Vec<&'static Field> {
    let filters: &[Field] = if what == ReplayKind::Dead { &[] } else { &[SINCE, DOMAIN] };
    option_fields(what).iter().chain(filters).collect()
}

impl ReplayPage {
    fn fields(&self) -> Vec<&'static Field> {
        fields(self.what)
    }
}

pub async fn show(head: JobHeader, Query(chosen): Query<Chosen>) -> Result<Response> {
    let options = &head.job().options;
    let form = Form::showing(&JobOptions { extract: options.text_form().or(Some(Extract::Text)), ..options.clone() });
    page(&ReplayPage { head, what: chosen.what.unwrap_or(ReplayKind::Pages), form, replayed: None })
}

pub async fn run(
    Extension(control): Extension<Control>,
    mut head: JobHeader,
    Query(chosen): Query<Chosen>,
    body: Bytes,
) -> Result<Response> {
    let what = chosen.what.unwrap_or(ReplayKind::Pages);
    let job = head.job().clone();
    let mut form = Form::posted(&body);
    let changeable: Vec<_> = option_fields(what).iter().collect();
    let options = form.changes(&changeable, &job.options);
    let mut replayed = None;
    if form.is_valid() {
        let request = ReplayRequest { what, since: form.given(&SINCE), domain: form.given(&DOMAIN), options };
        let replay = Replay::new(&control);
        let result = on_own_thread(async move || replay.run(job, &request).await).await;
        replayed = form.keep_input_error(&fields(what), result)?;
        head.status.job = control.find(Some(head.job().id.as_str())).await?;
    }
    page_as(form.status(), &ReplayPage { head, what, form, replayed })
}
