//! `seine why`: each outcome, each kind of drop, and URLs that wait.

use rustix::process::Signal;
use seine_testweb::{Reply, Request, Site};
use serde_json::{Value, json};

use crate::harness::*;

/// With the site's URLs as paths.
#[track_caller]
fn why(seine: &Seine, site: &Site, path: &str) -> Value {
    let url = if path.starts_with('/') { site.url(path) } else { path.to_owned() };
    let answer = seine.run(&format!("why {url} --json")).exits(0).stdout;
    serde_json::from_str(&answer.replace(&site.url(""), "")).unwrap()
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn check(seine: &Seine, site: &Site, cases: &[(&str, &str, &str)]) {
    for (path, state, rule) in cases {
        let why = why(seine, site, path);
        let found = why["rule"].as_str().unwrap_or_default();
        let (code, words) = rule.split_once(' ').unwrap_or((rule, ""));
        let is_right = found.split(':').next() == Some(code) && found.contains(words);
        assert!(why["state"] == *state && is_right, "{path} should be {state} by {rule}: {why:#}");
    }
}

fn long_path() -> String {
    format!("/{}", "x".repeat(2100))
}

fn site_of_rules(request: &Request) -> Reply {
    let number = |prefix: &str| request.path.strip_prefix(prefix)?.parse::<u32>().ok();
    match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private\nSitemap: /index1"),
        "/" => {
            let paths = "/old /flaky /private /a.zip /skip/me /shy /error /hop0 /docs/ http://elsewhere.invalid/";
            let other_robots = request.url("/robots.txt").replace("http:", "https:");
            let mut home = Reply::links(paths.split(' ').map(str::to_owned).chain([long_path(), other_robots]));
            home.body.extend(b"<a hidden href=/trap>\x1b[2JTrap</a><img src=/logo.png>");
            home
        }
        "/old" => Reply::redirect("/new"),
        "/new" => Reply::links(["/deep"]),
        "/deep" => Reply::links(["/deeper"]),
        "/flaky" if request.repeat == 0 => Reply::status(500),
        "/flaky" => Reply::html("").header("x-cache", "MISS"),
        "/shy" => Reply::links(["/unfollowed", "/skip/me"]).header("x-robots-tag", "nofollow"),
        "/error" => Reply::links(["/menu"]).with_status(404),
        _ => match (number("/hop"), number("/index")) {
            (Some(hop), _) => Reply::redirect(&format!("/hop{}", hop + 1)),
            (_, Some(level)) => Reply::sitemap("sitemap", [request.url(&format!("/index{}", level + 1))]),
            _ => Reply::html(""),
        },
    }
}

#[test]
fn each_outcome_and_each_drop_has_its_rule() {
    let site = Site::new(site_of_rules);
    let seine = Seine::new().set("job.sitemaps", "true");
    let mute = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        _ => Reply::html("").after(PATIENCE),
    });
    let seine = seine.set("fetcher.timeout", "2s").set("politeness.retries", "1");
    let options = "--exclude /other* --exclude /skip/* --max-depth 2 --skip-hidden --warm-cache --name j";
    seine.crawl(&format!("{} {} {} {options}", site.address(), site.url("/skip/seed"), mute.url("/")));
    let cases = [
        ("/deep", "fetched", ""),
        (&mute.url("/"), "failed", "timeout"),
        ("/private", "refused", "robots Disallow: /private"),
        ("/trap", "dropped", "hidden"),
        (&long_path(), "dropped", "url_length 2000"),
        ("http://elsewhere.invalid/", "dropped", "scope `domain`"),
        ("/skip/me", "dropped", "exclude it matches `/skip/*`"),
        ("/skip/seed", "dropped", "exclude"),
        ("/hop11", "dropped", "redirect_hops 10"),
        ("/index5", "dropped", "sitemap_nesting"),
        ("/a.zip", "dropped", "extension `.zip`"),
        ("/deeper", "dropped", "max_depth its depth is 3, and max_depth is 2"),
        ("/unfollowed", "dropped", "nofollow"),
        ("/menu", "dropped", "error_page"),
        ("/logo.png", "dropped", "assets"),
        ("/docs", "not_linked", ""),
        ("/other", "not_linked", "exclude `/other*`"),
    ];
    check(&seine, &site, &cases);

    let deep = why(&seine, &site, "/x/../deep#top");
    assert_eq!(each(&deep["path"], "url"), json!(["/", "/old", "/new", "/deep"]));
    assert_eq!(each(&deep["path"], "source"), json!(["seed", "link", "redirect", "link"]));
    assert!(seine.path(deep["archived"]["location"].as_str().unwrap()).is_file(), "{deep}");
    assert_eq!(deep["archived"]["offset"], deep["row"]["warc_offset"]);
    let attempts = &why(&seine, &site, "/flaky")["attempts"];
    assert_eq!(
        [each(attempts, "status"), each(attempts, "is_probe")],
        [json!([500, 200, 200]), json!([false, false, true])]
    );
    assert_eq!(each(&why(&seine, &site, "/skip/me")["links"], "source_url"), json!(["/", "/shy"]));
    assert_eq!(why(&seine, &site, "/docs")["near"], json!(["/docs/"]));
    assert_eq!(why(&seine, &site, &site.address().to_string())["url"], "/");

    let words = seine.run(&format!("why {}", site.url("/trap"))).exits(0).stdout;
    assert!(
        words.contains("hidden: the page hides") && words.contains("[2JTrap") && !words.contains('\x1b'),
        "{words}"
    );
    seine.run("why /trap").exits(2).says("neither a URL nor a domain");
    let api = Api::serve(&seine);
    assert_eq!(api.user().run(&format!("why {} --job j", site.url("/trap"))).exits(0).stdout, words);
    assert_eq!(why(&api.user(), &site, "/deeper"), why(&seine, &site, "/deeper"));
    assert_eq!(api.get(&format!("/v1/jobs/j/why?url={}", site.url("/deep")))["row"]["status"], 200);
    api.call("GET /v1/jobs/j/why?url=ftp://a.invalid/").is_problem(400, "only http");
}

#[test]
fn options_and_limits_are_named_with_their_values() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("Sitemap: /map.xml"),
        "/" => Reply::links(["/a", "/b", &request.url("/robots.txt").replace("http:", "https:")]),
        _ => Reply::links(["/c"]),
    });
    let seine = Seine::new();
    let other_robots = site.url("/robots.txt").replace("http:", "https:");
    let crawl = |options: &str, cases: &[(&str, &str, &str)]| {
        seine.run(&format!("crawl --allow-private --delay 0 {} {options}", site.url("/"))).exits(0);
        check(&seine, &site, cases);
    };
    let cases = [
        ("/a", "dropped", "follow_links"),
        ("/map.xml", "dropped", "sitemaps"),
        (&other_robots, "dropped", "robots_txt"),
    ];
    crawl("--no-follow-links", &cases);
    let cases =
        [("/b", "dropped", "include `/a`, `/c`"), ("/c", "dropped", "min_priority is 0.81, and min_priority is 0.85")];
    crawl("--include /a --include /c --min-priority 0.85", &cases);
    crawl("--max-pages 1", &[("/a", "unvisited", "max_pages limit of 1")]);
    crawl("--max-pages-per-domain 3", &[("/c", "unvisited", "max_pages_per_domain limit of 3")]);
}

#[test]
fn a_running_job_tells_where_a_url_waits() {
    let site = Site::tree(3, ms(0));
    let seine = Seine::new();
    let crawl =
        seine.spawn(&format!("crawl --allow-private --delay 1h --name j {} {}", site.url("/1"), site.url("/2")));
    wait_until("it waits", || crawl.stderr().contains("waiting for a delay"));
    let waits = |user: &Seine| {
        let answers = ["/1", "/2"].map(|path| why(user, &site, path));
        let mut places = answers.each_ref().map(|why| why["queue"]["place"].as_u64());
        places.sort();
        assert_eq!(places, [Some(1), Some(2)], "{answers:#?}");
        assert_eq!((&answers[0]["state"], each(&answers[0]["path"], "source")), (&json!("queued"), json!(["seed"])));
        assert!(answers[0]["queue"]["domain_due_in_ms"].as_u64() > Some(3_000_000), "{answers:#?}");
    };
    wait_until("robots.txt is read", || ["/1", "/2"].iter().all(|path| why(&seine, &site, path)["state"] == "queued"));
    waits(&seine);
    assert!(seine.run(&format!("why {}", site.url("/1"))).exits(0).stdout.contains("of 2 on its domain"));
    check(&seine, &site, &[("/", "not_linked", "")]);
    seine.run("report summary").exits(0).says("has not ended");

    crawl.stop(Signal::INT).exits(130);
    check(&seine, &site, &[("/1", "admitted", "")]);
    let api = Api::serve(&seine);
    waits(&api.user());
    api.call("POST /v1/jobs/j/cancel").is(200);
    api.finished("/v1/jobs/j");
    check(&api.user(), &site, &[("/1", "unvisited", "cancelled")]);
}
