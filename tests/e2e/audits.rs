//! Audits by the real Lighthouse. They also pin its private interface, which a new Chromium may change.

use std::fs;
use std::net::SocketAddrV4;

use seine_testweb::{Reply, Site, new_address};
use serde_json::Value;

use crate::harness::*;

const HEAD: &str =
    "<!doctype html><html lang=en><meta name=viewport content='width=device-width'><title>A page</title>";
const SLOW_MS: u64 = 3000;

#[test]
fn a_slow_page_scores_below_a_fast_one_and_has_the_sites_time_to_first_byte() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(format!("{HEAD}<h1>Fast</h1><a href=/slow>On</a>")),
        "/slow" => {
            let busy = "<script>for (const end = Date.now() + 1500; Date.now() < end; );</script>";
            let page = format!("{HEAD}<script src=/large.js></script>{busy}<h1>Slow</h1>");
            Reply::html(page).after(ms(SLOW_MS))
        }
        "/large.js" => Reply::bytes("text/javascript", format!("// {}", "x".repeat(2 << 20))),
        _ => Reply::status(404),
    });
    // The other tests take the processor and the memory too.
    let seine = Seine::new().set("renderer.audit_timeout", "4m").set("renderer.audit_memory", "1MiB");
    let rows = seine.crawl(&format!("--audit --user ada:secret {}", site.url("/")));
    assert_eq!(rows.warnings(), "");

    let report = seine.run("report audits --format jsonl").exits(0).stdout;
    let [slow, fast]: [Value; 2] =
        report.lines().map(|line| line.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap();
    let number = |audit: &Value, name: &str| audit[name].as_u64().unwrap_or_else(|| panic!("no {name} in {audit}"));
    assert_eq!((&slow["url"], &slow["band"]), (&site.url("/slow").into(), &"slowest".into()));
    assert_eq!((&fast["url"], &fast["band"]), (&site.url("/").into(), &"fastest".into()));
    assert!(number(&slow, "performance") < number(&fast, "performance"), "{report}");
    for name in ["accessibility", "best_practices", "seo", "fcp_ms", "lcp_ms", "speed_index_ms", "benchmark_index"] {
        assert!(number(&slow, name) > 0, "{name} in {slow}");
    }
    assert!(number(&slow, "bytes") > 2 << 20 && slow["cls"].is_number() && slow["tbt_ms"].is_number(), "{slow}");

    let [crawled, audited] = &site.requests_for("/slow")[..] else { panic!("{:?}", site.pages()) };
    let at_site = (audited.answered.unwrap() - audited.arrived).as_millis() as u64;
    assert!((SLOW_MS..at_site + SLOW_MS / 3).contains(&number(&slow, "ttfb_ms")), "the site took {at_site} ms: {slow}");
    assert_eq!(audited.header("authorization"), crawled.header("authorization"));
    let user_agent = audited.header("user-agent").unwrap();
    assert!(user_agent.contains("Mobile") && user_agent.ends_with(crawled.header("user-agent").unwrap()));

    let whole = fs::read_to_string(rows.archive.join(slow["report_file"].as_str().unwrap())).unwrap();
    assert_eq!(whole.parse::<Value>().unwrap()["configSettings"]["formFactor"], "mobile");
    let console = Console::serve(&seine);
    let job = rows.status["id"].as_str().unwrap();
    console.shows(&format!("/jobs/{job}/reports/audits"), &["Performance", "LCP", &site.url("/slow")]);
    assert_eq!(console.get(&format!("/jobs/{job}/url/lighthouse?url={}", site.url("/slow"))).text, whole);
    console.api.call(&format!("GET /v1/jobs/{job}/lighthouse?url={}", site.url("/x"))).is_problem(404, "not audited");
}

/// It answers only the crawl's own request for its page.
fn site_that_fails_audits(later: fn() -> Reply) -> Site {
    Site::new(move |request| match (&*request.path, request.repeat) {
        ("/", 0) => Reply::html(format!("{HEAD}<h1>Here</h1>")),
        ("/", _) => later(),
        _ => Reply::status(404),
    })
}

#[test]
fn an_audit_that_fails_twice_leaves_its_job_complete_with_a_warning() {
    let site = site_that_fails_audits(|| Reply::text("Broken").with_status(500));
    let seine = Seine::new().set("renderer.audit_timeout", "4m").set("renderer.audit_memory", "1MiB");
    let rows = seine.crawl(&format!("--audit {}", site.url("/")));
    assert_eq!((&rows.status["state"], &*rows.warnings()), (&"completed".into(), "audit_failed"));
    assert!(rows.warning("audit_failed").to_string().contains("500"), "{}", rows.status);
    assert_eq!(site.requests_for("/").len(), 3);
}

#[test]
fn an_audit_waits_for_memory_and_gives_up() {
    let site = site_that_fails_audits(|| Reply::status(500));
    let seine = Seine::new().set("renderer.audit_memory", "1000TiB").set("renderer.max_wait", "2s");
    let rows = seine.crawl(&format!("--audit {}", site.url("/")));
    assert!(rows.warning("audit_failed").to_string().contains("renderer.audit_memory"), "{}", rows.status);
    assert_eq!(site.pages(), ["/"]);
}

#[test]
fn cancelling_kills_the_audit() {
    let site = site_that_fails_audits(|| Reply::text("Late").after(PATIENCE * 2));
    let deployment =
        Deployment::new(Seine::new().set("renderer.audit_timeout", "1h").set("renderer.audit_memory", "1MiB"));
    let _stages = deployment.stages_but("");
    let renderer = deployment.stage("renderer");
    let crawl = deployment.seine.spawn(&format!("crawl --audit --delay 0 {}", site.url("/")));
    wait_until("the audit has begun", || site.requests_for("/").len() == 2);
    let browsers = descendants(renderer.id());

    deployment.seine.run("jobs cancel").exits(0);
    crawl.finish();
    wait_until("its browsers are gone", || !browsers.iter().any(|(id, _)| is_alive(*id)));
    assert_eq!(site.requests_for("/").len(), 2);
    assert_eq!(deployment.seine.status("")["state"], "cancelled");
}

#[test]
fn an_audit_keeps_the_jobs_rules_and_its_session_to_the_seeds_origin() {
    let address = new_address();
    let other_port = Site::at(SocketAddrV4::new(address, 0), |_| Reply::text("")).unwrap();
    let script = format!(
        "for (const path of ['/logout', '/excluded', '/forbidden', '/fine']) fetch(path);
         fetch('/thing', {{ method: 'DELETE' }}); fetch('{}', {{ credentials: 'include' }})",
        other_port.url("/data")
    );
    let site = Site::at(SocketAddrV4::new(address, 0), move |request| match &*request.path {
        "/" => Reply::html(format!("{HEAD}<h1>Here</h1><script>{script}</script>")),
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /forbidden"),
        _ => Reply::text(""),
    });
    let site = site.unwrap();
    let seine = Seine::new().set("renderer.audit_timeout", "4m").set("renderer.audit_memory", "1MiB");
    seine.write("cookies.txt", format!("{address}\tFALSE\t/\tFALSE\t0\tsession\tsecret\n"));
    let rows = seine.crawl(&format!("--audit --cookie-file cookies.txt --exclude /excluded {}", site.url("/")));

    assert_eq!(rows.warnings(), "");
    assert_eq!(site.requests_for("/fine")[0].header("cookie"), Some("session=secret"));
    let refused = ["/logout", "/excluded", "/forbidden", "/thing"];
    assert!(!site.pages().iter().any(|path| refused.contains(&path.as_str())), "{:?}", site.pages());
    assert_eq!(other_port.request_count(), 0);
}
