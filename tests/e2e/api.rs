//! The HTTP API's own rules: the token, limits, errors, repeats, paging, and its document.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use seine_testweb::Site;
use serde_json::{Value, json};

use crate::harness::*;

/// The items of all pages of a list, and how many pages there were.
fn all_pages(api: &Api, path: &str, field: &str) -> (Vec<Value>, usize) {
    let mut pages = vec![api.get(path)];
    while let Some(cursor) = pages.last().unwrap()["next_cursor"].as_str() {
        pages.push(api.get(&format!("{path}&cursor={cursor}")));
    }
    (pages.iter().flat_map(|page| page[field].as_array().unwrap().clone()).collect(), pages.len())
}

#[test]
fn a_job_is_started_read_and_listed() {
    let site = Site::tree(7, Duration::ZERO);
    let seine = Seine::new().set("job.delay", "0");
    let api = Api::serve(&seine);
    let seeds = json!([site.url("/"), { "url": site.url("/apart"), "priority": 0.25 }]);
    let job = api.start(json!({ "seeds": seeds, "name": "a/b c", "owner": "ann", "headers": { "X-Key": "hush" } }));
    let status = api.finished(&job);
    assert_eq!((&status["state"], &status["options"]["delay"]), (&"completed".into(), &"0".into()));
    assert_eq!(api.get("/v1/jobs/a%2Fb%20c")["id"], status["id"]);
    assert_eq!(site.requests_for("/1")[0].header("x-key"), Some("hush"));

    let (rows, pages) = all_pages(&api, &format!("{job}/rows?limit=3"), "rows");
    let export = api.call(&format!("GET {job}/export?format=jsonl"));
    let mut exported: Vec<Value> = export.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    exported.sort_by_key(|row| row["url"].as_str().unwrap().to_owned());
    assert_eq!((&rows, pages), (&exported, rows.len().div_ceil(3)));
    let rows = Rows::checked(rows, status, seine.path("seine-data/archive"));
    assert_eq!((rows.paths().len(), &rows.row(&site.url("/apart"))["priority"]), (8, &0.25.into()));

    let waiting = json!({ "seeds": [site.url("/")], "delay": "1h", "owner": "bob" });
    let [second, third] = [(); 2].map(|()| api.start(waiting.clone()));
    api.call(&format!("POST {second}/pause")).is(200);
    let listed = |query: &str| {
        let (jobs, _) = all_pages(&api, &format!("/v1/jobs?limit=1&{query}"), "jobs");
        assert!(!json!(jobs).to_string().contains("hush"));
        jobs.iter().map(|job| format!("/v1/jobs/{}", job["id"].as_str().unwrap())).collect::<Vec<_>>()
    };
    assert_eq!(listed(""), [&*third, &second, &job]);
    assert_eq!(listed("owner=bob"), [&*third, &second]);
    assert_eq!([listed("state=paused"), listed("name=a/b+c")], [[second], [job]]);
    wait_until("it says what it waits for", || api.get(&third)["waiting_for"].to_string().contains("a delay"));
    assert!(!api.server.stop(Signal::TERM).exits(0).stderr.contains("hush"));
}

#[test]
fn every_refusal_is_a_problem_that_names_its_cause() {
    let mut deployment = Deployment::new(Seine::new().set("server.max_body", "4KiB"));
    let api = Api::serve(&deployment.seine);
    let job = api.start(json!({ "seeds": ["a.invalid"] }));
    for (path, item) in api.get("/v1/openapi.json")["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            let request = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for header in ["", "Authorization: Bearer wrong\r\n"] {
                api.raw(&request, header, "").is_problem(401, "Bearer");
            }
            api.call(&format!("{request}?colour=red")).is_problem(400, "`colour`");
        }
    }
    for (request, body, status, words) in [
        ("GET /v1/nothing", "", 404, "openapi.json"),
        ("GET /v1/jobs/nothing", "", 404, "no job `nothing`"),
        ("GET /v1/jobs/%ff", "", 400, "UTF-8"),
        ("PUT /v1/jobs", "", 405, "Allow"),
        ("POST /healthz", "", 405, "Allow"),
        ("GET /v1/jobs?state=idle", "", 400, "idle"),
        ("GET /v1/jobs?limit=0", "", 400, "`limit`"),
        ("GET JOB/rows?cursor=x", "", 400, "`cursor`"),
        ("GET /v1/domains/blog.example.com", "", 400, "give example.com"),
        ("POST /v1/jobs", "{", 400, "not valid JSON"),
        ("POST /v1/jobs", "{}", 400, "`seeds`"),
        ("POST /v1/jobs", r#"{"seeds": ["a.invalid"], "max_page": 3}"#, 400, "`max_page`"),
        ("POST /v1/jobs", r#"{"seeds": ["a.invalid"], "allow_private": true}"#, 400, "`allow_private`"),
        ("POST /v1/jobs", r#"{"seeds": ["a.invalid"], "delay": 5}"#, 400, "`delay`"),
        ("POST /v1/jobs", r#"{"seeds": ["a.invalid", "ftp://a.invalid"]}"#, 400, "`seeds[1]`"),
        ("POST /v1/jobs", r#"{"seeds": [{"url": "a.invalid", "rank": 1}]}"#, 400, "`rank`"),
        ("POST /v1/jobs", r#"{"seed_lists": ["old"]}"#, 400, "no seed list `old`"),
        ("POST /v1/jobs", &" ".repeat(5 << 20), 413, "server.max_body"),
        ("POST JOB/urls", r#"{"urls": [{"url": "a.invalid", "priority": 2}]}"#, 400, "from 0 to 1"),
        ("POST JOB/pause", r#"{"force": true}"#, 400, "`force`"),
        ("PATCH JOB", r#"{"scope": "host"}"#, 400, "`scope` cannot be changed"),
        ("PATCH JOB", r#"{"dealy": "1s"}"#, 400, "`dealy` is an unknown field"),
        ("PATCH JOB", r#"{"concurrency": 4}"#, 400, "delay"),
        ("DELETE JOB", "", 409, "cancel it first"),
        ("POST JOB/archive", "", 409, "cancel it first"),
        ("POST JOB/restart", "", 409, "cancel it first"),
    ] {
        api.send(&request.replace("JOB", &job), "", body).is_problem(status, words);
    }
    assert_eq!(api.get("/v1/jobs")["jobs"].as_array().unwrap().len(), 1);
    deployment.servers.pop();
    api.call(&format!("GET {job}")).is_problem(503, "Redis");
}

#[test]
fn only_the_holder_of_the_token_uses_up_its_allowance() {
    let deployment = Deployment::new(Seine::new().set("server.rate", "1").set("server.burst", "3"));
    let api = Api::serve(&deployment.seine);
    assert!((0..20).all(|_| api.raw("GET /v1/jobs", "", "").status == 401));
    assert!((0..3).all(|_| api.call("GET /v1/jobs").status == 200));
    let refusal = (0..20).map(|_| api.call("GET /v1/jobs")).find(|answer| answer.status != 200).unwrap();
    refusal.is_problem(429, "server.rate");
    assert_eq!(refusal.header("retry-after"), Some("1"));
    // Two requests, for which the command waits.
    api.user().run("frontier block a.invalid").exits(0);
}

#[test]
fn a_repeated_post_starts_one_job_across_replicas_and_restarts() {
    let deployment = Deployment::new(Seine::new());
    let post = |api: &Api, key: &str, seed: &str| -> Answer {
        api.send("POST /v1/jobs", &format!("Idempotency-Key: {key}\r\n"), &json!({ "seeds": [seed] }).to_string())
    };
    let replicas = [(); 2].map(|()| Api::serve(&deployment.seine));
    let jobs: BTreeSet<_> = std::thread::scope(|threads| {
        let posts = [0, 1, 0, 1, 0, 1].map(|n| &replicas[n]).map(|api| threads.spawn(|| post(api, "k", "a.invalid")));
        posts.into_iter().map(|post| post.join().unwrap().created()).collect()
    });
    drop(replicas);

    let api = Api::serve(&deployment.seine);
    let repeat = post(&api, "k", "a.invalid");
    assert_eq!((BTreeSet::from([repeat.created()]), repeat.header("idempotent-replayed")), (jobs, Some("true")));
    post(&api, "k", "b.invalid").is_problem(422, "another request");
    assert_ne!(post(&api, "other", "a.invalid").created(), repeat.created());
    assert_eq!(api.get("/v1/jobs")["jobs"].as_array().unwrap().len(), 2);

    let add = || {
        api.send(&format!("POST {}/urls", repeat.created()), "Idempotency-Key: add\r\n", r#"{"urls":["c.invalid"]}"#)
    };
    assert_eq!(add().is(200), add().is(200));
    assert_eq!(api.get(&repeat.created())["seeds"], 2);
}

/// Most calls get a job that exists, so that successes are checked too. No webhook is ever sent.
const HOOKS: &str = r#"
import itertools, os, schemathesis

ended, deleted, live, cancelled = os.environ["JOBS"].split()
others = itertools.cycle([ended, live, None])

def without_webhooks(value):
    if isinstance(value, dict):
        return {name: without_webhooks(it) for name, it in value.items() if name != "webhook"}
    return value

@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = without_webhooks(case.body)
    if case.path.startswith("/v1/jobs/{id}") and not case.path.endswith("/events"):
        if case.method.upper() == "DELETE":
            job = deleted
        elif "follow" in (case.query or {}):
            # The response would end only when the job does.
            job = ended
        else:
            job = cancelled if case.path.endswith("/cancel") else next(others)
        case.path_parameters["id"] = job or case.path_parameters["id"]
"#;

#[test]
fn schemathesis_finds_no_reply_that_departs_from_the_document() {
    let deployment = Deployment::new(Seine::new().set("server.rate", "100000").with_short_leases());
    let _stages = deployment.stages_but("fetcher");
    let site = Site::tree(3, Duration::ZERO);
    let api = Api::serve(&deployment.seine);
    let fetcher = deployment.stage("fetcher");
    let start = |()| api.start(json!({ "seeds": [site.url("/")], "delay": "0" }));
    let [ended, deleted] = [(); 2].map(start);
    assert!([&ended, &deleted].iter().all(|job| api.finished(job)["state"] == "completed"));
    // From here on nothing can make a request, whatever seeds are made up.
    fetcher.stop(Signal::TERM).exits(0);
    let [live, cancelled] = [(); 2].map(start);
    let ids = format!("{ended} {deleted} {live} {cancelled}").replace("/v1/jobs/", "");

    deployment.seine.write("hooks.py", HOOKS);
    let line = format!(
        "run {}/v1/openapi.json --phases examples,coverage,fuzzing --max-examples 10 --seed 1 --no-shrink --no-color \
         --generation-database none --suppress-health-check all --request-timeout 60 --max-redirects 0 \
         --exclude-path-regex /events$ --checks not_a_server_error,status_code_conformance,content_type_conformance,\
         response_headers_conformance,response_schema_conformance",
        api.url()
    );
    let mut command = Command::new("schemathesis");
    command.args(line.split_whitespace()).args(["--header", &format!("Authorization: Bearer {TOKEN}")]);
    command.envs([("SCHEMATHESIS_HOOKS", "hooks"), ("JOBS", &ids), ("NO_PROXY", "*"), ("no_proxy", "*")]);
    // It needs a minute of CPU, which it shares with the other tests.
    let report = Process::spawn(command.current_dir(deployment.seine.path(""))).finish_within(3 * PATIENCE).exits(0);

    let (jobs, _) = all_pages(&api, "/v1/jobs?limit=1000", "jobs");
    assert!(jobs.len() > 3 && jobs.iter().all(|job| job["options"]["webhook"].is_null()), "{}", report.stdout);
    assert!(api.get(&ended)["archived_at"].is_string() && api.get(&cancelled)["state"] == "cancelled");
    api.call(&format!("GET {deleted}")).is_problem(404, "no job");
    assert!(!api.server.stderr().contains("panicked"));
}
