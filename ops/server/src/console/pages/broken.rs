//! The report `broken`, by URL: what is broken, and the pages to mend.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use seine_control::report_views::{BrokenUrl, BrokenUrls};
use seine_reports::{Comparison, Name};
use serde::Deserialize;
use tokio::time::timeout;

use super::job_header::JobHeader;
use crate::console::answer_cache::{DependsOn, PATIENCE};
use crate::console::early_flush::Needs;
use crate::console::frame::page;
use crate::console::links::{self, Pager};
use crate::console::words::{Amount, Badged, Moment};
use crate::console::{Console, ConsoleState};
use crate::problem::Result;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    /// Only this one.
    url: String,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "job/broken.html")]
struct Broken<'a> {
    head: &'a JobHeader,
    shown: &'a [&'a BrokenUrl],
    pager: Pager,
    is_one: bool,
    is_partial: bool,
}

pub async fn show(
    Extension(console): Extension<Console>,
    head: JobHeader,
    Query(view): Query<View>,
) -> Result<Response> {
    let control = &console.control;
    let ConsoleState { caches, early_flushes, .. } = &*console.state;
    early_flushes.request(control, &head.status, Needs::Bodies).await;
    let asking =
        caches.broken_urls.ask(control, &head.job().id, String::new(), DependsOn::Archive, async |crawl, _| {
            Ok(BrokenUrls::of(crawl.report(Name::Broken, &Comparison::default()).await?)?)
        });
    let Ok(all) = timeout(PATIENCE, asking.await?).await else { return head.working("broken") };
    let all = all?;
    let is_one = !view.url.is_empty();
    let found: Vec<_> = all.list.iter().filter(|broken| !is_one || broken.url == view.url).collect();
    let address = links::with_query(&format!("{}/broken", head.path), [("url", &*view.url)]);
    let pager = Pager::new(address, view.page, found.len());
    page(&Broken { head: &head, shown: &found[pager.range()], pager, is_one, is_partial: all.is_partial })
}
