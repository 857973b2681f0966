//! Limits stay exact although each partition takes its pages in blocks, and the jobs' slot sees no visit.

use seine_testweb::Site;
use serde_json::json;

use crate::harness::*;

const ENDLESS: usize = 1 << 40;

fn requested(sites: &[Site]) -> usize {
    sites.iter().map(|site| site.pages().len()).sum()
}

fn seeds(sites: &[Site]) -> Vec<String> {
    sites.iter().map(|site| site.url("/")).collect()
}

#[test]
fn the_jobs_slot_is_asked_for_blocks_and_not_at_all_without_a_limit() {
    const PAGES: usize = 600;
    // Each page is a visit of its own.
    let deployment = Deployment::new(Seine::new().set("scheduler.visit_urls", "1").set("redis.partitions", "2"));
    let _stages = deployment.stages_but("");
    let calls_of = |flags: &str| {
        let monitor = start(&deployment.seine.path(""), &format!("redis-cli -u {} monitor", deployment.redis_url));
        wait_until("the monitor runs", || monitor.stdout().contains("OK"));
        let sites: Vec<Site> = (0..10).map(|_| Site::tree(PAGES / 10, ms(0))).collect();
        let rows = deployment.seine.crawl(&format!("--concurrency 4 {flags} {}", seeds(&sites).join(" ")));
        assert_eq!(rows.pages().count(), PAGES);
        let log = monitor.stdout();
        let calls = log.lines().filter(|it| it.contains("EVALSHA") && it.contains("wanted"));
        let reserving = |slot: &str| calls.clone().filter(|it| it.contains(slot)).count();
        (reserving("\"seine:{p"), reserving("\"seine:{jobs}"))
    };
    assert_eq!(calls_of(""), (0, 0));
    let (in_partitions, in_jobs_slot) = calls_of("--max-pages 100000");
    assert!(in_jobs_slot > 0 && in_jobs_slot < in_partitions / 2, "{in_jobs_slot} beside {in_partitions}");

    let api = Api::serve(&deployment.seine);
    assert_eq!(api.get("/v1/usage")["owners"][0]["pages"], 2 * PAGES);
}

#[test]
fn pages_that_finished_domains_have_left_go_to_the_one_that_goes_on() {
    let deployment = Deployment::new(Seine::new());
    let _stages: Vec<_> = (0..2).map(|_| deployment.stages_but("")).collect();
    let sites: Vec<Site> = (0..30).map(|number| Site::tree(if number == 0 { ENDLESS } else { 2 }, ms(0))).collect();
    let rows = deployment.seine.crawl(&format!("--max-pages 1000 --concurrency 4 {}", seeds(&sites).join(" ")));
    assert_eq!((rows.pages().count(), requested(&sites)), (1000, 1000));
}

#[test]
fn a_first_limit_in_mid_crawl_counts_the_visits_that_are_under_way() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let sites: Vec<Site> = (0..8).map(|_| Site::tree(ENDLESS, ms(0))).collect();
    let job = api.start(json!({ "seeds": seeds(&sites), "delay": "100ms", "sitemaps": false }));
    wait_until("the visits are long", || requested(&sites) >= 200);
    // That is more than the visits under way can request, which last for five seconds.
    let limit = requested(&sites) + 600;
    api.call_with(&format!("PATCH {job}"), json!({ "max_pages": limit })).is(200);
    assert_eq!((&api.finished(&job)["counts"]["pages"], requested(&sites)), (&json!(limit), limit));
}

#[test]
fn jobs_that_share_a_quota_use_all_of_it_and_no_more() {
    let deployment = Deployment::new(Seine::new().set("quota.pages_a_day", "900"));
    let _stages: Vec<_> = (0..2).map(|_| deployment.stages_but("")).collect();
    let api = Api::serve(&deployment.seine);
    let sites: Vec<Site> = (0..12).map(|_| Site::tree(ENDLESS, ms(0))).collect();
    let start = |sites| api.start(json!({ "seeds": seeds(sites), "delay": "0", "sitemaps": false }));
    let jobs: Vec<String> = sites.chunks(4).map(start).collect();
    wait_until("every job waits", || jobs.iter().all(|job| api.get(job)["reason"].to_string().contains("quota")));
    assert_eq!((&api.get("/v1/usage")["owners"][0]["pages"], requested(&sites)), (&json!(900), 900));
}
