//! Submitting a job's login form as a browser would, and judging whether the site has taken it.

use seine_content::login_form::LoginForm;
use seine_model::row::{Cause, FetchError};
use seine_model::url::{self, MAX_REDIRECT_HOPS, Url};
use seine_rules::session;

use super::{Setback, SideResponse, form_in, redirect_target};
use crate::request::Verb;
use crate::visit_requests::VisitRequests;

/// A message names at most this many of a form's fields, each cut to this length.
const MOST_NAMED_FIELDS: usize = 10;
const MOST_NAME_CHARS: usize = 50;

impl VisitRequests<'_> {
    pub(super) async fn log_in(&mut self, login_url: &Url) -> Result<(), Setback> {
        let failed = |cause: String| Setback::LoggedOut(format!("the login at {login_url} has failed: {cause}"));
        let job = self.job;
        let given = &job.options.login_fields;

        let first = self.side_request(login_url.clone(), None, Verb::Get).await?;
        let page = self.follow_redirects(first).await?;
        let Some(form) = form_in(job, &page.url, &page.received) else {
            // Sites send whoever is still logged in away from the form.
            if self.cookies.session.is_logged_in && page.url != *login_url && page.received.status == 200 {
                return Ok(());
            }
            return Err(failed(why_no_form(&page)));
        };
        let is_ours = |action: &Url| url::domain(action) == self.visit.domain && session::gets_cookies(job, action);
        let Some(action) = form.action.clone().filter(is_ours) else {
            return Err(failed("its form posts to another origin, and credentials go only to the seeds'".to_owned()));
        };

        let posted = self.side_request(action, Some(&page.url), Verb::Post(&form.body(given))).await?;
        let status = posted.received.status;
        let answer = self.follow_redirects(posted).await?;
        let is_shown_again = form_in(job, &answer.url, &answer.received)
            .is_some_and(|again| again.asks_again_for(given) || again.visible_names().eq(form.visible_names()));
        let sign = match status {
            400.. => format!("the site has answered the form with status {status}"),
            _ if is_shown_again => "the site has shown its form again".to_owned(),
            _ => {
                self.cookies.session.is_logged_in = true;
                return Ok(());
            }
        };
        Err(failed(format!("{sign}, {}", likely_cause(&form, form.lacks(given)))))
    }

    /// Only within the visit's domain, whose pace it holds. Gives the last response.
    async fn follow_redirects(&mut self, mut response: SideResponse) -> Result<SideResponse, Setback> {
        for _ in 0..MAX_REDIRECT_HOPS {
            let target = redirect_target(&response.url, &response.received);
            let Some(target) = target.filter(|target| url::domain(target) == self.visit.domain) else { break };
            response = self.side_request(target, Some(&response.url), Verb::Get).await?;
        }
        match response.received.status {
            // That says nothing of the password, so the login is tried again later.
            status @ (429 | 502..=504) => {
                Err(Setback::Error(FetchError::new(Cause::Connection, format!("the login has met status {status}"))))
            }
            _ => Ok(response),
        }
    }
}

fn why_no_form(page: &SideResponse) -> String {
    if let Some(target) = redirect_target(&page.url, &page.received) {
        let domain = url::domain(&target);
        return format!("it redirects to {domain}: log in with a browser, and give its cookies with --cookie-file");
    }
    match page.received.status {
        200 => {
            "the page has no login form. If a script makes it, log in with a browser and use --cookie-file".to_owned()
        }
        status => format!("the page answers with status {status}"),
    }
}

fn likely_cause(form: &LoginForm, lacking: Option<&str>) -> String {
    let Some(lacking) = lacking else { return "so the name or the password is probably wrong".to_owned() };
    let names: Vec<String> =
        form.visible_names().take(MOST_NAMED_FIELDS).map(|name| format!("`{name:.MOST_NAME_CHARS$}`")).collect();
    format!("and the form has no field `{lacking:.MOST_NAME_CHARS$}`, only {}", names.join(", "))
}
