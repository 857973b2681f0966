//! Cookies: those of a chain of redirects, and the jar that a job keeps for each domain.

use rustix::process::Signal;
use seine_testweb::{Reply, Request, Site};
use serde_json::json;

use crate::harness::*;

fn site(request: &Request) -> Reply {
    let set = |to: &str, value: &str| Reply::redirect(to).header("set-cookie", format!("key=hush{value}; Path=/"));
    match (&*request.path, request.header("cookie").unwrap_or_default()) {
        ("/", _) => Reply::links(["/self", "/bounce", "/onward", "/stubborn", "/restless", "/away"]),
        ("/self", "key=hush1") | ("/bounce", "key=hush2") | ("/landing", "key=hush3") => {
            Reply::links([format!("{}/inside", request.path)])
        }
        ("/self", _) => set("/self", "1"),
        ("/bounce", _) => Reply::redirect("/gate"),
        ("/gate", _) => set("/bounce", "2"),
        ("/onward", _) => set("/landing", "3"),
        ("/stubborn", _) => set("/stubborn", ""),
        ("/restless", _) => set("/restless", &request.repeat.to_string()),
        ("/away", _) => set(&request.url("/elsewhere").replace("//", "//sub."), "4"),
        _ => Reply::status(404),
    }
}

#[test]
fn without_a_jar_a_chain_keeps_its_cookies_and_each_url_has_one_row() {
    let site = Site::on_localhost(site);
    let seine = Seine::new();
    let url = |path: &str| format!("http://a.localhost:{}{path}", site.address().port());
    // Exactly its pages: one that is requested again counts once.
    let crawl =
        seine.run(&format!("crawl --allow-private --no-cookies --delay 20ms --max-pages 13 {}", url("/"))).exits(0);
    let rows = seine.rows("");

    assert_eq!((rows.paths().len(), &rows.status["counts"]["pages"]), (13, &13.into()));
    assert!(site.shortest_gap() >= ms(20));
    for (path, requests, status, reason) in [
        ("/self", 2, 200, ""),
        ("/bounce", 2, 200, ""),
        ("/stubborn", 2, 301, "redirect_loop"),
        ("/restless", 11, 301, "redirect_hops"),
    ] {
        let row = rows.row(&url(path));
        let found = (site.requests_for(path).len(), &row["status"], rows.verdict(&url(path)).1, &row["source_url"]);
        assert_eq!(found, (requests, &status.into(), reason, &url("/").into()), "{path}");
    }
    for path in ["/self/inside", "/bounce/inside", "/landing/inside", "/elsewhere"] {
        assert_eq!(site.requests_for(path)[0].header("cookie"), None, "{path}");
    }

    assert_eq!(rows.status["counts"]["statuses"], json!({ "2xx": 4, "3xx": 5, "4xx": 4 }));

    seine.run("verify").exits(0);
    assert_never_written(&seine, &crawl, &rows);
}

#[track_caller]
fn assert_never_written(seine: &Seine, crawl: &Finished, rows: &Rows) {
    let mut written = format!("{} {} {:?}", crawl.stderr, rows.status, rows.all);
    let parts = rows.archive.join("jobs").join(rows.status["id"].as_str().unwrap()).join("rows");
    for file in std::fs::read_dir(parts).unwrap() {
        let file = std::fs::File::open(file.unwrap().path()).unwrap();
        written += &std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    }
    for log in std::fs::read_dir(seine.path("seine-data/logs")).unwrap() {
        written += &std::fs::read_to_string(log.unwrap().path()).unwrap();
    }
    assert!(!written.contains("hush"));
}

const PAGES: usize = 30;

fn has_cookie(request: &Request, pair: &str) -> bool {
    request.header("cookie").is_some_and(|cookies| cookies.split("; ").any(|sent| sent == pair))
}

fn found(to: &str) -> Reply {
    Reply::redirect(to).with_status(302)
}

fn parameter(request: &Request, name: &str) -> String {
    let url = seine_model::url::parse(&request.url(&request.path)).unwrap();
    url.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned()
}

/// The front page starts a session, and every page leaves a cookie of its own.
fn needs_a_session(request: &Request) -> Reply {
    match &*request.path {
        "/robots.txt" => Reply::status(404),
        "/" => Reply::tree("/", PAGES).header("set-cookie", "session=hush; Path=/; HttpOnly"),
        "/no-cookies" => Reply::html("Please turn cookies on."),
        path if has_cookie(request, "session=hush") => {
            Reply::tree(path, PAGES).header("set-cookie", format!("seen{}={}", &path[1..], "x".repeat(900)))
        }
        _ => found("/no-cookies"),
    }
}

#[track_caller]
fn assert_has_tree(rows: &Rows, site: &Site) {
    for path in tree_paths(PAGES) {
        assert_eq!(rows.row(&site.url(&path))["status"], 200, "{}", site.url(&path));
    }
}

#[test]
fn a_session_from_the_front_page_opens_the_site_and_stays_in_its_job() {
    let site = Site::new(needs_a_session);
    let seine = Seine::new();
    let crawl = seine.run(&format!("crawl --allow-private --delay 0 --concurrency 8 {}", site.url("/"))).exits(0);
    let rows = seine.rows("");
    assert_eq!((site.pages(), rows.warnings()), (tree_paths(PAGES), String::new()));
    assert!(site.requests().iter().all(|request| request.header("cookie").unwrap_or_default().len() <= 8192));
    assert_never_written(&seine, &crawl, &rows);

    assert_eq!(seine.crawl(&site.url("/3")).paths(), ["/3", "/no-cookies"]);
    for without_a_jar in ["--no-cookies", "--scope any --contact a@b.example"] {
        let rows = seine.crawl(&format!("{without_a_jar} {}", site.url("/")));
        assert_eq!(rows.paths(), ["/", "/1", "/2", "/no-cookies"], "{without_a_jar}");
    }
}

#[test]
fn a_jar_outlasts_an_interruption() {
    let site = Site::new(needs_a_session);
    let seine = Seine::new();
    let command = format!("crawl --allow-private --delay 50ms {}", site.url("/"));
    let first = seine.spawn(&command);
    wait_until("some pages are fetched", || site.pages().len() >= 4);
    first.stop(Signal::INT).exits(130).says("was interrupted after");
    assert!(seine.run("status").exits(0).stdout.contains("was interrupted after"));
    seine.run(&command).exits(0);
    assert_eq!(site.pages(), tree_paths(PAGES));
}

/// Without the cookie, each page but `open` goes to the consent page, which comes back by `/agreed`.
fn behind_consent(consent: &Site, open: &'static str) -> Site {
    let consent = consent.url("/ask");
    Site::new(move |request| match request.path.split('?').next().unwrap() {
        "/robots.txt" => Reply::status(404),
        "/agreed" if has_cookie(request, "consent=yes") => found(&parameter(request, "page")),
        "/agreed" => found(&parameter(request, "page")).header("set-cookie", "consent=yes; Path=/"),
        path if path == open || has_cookie(request, "consent=yes") => Reply::tree(path, PAGES),
        path => found(&format!("{consent}?return={}", request.url(&format!("/agreed?page={path}")))),
    })
}

#[test]
fn gates_that_set_a_cookie_let_every_page_through() {
    let consent = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        _ => found(&parameter(request, "return")),
    });
    let all_pages = behind_consent(&consent, "");
    let inner_pages = behind_consent(&consent, "/");
    // One URL for all pages, which learns from a cookie where to send the visitor back.
    let shared = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        "/cookie-check" => {
            let back = request.header("cookie").unwrap().split("back=").nth(1).unwrap().split(';').next().unwrap();
            found(back).header("set-cookie", "checked=yes")
        }
        path if path == "/" || has_cookie(request, "checked=yes") => Reply::tree(path, PAGES),
        path => found("/cookie-check").header("set-cookie", format!("back={path}")),
    });
    let elsewhere = Site::tree(1, ms(0));
    let away = elsewhere.url("/?utm_source=us");
    let leaving = Site::new(move |request| match &*request.path {
        "/" => Reply::links(["/out"]),
        "/out" => found(&away),
        _ => Reply::status(404),
    });

    let gated = [&all_pages, &inner_pages, &shared];
    let seeds = gated.map(|site| site.url("/")).join(" ");
    let rows = Seine::new().set("politeness.backoff", "3s").crawl(&format!("{seeds} {}", leaving.url("/")));
    for site in gated {
        assert_has_tree(&rows, site);
    }
    assert_eq!((rows.warnings(), rows.dropped("scope"), elsewhere.request_count()), (String::new(), 1, 0));
    assert!(consent.requests().iter().all(|request| request.header("cookie").is_none()));
}
