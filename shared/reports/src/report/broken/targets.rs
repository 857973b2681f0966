//! The URLs that are broken, or that could not be judged, themselves or at the end of their redirects.

use std::collections::HashMap;

use anyhow::Result;
use seine_model::row::{Cause, Outcome, Reason, ReasonCode, Row};
use seine_model::url::{Kind, Source};
use seine_rules::link_checks;
use serde::Serialize;

use super::unrequested::RequestedUrls;
use crate::Crawl;
use crate::graph::Via;
use crate::redirect_paths::{PathEnd, RedirectPath, UrlOutcome};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Broken,
    /// We were not let in, which says nothing of what a visitor would get.
    Unchecked,
}

/// Where a visitor who asks for some URL ends.
pub struct Breakage {
    pub judgement: Judgement,
    pub url: String,
    pub status: Option<u16>,
    pub reason: Option<Reason>,
    /// How the crawl came to the URL that was asked for.
    pub(super) found_via: Via,
    pub(super) found_on: Option<String>,
}

#[derive(Default)]
pub struct Targets {
    /// By the URL that is asked for.
    pub by_url: HashMap<String, Breakage>,
    /// With `check_links`, where each page's redirects end, since a link's fragment goes along.
    pub redirect_ends: HashMap<String, String>,
    /// For a report that lists the links which were not requested.
    pub requested: Option<RequestedUrls>,
}

pub async fn find(crawl: &Crawl<'_>, wanted: &[Judgement]) -> Result<Targets> {
    let checks_links = crawl.job.options.check_links;
    let judge = |outcome: &UrlOutcome| judge(outcome, checks_links).filter(|judgement| wanted.contains(judgement));

    let mut by_url = HashMap::new();
    let mut requested = (checks_links && wanted.contains(&Judgement::Unchecked)).then(RequestedUrls::default);
    let mut add_row = |row: &Row| {
        if let Some(requested) = &mut requested {
            requested.add(crawl, &row.url);
        }
        // Each origin may lack a robots.txt, or a sitemap whose name we have guessed, and nothing is wrong with that.
        if let Some(judgement) = judge(&UrlOutcome::of(row))
            && row.kind != Kind::Robots
        {
            let lineage = row.lineage();
            let breakage = Breakage {
                judgement,
                url: row.url.clone(),
                status: row.status,
                reason: row.reason.clone(),
                found_via: if lineage.is_guess() { Via::Sitemap } else { Via::of(&lineage) },
                found_on: lineage.source_url,
            };
            by_url.insert(row.url.clone(), breakage);
        }
        Ok(())
    };
    let mut redirected = Targets::default();
    let mut add_path = |path: RedirectPath, end: PathEnd| {
        if checks_links && path.kind == Kind::Page {
            redirected.redirect_ends.insert(path.start.clone(), path.last().to_owned());
        }
        if let Some(breakage) = of_redirects(&path, end, judge) {
            redirected.by_url.insert(path.start, breakage);
        }
        Ok(())
    };
    crawl.redirect_paths(&mut add_row, &mut add_path).await?;
    by_url.extend(redirected.by_url);
    Ok(Targets { by_url, requested, ..redirected })
}

/// `None` for a URL that is sound, or that the user has excluded.
fn judge(outcome: &UrlOutcome, checks_links: bool) -> Option<Judgement> {
    let has_cause = |cause: Cause| outcome.reason.as_ref().is_some_and(|reason| reason.is(cause));
    if checks_links && outcome.status.is_some_and(link_checks::is_no_judgement) {
        Some(Judgement::Unchecked)
    } else if outcome.is_broken() {
        Some(Judgement::Broken)
    } else if (outcome.outcome != Outcome::Fetched && !has_cause(Cause::Exclude)) || has_cause(Cause::BotWall) {
        Some(Judgement::Unchecked)
    } else {
        None
    }
}

fn of_redirects(
    path: &RedirectPath,
    end: PathEnd,
    judge: impl Fn(&UrlOutcome) -> Option<Judgement>,
) -> Option<Breakage> {
    let found_via = if path.kind == Kind::Page && path.source == Source::Seed { Via::Seed } else { Via::Redirect };
    let never_ends = match end {
        PathEnd::Reached(last) => {
            let judgement = judge(&last)?;
            let url = path.last().to_owned();
            return Some(Breakage {
                judgement,
                url,
                status: last.status,
                reason: last.reason,
                found_via,
                found_on: None,
            });
        }
        PathEnd::NotFollowed => return None,
        PathEnd::Loop => Reason::new(ReasonCode::RedirectLoop, "its redirects go round in a circle"),
        PathEnd::TooLong => Reason::new(ReasonCode::RedirectHops, "more redirects than a browser follows"),
    };
    Some(Breakage {
        judgement: Judgement::Broken,
        url: path.start.clone(),
        status: path.statuses.first().copied(),
        reason: Some(never_ends),
        found_via,
        found_on: None,
    })
}
