//! What the rows of a job, and of those that it continues, say about its frontier.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::Result;
use seine_archive::{Archive, PartsFile, RowParts};
use seine_frontier::{Tally, TimedPage};
use seine_model::job::{Job, JobId, JobOptions};
use seine_model::message::LinkGroup;
use seine_model::row::{Cause, Outcome, Part, Truncation, Verdict, Withdrawal, join_rules};
use seine_model::url::{self, Kind, Lineage, Source, Url};
use seine_rules::{bare_domains, findings, identity, ignored_parameters};

use crate::SelectedPages;
use crate::lost_robots::Origins;
use crate::redirect_cycles::Redirects;
use crate::seed_links::SitemapSearches;

/// Of assets, only these types have links.
const TYPES_WITH_LINKS: [&str; 2] = ["css", "html"];

#[derive(Default)]
pub struct History {
    /// Of the job's own rows.
    pub tally: Tally,
    /// Each name under which the filter must know a URL that needs no request, with the URL's domain.
    pub seen: Vec<(String, String)>,
    /// Where seeds' redirects ended.
    pub redirected_seeds: Vec<Url>,
    /// The stored responses whose links are to be read again, by the job that has them.
    pub pages: Vec<(JobId, SelectedPages)>,
    /// The URLs that no stored response need lead to.
    pub links: Vec<LinkGroup>,
    pub sitemap_searches: SitemapSearches,
    /// Those of the job's own pages that it may audit.
    pub timed_pages: Vec<TimedPage>,
    /// The URLs that have a row in the jobs that were read so far.
    urls: HashSet<u128>,
    /// Of the job's own rows.
    redirects: Redirects,
    /// Of the job's own rows too.
    origins: Origins,
}

impl History {
    /// `earlier` are the jobs that it continues, newest first. It withdraws those of the job's rows that cannot stay.
    pub async fn read(archive: &Archive, job: &Job, earlier: &[JobId]) -> Result<Self> {
        let mut lost_urls = Vec::new();
        let mut history = loop {
            let (history, mut withdrawn) = Self::of_own_rows(archive, job).await?;
            // Only a browser can make its request again, since the archive has no body and no header of it.
            let is_requested_alone = |verdict: &&Verdict| {
                let lineage = &verdict.lineage;
                lineage.kind != Kind::Robots && !lineage.is_redirect_revisit() && lineage.request.is_none()
            };
            lost_urls.extend(withdrawn.iter().filter(is_requested_alone).map(link_to));
            // What led to a cycle's start does so again, and the rest must follow from there with its cookies.
            withdrawn.extend(history.redirects.in_cycles());
            if withdrawn.is_empty() {
                break history;
            }
            // Without a withdrawn redirect revisit an earlier verdict counts again, so the rows are read once more.
            store_withdrawals(archive, &job.id, &withdrawn).await?;
        };
        history.links.extend(lost_urls);
        history.origins.ask_for_lost_robots_txt(&mut history.tally);
        for id in earlier {
            history.add_earlier_job(archive, job, id).await?;
        }
        Ok(history)
    }

    /// Also gives the verdicts that must make no row.
    async fn of_own_rows(archive: &Archive, job: &Job) -> Result<(Self, Vec<Verdict>)> {
        let mut history = Self::default();
        let mut pages = SelectedPages::default();
        let mut withdrawn = Vec::new();
        let mut add_row = |parts: RowParts| {
            if parts.is_whole() && history.is_first_row(&parts.verdict) {
                count(&mut history.tally, &parts.verdict, &job.options);
                history.redirects.add(&parts);
                history.origins.add(&parts.verdict);
                history.timed_pages.extend(TimedPage::of(job, &parts.verdict));
                history.add_done(parts, &job.id, job, &mut pages);
            } else {
                withdrawn.push(parts.verdict);
            }
            Ok(())
        };
        archive.read_parts_by_row(&job.id, &mut add_row).await?;
        // The sitemaps that a lost robots.txt names are found only when the seed is fetched.
        let seeds = history.sitemap_searches.seeds();
        withdrawn.extend(seeds.filter(|seed| history.origins.lacks_robots_row(seed)).cloned());
        history.pages.push((job.id.clone(), pages));
        Ok((history, withdrawn))
    }

    async fn add_earlier_job(&mut self, archive: &Archive, job: &Job, id: &JobId) -> Result<()> {
        let mut pages = SelectedPages::default();
        let mut add_row = |parts: RowParts| {
            let verdict = &parts.verdict;
            if !self.is_first_row(verdict) {
                return Ok(());
            }
            let lacks_rendering = awaits_rendering(&parts, &job.options) || has_faulty_rendering(&parts);
            let is_retried = job.is_retry && (is_worth_a_retry(verdict) || !parts.is_whole() || lacks_rendering);
            if !is_retried {
                self.add_done(parts, id, job, &mut pages);
            } else if verdict.lineage.kind != Kind::Robots && verdict.lineage.request.is_none() {
                self.links.push(link_to(verdict));
            }
            Ok(())
        };
        archive.read_parts_by_row(id, &mut add_row).await?;
        self.pages.push((id.clone(), pages));
        Ok(())
    }

    fn is_first_row(&mut self, verdict: &Verdict) -> bool {
        self.urls.insert(join_rules::url_key(&verdict.url, verdict.lineage.kind))
    }

    /// Notes a URL that is not to be requested again, and what follows from it.
    fn add_done(&mut self, parts: RowParts, job: &JobId, rebuilt: &Job, pages: &mut SelectedPages) {
        let options = &rebuilt.options;
        let is_own_row = *job == rebuilt.id;
        let verdict = &parts.verdict;
        let lineage = verdict.lineage.clone();
        let Some(url) = url::parse(&verdict.url) else { return };
        if lineage.kind == Kind::Robots {
            return self.sitemap_searches.add_robots_txt(&parts.into_row(job));
        }
        // A browser can be given only the responses of its own job, so an earlier job's assets must not pass for seen.
        if is_own_row || lineage.kind != Kind::Asset || !options.renders() {
            for name in names_in_filter(&verdict.url, &lineage, options) {
                self.seen.push((name, url::domain(&url).to_owned()));
            }
        }
        if lineage.is_seed() && lineage.hops > 0 && findings::is_reached(verdict) {
            self.redirected_seeds.push(url);
        }
        if options.wants_sitemaps() {
            self.sitemap_searches.add_seed(verdict);
        }
        self.links.extend(bare_domains::http_fallback(verdict));
        if verdict.cause() == Some(Cause::Robots)
            && let Some((plain_url, lineage)) =
                identity::plain_replacement(&verdict.url, &lineage, &options.ignore_params)
        {
            self.links.push(LinkGroup::new(format!("instead of {}", verdict.url), lineage, vec![plain_url]));
        }
        if may_have_links(verdict) {
            let awaits_rendering = is_own_row && awaits_rendering(&parts, options);
            pages.add_with_lineage(&parts.into_row(job), Lineage { chain: None, ..lineage }, awaits_rendering);
        }
    }
}

/// The names under which a job's filter knows a URL that it has admitted.
pub fn names_in_filter(url: &str, lineage: &Lineage, options: &JobOptions) -> Vec<String> {
    if lineage.kind == Kind::Asset && options.renders() {
        return vec![identity::name_when_loaded(url)];
    }
    if lineage.kind == Kind::Link {
        return vec![identity::name_when_checked(url)];
    }
    let mut names = vec![url.to_owned()];
    if lineage.kind == Kind::Page
        && let Cow::Owned(key) = ignored_parameters::key(url, &options.ignore_params)
    {
        names.push(key);
    }
    if lineage.source == Source::Redirect {
        names.push(identity::name_when_taken(url));
    }
    names
}

/// Whether the URL has ended for a reason that may have passed.
fn is_worth_a_retry(verdict: &Verdict) -> bool {
    if matches!(verdict.cause(), Some(Cause::RobotsUnavailable | Cause::BotWall | Cause::SetAside)) {
        return true;
    }
    match &verdict.response {
        Some(facts) => {
            matches!(facts.status, 408 | 429 | 500..) || facts.truncated.is_some_and(Truncation::is_transient)
        }
        // Its site has a row of its own over HTTP.
        None => verdict.outcome == Outcome::Failed && bare_domains::http_fallback(verdict).is_none(),
    }
}

fn awaits_rendering(parts: &RowParts, options: &JobOptions) -> bool {
    let verdict = &parts.verdict;
    let has_content = verdict.response.as_ref().is_some_and(|facts| findings::has_content(verdict, facts));
    let is_decided = parts.parsed.as_ref().is_some_and(|parsed| parsed.rendering.is_some());
    options.renders() && verdict.lineage.kind == Kind::Page && has_content && !is_decided
}

fn has_faulty_rendering(parts: &RowParts) -> bool {
    parts
        .parsed
        .as_ref()
        .and_then(|parsed| parsed.rendering.as_ref())
        .is_some_and(|rendering| rendering.fault.is_some())
}

fn may_have_links(verdict: &Verdict) -> bool {
    let Some(facts) = &verdict.response else { return false };
    let has_type_with_links = |name: &str| TYPES_WITH_LINKS.iter().any(|kind| name.to_ascii_lowercase().contains(kind));
    match verdict.lineage.kind {
        _ if facts.is_redirect() => true,
        Kind::Link => false,
        Kind::Asset => facts.content_type.as_deref().is_none_or(has_type_with_links),
        Kind::Page | Kind::Sitemap | Kind::Robots => true,
    }
}

fn link_to(verdict: &Verdict) -> LinkGroup {
    let lineage = Lineage { chain: None, ..verdict.lineage.clone() };
    LinkGroup::new(format!("again {}", verdict.url), lineage, vec![verdict.url.clone()])
}

/// Counts a row as settling its lease did.
fn count(tally: &mut Tally, verdict: &Verdict, options: &JobOptions) {
    let lineage = &verdict.lineage;
    tally.admitted += 1;
    match verdict.outcome {
        Outcome::Fetched => tally.fetched += 1,
        Outcome::Failed => tally.failed += 1,
        Outcome::Refused => tally.refused += 1,
    }
    let is_charged = lineage.kind == Kind::Page && verdict.attempts > 0;
    tally.pages += u64::from(lineage.kind == Kind::Page && verdict.outcome == Outcome::Fetched);
    tally.charged_done += u64::from(is_charged);
    tally.reached += u64::from(findings::is_reached(verdict));
    // The archive keeps only the last hop of a chain of redirects.
    let previous_hop = lineage.source_url.as_deref().filter(|_| lineage.hops > 0);
    tally.findings.add_verdict(verdict, previous_hop, options.warm_cache);

    if let Some(reason) = &verdict.reason {
        if lineage.is_seed() && verdict.response.is_none() {
            tally.seed_error = Some(format!("{}: {reason}", verdict.url));
        }
        if reason.is(Cause::BotWall) && lineage.kind != Kind::Sitemap {
            tally.bot_wall = Some(reason.detail.clone());
        }
    }
    if let Some(url) = url::parse(&verdict.url) {
        let domain = tally.domains.entry(url::domain(&url).to_owned()).or_default();
        domain.pages += u64::from(is_charged);
        domain.delay_ms = domain.delay_ms.max(verdict.delay_ms);
        if lineage.kind == Kind::Robots {
            domain.robots_urls.push(verdict.url.clone());
        }
    }
}

async fn store_withdrawals(archive: &Archive, job: &JobId, verdicts: &[Verdict]) -> Result<()> {
    let mut file = PartsFile::new(job);
    for verdict in verdicts {
        file.append(&Part::Withdrawal(Withdrawal { capture: verdict.capture.clone() }))?;
    }
    archive.store(&file.finish()?).await
}
