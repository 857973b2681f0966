//! The reports `seo`, `links` and `orphans`, and the export of a sitemap.

use seine_testweb::{Authority, Reply, Request, Site};
use serde_json::json;

use super::report;
use crate::harness::*;

/// A page without an issue of its own.
fn sound(request: &Request, html: &str) -> Reply {
    let path = &request.path;
    Reply::html(format!("<title>{path}</title><meta name=description content='About {path}'><h1>Heading</h1>{html}"))
}

fn canonical(path: &str) -> String {
    format!("<link rel=canonical href={path}>")
}

fn translations(pairs: &[(&str, &str)]) -> String {
    pairs.iter().map(|(language, path)| format!("<link rel=alternate hreflang={language} href={path}>")).collect()
}

const LINKED: &str = "/bare /long /twin-a /twin-b /twin-b?print /hidden /old /two /to-old /to-gone /to-hidden /to-copy \
    /hidden-copy /en /images /1";

fn planted(request: &Request) -> Reply {
    let page = |html: &str| sound(request, html);
    let twin = "<title>Twin</title><meta name=description content=Same><h1>Twin</h1>";
    match &*request.path {
        "/" => page(&LINKED.split_whitespace().map(|path| format!("<a href={path}>a</a>")).collect::<String>()),
        "/sitemap.xml" => {
            let paths = ["/", "/old", "/gone", "/hidden", "/twin-b?print", "/orphan", "/island"];
            // Over HTTP/2 a request has no `Host` header to make them absolute with.
            Reply::sitemap("url", paths.map(str::to_owned))
        }
        "/bare" => Reply::html("<title> </title><h1></h1>Text"),
        "/long" => Reply::html(format!(
            "<title>{}</title><meta name=description content={}><h1>A</h1><h1>B</h1>",
            "é".repeat(61),
            "d".repeat(161)
        )),
        "/twin-a" | "/twin-b" => Reply::html(twin),
        "/twin-b?print" => Reply::html(format!("{twin}{}", canonical("/twin-b"))),
        "/hidden" => Reply::html(twin).header("x-robots-tag", "noindex"),
        "/old" => Reply::redirect("/older"),
        "/older" => Reply::redirect("/new"),
        "/two" => page(&(canonical("/two") + &canonical("/new"))),
        "/to-old" => page(&canonical("/old")),
        "/to-gone" => page(&canonical("/gone")),
        "/to-hidden" => page("").header("link", "</hidden>; rel=canonical"),
        "/to-copy" => page(&canonical("/twin-b?print")),
        "/hidden-copy" => page(&format!("<meta name=robots content=noindex>{}", canonical("/new"))),
        "/en" => page(&format!(
            "<a href=/de>de</a><a href=/fr>fr</a>{}",
            translations(&[
                ("en", "/en"),
                ("de", "/de"),
                ("DE", "/fr"),
                ("en_US", "/en"),
                ("es", "/old"),
                ("it", "/gone"),
                ("nl", "/hidden"),
                ("pl", "/to-old"),
            ])
        )),
        "/de" => page(&translations(&[("en", "/en"), ("de", "/de"), ("x-default", "/en")])),
        "/images" => page(
            "<img src=/a.png><img src=/b.png alt=''><script src=http://elsewhere.invalid/a.js></script>\
             <a href=http://elsewhere.invalid/>outside</a>",
        ),
        "/1" | "/2" | "/3" => page(&format!("<a href=/{}>next</a>", request.path[1..].parse::<u8>().unwrap() + 1)),
        "/orphan" => page("<a href=/island>island</a><a href=/orphan#top>top</a>"),
        "/new" | "/fr" | "/4" | "/island" => page(""),
        _ => Reply::status(404),
    }
}

#[test]
fn each_planted_issue_is_reported_and_nothing_else() {
    let authority = Authority::named("ours");
    let site = Site::https(&authority, planted);
    let seine = Seine::new().env("SSL_CERT_FILE", "ca.pem").set("job.sitemaps", "true");
    seine.write("ca.pem", authority.pem());
    seine.crawl(&site.url("/"));
    let requests = site.request_count();

    let long_title = format!("61 characters, where 60 fit: \"{}\"", "é".repeat(61));
    let long_description = format!("161 characters, where 160 fit: \"{}\"", "d".repeat(161));
    let expected = json!([
        ["missing_title", "/bare", "no <title> has a text"],
        ["duplicate_title", "/twin-a", "2 pages have \"Twin\""],
        ["duplicate_title", "/twin-b", "2 pages have \"Twin\""],
        ["long_title", "/long", long_title],
        ["missing_description", "/bare", "no <meta name=\"description\"> has a text"],
        ["duplicate_description", "/twin-a", "2 pages have \"Same\""],
        ["duplicate_description", "/twin-b", "2 pages have \"Same\""],
        ["long_description", "/long", long_description],
        ["missing_h1", "/bare", "no <h1> has a text or an image"],
        ["multiple_h1", "/long", "it has 2"],
        ["multiple_canonicals", "/two", "/two and /new"],
        ["noindex_with_canonical", "/hidden-copy", "it has noindex, and names /new"],
        ["canonical_redirect", "/to-old", "/old redirects to /new"],
        ["canonical_broken", "/to-gone", "/gone answers 404"],
        ["canonical_noindex", "/to-hidden", "/hidden has noindex"],
        ["canonical_chain", "/to-copy", "/twin-b?print names /twin-b as canonical"],
        ["hreflang_invalid", "/en", "\"en_US\", for /en"],
        ["hreflang_conflict", "/en", "\"DE\" is /de and /fr"],
        ["hreflang_no_return", "/en", "/fr does not name it"],
        ["hreflang_redirect", "/en", "/old redirects to /new"],
        ["hreflang_broken", "/en", "/gone answers 404"],
        ["hreflang_noindex", "/en", "/hidden has noindex"],
        ["hreflang_not_canonical", "/en", "/to-old names /old as canonical"],
        ["sitemap_redirect", "/old", "it redirects to /new, and is in /sitemap.xml"],
        ["sitemap_broken", "/gone", "it answers 404, and is in /sitemap.xml"],
        ["sitemap_noindex", "/hidden", "it has noindex, and is in /sitemap.xml"],
        ["sitemap_not_canonical", "/twin-b?print", "it names /twin-b as canonical, and is in /sitemap.xml"],
        ["link_to_redirect", "/", "/old redirects to /new"],
        ["missing_alt", "/images", "/a.png"],
        ["mixed_content", "/images", "script http://elsewhere.invalid/a.js"],
        ["no_inlinks", "/orphan", "no other page links to it"],
        ["unreachable", "/island", "no path of links leads to it from a seed"],
        ["deep_page", "/4", "4 clicks from a seed"],
    ]);
    assert_eq!(report(&seine, &site, "seo", "issue url detail"), expected);
    let figures = report(&seine, &site, "seo", "url inlinks click_depth");
    for page in [json!(["/", 0, 0]), json!(["/bare", 1, 1]), json!(["/island", 1, null]), json!(["/4", 1, 4])] {
        assert!(figures.as_array().unwrap().contains(&page), "{page} is not in {figures}");
    }
    assert_eq!(site.request_count(), requests);
}

#[test]
fn the_link_graph_names_each_url_as_what_it_is() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(
            "<link rel=stylesheet href=a.css><a href=/old rel='Nofollow ugc'>Old <b>one</b></a><a href=/old#x>Again</a>\
             <a href=/old>Again</a><a href=mailto:a@b.invalid>Mail</a><a href=//out.invalid/><img src=a.png alt=Logo></a>",
        ),
        "/a.css" => Reply::bytes("text/css", "p { background: url(b.png) }"),
        "/old" => Reply::redirect("/"),
        "/sitemap.xml" => Reply::sitemap("url", [request.url("/")]),
        _ => Reply::links(["/from-an-error-page"]).with_status(404),
    });
    let seine = Seine::new().set("job.sitemaps", "true");
    seine.crawl(&format!("--assets {}", site.url("/")));
    let expected = json!([
        ["/", "/a.css", null, null, "style"],
        ["/", "/old", "Old one", "nofollow ugc", "link"],
        ["/", "/old", "Again", null, "link"],
        ["/", "http://out.invalid/", "Logo", null, "link"],
        ["/", "/a.png", "Logo", null, "image"],
        ["/a.css", "/b.png", null, null, "asset"],
        ["/old", "/", null, null, "redirect"],
        ["/sitemap.xml", "/", null, null, "sitemap"],
    ]);
    assert_eq!(report(&seine, &site, "links", "source_url url anchor_text rel kind"), expected);
}

#[test]
fn a_page_that_only_its_own_feed_and_api_name_is_an_orphan() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html("Home"),
        "/sitemap.xml" => Reply::sitemap("url", [request.url("/post")]),
        "/post" => Reply::links(["/api/post", "/post/comments"]),
        "/api/post" => Reply::bytes("application/json", "{}").header("link", "</post>; rel=alternate; type=text/html"),
        "/post/comments" => Reply::bytes("application/rss+xml", "<rss/>").header("link", "</post>; rel=canonical"),
        _ => Reply::status(404),
    });
    let seine = Seine::new().set("job.sitemaps", "true");
    let rows = seine.crawl(&site.url("/"));
    assert_eq!(rows.row(&site.url("/api/post"))["status"], 200);
    assert_eq!(report(&seine, &site, "orphans", "url"), json!([["/post"]]));
}

#[test]
fn a_sitemap_lists_the_indexable_pages() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links(["/a?b=1&amp;c=2", "/hidden", "/copy", "/old", "/gone", "/data"]),
        "/a?b=1&c=2" => sound(request, "").header("last-modified", "Tue, 06 Jan 2026 10:20:30 GMT"),
        "/hidden" => sound(request, "<meta name=robots content=noindex>"),
        "/copy" => sound(request, &canonical("/")),
        "/old" => Reply::redirect("/new"),
        "/new" => sound(request, &canonical("/new")).header("last-modified", "yesterday"),
        "/data" => Reply::bytes("application/json", "{}"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    seine.crawl(&format!("--name site {}", site.url("/")));
    seine.run("export -o sitemap.xml").exits(0).says("3 rows");
    let sitemap = std::fs::read_to_string(seine.path("sitemap.xml")).unwrap();
    let expected = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
        <urlset xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">\n  \
        <url><loc>/</loc></url>\n  \
        <url><loc>/a?b=1&amp;c=2</loc><lastmod>2026-01-06T10:20:30Z</lastmod></url>\n  \
        <url><loc>/new</loc></url>\n\
        </urlset>\n";
    assert_eq!(sitemap.replace(&site.url(""), ""), expected);

    let api = Api::serve(&seine);
    let answer = api.call("GET /v1/jobs/site/export?format=sitemap");
    assert_eq!((answer.header("content-type"), &answer.text), (Some("application/xml"), &sitemap));
    assert!(answer.header("content-disposition").unwrap().ends_with(".xml\""));
}
