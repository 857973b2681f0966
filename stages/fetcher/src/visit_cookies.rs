//! The cookie jar of one visit. It starts as the job's jar for the domain, and its changes go into the report.

use jiff::Timestamp;
use reqwest::header::{HeaderMap, SET_COOKIE};
use seine_model::job::Job;
use seine_model::message::Target;
use seine_model::url::{self, CookieChanges, CookieJar};
use seine_rules::cookies::{self, DOMAIN_JAR_BYTES};

pub struct VisitCookies {
    keeps_cookies: bool,
    /// As the frontier has it, as far as this visit knows.
    stored: CookieJar,
    jar: CookieJar,
}

impl VisitCookies {
    pub fn new(stored: CookieJar, job: &Job) -> Self {
        // Visits that ran side by side may have filled it beyond its bound between them.
        let mut jar = stored.clone();
        cookies::trim(&mut jar, DOMAIN_JAR_BYTES);
        Self { keeps_cookies: job.options.keeps_cookies(), stored, jar }
    }

    /// The value of the `Cookie` header. Empty if there is none.
    pub fn header_for(&self, target: &Target) -> String {
        // Even a job without a jar keeps the cookies of a chain of redirects until its end.
        let mut jars = vec![&self.jar];
        jars.extend(target.lineage.chain.as_ref().map(|chain| &chain.jar));
        if jars.iter().all(|jar| jar.is_empty()) {
            return String::new();
        }
        let Some(url) = url::parse(&target.url) else { return String::new() };
        cookies::pairs_for(&jars, &url, Timestamp::now()).join("; ")
    }

    pub fn take_from_response(&mut self, url: &str, headers: &HeaderMap) {
        if !self.keeps_cookies || !headers.contains_key(SET_COOKIE) {
            return;
        }
        let Some(url) = url::parse(url) else { return };
        for value in headers.get_all(SET_COOKIE) {
            if let Ok(text) = str::from_utf8(value.as_bytes()) {
                cookies::store(&mut self.jar, DOMAIN_JAR_BYTES, text, &url, Timestamp::now());
            }
        }
    }

    pub fn has_new_cookie(&self) -> bool {
        cookies::has_new_name(&self.stored, &self.jar)
    }

    pub fn changes(&self) -> CookieChanges {
        cookies::changes(&self.stored, &self.jar)
    }

    pub fn mark_stored(&mut self) {
        self.stored = self.jar.clone();
    }
}
