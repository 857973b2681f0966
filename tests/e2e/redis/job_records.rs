//! Jobs that change often, are large, are submitted twice, or cannot be read.

use std::sync::Arc;

use jiff::Timestamp;
use seine_frontier::{Frontier, Identity, JobCache, RedisSettings};
use seine_model::job::{Job, JobOptions};
use seine_model::url::Seed;
use seine_testweb::{Reply, Site};
use serde_json::json;
use tokio::sync::Barrier;

use crate::harness::*;

fn id_of(job: &str) -> &str {
    job.rsplit('/').next().unwrap()
}

#[test]
fn only_a_stricter_option_stops_a_visit() {
    let deployment = Deployment::new(Seine::new().set("fetcher.timeout", "10m"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let site = Site::new(|request| match (&*request.path, request.repeat) {
        ("/slow", _) => Reply::html("slow").after(ms(3000)),
        ("/stuck", 0) => Reply::html("stuck").after(PATIENCE * 2),
        _ => Reply::status(404),
    });
    let job = api.start(json!({ "seeds": [site.url("/slow")], "delay": "0", "max_pages": 1000 }));
    wait_until("the page is requested", || !site.pages().is_empty());
    let mut max_pages = 1000;
    wait_until("the page is fetched", || {
        max_pages += 1;
        api.call_with(&format!("POST {job}/urls"), json!({ "urls": [site.url("/stuck")] })).json();
        api.call_with(&format!("PATCH {job}"), json!({ "max_pages": max_pages })).is(200);
        api.call(&format!("POST {job}/resume")).is(200);
        assert_eq!(site.requests_for("/slow").len(), 1);
        !site.requests_for("/stuck").is_empty()
    });

    api.call_with(&format!("PATCH {job}"), json!({ "exclude": ["/stuck"] })).is(200);
    api.finished(&job);
    assert_eq!(site.pages(), ["/slow", "/stuck"]);
    assert_eq!(deployment.seine.rows("").paths(), ["/slow"]);
}

#[test]
fn a_job_or_a_schedule_from_a_newer_release_stops_no_other() {
    let deployment = Deployment::new(Seine::new());
    let api = Api::serve(&deployment.seine);
    let site = Site::tree(3, ms(0));
    let options = json!({ "seeds": [site.url("/")], "delay": "0" });
    let newer = api.start(options.clone());
    api.call_with("POST /v1/schedules", json!({ "job": options, "every": "1s" })).is(201);
    let script = "for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do \
        local newer = redis.call('HGET', KEYS[1], field):gsub('\"scope\":', '\"unknown\":1,\"scope\":') \
        redis.call('HSET', KEYS[1], field, newer) end";
    deployment.seine.write("newer.lua", script);
    for key in [format!("job:{}", id_of(&newer)), "schedules".to_owned()] {
        assert_eq!(deployment.redis(&format!("--eval newer.lua seine:{{jobs}}:{key}")).trim(), "");
    }
    let named = json!({ "seeds": [site.url("/")], "delay": "0", "name": "scheduled" });
    api.call_with("POST /v1/schedules", json!({ "job": named, "every": "1d" })).is(201);

    let stages = deployment.stages_but("");
    wait_until("the other schedule's job completes", || {
        api.call("GET /v1/jobs/scheduled").json()["state"] == "completed"
    });
    assert_eq!(site.pages(), tree_paths(3));
    for words in ["cannot read the job", "cannot read a schedule"] {
        wait_until("the log says so", || stages.iter().any(|stage| stage.stderr().contains(words)));
    }
}

#[test]
fn a_sitemaps_redirect_revisit_goes_on_past_max_pages_per_domain() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let barrier = Arc::new(Barrier::new(2));
    let site = Site::new(move |request| match (&*request.path, request.header("cookie")) {
        ("/robots.txt", _) => Reply::text("Sitemap: /map.xml"),
        ("/map.xml", None) => Reply::redirect("/map.xml").header("set-cookie", "key=1").together(&barrier),
        ("/map.xml", Some(_)) => Reply::sitemap("url", [request.url("/listed")]),
        ("/last", _) => Reply::html("last").together(&barrier),
        _ => Reply::html("page"),
    });
    let job = api.start(json!({
        "seeds": [site.url("/")], "delay": "0", "concurrency": 2, "sitemaps": true,
        "max_pages": 2, "max_pages_per_domain": 2,
    }));
    wait_until("the sitemap is requested", || site.pages() == ["/", "/map.xml"]);
    api.call_with(&format!("POST {job}/urls"), json!({ "urls": [site.url("/last")] })).json();
    assert_eq!(api.finished(&job)["state"], "completed");
    assert_eq!(site.pages(), ["/", "/last", "/map.xml", "/map.xml"]);
    deployment.seine.rows("");
}

#[test]
fn many_hosts_stay_out_of_the_record_and_still_count() {
    const HOSTS: usize = 101;
    let deployment = Deployment::new(Seine::new().set("politeness.allow_overrides", "true"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let site = Site::on_localhost(|request| match (&*request.path, request.header("host").unwrap()) {
        ("/", host) if host.starts_with("seed7.") => {
            let elsewhere = request.url("/elsewhere").replace("//", "//sub.");
            Reply::html(format!("<meta name=robots content=nofollow><a href=/inside></a><a href={elsewhere}></a>"))
        }
        _ => Reply::status(404),
    });
    let port = site.address().port();
    let seeds: Vec<String> = (0..HOSTS).map(|number| format!("http://seed{number}.localhost:{port}/")).collect();
    let first =
        api.start(json!({ "seeds": seeds, "delay": "0", "headers": { "X-Key": "1" }, "ignore_nofollow": true }));
    api.finished(&first);
    let second = api.call(&format!("POST {first}/restart")).created();
    api.finished(&second);

    for (path, requests, key) in [("/", 2 * HOSTS, Some("1")), ("/inside", 2, Some("1")), ("/elsewhere", 2, None)] {
        assert_eq!(site.requests_for(path).len(), requests, "{path}");
        assert!(site.requests_for(path).iter().all(|request| request.header("x-key") == key), "{path}");
    }
    for job in [&first, &second] {
        let record = deployment.redis(&format!("hget seine:{{jobs}}:job:{} record", id_of(job)));
        assert!(record.contains("ignore_nofollow") && !record.contains("localhost"), "{record}");
        api.call(&format!("POST {job}/archive")).is(200);
    }
    for pattern in ["*header-origins*", "*own-sites*"] {
        assert_eq!(deployment.redis(&format!("keys {pattern}")).trim(), "");
    }
}

/// Runs a test on the frontier itself, with a job that has been submitted.
fn with_job(test: impl AsyncFnOnce(&Deployment, &Frontier, &Job, &[Seed])) {
    let deployment = Deployment::new(Seine::new());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let settings = RedisSettings { url: Some(deployment.redis_url.clone()), ..Default::default() };
        let frontier = Frontier::connect(&settings, Default::default()).await.unwrap();
        let seeds = [Seed::parse("http://a.localhost/").unwrap()];
        let options = JobOptions { exclude: vec!["/private/*".parse().unwrap()], ..Default::default() };
        let job = Job::new(options, &seeds, Timestamp::now());
        frontier.submit(&job, &seeds, &Identity::named("job")).await.unwrap();
        test(&deployment, &frontier, &job, &seeds).await;
    });
}

#[test]
fn a_slow_scheduler_that_submits_a_job_again_changes_nothing() {
    with_job(async |deployment, frontier, job, seeds| {
        let assert_lists = |length: &str, time_to_live: &str| {
            for list in ["seeds", "scope"] {
                let key = format!("seine:{{jobs}}:{list}:{}", job.id);
                assert_eq!(deployment.redis(&format!("llen {key}")).trim(), length);
                assert_eq!(deployment.redis(&format!("ttl {key}")).trim(), time_to_live);
            }
        };
        frontier.submit(job, seeds, &Identity::named("job")).await.unwrap();
        assert_lists("1", "-1");
        frontier.retire(&job.id).await.unwrap();
        frontier.submit(job, seeds, &Identity::named("job")).await.unwrap();
        assert_lists("0", "-2");
    });
}

#[test]
fn a_pattern_is_compiled_once() {
    with_job(async |_, frontier, job, seeds| {
        let cache = JobCache::new(frontier.clone());
        // The copies of a compiled regex share its text.
        let compiled = |job: &Job| job.options.exclude[0].check().unwrap().as_str().as_ptr();
        let first = cache.live(&job.id).await.unwrap().unwrap();
        let first_compiled = compiled(&first);
        tokio::time::sleep(JobCache::FRESH_FOR).await;
        assert_eq!(compiled(&cache.live(&job.id).await.unwrap().unwrap()), first_compiled);

        let stored = frontier.known_job(&job.id).await.unwrap();
        let changed = frontier.add_seeds(&stored, seeds).await.unwrap().unwrap();
        let second = cache.live_since(&job.id, changed.version).await.unwrap().unwrap();
        assert_eq!(second.seeds, 2);
        assert_eq!(compiled(&second), first_compiled);
    });
}
