//! robots.txt, delays, and what pages ask of robots.

use std::time::Duration;

use seine_testweb::{Reply, Site};

use crate::harness::*;

fn site_with_robots(robots: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Site {
    Site::new(move |request| match &*request.path {
        "/robots.txt" => robots(request.repeat),
        "/moved" => Reply::redirect("/private/b"),
        _ => Reply::links(["/open", "/private/a", "/moved"]),
    })
}

const RULES: &str = "User-agent: *\nDisallow: /\n\nUser-agent: seine\nDisallow: /private/\n";
const ALLOWED: [&str; 3] = ["/", "/moved", "/open"];

#[test]
fn robots_txt_is_fetched_first_once_and_obeyed() {
    let site = site_with_robots(|_| Reply::text(RULES).gzip().after(ms(100)));
    let seine = Seine::new();
    let line = format!("--concurrency 8 --again {} {}", site.url("/"), site.url("/open"));
    let rows = seine.crawl(&line);

    assert_eq!((&*site.requests()[0].path, site.pages()), ("/robots.txt", ALLOWED.map(String::from).to_vec()));
    assert_eq!(rows.verdict(&site.url("/private/b")), ("refused", "robots"));
    assert_eq!(rows.row(&site.url("/private/a"))["reason"], "robots: robots.txt line 5 says `Disallow: /private/`");

    assert_eq!(site.requests_for("/robots.txt").len(), 1);

    // A new job reads it again, and once for both its seeds.
    assert_eq!(seine.crawl(&line).paths(), ALLOWED);
    assert_eq!((site.pages().len(), site.requests_for("/robots.txt").len()), (6, 2));
}

#[test]
fn what_each_answer_for_robots_txt_means() {
    let missing = site_with_robots(|_| Reply::status(404));
    let down = site_with_robots(|_| Reply::status(503));
    let flaky = site_with_robots(|repeat| if repeat < 2 { Reply::status(500) } else { Reply::text(RULES) });
    let elsewhere =
        Site::new(|request| if request.path == "/rules" { Reply::text(RULES) } else { Reply::redirect("/rules") });
    let target = elsewhere.url("/hop");
    let moved = site_with_robots(move |_| Reply::redirect(&target));
    let looping = site_with_robots(|_| Reply::redirect("/robots.txt"));
    let seine = Seine::new();
    let rows = seine.crawl(&[&missing, &down, &flaky, &moved, &looping].map(|site| site.url("/")).join(" "));

    assert_eq!((missing.pages().len(), looping.pages().len()), (5, 5));
    assert_eq!((down.pages().len(), down.requests().len()), (0, 6));
    assert_eq!(rows.verdict(&down.url("/")), ("refused", "robots_unavailable"));
    assert_eq!([flaky.pages(), moved.pages()], [ALLOWED, ALLOWED]);
    assert_eq!(elsewhere.pages(), ["/hop", "/rules"]);
}

#[test]
fn each_origin_has_its_own_robots_txt() {
    let site = Site::on_localhost(|request| match (&*request.path, request.header("host").unwrap()) {
        ("/robots.txt", host) if host.starts_with("closed.") => Reply::text("User-agent: *\nDisallow: /"),
        ("/robots.txt", _) => Reply::status(404),
        (_, host) => Reply::links([format!("//closed.{host}/")]),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("http://site.localhost:{}/", site.address().port()));
    assert_eq!((site.pages().len(), site.requests_for("/robots.txt").len(), rows.pages().count()), (1, 2, 2));
}

#[test]
fn stale_rules_are_fetched_again_and_outlast_an_outage() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/robots.txt", 0) => Reply::text("User-agent: *\nDisallow: /11"),
        ("/robots.txt", _) => Reply::status(500),
        (path, _) => Reply::tree(path, 12).after(ms(250)),
    });
    let seine = Seine::new().set("politeness.robots_ttl", "1s").set("politeness.retries", "0");
    let rows = seine.crawl(&site.url("/"));
    assert!(site.requests_for("/robots.txt").len() > 1);
    assert_eq!(site.pages(), tree_paths(11));
    assert_eq!(rows.verdict(&site.url("/11")), ("refused", "robots"));
}

#[test]
fn the_default_delay_is_a_second_from_the_end_of_a_response() {
    let site = Site::tree(3, ms(200));
    Seine::new().run(&format!("crawl --allow-private {}", site.url("/"))).exits(0);
    assert!(site.requests().len() == 4 && site.shortest_gap() >= Duration::from_secs(1));
}

#[test]
fn crawl_delay_wins_over_concurrency() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nCrawl-delay: 0.25"),
        path => Reply::tree(path, 8),
    });
    Seine::new().crawl(&format!("--concurrency 8 {} {}", site.url("/"), site.url("/1")));
    assert!(site.pages() == tree_paths(8) && site.shortest_gap() >= ms(250));
}

#[test]
fn concurrency_is_reached_and_not_passed() {
    let site = Site::tree(60, ms(150));
    Seine::new().crawl(&format!("--concurrency 5 {}", site.url("/")));
    assert_eq!((site.most_at_once(), site.pages()), (5, tree_paths(60)));
}

#[test]
fn retry_after_rests_the_whole_domain() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/1", 0) => Reply::status(429).header("retry-after", "2"),
        (path, _) => Reply::tree(path, 7),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&site.url("/"));
    let requests = site.requests();
    let refusal = requests.iter().position(|request| request.path == "/1").unwrap();
    assert!(requests[refusal + 1].arrived - requests[refusal].arrived >= Duration::from_secs(2));
    assert_eq!((rows.paths(), &rows.row(&site.url("/1"))["status"]), (tree_paths(7), &200.into()));
}

#[test]
fn a_page_can_ask_not_to_be_followed_or_indexed() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links(["/meta", "/header", "/others"]),
        "/meta" => Reply::html("<meta name=robots content='noindex, nofollow'><a href=/no>"),
        "/header" => Reply::links(["/no"]).header("x-robots-tag", "nofollow"),
        "/others" => Reply::links(["/yes"]).header("x-robots-tag", "otherbot: none"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&site.url("/"));
    assert_eq!(site.pages(), ["/", "/header", "/meta", "/others", "/yes"]);
    assert_eq!(
        rows.pages().filter(|row| row["noindex"] == true).map(|row| &row["url"]).collect::<Vec<_>>(),
        [&site.url("/meta")]
    );
}

#[test]
fn a_rest_longer_than_the_life_of_robots_txt_still_leads_to_pages() {
    let slow = Site::new(|_| Reply::text("User-agent: *\nCrawl-delay: 2.5"));
    let down = Site::new(|_| Reply::status(503).header("retry-after", "3"));
    let seine = Seine::new().set("politeness.robots_ttl", "2s").set("politeness.retries", "0");
    let rows = seine.crawl(&format!("{} {}", slow.url("/"), down.url("/")));
    assert_eq!([rows.verdict(&slow.url("/")).0, rows.verdict(&down.url("/")).0], ["fetched", "refused"]);
}

#[test]
fn a_busy_answer_stops_the_domains_other_visits() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", _) => Reply::links((0..120).map(|page| format!("/{page}"))),
        ("/3", 0) => Reply::status(429).header("retry-after", "3").after(ms(50)),
        _ => Reply::html("page").after(ms(100)),
    });
    Seine::new().crawl(&format!("--concurrency 4 {}", site.url("/")));
    let refused_at = site.requests_for("/3")[0].answered.unwrap();
    let during_the_rest =
        site.requests().into_iter().filter(|it| (refused_at..refused_at + ms(3000)).contains(&it.arrived));
    // Each of the other visits may have had one request on its way.
    assert!(during_the_rest.count() <= 3);
}
