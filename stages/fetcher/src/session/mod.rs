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
        let Some(received) = exchange.received() else { return Ok(exchange) };
        // Many sites send whoever asks for a robots.txt or a sitemap that they lack to their login page.
        let is_guessed = matches!(target.lineage.kind, Kind::Robots | Kind::Sitemap);
        if is_guessed || !asks_for_login(self.job, url, received, login_url.as_ref()) {
            if target.lineage.kind == Kind::Page && received.status == 200 && self.job.options.keeps_cookies() {
                self.cookies.session.last_page = Some(target.url.clone());
            }
            return Ok(exchange);
        }

        exchange.permit = None;
        let Some(login_url) = login_url else {
            let checked = self.check_session(target).await;
            if checked.is_err() {
                self.note_side_request(target, &exchange);
            }
            return checked.map(|()| exchange);
        };
        self.note_side_request(target, &exchange);
        self.log_in(&login_url).await?;
        // If the site asks again, this account may not see the page, and that is the page's answer.
        self.get_or_check(target).await.ok_or(Setback::Interrupted)
    }

    /// One page may ask for a login because this account may not see it. The session has ended only if a page that we
    /// have been given now asks too.
    async fn check_session(&mut self, target: &Target) -> Result<(), Setback> {
        let linking_page = target.lineage.source_url.clone().filter(|_| target.lineage.hops == 0);
        let mut pages = Vec::from_iter(linking_page.into_iter().chain(self.cookies.session.last_page.clone()));
        pages.dedup();
        for page in pages.iter().filter_map(|page| url::parse(page)) {
            if url::domain(&page) != self.visit.domain || !secrets::may_be_sent(self.job, &page) {
                continue;
            }
            let response = self.side_request(page, None, Verb::Get).await?;
            if asks_for_login(self.job, &response.url, &response.received, None) {
                return Err(Setback::LoggedOut(format!(
                    "the session has ended: {} now asks for a login",
                    response.url
                )));
            }
        }
        Ok(())
    }

    /// `from` is the page that leads to it.
    async fn side_request(&mut self, url: Url, from: Option<&Url>, verb: Verb<'_>) -> Result<SideResponse, Setback> {
        let seed = Lineage::seed(false);
        let target = Target {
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

fn asks_for_login(job: &Job, url: &Url, received: &Received, login_url: Option<&Url>) -> bool {
    if session::asks_for_login(url, received.status, redirect_target(url, received).as_ref(), login_url) {
        return true;
    }
    // Some sites show the form in place of the page.
    let fields = &job.options.login_fields;
    login_url.is_some() && form_in(job, url, received).is_some_and(|form| form.asks_again_for(fields))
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
