//! The cookie jar of one visit. It starts as the job's jar for the domain, and its changes go into the report.

use jiff::Timestamp;
use reqwest::header::{HeaderMap, SET_COOKIE};
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::url::{self, CookieChanges, CookieJar};
use seine_rules::cookie_file;
use seine_rules::cookies::{self, DOMAIN_JAR_BYTES};
use seine_rules::session::{self, SessionState};

pub struct VisitCookies<'a> {
    job: &'a Job,
    /// As the frontier has it, as far as this visit knows.
    stored: CookieJar,
    jar: CookieJar,
    /// Those of the job's `cookie_file`. The site's own go before them.
    from_file: CookieJar,
    pub session: SessionState,
}

impl<'a> VisitCookies<'a> {
    pub fn new(stored: CookieJar, job: &'a Job) -> Self {
        let mut jar = stored.clone();
        let session = SessionState::take_from(&mut jar);
        // Visits that ran side by side may have filled it beyond its bound between them.
        cookies::trim(&mut jar, DOMAIN_JAR_BYTES);
        // The file was checked when the job was submitted.
        let from_file = job.options.cookie_file.as_deref().and_then(|text| cookie_file::parse(text).ok());
        Self { job, stored, jar, from_file: from_file.unwrap_or_default(), session }
    }

    /// The value of the `Cookie` header. Empty if there is none.
    pub fn header_for(&self, target: &Target) -> String {
        // Even a job without a jar keeps the cookies of a chain of redirects until its end.
        let of_chain = target.lineage.chain.as_ref().map(|chain| &chain.jar);
        let of_browser = target.lineage.request.as_ref().and_then(|request| request.header("cookie"));
        let has_none = self.jar.is_empty() && self.from_file.is_empty() && of_chain.is_none_or(CookieJar::is_empty);
        if has_none && of_browser.is_none() {
            return String::new();
        }
        let Some(url) = url::parse(&target.url).filter(|url| session::gets_cookies(self.job, url)) else {
            return String::new();
        };
        let mut jars = vec![&self.from_file, &self.jar];
        // With credentials the jar's own copy counts. The chain's may be from before a new login, or from the archive,
        // which has no values.
        if !(self.job.options.has_credentials() && self.job.options.keeps_cookies()) {
            jars.extend(of_chain);
        }
        let mut pairs = cookies::pairs_for(&jars, &url, Timestamp::now());
        // A script may have set cookies of its own. Where the jar has one of the same name, that is the newer.
        for pair in of_browser.into_iter().flat_map(|header| header.split("; ")) {
            if pairs.iter().all(|kept| kept.split('=').next() != pair.split('=').next()) {
                pairs.push(pair);
            }
        }
        pairs.join("; ")
    }

    pub fn take_from_response(&mut self, url: &str, headers: &HeaderMap) {
        if !self.job.options.keeps_cookies() || !headers.contains_key(SET_COOKIE) {
            return;
        }
        let Some(url) = url::parse(url) else { return };
        for value in headers.get_all(SET_COOKIE) {
            if let Ok(text) = str::from_utf8(value.as_bytes()) {
                cookies::store(&mut self.jar, DOMAIN_JAR_BYTES, text, &url, Timestamp::now());
            }
        }
    }

    /// Whether a browser, or visits that run beside this one, need its changes before it has ended.
    pub fn has_news_for_others(&self) -> bool {
        if self.job.options.has_credentials() || self.job.options.renders() {
            return !self.changes().is_empty();
        }
        cookies::has_new_name(&self.stored, &self.jar)
    }

    pub fn changes(&self) -> CookieChanges {
        cookies::changes(&self.stored, &self.to_store())
    }

    pub fn mark_stored(&mut self) {
        self.stored = self.to_store();
    }

    fn to_store(&self) -> CookieJar {
        let mut jar = self.jar.clone();
        self.session.add_to(&mut jar);
        jar
    }
}
