//! A Redis that is out of memory, or would evict keys.

use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::*;

#[test]
fn at_maxmemory_queues_spill_and_drain_while_new_links_wait() {
    const PAGES: usize = 150;
    // So few messages of links would otherwise hold the crawl back.
    let deployment = Deployment::new(Seine::new().set("scheduler.max_lag", "3").set("scheduler.visit_urls", "8"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((1..PAGES).map(|page| format!("/{page}"))),
        path if path == "/robots.txt" || path.starts_with("/late") => Reply::status(404),
        path => Reply::links([format!("/late{path}")]).after(ms(20)),
    });
    let job = api.start(json!({ "seeds": [site.url("/")], "delay": "2s" }));
    wait_until("the links are queued", || api.get(&job)["counts"]["admitted"].as_u64() > Some(PAGES as u64));

    assert_eq!(deployment.redis("config set maxmemory 1").trim(), "OK");
    wait_until("the queue spills", || deployment.redis("keys *:blocks:*").contains("blocks"));
    api.call_with(&format!("PATCH {job}"), json!({ "delay": "0" })).is(200);
    wait_until("the queue has drained, and the status says why no more comes", || {
        let status = api.get(&job);
        let names_it = status["waiting_for"].as_str().is_some_and(|cause| cause.contains("`maxmemory`"));
        names_it && status["counts"]["queued"] == 0 && status["counts"]["in_flight"] == 0
    });
    assert!((PAGES..2 * PAGES - 1).contains(&site.pages().len()));

    assert_eq!(deployment.redis("config set maxmemory 0").trim(), "OK");
    assert_eq!(api.finished(&job)["errors"], 0);
    assert_eq!(site.pages().len(), 2 * PAGES - 1);
    assert_eq!(deployment.seine.rows("").paths(), site.pages());
}

#[test]
fn unsafe_settings_are_found_where_config_is_forbidden() {
    let deployment = Deployment::new(Seine::new());
    for command in
        ["config set maxmemory-policy allkeys-lru", "config set appendonly no", "acl setuser default -config"]
    {
        assert_eq!(deployment.redis(command).trim(), "OK");
    }
    let scheduler = deployment.stage("scheduler");
    wait_until("it warns of eviction", || scheduler.stderr().contains("`maxmemory-policy noeviction`"));
    assert!(scheduler.stderr().contains("`appendonly yes`"));
}
