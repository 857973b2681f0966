//! A job says what kept it from pages, and a sound one says nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

const SHELL: &str = "<title>App</title><div id=root></div><script src=/app.js></script>";

#[test]
fn a_job_in_which_no_page_gave_content_fails_and_says_why() {
    let site = Site::new(|request| match &*request.path {
        "/moved" => Reply::redirect("/500"),
        "/loop" => Reply::redirect("/loop"),
        "/away" => Reply::redirect("/excluded"),
        path => Reply::status(path[1..].parse().unwrap_or(404)),
    });
    let seine = Seine::new().set("politeness.retries", "1");
    for (path, cause, warnings) in [
        ("/404", "status 404", "seed_error"),
        ("/401", "status 401", "seed_error login_required"),
        ("/moved", "status 500", "seed_error"),
        ("/loop", "redirect_loop", "seed_error"),
        ("/away", "redirect to URLs that the job does not fetch", ""),
    ] {
        let crawl = seine.run(&format!("crawl --allow-private --delay 0 --exclude /excluded {}", site.url(path)));
        crawl.exits(1).says("failed after").says("no page gave content").says(cause);
        assert_eq!(seine.rows("").warnings(), warnings, "{path}");
    }

    // To check a list is to ask what each URL answers.
    let check = seine.run(&format!("crawl --allow-private --delay 0 --no-follow-links {}", site.url("/404")));
    check.exits(0).says("Statuses 1 with 4xx").says("with 1 warning");
}

fn troubled_site(dead_port: u16) -> Site {
    Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/" => {
            let paths = [
                "/private",
                "/private/2",
                "/blank/2",
                "/members",
                "/closed",
                "/app",
                "/500",
                "/404",
                "/big",
                "/level/1",
                "/2150/01",
                "/blank",
            ];
            let ip = request.header("host").unwrap().split(':').next().unwrap();
            let dead_url = format!("http://{ip}:{dead_port}/");
            Reply::links(paths.into_iter().chain([dead_url.as_str()]))
        }
        "/members" => Reply::status(401),
        "/closed" => Reply::html("<meta name=robots content=nofollow><a href=/behind>Behind</a><a href=/>Home</a>"),
        "/app" => Reply::html(SHELL),
        "/500" => Reply::status(500),
        "/big" => Reply::bytes("application/pdf", vec![b'%'; 20_000]),
        "/level/1" => Reply::links(["/level/2"]),
        "/level/2" => Reply::links(["/level/3"]),
        "/2150/01" => Reply::links(["/2150/02", "/2150/03"]),
        "/2150/02" => Reply::html("<p>No events are planned for this month.</p>"),
        "/blank" | "/blank/2" => Reply::html("<title>Blank</title>"),
        _ => Reply::status(404),
    })
}

#[test]
fn each_warning_has_a_count_an_example_and_advice_wherever_the_job_is_shown() {
    let hook = Site::new(|_| Reply::status(204));
    let dead_port = free_port();
    let site = troubled_site(dead_port);
    let seine = Seine::new().set("fetcher.max_body", "10KiB").set("politeness.retries", "1");
    let options = format!("--name mine --max-depth 2 --trap-limit 10 --webhook {}", hook.url("/"));
    let crawl =
        seine.run(&format!("crawl --allow-private --delay 0 --extract text {options} {}", site.url("/"))).exits(0);
    let rows = seine.rows("");

    let expected = [
        ("login_required", 1, site.url("/members"), "--header"),
        ("robots", 2, site.url("/private"), "robots.txt"),
        ("nofollow", 1, site.url("/closed"), "--ignore-nofollow"),
        ("needs_javascript", 1, site.url("/app"), "--render auto"),
        ("failed", 1, format!("http://{}:{dead_port}/", site.address().ip()), "seine jobs retry"),
        ("http_errors", 2, site.url("/500"), "seine report broken"),
        ("trap", 1, site.url("/2150/03"), "--trap-limit 0"),
        ("max_depth", 1, site.url("/level/3"), "--max-depth"),
        ("truncated", 1, site.url("/big"), "fetcher.max_body"),
    ];
    for (code, count, url, mend) in &expected {
        let warning = rows.warning(code);
        assert_eq!((&warning["count"], &warning["url"]), (&json!(count), &json!(url)), "{code}");
        assert!(warning["advice"].as_str().unwrap().contains(mend), "{warning}");
        assert!(crawl.stderr.contains(&format!("Warning ({code})")) && crawl.stderr.contains(mend), "{}", crawl.stderr);
    }
    assert_eq!(rows.warnings(), expected.map(|(code, ..)| code).join(" ") + " no_text");
    assert_eq!(
        [site.url("/app"), site.url("/blank")].map(|url| rows.verdict(&url).1.to_owned()),
        ["needs_javascript", "no_text"]
    );
    assert_eq!(rows.status["counts"]["statuses"], json!({ "2xx": 10, "4xx": 2, "5xx": 1 }));
    let example = json!([{ "url": site.url("/behind"), "source_url": site.url("/closed"), "detail": null }]);
    assert_eq!(rows.status["drop_examples"]["nofollow"], example);

    let folder = rows.archive.join("jobs").join(rows.status["id"].as_str().unwrap());
    let end: Value = serde_json::from_slice(&std::fs::read(folder.join("end.json")).unwrap()).unwrap();
    let last_event: Value = serde_json::from_slice(&hook.requests().last().unwrap().body).unwrap();
    assert_eq!([&end["warnings"], &last_event["warnings"]], [&rows.status["warnings"]; 2]);
    assert!(seine.run("status").exits(0).stdout.contains("Warning (nofollow)"));

    let console = Console::serve(&seine);
    let id = rows.status["id"].as_str().unwrap();
    assert_eq!(console.api.get(&format!("/v1/jobs/{id}"))["warnings"], rows.status["warnings"]);
    let started_from = format!("Started from {}", site.address());
    let example = format!("Nofollow 1 {}", site.url("/behind"));
    console.shows(
        &format!("/jobs/{id}"),
        &["1 link is on a page that says nofollow.", "--ignore-nofollow", &started_from, &example],
    );
}

#[test]
fn a_sound_crawl_has_no_warning() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /cart"),
        "/" => Reply::links(["/login", "/cart", "/gone", "/old", "/1", "/2", "/a.pdf", "http://other.invalid/"]),
        // Its link leads to a page that others link to as well, though only later.
        "/login" => Reply::html("<meta name=robots content='noindex, nofollow'><a href=/59>Help</a>"),
        "/old" => Reply::redirect("/3"),
        path => Reply::tree(path, 60),
    });
    let seine = Seine::new().set("job.sitemaps", "true");
    // It is a bare domain, and so fails over HTTPS first.
    let crawl = seine.run(&format!("crawl --allow-private --delay 0 {}", site.address())).exits(0);
    let rows = seine.rows("");
    assert_eq!((rows.warnings(), rows.dropped("nofollow")), (String::new(), 1));
    assert!(!crawl.stderr.to_lowercase().contains("warning"), "{}", crawl.stderr);
    crawl.says("Statuses 61 with 2xx, 1 with 3xx, 1 with 4xx");
}

#[test]
fn nofollow_is_ignored_on_request_but_only_on_the_seeds_hosts() {
    let web = Site::on_localhost(|request| {
        let other_host = request.url("/").replace("//www.", "//blog.");
        Reply::links(["/a", &other_host]).header("x-robots-tag", "nofollow")
    });
    let url = |host: &str, path: &str| format!("http://{host}.a.localhost:{}{path}", web.address().port());
    let seine = Seine::new();
    assert_eq!(seine.crawl(&url("www", "/")).warnings(), "nofollow");

    seine.run("replay links --allow-private --ignore-nofollow").exits(0);
    let rows = seine.rows("");
    let mut fetched: Vec<_> = rows.pages().map(|row| row["url"].as_str().unwrap()).collect();
    fetched.sort();
    assert_eq!(fetched, [url("blog", "/"), url("www", "/a")]);
    assert_eq!(rows.warning("nofollow")["url"], url("blog", "/"));
    seine.run("crawl --ignore-nofollow --scope any --contact a@b.example a.invalid").exits(2).says("your own site");
}

#[test]
fn a_redirect_to_a_login_and_a_cache_without_headers_are_named() {
    let site = Site::new(|request| match request.path.starts_with("/users/sign_in") {
        true => Reply::html("<form><input type=password></form>"),
        false if request.path == "/robots.txt" => Reply::status(404),
        false => Reply::redirect("/users/sign_in").with_status(302),
    });
    let rows = Seine::new().crawl(&format!("--warm-cache {}", site.url("/")));
    assert_eq!(rows.warnings(), "login_required no_cache_header");
}

#[test]
fn progress_names_the_error_while_requests_fail() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let shared = is_mended.clone();
    let site = Site::new(move |request| match &*request.path {
        "/" if !shared.load(Ordering::Relaxed) => Reply::status(502),
        path => Reply::tree(path, 3),
    });
    let seine = Seine::new().set("politeness.backoff", "1s").set("politeness.retries", "20");
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 0 {}", site.url("/")));
    let failure = format!("{}: status 502", site.url("/"));
    wait_until("progress names the error", || crawl.stderr().contains(&failure));
    assert!(seine.status("")["waiting_for"].as_str().unwrap().contains(&failure));
    is_mended.store(true, Ordering::Relaxed);
    crawl.finish().exits(0);
    assert_eq!(seine.rows("").warnings(), "");
}

#[test]
fn a_gate_that_stays_shut_is_named_whatever_it_is_called() {
    let provider = Site::new(|_| Reply::html("<form><input type=password></form>"));
    let single_sign_on = provider.url("/adfs/ls/?SAMLRequest=x");
    let behind = |target: String| {
        Site::new(move |request| match &*request.path {
            "/robots.txt" => Reply::status(404),
            "/" => Reply::links((1..=8).map(|n| format!("/page/{n}"))),
            path if path == target => Reply::html("<form method=post><button>Accept</button></form>"),
            _ => Reply::redirect(&target).with_status(302),
        })
    };
    let seine = Seine::new();
    for (target, start, warnings) in [
        ("/consent".to_owned(), "/", "redirects"),
        ("/bye".to_owned(), "/", "redirects"),
        (provider.url("/hello"), "/", "redirects"),
        (single_sign_on.clone(), "/", "login_required"),
        (single_sign_on, "/start", "login_required"),
        ("/no-cookies".to_owned(), "/start", "redirects"),
    ] {
        let site = behind(target.clone());
        assert_eq!(seine.crawl(&site.url(start)).warnings(), warnings, "{target} from {start}");
    }
    let empty = Site::new(|_| Reply::bytes("text/html", ""));
    assert_eq!(seine.crawl(&empty.url("/")).warnings(), "seed_error");
}
