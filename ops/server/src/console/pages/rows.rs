//! A job's rows: searched, filtered, sorted and paged.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use seine_control::index::{Index, IndexedRow, Order, Search};
use seine_export::Filter;
use serde::Deserialize;

use super::job_header::JobHeader;
use crate::console::Console;
use crate::console::early_flush::Needs;
use crate::console::frame::page;
use crate::console::links::{self, PAGE_SIZE, Pager};
use crate::console::words::{self, Amount, Badged, Moment};
use crate::own_thread::on_own_thread;
use crate::problem::{Problem, Result};

const STATUSES: [(&str, &str); 7] = [
    ("", "Any status"),
    ("2xx", "2xx: success"),
    ("3xx", "3xx: redirect"),
    ("4xx", "4xx: client error"),
    ("5xx", "5xx: server error"),
    ("failed", "Failed: no response"),
    ("refused", "Refused by a rule"),
];
const KINDS: [(&str, &str); 6] = [
    ("", "Any kind"),
    ("page", "Pages"),
    ("asset", "Assets"),
    ("sitemap", "Sitemaps"),
    ("robots", "robots.txt"),
    ("link", "Checked links"),
];
const COLUMNS: [(Order, &str); 6] = [
    (Order::Status, "Status"),
    (Order::Url, "URL"),
    (Order::Depth, "Depth"),
    (Order::Bytes, "Size"),
    (Order::Time, "Time"),
    (Order::Fetched, "Fetched"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    q: String,
    /// A status, a class of them, or an outcome that has none.
    status: String,
    kind: String,
    sort: Order,
    descending: bool,
    page: Option<usize>,
}

#[derive(Template)]
#[template(path = "job/rows.html")]
struct Rows<'a> {
    head: &'a JobHeader,
    view: &'a View,
    lines: Vec<IndexedRow<'a>>,
    pager: Pager,
    is_partial: bool,
}

struct Heading {
    label: &'static str,
    name: String,
    link: String,
    /// As `aria-sort` has it.
    direction: &'static str,
}

pub async fn show(
    Extension(console): Extension<Console>,
    head: JobHeader,
    Query(view): Query<View>,
) -> Result<Response> {
    let search = view.search().map_err(Problem::bad_input)?;
    console.state.early_flushes.request(&console.control, &head.status, Needs::Rows).await;
    let rendering = on_own_thread(async move || {
        let render = |index: &Index| {
            let wanted = view.page.unwrap_or(1).saturating_sub(1).saturating_mul(PAGE_SIZE);
            let mut found = index.search(&search, wanted, PAGE_SIZE);
            let pager = Pager::new(view.link(&head, view.sort, view.descending), view.page, found.count);
            if pager.range().start != wanted {
                found = index.search(&search, pager.range().start, PAGE_SIZE);
            }
            page(&Rows { head: &head, view: &view, lines: found.rows, pager, is_partial: index.is_partial })
        };
        Ok(console.state.indexes.with(console.control.archive().await?, &head.job().id, render).await?)
    });
    rendering.await?
}

impl View {
    fn search(&self) -> Result<Search, String> {
        let given = |value: &String| Some(value.clone()).filter(|value| !value.is_empty());
        let (outcome, status) = match self.status.as_str() {
            "failed" | "refused" => (given(&self.status), None),
            _ => (None, given(&self.status)),
        };
        let selection = Filter { outcome, status, kind: given(&self.kind), ..Filter::default() }.parse()?;
        Ok(Search { words: self.q.clone(), selection, order: self.sort, is_descending: self.descending })
    }

    fn is_filtered(&self) -> bool {
        [&self.q, &self.status, &self.kind].iter().any(|value| !value.is_empty())
    }

    fn link(&self, head: &JobHeader, sort: Order, descending: bool) -> String {
        let sort = words::name(sort);
        let descending = if descending { "true" } else { "" };
        let filters = [("q", &*self.q), ("status", &self.status), ("kind", &self.kind)];
        let order = [("sort", &*sort), ("descending", descending)];
        links::with_query(&format!("{}/rows", head.path), filters.into_iter().chain(order))
    }
}

impl Rows<'_> {
    /// With the one status that a link has asked for.
    fn statuses(&self) -> Vec<(&str, &str)> {
        let asked = self.view.status.as_str();
        let mut statuses = STATUSES.to_vec();
        if statuses.iter().all(|(value, _)| *value != asked) {
            statuses.push((asked, asked));
        }
        statuses
    }

    fn headings(&self) -> [Heading; 6] {
        COLUMNS.map(|(order, label)| {
            let (direction, then_descending) = match (self.view.sort == order, self.view.descending) {
                (true, true) => ("descending", false),
                (true, false) => ("ascending", true),
                // The largest, the slowest and the errors are what people look for.
                (false, _) => ("none", !matches!(order, Order::Url | Order::Depth)),
            };
            Heading {
                label,
                name: words::name(order),
                link: self.view.link(self.head, order, then_descending),
                direction,
            }
        })
    }
}
