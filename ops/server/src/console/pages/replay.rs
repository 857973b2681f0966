//! Sending a job's stored pages, their links, or its dead letters through the pipeline again.

use askama::Template;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::response::Response;
use seine_control::Control;
use seine_control::replay::{Replay, ReplayRequest, Replayed, What};
use seine_model::job::{Extract, JobOptions};
use serde::Deserialize;

use super::head::Head;
use crate::apart::apart;
use crate::console::form::{Field, Form, Kind};
use crate::console::frame::{page, page_as};
use crate::console::options::{CONTACT, EXCLUDE, EXTRACT, INCLUDE, MAX_DEPTH, MAX_PAGES, SCOPE, TRAP_LIMIT};
use crate::console::words::{self, Amount, Badged, Moment, Prose};
use crate::problem::Result;

const SINCE: Field = Field::new("since", "Only pages since", Kind::Text).hint("A date, or a time ago such as 2h.");
const DOMAIN: Field = Field::new("domain", "Only pages of", Kind::Text).hint("A domain or a host.");

const REPLAYS: [(What, &str, &str); 3] = [
    (What::Pages, "Pages", "Reads the stored pages again, for instance to add their text. No site gets a request."),
    (What::Links, "Links", "Applies wider rules to the links that were found, and crawls only the URLs that are new."),
    (What::Dead, "Dead letters", "Gives the messages that a stage could not handle another try."),
];

#[derive(Deserialize)]
pub struct Chosen {
    what: Option<What>,
}

#[derive(Template)]
#[template(path = "job/replay.html")]
struct ReplayPage {
    head: Head,
    what: What,
    form: Form,
    replayed: Option<Replayed>,
}

fn option_fields(what: What) -> &'static [Field] {
    match what {
        What::Pages => &[EXTRACT],
        What::Links => &[SCOPE, MAX_PAGES, MAX_DEPTH, TRAP_LIMIT, CONTACT, INCLUDE, EXCLUDE],
        What::Dead => &[],
    }
}

fn fields(what: What) -> Vec<&'static Field> {
    let filters: &[Field] = if what == What::Dead { &[] } else { &[SINCE, DOMAIN] };
    option_fields(what).iter().chain(filters).collect()
}

impl ReplayPage {
    fn fields(&self) -> Vec<&'static Field> {
        fields(self.what)
    }
}

pub async fn show(head: Head, Query(Chosen { what }): Query<Chosen>) -> Result<Response> {
    let options = &head.job().options;
    let form = Form::showing(&JobOptions { extract: options.extract.or(Some(Extract::Text)), ..options.clone() });
    page(&ReplayPage { head, what: what.unwrap_or(What::Pages), form, replayed: None })
}

pub async fn run(
    State(control): State<Control>,
    mut head: Head,
    Query(Chosen { what }): Query<Chosen>,
    body: Bytes,
) -> Result<Response> {
    let (what, mut form, job) = (what.unwrap_or(What::Pages), Form::posted(&body), head.job().clone());
    let (options, mut replayed) = (form.changes(&Vec::from_iter(option_fields(what)), &job.options), None);
    if form.is_sound() {
        let request = ReplayRequest { what, since: form.given(&SINCE), domain: form.given(&DOMAIN), options };
        let replay = control.clone();
        replayed =
            form.absorb(&fields(what), apart(async move || Replay::new(&replay).run(job, &request).await).await)?;
        head.status.job = control.find(Some(head.job().id.as_str())).await?;
    }
    page_as(form.status(), &ReplayPage { head, what, form, replayed })
}
