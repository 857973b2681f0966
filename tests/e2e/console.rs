//! The web console: in Chromium as a person uses it, and over HTTP for what a browser would not show.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use seine_testweb::{Reply, Site};

use crate::harness::{Api, Console, Deployment, Seine, TOKEN};

const HOSTILE: &str = "<title><script>alert('title')</script></title><script>alert('body')</script>\
    <p>Words of the page.</p><a href=/gone>&lt;img src=x onerror=alert('anchor')&gt;</a>";

#[test]
fn a_person_starts_steers_and_inspects_a_crawl_in_chromium() {
    let is_finished = AtomicBool::new(false);
    let site = Site::new(move |request| match (&*request.path, request.path[1..].parse::<u32>()) {
        ("/", _) => Reply::html("<a href=/gone>Pricing</a><a href=/lost></a><a href=/hostile></a><a href=/1></a>"),
        ("/hostile", _) => Reply::html(HOSTILE).header("x-note", "<script>alert('header')</script>"),
        ("/finish", _) => {
            is_finished.store(true, Ordering::SeqCst);
            Reply::text("finished")
        }
        (_, Ok(_)) if is_finished.load(Ordering::SeqCst) => Reply::html("The end."),
        (_, Ok(number)) => Reply::links([format!("/{}", number + 1)]),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let mut tour = Command::new(std::env::var("TEST_PYTHON").expect("use ops/test"));
    tour.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/console/tour.py"));
    tour.args([&api.url(), TOKEN, &site.url("/")]).envs([("NO_PROXY", "*"), ("no_proxy", "*")]);
    // Its waits have their own patience, and say what they miss.
    let toured = tour.output().unwrap();
    assert!(toured.status.success(), "{}", String::from_utf8_lossy(&toured.stderr));
    assert_eq!(site.requests_for("/gone").len(), 1);
}

#[test]
fn only_a_signed_in_browser_gets_pages_and_only_the_console_itself_makes_changes() {
    let deployment = Deployment::new(Seine::new());
    let console @ Console { api, cookie } = &Console::serve(&deployment.seine);
    for (request, headers, leads_to) in [
        ("GET /", "", "/sign-in"),
        ("GET /jobs/a/export?format=csv", "", "/sign-in?next=%2Fjobs%2Fa%2Fexport%3Fformat%3Dcsv"),
        ("GET /pipeline", &cookie.replace("=1", "=2"), "/sign-in?next=%2Fpipeline"),
        ("POST /domains/example.com", "Sec-Fetch-Site: same-origin\r\n", "/sign-in"),
    ] {
        assert_eq!(api.raw(request, headers, "").header("location"), Some(leads_to), "{request}");
    }
    let refused = api.raw("GET /?token=wrong", "", "");
    assert!(refused.status == 401 && refused.header("set-cookie").is_none());
    assert!(refused.words().contains("not this server's token"));
    assert!(!api.server.stderr().contains(TOKEN));
    api.raw("GET /v1/jobs", cookie, "").is_problem(401, "Bearer");

    for (next, leads_to) in
        [("/pipeline", "/pipeline"), ("//example.com", "/"), ("/%5Cexample.com", "/"), ("/%09/a", "/")]
    {
        let signed_in = console.post("/sign-in", &format!("token={TOKEN}&next={next}"));
        let cookie = signed_in.header("set-cookie").unwrap();
        assert!(cookie.contains("; HttpOnly; SameSite=Lax") && !cookie.contains(TOKEN), "{cookie}");
        assert_eq!(signed_in.header("location"), Some(leads_to));
    }

    let block =
        |from: &str| api.raw("POST /domains/example.com", &format!("{cookie}Host: here:1\r\n{from}"), "action=block");
    for from in
        ["", "Origin: null\r\n", "Origin: http://here:2\r\n", "Sec-Fetch-Site: same-site\r\nOrigin: http://here:1\r\n"]
    {
        assert_eq!(block(from).status, 403, "{from}");
    }
    assert_eq!(api.get("/v1/domains/example.com")["blocked"], false);
    assert_eq!(block("Origin: http://here:1\r\n").status, 303);
    assert_eq!(api.get("/v1/domains/example.com")["blocked"], true);

    for (path, status, words) in [
        ("/", 200, "No jobs yet"),
        ("/jobs/%3Cb%3E", 404, "There is no job &#60;b&#62;"),
        ("/jobs/a/reports/none", 400, "unknown variant none"),
        ("/domains?domain=ftp://a", 400, "Longest queues"),
        ("/nothing", 404, "no page at this address"),
    ] {
        let page = api.raw(&format!("GET {path}"), &format!("{cookie}Accept: text/html\r\n"), "");
        assert!(page.status == status && page.words().contains(words), "{path}: {}", page.words());
        let policy = page.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
}

#[test]
fn a_form_shows_each_mistake_beside_its_field_and_schedules_are_switched() {
    // No stage runs, so no schedule starts a job.
    let deployment = Deployment::new(Seine::new());
    let console = Console::serve(&deployment.seine);
    let refused = console.post("/jobs", "seeds=localhost%0Aftp://a&max_pages=many&delay=soon&name=%22kept");
    assert!(refused.status == 400 && refused.text.contains("value=\"&#34;kept\""));
    for words in ["Line 2:", "Page limit Write a whole number", "Delay per request soon is not a duration"] {
        assert!(refused.words().contains(words), "{words}: {}", refused.words());
    }
    assert!(console.post("/jobs", "seeds=localhost&since_job=none").text.contains("since_job-note\" class=\"error"));
    assert_eq!(console.api.get("/v1/jobs")["jobs"], serde_json::json!([]));

    let refused = console.post("/schedules", "seeds=localhost&when=61+2+*+*+*&timezone=Mars").words();
    assert!(refused.contains("is not a cron expression") && refused.contains("Mars is not a time zone"), "{refused}");
    console.submit("/schedules", "seeds=localhost&when=30+2+*+*+*&timezone=Asia/Tokyo&name=nightly&max_pages=9");
    console.shows("/schedules", &["nightly on 30 2 * * * Asia/Tokyo next"]);
    let schedule = console.api.get("/v1/schedules")["schedules"][0].clone();
    assert_eq!(schedule["job"]["max_pages"], 9);
    let path = format!("/schedules/{}", schedule["id"].as_str().unwrap());
    console.submit(&path, "action=off");
    assert_eq!(console.api.get(&format!("/v1{path}"))["enabled"], false);
    console.shows("/schedules", &["nightly off", "Switch on"]);
    console.submit(&path, "action=delete");
    console.shows("/schedules", &["No schedules yet"]);
}

#[test]
fn a_running_job_shows_its_rows_and_its_domain_says_what_sets_the_pace() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nCrawl-delay: 0.5\nDisallow: /private"),
        "/" => Reply::links((0..2000).map(|page| format!("/{page}"))),
        _ => Reply::html("<p>A page.</p>"),
    });
    // The archivers would not write by themselves within the test's patience.
    let seine = Seine::new().set("archiver.segment_age", "10m");
    let console = Console::serve(&seine);
    let domain = site.address().ip().to_string();
    let job = console.submit("/jobs", &format!("seeds={}&delay=10ms", site.url("/")));
    console.shows(&format!("{job}/rows?kind=page&sort=depth"), &[&format!("200 {} 0", site.url("/"))]);
    console.shows(&format!("{job}/url?url=/1999"), &["It is number", "How it was found"]);
    console.shows("/domains", &[&domain, "500 ms Crawl-delay in robots.txt"]);
    let page = format!("/domains/{domain}");
    console.shows(&page, &["The job's delay 10 ms", &site.url("/robots.txt"), "Crawl-delay: 0.5 Disallow: /private"]);

    console.submit(&job, "action=cancel");
    console.api.finished(&format!("/v1{job}"));
    assert!(console.post(&job, "action=pause").words().contains("has ended as cancelled"));
    console.submit(&page, "action=block");
    console.shows("/domains", &["blocked by the operator Unblock"]);
    console.submit(&page, "action=unblock");
    console.shows("/domains", &["None is blocked"]);
    let walled = Site::new(|request| match &*request.path {
        "/" => Reply::status(403).header("cf-mitigated", "challenge"),
        _ => Reply::status(404),
    });
    console.submit("/jobs", &format!("seeds={}&delay=0", walled.url("/")));
    console.shows("/domains", &["Cloudflare", "ends in"]);

    let body = console.get(&format!("{job}/url/body?url=/"));
    assert!(body.text.starts_with("<a href") && body.header("content-disposition").unwrap().starts_with("attachment"));
    assert_eq!(body.header("content-type"), Some("application/octet-stream"));
    assert!(body.header("content-security-policy").unwrap().starts_with("sandbox"));
    console.shows(&format!("{job}/reports/politeness"), &["Too soon", "500 ms 0"]);
    console.shows(&format!("{job}/reports/changes"), &["Nothing to compare with"]);
    assert!(console.get(&format!("{job}/reports/slow/download?format=csv")).text.starts_with("url,total_ms"));

    assert!(console.post(&format!("{job}/replay"), "since=never").text.contains("since-note\" class=\"error"));
    assert_eq!(console.post(&format!("{job}/replay?what=pages"), "extract=text").status, 200);
    assert!(console.api.get(&format!("/v1{job}/rows?limit=1"))["rows"][0]["text"].is_string());
    assert_eq!(console.submit(&job, "action=delete"), "/");
    assert_eq!(console.get(&job).status, 404);
}

#[test]
fn the_pipeline_counts_replicas_marks_a_missing_stage_and_retries_dead_letters() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("parser");
    let console = Console::serve(&deployment.seine);
    let _second_dedup = deployment.stage("dedup");
    console.shows("/pipeline", &["No parser is running", "docker compose up -d --scale dedup=2 --scale parser=1"]);

    // With the wrong archive, a parser cannot find a body that is too large for a message.
    let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(2 << 20).collect();
    let site = Site::new(move |request| Reply::html(if request.path == "/" { noise.clone() } else { Vec::new() }));
    let lost = deployment.stage_with("parser", &[("SEINE_ARCHIVE__URL", "elsewhere")]);
    let job = console.submit("/jobs", &format!("seeds={}&delay=0", site.url("/")));
    console.api.finished(&format!("/v1{job}"));
    console.shows("/pipeline", &["1 letter of job", "Parser:", "Retry"]);
    lost.stop(Signal::TERM);

    let _parser = deployment.stage("parser");
    assert!(console.post(&format!("{job}/replay?what=dead"), "").words().contains("Retried 1 dead letter"));
    console.shows("/pipeline", &["could not handle There are none", "the stages are at rest"]);
}

#[test]
fn an_outage_is_named_on_the_pipeline_and_on_the_job() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("");
    let console = Console::serve(&deployment.seine);
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((0..2000).map(|page| format!("/{page}"))),
        _ => Reply::status(404),
    });
    let job = console.submit("/jobs", &format!("seeds={}&delay=500ms", site.url("/")));
    console.shows("/pipeline", &["1 running job"]);
    assert_eq!(deployment.redis("config set maxmemory 1").trim(), "OK");
    console.shows("/pipeline", &["An outage holds the", "maxmemory"]);
    console.shows(&job, &["Waiting for an outage to end", "maxmemory"]);
    assert_eq!(deployment.redis("config set maxmemory 0").trim(), "OK");
    console.shows("/pipeline", &["Every stage keeps up"]);
}
