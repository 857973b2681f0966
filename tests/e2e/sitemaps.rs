//! Finding, reading and bounding sitemaps.

use std::time::Duration;

use seine_testweb::{Reply, Request, Site};

use crate::harness::*;

fn seine() -> Seine {
    Seine::new().set("job.sitemaps", "true")
}

fn listing(request: &Request, entry: &str, paths: &[&str]) -> Reply {
    Reply::sitemap(entry, paths.iter().map(|path| request.url(path)))
}

#[test]
fn every_format_that_robots_txt_names_is_read_under_the_jobs_rules() {
    let elsewhere = Site::new(|_| Reply::status(404));
    let foreign = elsewhere.url("/foreign");
    let site = Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::text(&format!(
            "User-agent: *\nDisallow: /private\nSitemap: {}\nSitemap: /list.txt\nSitemap: /private.xml",
            request.url("/index.xml")
        )),
        "/index.xml" => listing(request, "sitemap", &["/index.xml", "/a.xml.gz", "/rss", "/atom", "/moved", "/deep1"]),
        "/a.xml.gz" => Reply::bytes("application/gzip", listing(request, "url", &["/gzip"]).gzip().body).gzip(),
        "/moved" => Reply::redirect("/b.xml"),
        "/b.xml" => {
            let ours = ["/xml", "/private/a", "/out", "/"].map(|path| request.url(path));
            Reply::sitemap("url", ours.into_iter().chain([foreign.clone()]))
        }
        "/list.txt" => Reply::text(&format!("{}\r\n", request.url("/text"))),
        "/rss" => {
            Reply::html(format!("<rss><channel><item><link>{}</link></item></channel></rss>", request.url("/item")))
        }
        "/atom" => Reply::bytes("application/atom+xml", "<feed><entry><link href='/entry'/></entry></feed>"),
        path if path.starts_with("/deep") => listing(request, "sitemap", &[&format!("{path}1")]),
        "/xml" => Reply::links(["/linked"]),
        _ => Reply::html("page"),
    });
    let rows = seine().crawl(&format!("--exclude /out {}", site.url("/")));

    assert_eq!(rows.paths(), ["/", "/entry", "/gzip", "/item", "/linked", "/text", "/xml"]);
    let row = rows.row(&site.url("/xml"));
    assert_eq!((&row["source"], &row["priority"]), (&"sitemap".into(), &0.1.into()));
    assert_eq!(
        (&row["source_url"], &rows.row(&site.url("/b.xml"))["kind"]),
        (&site.url("/b.xml").into(), &"sitemap".into())
    );
    for path in ["/private/a", "/private.xml"] {
        assert_eq!(rows.verdict(&site.url(path)), ("refused", "robots"));
    }
    assert_eq!(["scope", "exclude", "sitemap_nesting"].map(|reason| rows.dropped(reason)), [1, 1, 1]);
    assert_eq!(["/index.xml", "/deep111", "/sitemap.xml"].map(|path| site.requests_for(path).len()), [1, 1, 0]);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn the_usual_paths_are_tried_where_a_seed_ends_unless_sitemaps_are_off() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        "/sitemap_index.xml" => listing(request, "url", &["/listed"]),
        "/sitemap.xml" => Reply::links(["/from-a-soft-404"]),
        _ => Reply::html("no links"),
    });
    let home = site.url("/");
    let moved = Site::new(move |it| if it.path == "/" { Reply::redirect(&home) } else { Reply::status(404) });
    let seine = seine();
    let rows = seine.crawl(&format!("--no-follow-links {}", moved.url("/")));
    assert_eq!((rows.paths(), moved.pages()), (vec!["/".into(), "/".into(), "/listed".into()], vec!["/".into()]));
    assert_eq!(rows.verdict(&site.url("/sitemap.xml")), ("fetched", "no_sitemap"));

    // The rules of robots.txt now come from the cache.
    assert_eq!(seine.crawl(&site.url("/")).paths(), ["/", "/listed"]);
    assert_eq!(seine.crawl(&site.url("/sitemap_index.xml")).paths(), ["/listed", "/sitemap_index.xml"]);
    let before = site.pages().len();
    assert_eq!(seine.crawl(&format!("--no-sitemaps {}", site.url("/"))).paths(), ["/"]);
    assert_eq!(site.pages().len(), before + 1);
}

#[test]
fn what_is_no_sitemap_is_judged_as_a_page() {
    let elsewhere = Site::new(|_| Reply::html("sign in"));
    let login = elsewhere.url("/login");
    let site = Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::text("Sitemap: /map.html\nSitemap: /sitemap.xml"),
        "/sitemap.xml" => Reply::redirect(&login),
        "/map.html" => Reply::links(["/mapped"]),
        _ => Reply::html("page"),
    });
    let rows = seine().crawl(&site.url("/"));
    assert_eq!((rows.paths(), rows.dropped("scope")), (vec!["/".into(), "/mapped".into()], 1));
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn crawling_starts_with_the_first_file_and_waits_for_the_last() {
    let site = Site::new(|request| match &*request.path {
        "/sitemap.xml" => listing(request, "sitemap", &["/s1", "/s2", "/s3", "/s4", "/s5", "/s6"]),
        "/s6" => listing(request, "url", &["/page/s6"]).after(Duration::from_secs(2)),
        path if path.len() == 3 => listing(request, "url", &[&format!("/page{path}")]),
        "/" => Reply::html("no links"),
        _ => Reply::status(404),
    });
    let seine = seine();
    seine.run(&format!("crawl --allow-private --delay 200ms {}", site.url("/"))).exits(0);
    assert_eq!(seine.rows("").pages().count(), 7);
    assert!(site.requests_for("/page/s1")[0].arrived < site.requests_for("/s6")[0].arrived);
}

#[test]
fn a_file_is_read_up_to_the_protocols_limits_through_a_bounded_lane() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("Sitemap: /large.xml"),
        "/large.xml" => Reply::sitemap("url", (0..50_001).map(|n| request.url(&format!("/{n}")))),
        _ => Reply::html("page"),
    });
    // The limit on a page is not the limit on a sitemap.
    let deployment = Deployment::new(seine().set("fetcher.max_body", "1MiB").set("nats.max_imports", "2"));
    let _stages = deployment.stages_but("");
    let rows = deployment.seine.crawl(&format!("--max-pages 5 {}", site.url("/")));
    assert_eq!(rows.verdict(&site.url("/large.xml")), ("fetched", "sitemap_limit"));
    assert_eq!((rows.paths().len(), &rows.status["counts"]["admitted"]), (5, &50_003.into()), "{}", rows.status);
    assert_eq!(deployment.wait_for_imports(125), 2);
}

#[test]
fn urls_are_resolved_against_xml_base() {
    let site = Site::new(|request| {
        let xml = match &*request.path {
            "/robots.txt" => return Reply::text("Sitemap: /feeds/atom\nSitemap: /feeds/rss\nSitemap: /feeds/index"),
            "/feeds/atom" => format!(
                "<feed xmlns='http://www.w3.org/2005/Atom' xml:base='{}'>\
                 <entry xml:base='2024/'><link xml:base='05/' href='nested'/></entry>\
                 <entry><link href='first'/></entry></feed>",
                request.url("/blog/")
            ),
            "/feeds/rss" => "<rss><channel xml:base='../news/'><item><link>item</link></item></channel></rss>".into(),
            "/feeds/index" => {
                "<sitemapindex xml:base='/maps/'><sitemap><loc>a.xml</loc></sitemap></sitemapindex>".into()
            }
            "/maps/a.xml" => {
                "<urlset><url xml:base='/shop/'><loc>hat</loc></url><url><loc>plain</loc></url></urlset>".into()
            }
            _ => return Reply::html("page"),
        };
        Reply::bytes("application/xml", xml)
    });
    let rows = seine().crawl(&site.url("/"));
    assert_eq!(rows.paths(), ["/", "/blog/2024/05/nested", "/blog/first", "/maps/plain", "/news/item", "/shop/hat"]);
}
