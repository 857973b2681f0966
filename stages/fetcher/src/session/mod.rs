//! Keeping a job logged in: before its first request, and again whenever the site asks who we are.

mod login;

use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use seine_content::login_form::{FormPage, LoginForm};
use seine_model::job::Job;
use seine_model::message::{Permission, Target};
use seine_model::row::{Cause, FetchError};
use seine_model::url::{self, Kind, Lineage, Url};
use seine_rules::{secrets, session};

use crate::capture::header_text;
use crate::http_client::Received;
use crate::request::Verb;
use crate::visit_requests::{Exchange, VisitRequests};

/// A site may answer a wrong password with no sign that we know. More tries than this might lock the account.
const MOST_VAIN_LOGINS: u8 = 2;

/// Why the target's own request is not made, or its response is not kept.
enum Setback {
    /// The lease or an outage allows no more requests.
    Interrupted,
    /// It may pass, and the target is retried as after an error of its own.
    Error(FetchError),
    LoggedOut(String),
}

/// The response to a request that is no target's.
struct SideResponse {
    url: Url,
    received: Received,
}

impl<'a> VisitRequests<'a> {
    pub async fn fetch_in_session(&mut self, target: &Target) -> Option<Exchange<'a>> {
        let Some(url) = url::parse(&target.url).filter(|url| secrets::may_be_sent(self.job, url)) else {
            return self.get_or_check(target).await;
        };
        let error = match self.fetch_with_credentials(target, &url).await {
            Ok(exchange) => return Some(exchange),
            Err(Setback::Interrupted) => return None,
            Err(Setback::Error(error)) => error,
            Err(Setback::LoggedOut(cause)) => {
                self.cookies.session.failure = Some(cause.clone());
                // The failure is told of the first page. A robots.txt without a response would forbid them all.
                if target.lineage.kind == Kind::Robots {
                    return self.get_or_check(target).await;
                }
                FetchError::new(Cause::LoggedOut, cause)
            }
        };
        Some(Exchange::without_request(Some(Err(error))))
    }

    async fn fetch_with_credentials(&mut self, target: &Target, url: &Url) -> Result<Exchange<'a>, Setback> {
        if let Some(cause) = &self.cookies.session.failure {
            return Err(Setback::LoggedOut(cause.clone()));
        }
        let login_url = session::login_url_on(&self.visit.domain, self.job);
        if let Some(login_url) = login_url.as_ref().filter(|_| !self.cookies.session.is_logged_in) {
            self.log_in(login_url).await?;
        }
        let mut exchange = self.get_or_check(target).await.ok_or(Setback::Interrupted)?;
        // Many sites send whoever asks for a robots.txt or a sitemap that they lack to their login page.
        let is_guessed = matches!(target.lineage.kind, Kind::Robots | Kind::Sitemap);
        // A script may only be asking whether it is logged in, and the pages show it if the session has ended.
        if is_guessed || target.lineage.request.is_some() || !self.asks_for_login(target, url, &exchange) {
            return Ok(exchange);
        }

        exchange.permit = None;
        let is_worth_a_login = login_url.is_some() && self.cookies.session.vain_logins < MOST_VAIN_LOGINS;
        let lost_page = if is_worth_a_login { Ok(None) } else { self.page_that_asks_now(target).await };
        if !is_worth_a_login && matches!(lost_page, Ok(None)) {
            // This account may not see the page, and that is the page's answer.
            return Ok(exchange);
        }
        self.note_side_request(target, &exchange);
        let lost_page = lost_page?;
        let has_ended = |page| Setback::LoggedOut(format!("the session has ended: {page} now asks for a login"));
        let Some(login_url) = login_url else { return Err(has_ended(lost_page.as_ref().unwrap_or(url))) };
        self.log_in(&login_url).await?;

        let exchange = self.get_or_check(target).await.ok_or(Setback::Interrupted)?;
        if !self.asks_for_login(target, url, &exchange) {
            self.cookies.session.vain_logins = 0;
            return Ok(exchange);
        }
        self.cookies.session.vain_logins = self.cookies.session.vain_logins.saturating_add(1);
        let has_got_nothing = target.lineage.depth == 0 && self.cookies.session.last_page.is_none();
        if has_got_nothing || lost_page.is_some() {
            self.note_side_request(target, &exchange);
            return Err(Setback::LoggedOut(format!(
                "the login at {login_url} has failed: {url} still asks for one, so the name or the password is \
                 probably wrong"
            )));
        }
        Ok(exchange)
    }

    /// Notes a page that does not as the last one that we have been given.
    fn asks_for_login(&mut self, target: &Target, url: &Url, exchange: &Exchange) -> bool {
        let Some(received) = exchange.received() else { return false };
        if sends_to_login(self.job, url, received) || shows_login_form(self.job, url, received) {
            return true;
        }
        if target.lineage.kind == Kind::Page && received.status == 200 && self.job.options.keeps_cookies() {
            self.cookies.session.last_page = Some(target.url.clone());
        }
        false
    }

    /// One page may ask for a login because this account may not see it. The session has ended only if a page that we
    /// have been given now asks too.
    async fn page_that_asks_now(&mut self, target: &Target) -> Result<Option<Url>, Setback> {
        let last_page = self.cookies.session.last_page.clone();
        let linking_page = target.lineage.source_url.clone().filter(|_| target.lineage.hops == 0);
        let mut pages = Vec::from_iter(linking_page.into_iter().chain(last_page.clone()));
        pages.dedup();
        for page in pages.iter().filter_map(|page| url::parse(page)) {
            if url::domain(&page) != self.visit.domain || !secrets::may_be_sent(self.job, &page) {
                continue;
            }
            // Only of that one do we know that it had no such form.
            let is_last_page = last_page.as_deref() == Some(page.as_str());
            let SideResponse { url, received } = self.side_request(page, None, Verb::Get).await?;
            if sends_to_login(self.job, &url, &received)
                || (is_last_page && shows_login_form(self.job, &url, &received))
            {
                return Ok(Some(url));
            }
        }
        Ok(None)
    }

    /// `from` is the page that leads to it.
    async fn side_request(&mut self, url: Url, from: Option<&Url>, verb: Verb<'_>) -> Result<SideResponse, Setback> {
        let seed = Lineage::seed(false);
        let target = Target {
            opt_outs: Vec::new(),
            url: url.to_string(),
            lineage: from.map_or(seed.clone(), |from| seed.link_from(from.as_str())),
            attempts: 0,
            charged: true,
            robots_for: None,
            probes: None,
            previous: None,
            robots_edition: 0,
            permission: Permission::Granted,
        };
        let exchange = self.send(&target, verb).await.ok_or(Setback::Interrupted)?;
        self.note_side_request(&target, &exchange);
        let received = exchange.result.ok_or(Setback::Interrupted)?.map_err(Setback::Error)?;
        Ok(SideResponse { url, received })
    }
}

fn sends_to_login(job: &Job, url: &Url, received: &Received) -> bool {
    let login_url = job.options.login_url.as_deref().and_then(url::parse);
    session::asks_for_login(url, received.status, redirect_target(url, received).as_ref(), login_url.as_ref())
}

/// Some sites show the form in place of the page. For a job without `login_fields`, any form with a password may be it.
fn shows_login_form(job: &Job, url: &Url, received: &Received) -> bool {
    let options = &job.options;
    options.may_log_in() && form_in(job, url, received).is_some_and(|form| form.asks_again_for(&options.login_fields))
}

fn redirect_target(url: &Url, received: &Received) -> Option<Url> {
    let location = received.headers.get(LOCATION).filter(|_| (300..400).contains(&received.status))?;
    url::resolve_location(url.as_str(), location.as_bytes())
}

fn form_in(job: &Job, url: &Url, received: &Received) -> Option<LoginForm> {
    let content_type = header_text(&received.headers, CONTENT_TYPE);
    let content_encoding = header_text(&received.headers, CONTENT_ENCODING);
    let page = FormPage {
        url,
        content_type: content_type.as_deref(),
        content_encoding: content_encoding.as_deref(),
        payload: &received.payload,
    };
    LoginForm::find(&page, &job.options.login_fields)
}
