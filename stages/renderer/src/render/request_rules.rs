//! What becomes of each request that a rendered page makes. It does no I/O.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use seine_model::job::{DropReason, Job, ScopeKind};
use seine_model::url::{self, BrowserRequest, Lineage, Url};
use seine_rules::scope::Scope;
use seine_rules::{link_filter, secrets, unsafe_links};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

/// Its headers and its body. The queue in Redis holds them.
const MAX_REQUEST_BYTES: usize = 128 << 10;
/// The fetcher sets these itself, or they would make the response one that no other page can use.
const WITHHELD_HEADERS: &str = "accept-encoding connection content-length expect host keep-alive range referer te \
    transfer-encoding upgrade user-agent x-http-method x-http-method-override x-method-override";
const WITHHELD_PREFIXES: [&str; 4] = ["if-", "proxy-", "sec-", "upgrade-"];
/// A browser sets these itself, or they differ in each request without changing its answer.
const INCIDENTAL_HEADERS: &str = "accept accept-language baggage cache-control content-type cookie newrelic origin \
    pragma priority request-id sentry-trace traceparent tracestate x-correlation-id x-csrf-token x-csrftoken \
    x-request-id x-xsrf-token";
const INCIDENTAL_PREFIXES: [&str; 3] = ["x-amzn-trace", "x-b3-", "x-datadog-"];
/// A crawl must not show up as visitors or as views of advertisements. These also ask for a new URL on every page.
const TRACKERS: &str = "adnxs.com amazon-adsystem.com clarity.ms cloudflareinsights.com criteo.com doubleclick.net \
    facebook.net google-analytics.com googleadservices.com googlesyndication.com googletagmanager.com \
    googletagservices.com hotjar.com mixpanel.com nr-data.net outbrain.com scorecardresearch.com segment.io taboola.com";

/// The event `Fetch.requestPaused`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paused {
    pub request_id: String,
    pub frame_id: String,
    pub resource_type: String,
    pub request: PausedRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PausedRequest {
    url: String,
    method: String,
    headers: BTreeMap<String, String>,
    #[serde(default)]
    post_data_entries: Vec<BodyPiece>,
}

#[derive(Deserialize)]
struct BodyPiece {
    /// In Base64. A file has none.
    bytes: Option<String>,
}

impl Paused {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// A script has made it, and can read the answer.
    pub fn is_for_data(&self) -> bool {
        matches!(self.resource_type.as_str(), "XHR" | "Fetch")
    }

    pub fn is_preflight(&self) -> bool {
        self.request.method == "OPTIONS" && self.header("access-control-request-method").is_some()
    }
}

#[derive(Debug, PartialEq)]
pub enum Plan {
    /// It fails, and the page is none the worse for it.
    Refuse,
    /// It fails, and the page may lack content for this reason.
    RefuseAndTell(String),
    /// It fails, which is worth telling only if the page stays blank.
    RefuseAndTellIfBlank(String),
    Fetch(Box<AssetRequest>),
}

#[derive(Debug, PartialEq)]
pub struct AssetRequest {
    /// As the job knows it.
    pub url: String,
    pub domain: String,
    pub lineage: Lineage,
    pub need: Need,
}

impl AssetRequest {
    /// Gives it a name of its own, since the job's response for its URL will not do. False if it has one already.
    pub fn set_apart(&mut self, variant: u64) -> bool {
        let Some(request) = &mut self.lineage.request else { return false };
        let url = url::without_fragment(&self.url);
        if self.url != request.name(url) {
            return false;
        }
        request.variant = variant;
        self.url = request.variant_name(url);
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// Only the archive needs it, so the page does not wait for it.
    Archive,
    Looks,
    Content,
}

/// `lineage` is that of the page at `page`.
pub fn plan(paused: &Paused, job: &Job, page: &Url, lineage: &Lineage) -> Plan {
    let Some(url) = url::parse(&paused.request.url) else { return Plan::Refuse };
    let Some(need) = need_for(paused, job) else { return Plan::Refuse };
    let domain = url::domain(&url);
    let is_own_site = domain == url::domain(page);
    if !is_own_site && TRACKERS.split(' ').any(|tracker| tracker == domain) {
        return Plan::Refuse;
    }
    // The fetcher would add the job's credentials, and another site's script must not get to read the answer.
    if paused.is_for_data() && secrets::may_be_sent(job, &url) && !secrets::may_be_sent(job, page) {
        return Plan::Refuse;
    }

    let post_body = match paused.request.method.as_str() {
        // The browser leaves the body aside.
        "GET" | "HEAD" => None,
        "POST" if paused.is_for_data() && is_own_site => match body_of(&paused.request) {
            Some(body) => Some(body),
            None => return Plan::Refuse,
        },
        method => return Plan::RefuseAndTellIfBlank(format!("its {method:.10} to {} was not sent", cut(&url))),
    };
    let headers = headers_of(&paused.request);
    let request = BrowserRequest { variant: variant_of(&headers), headers, post_body };
    if request.bytes() > MAX_REQUEST_BYTES {
        return Plan::RefuseAndTell(format!("its request for {} is over 128 KiB", cut(&url)));
    }

    let name = request.name(url.as_str());
    let lineage = Lineage { request: Some(request.into()), ..lineage.asset_of(page.as_str()) };
    // No scope holds an asset back.
    if let Err(rule) = link_filter::check(url.as_str(), &lineage, &job.options, &Scope::new(ScopeKind::Any)) {
        let cause = format!("its request for {} was dropped by {rule}", cut(&url));
        return match need {
            Need::Content if rule == DropReason::UrlLength && is_own_site => Plan::RefuseAndTell(cause),
            Need::Content => Plan::RefuseAndTellIfBlank(cause),
            Need::Looks | Need::Archive => Plan::Refuse,
        };
    }
    if unsafe_links::is_unsafe_for(job, &url, &lineage) {
        return Plan::RefuseAndTell(format!(
            "its request for {url} seems to change something, and is made only with follow_unsafe_links"
        ));
    }
    Plan::Fetch(AssetRequest { url: name, domain: domain.to_owned(), lineage, need }.into())
}

/// `None` for what is never fetched. A frame is among the page's links, and is a page of its own.
fn need_for(paused: &Paused, job: &Job) -> Option<Need> {
    let is_stream = paused.header("accept") == Some("text/event-stream");
    if is_stream || paused.header("sec-purpose").is_some() || paused.header("service-worker").is_some() {
        return None;
    }
    let options = &job.options;
    match paused.resource_type.as_str() {
        // The script of a worker has the type `Other`.
        "Script" | "XHR" | "Fetch" | "Other" => Some(Need::Content),
        "Stylesheet" => Some(Need::Looks),
        "Image" | "Font" if options.fetches_assets() && options.screenshots => Some(Need::Looks),
        "Image" | "Font" | "Media" | "TextTrack" | "Manifest" if options.fetches_assets() => Some(Need::Archive),
        _ => None,
    }
}

fn headers_of(request: &PausedRequest) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for (name, value) in &request.headers {
        let name = name.to_ascii_lowercase();
        let is_withheld = WITHHELD_HEADERS.split(' ').any(|withheld| withheld == name)
            || WITHHELD_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if !is_withheld {
            headers.push((name, value.clone()));
        }
    }
    headers
}

fn variant_of(headers: &[(String, String)]) -> u64 {
    let is_incidental = |name: &str| {
        INCIDENTAL_HEADERS.split(' ').any(|known| known == name)
            || INCIDENTAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    let own = headers.iter().filter(|(name, _)| !is_incidental(name));
    own.map(|(name, value)| xxh3_64(format!("{name}:{value}").as_bytes())).fold(0, u64::wrapping_add)
}

/// For a reason, which a URL of any length must not fill. A URL is in ASCII.
fn cut(url: &Url) -> &str {
    &url.as_str()[..url.as_str().len().min(300)]
}

fn body_of(request: &PausedRequest) -> Option<String> {
    let mut body = Vec::new();
    for piece in &request.post_data_entries {
        BASE64_STANDARD.decode_vec(piece.bytes.as_ref()?, &mut body).ok()?;
    }
    Some(BASE64_STANDARD.encode(body))
}

#[cfg(test)]
mod tests {
    use seine_model::job::JobOptions;
    use seine_model::url::Seed;
    use serde_json::json;

    use super::*;

    fn plan_for(options: &JobOptions, page: &str, request: &str) -> Plan {
        let [kind, method, url] = request.split(' ').collect::<Vec<_>>()[..] else { panic!("{request}") };
        let headers = json!({ "Accept": "*/*", "Range": "bytes=0-", "X-Token": "t", "sec-ch-ua": "c" });
        let request = json!({ "url": url, "method": method, "headers": headers });
        let paused = json!({ "requestId": "1", "frameId": "f", "resourceType": kind, "request": request });
        let job = Job::new(options.clone(), &[Seed::parse("https://a.com/").unwrap()], Default::default());
        plan(&serde_json::from_value(paused).unwrap(), &job, &url::parse(page).unwrap(), &Lineage::seed(false))
    }

    #[test]
    fn only_what_a_page_needs_to_show_its_content_is_fetched() {
        let options = JobOptions { exclude: vec!["/private/*".parse().unwrap()], ..JobOptions::default() };
        for (request, is_fetched) in [
            ("Script GET https://cdn.b.com/app.js", true),
            ("XHR POST https://api.a.com/graphql", true),
            ("XHR POST https://b.com/collect", false),
            ("XHR DELETE https://a.com/item", false),
            ("Ping POST https://a.com/beacon", false),
            ("Image GET https://a.com/a.png", false),
            ("Script GET https://www.google-analytics.com/analytics.js", false),
            ("XHR GET https://a.com/private/data", false),
            ("XHR GET file:///etc/passwd", false),
        ] {
            assert_eq!(
                matches!(plan_for(&options, "https://a.com/", request), Plan::Fetch(_)),
                is_fetched,
                "{request}"
            );
        }
    }

    #[test]
    fn a_script_s_own_headers_are_passed_on() {
        let Plan::Fetch(asset) = plan_for(&JobOptions::default(), "https://a.com/", "XHR GET https://a.com/x") else {
            panic!("it is refused");
        };
        let headers = asset.lineage.request.unwrap().headers;
        assert_eq!(headers, [("accept".into(), "*/*".into()), ("x-token".into(), "t".into())]);
    }

    #[test]
    fn credentials_serve_neither_another_site_s_script_nor_a_logout() {
        let options = JobOptions { user: Some("name:password".to_owned()), ..JobOptions::default() };
        assert_eq!(plan_for(&options, "https://b.com/", "XHR GET https://a.com/account"), Plan::Refuse);
        assert!(matches!(plan_for(&options, "https://a.com/", "XHR GET https://a.com/account"), Plan::Fetch(_)));
        assert!(matches!(
            plan_for(&options, "https://a.com/", "XHR POST https://a.com/logout"),
            Plan::RefuseAndTell(_)
        ));
    }
}
