//! Tests of reading whole responses.

use seine_model::row::ResponseFacts;
use seine_model::url::{Lineage, MAX_URL_LENGTH, Source};

use super::*;
use crate::resolve::MAX_LINK_BYTES;

fn page(status: u16, headers: &[(&str, &'static str)], body: &[u8]) -> Page {
    let content_type = headers.iter().find(|(name, _)| *name == "content-type").map(|(_, value)| value.to_string());
    Page {
        extract_rules: None,
        rendering: None,
        job: "job".to_owned().try_into().unwrap(),
        capture: "0-a.0".into(),
        url: "http://a.com/f/a/b/".into(),
        lineage: Lineage::seed(false),
        fetched_at: Default::default(),
        facts: ResponseFacts {
            status,
            protocol: "h2".into(),
            ip: None,
            content_type,
            bytes: 0,
            digest: String::new(),
            truncated: None,
            ttfb_ms: None,
            connection: None,
            validators: Default::default(),
            original: None,
        },
        headers: headers.iter().map(|(name, value)| (name.to_string(), (*value).into())).collect(),
        body: crate::body::wrap(body.to_vec().into(), None),
        extract: None,
        cookies_hash: None,
        has_secret_cookies: false,
        request_head: None,
        whole_body: None,
    }
}

fn links(page: &Page) -> Vec<String> {
    let urls = read(page, OPTIONS)
        .1
        .into_iter()
        .filter(|group| !group.nofollow)
        .flat_map(|group| group.urls.iter().map(str::to_owned).collect::<Vec<_>>());
    urls.map(|url| url.trim_start_matches("http://a.com").to_owned()).collect()
}

const OPTIONS: ParseOptions = ParseOptions {
    max_decoded: usize::MAX,
    sitemaps: true,
    routes: false,
    skip_hidden: false,
    assets: false,
    archival: false,
    has_default_depth: true,
};
const HTML: (&str, &str) = ("content-type", "text/html");

#[test]
fn links_as_a_browser_reads_them() {
    let cases: [(&[u8], &[&str]); 13] = [
        (b"<a href=t/1><base href=/f/>", &["/f/t/1"]),
        (b"<a href=' http://b.com/x '>", &["http://b.com/x"]),
        (b"<a href='/p?z=1&amp;a=2&#38;b&#x26;c&copy=3'>", &["/p?z=1&a=2&b&c&copy=3"]),
        (b"<a href=/1><a href='http://[broken'><A HREF=/2>", &["/1", "/2"]),
        (b"<a href=/1#a><a href=/1#b><a href=mailto:a@b.c><a href='javascript:go()'><a name=x>", &["/1"]),
        (b"<area href=/1><iframe src=/2></iframe><frameset><frame src=/3>", &["/1", "/2", "/3"]),
        (b"<link rel=stylesheet href=/s><link rel='Next' href=/2><img src=/i><script src=/j></script>", &["/2"]),
        (b"<meta content='0;url=next.html' http-equiv=refresh>", &["/f/a/b/next.html"]),
        (b"<!-- <a href=/no> --><script>'<a href=/no>'</script><textarea><a href=/no></textarea>", &[]),
        (b"<meta charset=windows-1252><a href='/caf\xe9?q=\xe9&#x3b1;'>", &["/caf%C3%A9?q=%E9%26%23945%3B"]),
        ("<a href='/café?q=é'>".as_bytes(), &["/caf%C3%A9?q=%C3%A9"]),
        (b"\xff\xfe<\0a\0 \0h\0r\0e\0f\0=\0/\0u\0>\0", &["/u"]),
        (b"<a href=/1><meta name=ROBOTS content=nofollow>", &[]),
    ];
    for (html, expected) in cases {
        assert_eq!(links(&page(200, &[HTML], html)), expected, "{}", String::from_utf8_lossy(html));
    }
}

#[test]
fn only_html_that_succeeded_is_followed() {
    let html = b"<!DOCTYPE html><a href=/1>";
    assert_eq!(links(&page(200, &[], html)), ["/1"]);
    assert!(links(&page(200, &[], b"text <a href=/1>")).is_empty());
    assert!(links(&page(200, &[("content-type", "text/plain")], html)).is_empty());
    assert!(links(&page(404, &[HTML], html)).is_empty());
    assert!(links(&page(200, &[HTML, ("x-robots-tag", "nofollow")], html)).is_empty());
}

#[test]
fn links_in_headers() {
    for (name, value, expected) in [
        ("link", "</2>; rel=next", &["/2"][..]),
        (
            "link",
            r#"</a,b;c>;title="x, <no>; rel=next \"";REL="prev start", </s>; rel=preload, <d>;rel=canonical"#,
            &["/a,b;c", "/f/a/b/d"],
        ),
        ("link", "</no>; rel=help; rel=next, </no>, <http://[broken>; rel=next, </é>; rel=alternate, <", &["/%C3%A9"]),
        ("refresh", "0; URL='next?a=1&amp;b'", &["/f/a/b/next?a=1&amp;b"]),
        ("refresh", "30", &[]),
    ] {
        assert_eq!(links(&page(200, &[HTML, (name, value)], b"<base href=/other/>")), expected, "{value}");
        // A seed's refresh is a move, which nofollow does not stop.
        let unfollowed = page(200, &[HTML, (name, value)], b"<meta name=robots content=none>");
        assert!(links(&Page { lineage: Lineage::seed(false).link_from(""), ..unfollowed }).is_empty());
    }
}

#[test]
fn types_that_are_missing_or_malformed() {
    for (content_type, body, is_html) in [
        ("TEXT/HTML ; charset", &b"text <a href=/1>"[..], true),
        ("text/plain, text/html;a=\",b/c\", */*", b"text <a href=/1>", true),
        ("text/html, image/png", b"<a href=/1>", false),
        ("\"text/html\"", b"<a href=/1>", true),
        ("html", b"\n<!--x--><a href=/1>", true),
        ("text/html charset=utf-8", b"<meta charset=utf-8><a href=/1>", true),
        ("", b"<?xml version='1.0'?><html><a href=/1>", true),
        ("", b"<?xml version='1.0'?><data><a href=/1>", false),
        ("application/unknown", b"\xff\xfe<\0a\0 \0h\0r\0e\0f\0=\0/\x001\0>\0", true),
    ] {
        assert_eq!(links(&page(200, &[("content-type", content_type)], body)) == ["/1"], is_html, "{content_type}");
    }
}

#[test]
fn the_parse_result() {
    let html = b"<html lang=de><svg><title>icon</title></svg><title> A &amp;\n B </title><title>second</title>\
                 <link rel=canonical href=/c><meta name=seine content=noindex>";
    let expected = ParseResult {
        capture: "0-a.0".into(),
        title: Some("A & B".into()),
        language: Some("de".into()),
        canonical: Some("http://a.com/c".into()),
        noindex: true,
        ..ParseResult::default()
    };
    assert_eq!(read(&page(200, &[HTML], html), OPTIONS).0, expected);
}

#[test]
fn a_redirect_keeps_its_depth_and_adds_a_hop() {
    let (result, groups) = read(&page(301, &[HTML, ("location", "../c")], b"<a href=/no>"), OPTIONS);
    assert_eq!(result.redirect_to.as_deref(), Some("http://a.com/f/a/c"));
    let [LinkGroup { lineage, urls, .. }] = &groups[..] else { panic!("{groups:?}") };
    assert_eq!((lineage.source, lineage.depth, lineage.hops), (Source::Redirect, 0, 1));
    assert_eq!(urls.iter().collect::<Vec<_>>(), ["http://a.com/f/a/c"]);
}

#[test]
fn a_long_base_cannot_multiply_without_bound() {
    let anchors: String = (0..10_000).map(|n| format!("<a href={n}>")).collect();
    let html = format!("<base href=/{}/><a href=/kept>{anchors}", "x".repeat(200_000));
    let page = page(200, &[HTML], html.as_bytes());
    let links = links(&page);
    assert_eq!(links[0], "/kept");
    assert!(links.concat().len() <= MAX_LINK_BYTES && links[1].len() + "http://a.com".len() == MAX_URL_LENGTH + 1);
    assert!(read(&page, OPTIONS).0.reason.unwrap().is(ReasonCode::LinkLimit));
}
