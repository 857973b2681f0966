//! The domains with the longest queues, those that are blocked, and one domain in full.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use seine_control::Control;
use seine_control::domains::{DelayCause, DomainDetails, RobotsDetail};
use seine_frontier::{BlockedDomains, Restriction};
use seine_model::url::{self, Seed};
use seine_rules::robots::{RobotsPolicy, RobotsRules, Rule};
use serde::Deserialize;

use super::{action, unknown_action};
use crate::console::frame::{page, page_as};
use crate::console::links;
use crate::console::words::{Amount, Prose};
use crate::problem::{Problem, Result};

const MAX_QUEUES: usize = 50;
const MAX_BLOCKED: usize = 100;
const MAX_RULES: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Lookup {
    domain: String,
}

#[derive(Template)]
#[template(path = "domains.html")]
struct Domains {
    queued: Vec<DomainDetails>,
    blocked: Vec<DomainDetails>,
    blocked_count: u64,
    asked: String,
    error: Option<String>,
}

#[derive(Template)]
#[template(path = "domain.html")]
struct DomainPage<'a> {
    details: &'a DomainDetails,
}

trait Explained {
    fn explained(&self) -> &'static str;
}

impl Explained for DelayCause {
    fn explained(&self) -> &'static str {
        match self {
            Self::Job => "The job's delay",
            Self::CrawlDelay => "Crawl-delay in robots.txt",
            Self::Overload => "Slowed, since the site showed strain",
        }
    }
}

/// Of a domain, a host or a URL.
fn domain_in(text: &str) -> Result<String, String> {
    Ok(url::domain(&Seed::parse(&as_url(text.trim()))?.url).to_owned())
}

/// A seed may not be a name without a dot, but a domain may.
fn as_url(text: &str) -> String {
    let is_a_label = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_a_label { format!("http://{text}/") } else { text.to_owned() }
}

pub async fn list(Extension(control): Extension<Control>, Query(lookup): Query<Lookup>) -> Result<Response> {
    control.require_operator("the frontier and its domains")?;
    let mut error = None;
    if !lookup.domain.is_empty() {
        match domain_in(&lookup.domain) {
            Ok(name) => return Ok(Redirect::to(&links::domain(name)).into_response()),
            Err(cause) => error = Some(cause),
        }
    }
    let BlockedDomains { count: blocked_count, names } = control.frontier.blocked_domains(MAX_BLOCKED).await?;
    let (queued, blocked) =
        tokio::try_join!(longest_queues(&control), control.domain_details(&names, RobotsDetail::Pace))?;
    let status = if error.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    page_as(status, &Domains { queued, blocked, blocked_count, asked: lookup.domain, error })
}

async fn longest_queues(control: &Control) -> seine_control::Result<Vec<DomainDetails>> {
    let largest = control.largest_queues(MAX_QUEUES).await?;
    let mut names: Vec<_> = largest.queues.into_iter().map(|queue| queue.domain).collect();
    names.sort();
    names.dedup();
    let mut domains = control.domain_details(&names, RobotsDetail::Pace).await?;
    domains.sort_by_key(|details| std::cmp::Reverse(details.domain.queued));
    Ok(domains)
}

pub async fn show(Extension(control): Extension<Control>, Path(domain): Path<String>) -> Result<Response> {
    let name = domain_in(&domain).map_err(|cause| Problem::bad_input(format!("the domain is not valid: {cause}")))?;
    page(&DomainPage { details: &control.domain_details(&[name], RobotsDetail::Rules).await?[0] })
}

pub async fn restrict(
    Extension(control): Extension<Control>,
    Path(domain): Path<String>,
    body: Bytes,
) -> Result<Redirect> {
    let restriction = match action(&body).as_str() {
        "block" => Restriction::Block,
        "unblock" => Restriction::Unblock,
        _ => return Err(unknown_action("block or unblock")),
    };
    Ok(Redirect::to(&links::domain(control.restrict(&as_url(&domain), restriction).await?.domain)))
}
