//! What a job with credentials knows of its session on one domain, and the signs that the session has ended.

use seine_model::job::Job;
use seine_model::url::{self, Cookie, CookieJar, Url};

use crate::{gates, secrets, unsafe_links};

const LOGGED_IN: &str = "logged-in";
const FAILURE: &str = "failure";
const LAST_PAGE: &str = "last-page";
const VAIN_LOGINS: &str = "vain-logins";

/// It is kept in the domain's jar, as cookies that no domain gets. So it travels, and is lost, with the session itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionState {
    /// The job's form has been submitted, and the site has taken it.
    pub is_logged_in: bool,
    /// Why the session cannot be had. No other visit tries the password then, which might lock the account.
    pub failure: Option<String>,
    /// A page that the site has lately given.
    pub last_page: Option<String>,
    /// The logins in a row after which a page has still asked for one.
    pub vain_logins: u8,
}

impl SessionState {
    pub fn take_from(jar: &mut CookieJar) -> Self {
        let mut state = Self::default();
        for entry in jar.0.extract_if(.., |cookie| cookie.domain.is_empty()) {
            match entry.pair.split_once('=') {
                Some((LOGGED_IN, _)) => state.is_logged_in = true,
                Some((FAILURE, cause)) => state.failure = Some(cause.to_owned()),
                Some((LAST_PAGE, url)) => state.last_page = Some(url.to_owned()),
                Some((VAIN_LOGINS, count)) => state.vain_logins = count.parse().unwrap_or_default(),
                _ => {}
            }
        }
        state
    }

    pub fn add_to(&self, jar: &mut CookieJar) {
        let vain_logins = (self.vain_logins > 0).then(|| self.vain_logins.to_string());
        let entries = [
            (VAIN_LOGINS, vain_logins.as_deref()),
            (LOGGED_IN, self.is_logged_in.then_some("")),
            (FAILURE, self.failure.as_deref()),
            (LAST_PAGE, self.last_page.as_deref()),
        ];
        for (name, value) in entries {
            jar.0.extend(value.map(|value| Cookie {
                pair: format!("{name}={value}"),
                domain: String::new(),
                subdomains: false,
                path: String::new(),
                secure: false,
                http_only: true,
                expires: None,
            }));
        }
    }
}

/// The job's `login_url`, if that is on this domain.
pub fn login_url_on(domain: &str, job: &Job) -> Option<Url> {
    job.options.login_url.as_deref().and_then(url::parse).filter(|login_url| url::domain(login_url) == domain)
}

/// Whether `url` gets the job's cookies. Those of a session are credentials, and go only where the others do.
pub fn gets_cookies(job: &Job, url: &Url) -> bool {
    let options = &job.options;
    if !options.has_cookie_session() {
        return true;
    }
    secrets::may_be_sent(job, url)
        || options.login_url.as_deref().and_then(url::parse).is_some_and(|login| login.origin() == url.origin())
}

/// Whether the site answers a request for `page` by asking who we are.
pub fn asks_for_login(page: &Url, status: u16, redirect_to: Option<&Url>, login_url: Option<&Url>) -> bool {
    let is_login = |url: &Url| gates::is_login(url) || login_url.is_some_and(|it| unsafe_links::is_same_form(url, it));
    !is_login(page) && (status == 401 || redirect_to.is_some_and(is_login))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::cookies;

    #[test]
    fn the_state_reads_back_and_is_sent_nowhere() {
        let state = SessionState {
            is_logged_in: true,
            failure: Some("a=b".into()),
            last_page: Some("/?c=d".into()),
            vain_logins: 2,
        };
        let mut jar = CookieJar::default();
        state.add_to(&mut jar);
        assert!(cookies::pairs_for(&[&jar], &url::parse("http://a.com/").unwrap(), Timestamp::now()).is_empty());
        assert_eq!(SessionState::take_from(&mut jar), state);
        assert!(jar.is_empty());
    }
}
