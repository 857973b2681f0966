//! A job's events, over `/events` and to its webhook.

use std::process::Command;

use seine_testweb::{Reply, Request, Site};
use serde_json::{Value, json};

use crate::harness::*;

/// The Standard Webhooks scheme, by Python's own HMAC.
const VERIFY: &str = r#"
import base64, hmac, sys
secret, id, timestamp, body, signature = sys.argv[1:]
mac = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), f"{id}.{timestamp}.{body}".encode(), "sha256")
sys.exit("v1," + base64.b64encode(mac).decode() not in signature.split(" "))
"#;

fn is_signed(request: &Request, secret: &str) -> bool {
    let [id, timestamp, signature] =
        ["id", "timestamp", "signature"].map(|it| request.header(&format!("webhook-{it}")).unwrap());
    let arguments = ["-c", VERIFY, secret, id, timestamp, str::from_utf8(&request.body).unwrap(), signature];
    Command::new("python3").args(arguments).status().unwrap().success()
}

fn posted(hook: &Site) -> Vec<Value> {
    hook.requests().iter().map(|request| serde_json::from_slice(&request.body).unwrap()).collect()
}

fn streamed(answer: &Answer) -> Vec<Value> {
    answer.text.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
}

#[test]
fn every_tenth_and_the_end_reach_the_stream_and_the_webhook_once_and_in_order() {
    let deployment = Deployment::new(Seine::new().set("webhooks.backoff", "50ms"));
    let _stages = (deployment.stages_but(""), deployment.stage("scheduler"), deployment.stage("fetcher"));
    let api = Api::serve(&deployment.seine);
    let site = Site::new(|_| Reply::links((1..60).map(|n| format!("/{n}"))));
    let hook = Site::new(|request| Reply::status(if request.repeat < 2 { 500 } else { 204 }));
    let job =
        api.start(json!({ "seeds": [site.url("/")], "delay": "1s", "webhook": hook.url("/in"), "max_duration": "6s" }));

    let events = streamed(&api.call(&format!("GET {job}/events")));
    let percents: Vec<_> = events.iter().map(|event| event["percent"].as_u64().unwrap()).collect();
    assert_eq!(percents, [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]);
    assert_eq!([&events[1]["type"], &events[1]["state"]], ["progress", "running"]);
    assert_eq!((&events[9]["type"], &events[9]["counts"]), (&json!("ended"), &api.finished(&job)["counts"]));
    assert_eq!(streamed(&api.send(&format!("GET {job}/events"), "Last-Event-ID: 8\r\n", "")), events[8..]);
    assert_eq!(api.send(&format!("GET {job}/events"), "Last-Event-ID: 10\r\n", "").status, 204);

    wait_until("the webhook has all", || hook.requests().len() >= 12);
    assert_eq!(posted(&hook), [&events[..1], &events[..1], &events[..]].concat());
    let secret = api.get("/v1/webhooks/secret");
    let last = &hook.requests()[11];
    assert!(is_signed(last, secret["secret"].as_str().unwrap()) && !is_signed(last, "whsec_b3RoZXI="));
}

#[test]
fn progress_follows_the_urls_and_a_crawl_in_a_folder_waits_for_its_webhook() {
    let hook = Site::new(|_| Reply::status(200));
    let site = Site::new(|_| Reply::links((1..40).map(|n| format!("/{n}"))).after(ms(100)));
    let seine = Seine::new().set("webhooks.secret", "whsec_bWluZQ==").set("scheduler.visit_urls", "2");
    seine.crawl(&format!("--webhook {} {}", hook.url("/"), site.url("/")));
    let events = posted(&hook);
    let fetched = |index: usize| events[index]["counts"]["fetched"].as_u64().unwrap();
    assert!(events.len() == 10 && (8..41).contains(&fetched(1)) && fetched(6) >= 28, "{events:?}");
    assert!(is_signed(&hook.requests()[9], "whsec_bWluZQ=="));
}

#[test]
fn a_chat_gets_one_message_with_the_counts_of_broken_and_slow_pages() {
    let chat = Site::new(|_| Reply::text("ok"));
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links(["/slow", "/gone", "/lost"]),
        "/slow" => Reply::html("Late").after(ms(1100)),
        _ => Reply::status(404),
    });
    let line = format!("--webhook {} --webhook-format slack --name <!here>` {}", chat.url("/"), site.url("/"));
    let rows = Seine::new().crawl(&line);
    // On a busy machine, other pages are slow too.
    let slow = rows.pages().filter(|row| row["total_ms"].as_u64() >= Some(1000)).count();
    let [message] = &posted(&chat)[..] else { panic!("{:?}", posted(&chat)) };
    let first_line = format!("Job `&lt;!here&gt;'` ended as completed: 4 pages, 2 broken, {slow} slow.");
    assert!(slow > 0 && message["text"].as_str().unwrap().starts_with(&first_line), "{message}");
    assert_eq!(message.as_object().unwrap().len(), 1);
    assert_eq!(chat.requests()[0].header("content-type"), Some("application/json"));
}

#[test]
fn an_owner_checks_their_events_with_a_secret_of_their_own() {
    let hook = Site::new(|_| Reply::status(200));
    let site = Site::tree(1, ms(0));
    let seine = Seine::new().set("job.delay", "0");
    let api = Api::serve(&seine);
    let [ann, bob] = ["ann", "bob"].map(|owner| {
        let token = api.call_with("POST /v1/tokens", json!({ "owner": owner, "role": "write" })).is(201);
        let header = format!("Authorization: Bearer {}\r\n", token["token"].as_str().unwrap());
        api.raw("GET /v1/webhooks/secret", &header, "").is(200)
    });
    api.start(json!({ "seeds": [site.url("/")], "owner": "Ann", "webhook": hook.url("/") }));
    wait_until("the webhook has an event", || hook.request_count() > 0);
    let secrets = [ann, api.get("/v1/webhooks/secret"), bob];
    assert_eq!(secrets.map(|it| is_signed(&hook.requests()[0], it["secret"].as_str().unwrap())), [true, true, false]);
}

#[test]
fn a_webhook_is_behind_the_address_guard() {
    let hook = Site::new(|_| Reply::status(200));
    let seine = Seine::new();
    seine.run(&format!("crawl --webhook {} {}", hook.url("/hook"), hook.url("/"))).exits(1);
    let log = std::fs::read_to_string(seine.path("seine-data/logs/fetcher.log")).unwrap();
    assert!(hook.requests().is_empty() && log.contains("for its webhook: private_address"), "{log}");
}
