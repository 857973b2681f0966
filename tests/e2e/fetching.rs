//! Requests, and what goes wrong with them.

use std::collections::BTreeSet;
use std::time::Duration;

use seine_testweb::{Authority, Ending, Reply, Site};

use crate::harness::*;

fn connections(site: &Site) -> usize {
    site.requests().iter().map(|request| request.connection).collect::<BTreeSet<_>>().len()
}

#[test]
fn https_needs_a_trusted_certificate_and_keeps_its_connection() {
    let ours = Authority::named("ours");
    let unknown = Authority::named("unknown");
    let [trusted, untrusted] =
        [&ours, &unknown].map(|authority| Site::https(authority, |request| Reply::tree(&request.path, 20)));
    let plain = Site::tree(20, Duration::ZERO);
    let seine = Seine::new().env("SSL_CERT_FILE", "ca.pem");
    seine.write("ca.pem", ours.pem());
    let rows = seine.crawl(&[&trusted, &untrusted, &plain].map(|site| site.url("/")).join(" "));

    assert_eq!([trusted.pages(), plain.pages()], [tree_paths(20), tree_paths(20)]);
    assert_eq!((connections(&trusted), connections(&plain)), (1, 1));
    assert!(trusted.requests().iter().all(|request| request.is_http2));
    let heads = rows.record(&trusted.url("/")).heads;
    assert!(heads.contains("WARC-Protocol: h2\r\n") && heads.contains("\r\nHTTP/1.1 200 OK\r\n"), "{heads}");
    assert!(untrusted.requests().is_empty());
    assert_eq!(rows.verdict(&untrusted.url("/")), ("failed", "certificate"));
}

#[test]
fn no_connection_stays_idle_beyond_the_bound() {
    let site = Site::tree(7, Duration::ZERO);
    Seine::new().set("fetcher.max_idle_connections", "0").set("scheduler.visit_urls", "1").crawl(&site.url("/"));
    assert_eq!(connections(&site), 8);
}

#[test]
fn private_addresses_are_refused_by_number_and_by_name() {
    let site = Site::on_localhost(|_| Reply::html("hello"));
    let seeds = ["127.0.0.1", "localhost", "2130706433.", "[::ffff:127.0.0.1]"];
    let seeds = seeds.map(|host| format!("http://{host}:{}/{}", site.address().port(), host.len()));
    let seine = Seine::new();
    seine.run(&format!("crawl --delay 0 {}", seeds.join(" "))).exits(1).says("--allow-private");

    assert!(site.requests().is_empty());
    let rows = seine.rows("");
    assert_eq!((rows.status["state"].as_str(), rows.pages().count()), (Some("failed"), 4));
    assert!(rows.pages().all(|row| rows.verdict(row["url"].as_str().unwrap()) == ("refused", "private_address")));

    assert_eq!(seine.crawl(&seeds.join(" ")).paths().len(), 4);
}

#[test]
fn errors_are_retried_by_their_kind() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/", _) => {
            Reply::links(["/500", "/502", "/504", "/429", "/503", "/404", "/flaky", "/silent", "/cut", "/cut-once"])
        }
        ("/flaky", 0..2) => Reply::status(500),
        ("/silent", _) => Reply::html("late").after(PATIENCE),
        ("/cut", _) | ("/cut-once", 0) => Reply::html("half").then(Ending::Cut),
        ("/flaky" | "/cut-once", _) => Reply::html("whole"),
        (path, _) => Reply::status(path[1..].parse().unwrap_or(404)),
    });
    let closed = format!("http://127.0.0.1:{}/", free_port());
    // So many errors would slow the site to a request a minute.
    let seine =
        Seine::new().set("fetcher.timeout", "1s").set("politeness.slow_from", "0").set("politeness.slow_to", "0");
    // The resolver answers for `.invalid` by itself.
    let rows = seine.crawl(&format!("--concurrency 4 {} {closed} http://name.invalid./", site.url("/")));

    let expected = [
        ("/500", 6),
        ("/502", 6),
        ("/504", 6),
        ("/429", 4),
        ("/503", 4),
        ("/404", 1),
        ("/flaky", 3),
        ("/silent", 6),
        ("/cut", 6),
        ("/cut-once", 2),
    ];
    for (path, attempts) in expected {
        assert_eq!(
            (site.requests_for(path).len(), &rows.row(&site.url(path))["attempts"]),
            (attempts, &attempts.into()),
            "{path}"
        );
    }
    let times: Vec<_> = site.requests_for("/500").iter().map(|request| request.arrived).collect();
    assert!(times.windows(2).zip([15, 30, 60, 120, 240]).all(|(pair, least)| pair[1] - pair[0] >= ms(least)));

    assert_eq!(rows.row(&site.url("/500"))["status"], 500);
    assert_eq!(rows.verdict(&site.url("/silent")), ("failed", "timeout"));
    assert_eq!(rows.verdict(&site.url("/cut")), ("fetched", "truncated"));
    assert!(["/flaky", "/cut-once"].iter().all(|path| rows.record(&site.url(path)).payload == b"whole"));
    assert_eq!(rows.verdict(&closed), ("failed", "connect"));
    assert_eq!(rows.row(&format!("{closed}robots.txt"))["attempts"], 6);
    assert_eq!(rows.verdict("http://name.invalid./"), ("failed", "no_such_host"));
}

#[test]
fn a_body_is_cut_at_ten_mebibytes() {
    let site = Site::new(|request| match &*request.path {
        "/endless" => Reply::bytes("audio/mpeg", vec![7; 1 << 20]).then(Ending::Repeat(ms(1))),
        "/just-fits" => Reply::bytes("audio/mpeg", vec![7; 10 << 20]),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("{} {}", site.url("/endless"), site.url("/just-fits")));
    for (path, is_cut) in [("/endless", true), ("/just-fits", false)] {
        let WarcRecord { heads, payload } = rows.record(&site.url(path));
        assert_eq!((payload.len(), heads.contains("WARC-Truncated: length")), (10 << 20, is_cut));
        assert_eq!(rows.row(&site.url(path))["truncated"], is_cut);
    }
}

#[test]
fn the_deadline_covers_the_whole_body() {
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/drip", _) => Reply::html(".").then(Ending::Repeat(ms(50))),
        ("/stall", 0) => Reply::html("half").then(Ending::Stall),
        _ => Reply::html("whole"),
    });
    let seine = Seine::new().set("fetcher.timeout", "2s");
    let rows = seine.crawl(&format!("--concurrency 2 {} {}", site.url("/drip"), site.url("/stall")));
    assert_eq!(site.pages(), ["/drip", "/stall", "/stall"]);
    assert!(rows.record(&site.url("/drip")).heads.contains("WARC-Truncated: time"));
    assert_eq!(rows.record(&site.url("/stall")).payload, b"whole");
}

#[test]
fn a_bare_domain_tries_https_and_then_http() {
    let authority = Authority::named("ours");
    let secure = Site::https(&authority, |request| Reply::tree(&request.path, 3));
    let plain = Site::tree(3, Duration::ZERO);
    let seine = Seine::new().env("SSL_CERT_FILE", "ca.pem");
    seine.write("ca.pem", authority.pem());
    let rows = seine.crawl(&format!("{} {}", secure.address(), plain.address()));
    assert_eq!([secure.pages(), plain.pages()], [tree_paths(3), tree_paths(3)]);
    assert_eq!(rows.verdict(&format!("https://{}/", plain.address())).0, "failed");
    assert_eq!(rows.pages().count(), 7);
}

#[test]
fn headers_go_to_the_seeds_hosts_and_nowhere_else() {
    let other = Site::tree(1, Duration::ZERO);
    let link = other.url("/");
    let site = Site::new(move |_| Reply::links([&link]));
    let seine = Seine::new();
    let crawl = seine.run(&format!(
        "crawl --allow-private --delay 0 --scope any --contact me@example.com --headers X-Key:hush {}",
        site.url("/")
    ));
    assert!(!crawl.exits(0).stderr.contains("hush"));

    assert!(site.requests().iter().all(|request| request.header("x-key") == Some("hush")));
    assert!(other.pages().len() == 1 && other.requests().iter().all(|request| request.header("x-key").is_none()));
    let agent = format!("seine/{} (+me@example.com)", env!("CARGO_PKG_VERSION"));
    assert!(site.requests().iter().all(|request| request.header("user-agent") == Some(&agent)));
    let rows = seine.rows("");
    assert!(!format!("{} {:?} {}", rows.status, rows.all, rows.record(&site.url("/")).heads).contains("hush"));
}

#[test]
fn many_domains_are_visited_at_once() {
    const DOMAINS: usize = 1200;
    let all = std::sync::Arc::new(tokio::sync::Barrier::new(DOMAINS));
    let site = Site::on_localhost(move |request| match &*request.path {
        "/" => Reply::html("slow").after(ms(12_000)).together(&all),
        _ => Reply::status(404),
    });
    let seine = Seine::new().set("fetcher.timeout", "10m");
    seine.write(
        "seeds.txt",
        (0..DOMAINS).map(|n| format!("http://site{n}.localhost:{}/\n", site.address().port())).collect::<String>(),
    );
    assert_eq!(seine.crawl("--seeds seeds.txt").paths().len(), DOMAINS);
    // The replies outlast a lease, so each was renewed.
    assert_eq!((site.most_at_once(), site.pages().len()), (DOMAINS, DOMAINS));
}
