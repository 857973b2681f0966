//! Sites that cost too much: each is held to a budget of `docs/limits.md`, and other sites go on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seine_testweb::{Ending, Reply, Request, Site};

use crate::harness::*;

fn robots(rules: impl Iterator<Item = String>) -> Reply {
    let rules: String = rules.map(|rule| rule + "\n").collect();
    Reply::text(&format!("User-agent: *\nDisallow: /private\n{rules}")).gzip()
}

#[test]
fn a_huge_robots_txt_is_obeyed_within_the_lease() {
    let long_paths = || (0..24).map(|page| format!("/{}-{page}", "a".repeat(1900)));
    let site_with = |rule: fn(usize) -> String, rules: usize| {
        Site::new(move |request| match &*request.path {
            "/robots.txt" => robots((0..rules).map(rule).chain(["Disallow: /*aaa-7$".to_owned()])),
            "/" => Reply::links(long_paths()),
            _ => Reply::html("page"),
        })
    };
    let sites = [
        site_with(|number| format!("Disallow:*aaaa{number:x}z"), 24_000),
        site_with(|number| format!("Allow:*%61*aa*{number:x}z"), 22_000),
    ];
    let seeds = sites.each_ref().map(|site| site.url("/")).join(" ");
    let rows = Seine::new().crawl(&seeds);
    for site in &sites {
        for path in long_paths() {
            let expected = if path.ends_with("-7") { ("refused", "robots") } else { ("fetched", "") };
            assert_eq!(rows.verdict(&site.url(&path)), expected);
        }
        assert_eq!(site.pages().len(), 24);
    }
}

fn subdomains(request: &Request) -> Reply {
    if request.path != "/robots.txt" {
        return Reply::html("page");
    }
    let host = request.header("host").unwrap();
    let controls = "\u{1}".repeat(1000);
    match host.split('.').nth(1).unwrap() {
        "repeated" => robots((0..490).map(|_| format!("Allow: /{controls}/index.html"))),
        "distinct" => robots((0..490).map(|number| format!("Disallow: /{controls}{number}"))),
        // It takes 1.4 MB to store.
        _ => robots((0..800).map(|number| format!("Disallow: /{}{number}", "é".repeat(290)))),
    }
}

#[test]
fn stored_robots_txt_rules_are_bounded_and_go_with_their_job() {
    let site = Site::on_localhost(subdomains);
    let port = site.address().port();
    let url = move |host: &str, path: &str| format!("http://{host}.localhost:{port}{path}");
    let has_aged = Arc::new(AtomicBool::new(false));
    let gate = has_aged.clone();
    let late = Site::new(move |request| {
        if request.path == "/" {
            wait_until("the stored rules have aged", || gate.load(Ordering::Relaxed));
        }
        Reply::links([url("late.large", "/")])
    });

    let seine = Seine::new().set("redis.partitions", "1").set("fetcher.timeout", "5m");
    let deployment = Deployment::new(seine);
    let _stages = deployment.stages_but("");
    let mut seeds: Vec<String> = (0..13).map(|number| url(&format!("s{number}.large"), "/")).collect();
    seeds.extend([url("a.repeated", "/"), url("a.repeated", "/private"), url("a.distinct", "/"), late.url("/")]);
    let crawl = deployment.seine.spawn(&format!("crawl --delay 0 --scope domain {}", seeds.join(" ")));
    let stored = || deployment.redis("keys *:robots:http*large*").split_whitespace().count();
    // The test sets the files' ages, since a slow machine may take over a minute to store them all.
    let list = "seine:{p0}:robots-large:large.localhost";
    let tomorrow = jiff::Timestamp::now().as_millisecond() + 86_400_000;
    wait_until("every large file is stored or refused", || {
        for key in deployment.redis(&format!("zrangebyscore {list} -inf ({tomorrow}")).split_whitespace() {
            deployment.redis(&format!("zadd {list} xx {tomorrow} {key}"));
        }
        stored() == 13 && site.requests_for("/").len() == 12
    });

    // Once it is a minute old, the oldest file gives way to a new one.
    let a_minute_ago = jiff::Timestamp::now().as_millisecond() - 60_000;
    for key in deployment.redis(&format!("zrange {list} 0 -1")).split_whitespace() {
        deployment.redis(&format!("zadd {list} xx {a_minute_ago} {key}"));
    }
    has_aged.store(true, Ordering::Relaxed);
    crawl.finish().exits(0);

    let rows = deployment.seine.rows("");
    let refused = seeds[..13].iter().filter(|seed| rows.verdict(seed) == ("refused", "robots_limit"));
    assert_eq!(refused.count(), 2);
    assert_eq!(rows.verdict(&url("late.large", "/")), ("fetched", ""));
    assert_eq!(rows.verdict(&url("a.repeated", "/")), ("fetched", ""));
    assert_eq!(rows.verdict(&url("a.repeated", "/private")), ("refused", "robots"));
    assert_eq!(rows.verdict(&url("a.distinct", "/")), ("refused", "robots_limit"));
    assert_eq!(rows.verdict(&url("a.distinct", "/robots.txt")), ("fetched", "robots_limit"));
    assert_eq!(rows.warning("truncated")["count"], 3);

    wait_until("the job's keys are freed", || deployment.redis("keys *:robots-stored:*").trim().is_empty());
    for key in deployment.redis("keys *:robots:*").split_whitespace() {
        assert!(deployment.redis(&format!("hstrlen {key} rules")).trim().parse::<u64>().unwrap() <= 8192, "{key}");
    }
}

#[test]
fn a_robots_txt_cannot_have_another_domain_asked_without_end() {
    let named = Site::new(|_| Reply::status(404));
    let redirected_to = Site::new(|_| Reply::status(404));
    let base = named.url("");
    let naming = Site::new(move |request| match &*request.path {
        "/robots.txt" => robots((0..3000).map(|number| format!("Sitemap: {base}/{number}.xml"))),
        _ => Reply::html("page"),
    });
    let base = redirected_to.url("");
    let redirecting = Site::new(move |request| match &*request.path {
        "/robots.txt" => robots((0..60).map(|number| format!("Sitemap: /{number}.xml"))),
        "/" => Reply::html("page"),
        path => Reply::redirect(&format!("{base}{path}")),
    });
    let seeds = format!("{} {}", naming.url("/"), redirecting.url("/"));
    let rows = Seine::new().set("job.sitemaps", "true").crawl(&format!("--max-pages 10 --concurrency 8 {seeds}"));

    assert_eq!((named.pages().len(), redirected_to.pages().len()), (50, 50));
    assert_eq!(rows.dropped("sitemap_limit"), 950 + 10);
    assert_eq!(rows.verdict(&naming.url("/robots.txt")), ("fetched", "robots_limit"));
    assert_eq!(rows.warning("truncated")["count"], 2 + 10);
}

#[test]
fn links_that_a_domain_has_no_room_for_are_not_admitted() {
    let huge = Site::new(|request| match &*request.path {
        "/" => Reply::links((0..30_000).map(|page| format!("/{page}"))).gzip(),
        _ => Reply::status(404),
    });
    // None of its pages has enough links to make an import.
    let many_large = Site::new(|request| match &*request.path {
        "/" => Reply::links((0..7).map(|page| format!("/list-{page}"))),
        path if path.len() == "/list-0".len() => Reply::links((0..5000).map(|page| format!("{path}-{page}"))).gzip(),
        _ => Reply::status(404),
    });
    let healthy = Site::tree(8, Duration::ZERO);
    let seeds = [&huge, &many_large, &healthy].map(|site| site.url("/")).join(" ");
    let rows = Seine::new().crawl(&format!("--max-pages-per-domain 8 {seeds}"));

    assert_eq!([&huge, &many_large, &healthy].map(|site| site.pages().len()), [8; 3]);
    assert!(rows.dropped("max_pages_per_domain") > 25_000, "{}", rows.status);
    let admitted = rows.status["counts"]["admitted"].as_u64().unwrap();
    assert_eq!(admitted + rows.dropped("max_pages_per_domain"), 30_001 + 35_008 + 8 + 3);
}

#[test]
fn a_huge_pages_later_links_are_an_import() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((0..10_400).map(|page| format!("/out/{page}")).chain(["/last".to_owned()])).gzip(),
        _ => Reply::status(404),
    });
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    assert_eq!(deployment.seine.crawl(&format!("--exclude /out/* {}", site.url("/"))).paths(), ["/", "/last"]);
    deployment.wait_for_imports(2);
}

#[test]
fn endless_and_stalled_downloads_do_not_hold_up_pages() {
    let download = |ending: Ending| {
        Site::new(move |request| match &*request.path {
            "/" => Reply::bytes("application/octet-stream", vec![7; 3 << 20]).then(ending),
            _ => Reply::status(404),
        })
    };
    let endings = [Ending::Repeat(Duration::from_secs(5)), Ending::Stall];
    let downloads: Vec<Site> = endings.repeat(6).into_iter().map(download).collect();
    let seine = Seine::new().set("fetcher.max_memory", "16MiB").set("fetcher.max_body", "1GiB");
    let deployment = Deployment::new(seine.set("fetcher.timeout", "1h"));
    let _stages = deployment.stages_but("");
    let seeds: Vec<String> = downloads.iter().map(|site| site.url("/")).collect();
    let _downloading = deployment.seine.spawn(&format!("crawl --delay 0 {}", seeds.join(" ")));
    wait_until("all downloads have begun", || downloads.iter().all(|site| site.pages().len() == 1));

    let healthy = Site::new(|request| {
        let mut page = Reply::tree(&request.path, 15).after(ms(20));
        page.body.extend([b' '; 40_000]);
        page
    });
    assert_eq!(deployment.seine.crawl(&healthy.url("/")).paths(), tree_paths(15));
    assert!(downloads.iter().all(|site| site.pages().len() == 1));
}

fn peak_megabytes(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1000
}

#[test]
fn no_page_costs_the_parser_500_megabytes() {
    let base = format!("<base href=/{}/>", "b".repeat(1900));
    let numbered = |start: &str| (0..200_000).map(|number| format!("{start}{number}>")).collect::<String>();
    let pages = [
        ("/images", base.clone() + &"<img src=a>".repeat(233_000), "text_limit"),
        ("/paragraphs", "<p>a".repeat(1 << 20), "text_limit"),
        ("/indented", "<ol start=99999999><li>".repeat(16) + "<pre>" + &"a\n".repeat(2 << 20), "text_limit"),
        ("/menu", base + "<header>" + &numbered("<a href="), "link_limit"),
    ];
    let expected = pages.each_ref().map(|(path, _, reason)| (*path, *reason));
    let replies = pages.map(|(path, html, _)| (path, Reply::html(format!("<p>Start</p>{html}")).gzip()));
    let replies = Mutex::new(Vec::from(replies));
    let site = Site::new(move |request| {
        let mut replies = replies.lock().unwrap();
        replies.extract_if(.., |(path, _)| *path == request.path).next().map_or(Reply::status(404), |(_, reply)| reply)
    });

    let deployment = Deployment::new(Seine::new().set("parser.threads", "1"));
    let _stages = deployment.stages_but("parser");
    let parser = deployment.stage("parser");
    let seeds = expected.map(|(path, _)| site.url(path)).join(" ");
    let rows = deployment.seine.crawl(&format!("--extract markdown --no-follow-links {seeds}"));
    for (path, reason) in expected {
        assert_eq!(rows.verdict(&site.url(path)), ("fetched", reason), "{path}");
        assert!(rows.row(&site.url(path))["text"].as_str().unwrap().starts_with("Start"), "{path}");
    }
    assert_eq!(rows.warning("truncated")["count"], 4);
    assert!(peak_megabytes(&parser) < 500, "{} MB", peak_megabytes(&parser));
}
