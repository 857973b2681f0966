//! Recognising bot walls, so that we stop asking. Nothing in Seine tries to get past one.

use std::borrow::Cow;

use seine_model::message::{BotWall, Page};
use seine_model::row::ResponseFacts;

const AKAMAI_COOKIES: [&str; 3] = ["_abck=", "bm_sz=", "akaalb_"];
const IMPERVA_MARK: &str = "_Incapsula_Resource";
/// How much of a body is searched for a vendor's mark.
const SEARCHED_BYTES: usize = 64 * 1024;
/// A site's own refusal mostly explains itself in more than this.
const MIN_REFUSAL_BYTES: u64 = 500;

/// `read_body` gives the decoded body up to a number of bytes. It is called only for a status that walls answer with.
pub fn detect<'a>(page: &Page, read_body: impl FnOnce(usize) -> Option<Cow<'a, [u8]>>) -> Option<BotWall> {
    let status = page.facts.status;
    if !matches!(status, 202 | 403 | 503) {
        return None;
    }
    let has_header = |name| page.headers(name).next().is_some();
    let is_served_by = |name| page.header_texts("server").any(|server| server.to_ascii_lowercase().contains(name));
    let is_akamai_cookie = |cookie: &str| AKAMAI_COOKIES.iter().any(|name| cookie.trim_start().starts_with(name));
    let body = read_body(SEARCHED_BYTES);

    if has_header("cf-mitigated") {
        Some(BotWall::Cloudflare)
    } else if is_served_by("akamaighost") || page.header_texts("set-cookie").any(is_akamai_cookie) {
        Some(BotWall::Akamai)
    } else if is_served_by("datadome") {
        Some(BotWall::DataDome)
    } else if body.is_some_and(|body| String::from_utf8_lossy(&body).contains(IMPERVA_MARK)) {
        Some(BotWall::Imperva)
    } else if has_header("x-amzn-waf-action") {
        Some(BotWall::Aws)
    } else {
        None
    }
}

/// Whether it may be the wall of a vendor that gives no sign. It may as well be the site's own answer for one URL, so it
/// never blocks a domain.
pub fn is_bare_refusal(facts: &ResponseFacts) -> bool {
    matches!(facts.status, 202 | 403) && facts.bytes < MIN_REFUSAL_BYTES
}
