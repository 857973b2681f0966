//! What sites and other crawlers send.

use seine_content::login_form::{FormPage, LoginForm};
use seine_content::outline::Outline;
use seine_content::relink::{LocalPaths, Syntax, relink};
use seine_content::{ParseOptions, body};
use seine_model::AGENT;
use seine_model::job::{Extract, ExtractMode, ExtractRules, Extraction, JobId, JobOptions};
use seine_model::message::{Page, wire};
use seine_model::row::ParseResult;
use seine_model::url::{self, Lineage, MAX_URL_LENGTH, Source};
use seine_rules::paging::FREE_FROM_DEPTH;
use seine_rules::robots::{RobotsPolicy, RobotsRules};

use crate::reader::WarcReader;
use crate::record_decoder::RecordDecoder;

const MAX_BYTES: usize = 1 << 16;
const URL: &str = "http://example.com/a/b?c";

/// `response` is a whole HTTP response, so that its status, type, charset and coding vary too.
pub fn page(response: &[u8]) {
    let Some(page) = page_of(response) else { return };
    read(&page);
    // Only a page this deep is searched for paging links, and so has its text and its fingerprint taken.
    let deep = Lineage { depth: FREE_FROM_DEPTH, ..page.lineage.link_from(URL) };
    read(&Page { lineage: deep, ..page.clone() });
    for reference in Outline::of(&page, MAX_BYTES).unwrap_or_default().references {
        assert_is_normal(&reference.url);
    }
}

/// The same bytes as a script, a style sheet and a page.
pub fn copy(file: &[u8]) {
    read(&served_as("text/javascript", file));
    let url = url::parse(URL).unwrap();
    for syntax in [Syntax::Html, Syntax::Xml, Syntax::Css, Syntax::Script] {
        relink(file, syntax, None, &url, &mut HalfOfAllUrls);
    }
}

struct HalfOfAllUrls;

impl LocalPaths for HalfOfAllUrls {
    fn find(&mut self, url: &str) -> Option<String> {
        assert_is_normal(url);
        url.len().is_multiple_of(2).then(|| "../file".to_owned())
    }

    fn missing(&mut self, _url: &str) -> String {
        "missing".to_owned()
    }
}

pub fn sitemap(file: &[u8]) {
    read(&Page { lineage: Lineage::sitemap(Source::Sitemap, URL, 1), ..served_as("application/xml", file) });
}

pub fn text(html: &[u8]) {
    let page = served_as("text/html; charset=utf-8", html);
    for extract in [Extract::Text, Extract::Markdown] {
        read(&Page { extract: Some(extract), ..page.clone() });
    }
    // The input's first line is tried as a selector, on the rest.
    let selector = String::from_utf8_lossy(html).lines().next().unwrap_or_default().to_owned();
    let fields = [("first".to_owned(), selector.clone()), ("all[]".to_owned(), "a@href".to_owned())].into();
    for mode in [ExtractMode::Precision, ExtractMode::Recall, ExtractMode::All] {
        let rules = ExtractRules { mode, ..ExtractRules::default() };
        read(&page.clone().with_extraction(Extraction { form: Some(Extract::Markdown), rules: Some(rules.into()) }));
    }
    let rules = ExtractRules { select: vec![selector], fields, ..ExtractRules::default() };
    read(&page.with_extraction(Extraction { form: Some(Extract::Text), rules: Some(rules.into()) }));
}

pub fn form(html: &[u8]) {
    let url = url::parse(URL).unwrap();
    let given = [("pass".to_owned(), "a&b".to_owned())].into();
    let page = FormPage { url: &url, content_type: Some("text/html"), content_encoding: None, payload: html };
    let Some(form) = LoginForm::find(&page, &given) else { return };
    let body = form.body(&given);
    assert_eq!(Vec::from_iter(body.split('&').filter(|pair| pair.starts_with("pass="))), ["pass=a%26b"]);
}

pub fn robots(file: &[u8]) {
    let mut rules = RobotsRules::parse_with_tokens(file, AGENT, &["GPTBot".to_owned()]);
    rules.opt_outs.set_tdmrep(file);
    let policy = RobotsPolicy::Rules(rules);
    let stored: RobotsPolicy = serde_json::from_str(&serde_json::to_string(&policy).unwrap()).unwrap();
    assert_eq!(stored, policy);
    // The file's own words are the paths that its rules are likeliest to match.
    for word in String::from_utf8_lossy(file).split_whitespace().filter(|word| word.starts_with('/')).take(8) {
        if let Some(url) = url::parse(&format!("http://example.com{word}")) {
            policy.check(url::path_and_query(&url)).ok();
            policy.opt_outs(url::path_and_query(&url));
        }
    }
}

pub fn warc(file: &[u8]) {
    const MAX_BODY: u64 = 200;
    let mut pages = WarcReader::new(file, &job(), MAX_BODY).unwrap();
    while let Ok(Some(page)) = pages.next_page() {
        assert_is_normal(&page.url);
        assert!(page.facts.bytes <= MAX_BODY);
        // An imported page travels to the parser as a message.
        assert_eq!(wire::decode::<Page>(&wire::encode(&page).unwrap()).unwrap(), page);
    }
    WarcReader::new(file, &job(), MAX_BODY).unwrap().start_of_page_over(MAX_BODY).ok();
    let mut record = RecordDecoder::new(std::io::sink());
    record.add(file);
    record.finish().ok();
}

pub fn body(payload: &[u8]) {
    for coding in ["gzip", "deflate", "gzip, deflate", "br", "zstd", "identity"] {
        let body = body::wrap(payload.to_vec().into(), Some(coding));
        for limit in [100, MAX_BYTES] {
            assert!(body::decode(&body, [coding].into_iter(), limit).unwrap_or_default().len() <= limit);
        }
    }
    let unencoded = body::wrap(payload.to_vec().into(), None);
    assert_eq!(body::decode(&unencoded, [].into_iter(), usize::MAX).unwrap(), payload);
    assert!(!unencoded.packed || body::open_blocks(&unencoded).is_some());
}

fn read(page: &Page) {
    let options = JobOptions { archival: true, skip_hidden: true, ..JobOptions::default() };
    let (result, groups) = seine_content::read(page, ParseOptions::new(Some(&options), MAX_BYTES));
    for url in groups.iter().flat_map(|group| group.urls.iter()) {
        assert_is_normal(url);
    }
    assert!(groups.iter().all(|group| (0.0..=1.0).contains(&group.lineage.priority)));
    assert_eq!(wire::decode::<ParseResult>(&wire::encode(&result).unwrap()).unwrap(), result);
}

/// A URL that is too long is cut, and only counted.
fn assert_is_normal(url: &str) {
    if url.len() <= MAX_URL_LENGTH {
        assert_eq!(url::parse(url).map(String::from).as_deref(), Some(url));
    }
}

fn served_as(content_type: &str, body: &[u8]) -> Page {
    page_of(&[format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\n\r\n").as_bytes(), body].concat()).unwrap()
}

fn page_of(response: &[u8]) -> Option<Page> {
    let head = format!("WARC/1.1\nWARC-Type: response\nWARC-Target-URI: {URL}\nContent-Length: {}\n\n", response.len());
    let record = [head.as_bytes(), response].concat();
    WarcReader::new(&record[..], &job(), u64::MAX).unwrap().next_page().unwrap()
}

fn job() -> JobId {
    "job".to_owned().try_into().unwrap()
}
