//! A damaged key in Redis makes scripts fail for one job. That is logged and shown, and other jobs go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

const HEALTHY_PAGES: usize = 7;

/// A pipeline, and one site on which a job to be damaged and healthy jobs take turns.
struct Rig {
    stages: Vec<Process>,
    deployment: Deployment,
    site: Site,
    /// The pages below `/endless/` have links until this is set.
    is_closed: Arc<AtomicBool>,
}

impl Rig {
    fn new() -> Self {
        let deployment = Deployment::new(Seine::new().set("redis.partitions", "1").set("scheduler.visit_urls", "2"));
        let is_closed = Arc::new(AtomicBool::new(false));
        let flag = is_closed.clone();
        let site = Site::new(move |request| {
            let Some(page) = request.path.strip_prefix("/endless/") else {
                return Reply::tree(&request.path, HEALTHY_PAGES);
            };
            if flag.load(Ordering::Relaxed) {
                return Reply::html("the end");
            }
            let page: u64 = page.parse().unwrap();
            Reply::links([format!("/endless/{}", 2 * page), format!("/endless/{}", 2 * page + 1)]).after(ms(100))
        });
        Self { stages: deployment.stages_but(""), deployment, site, is_closed }
    }

    fn start_job(&self, name: &str, path: &str) -> String {
        let line = format!("crawl --detach --delay 0 --concurrency 1 --name {name} {}", self.site.url(path));
        self.deployment.seine.run(&line).exits(0).stdout.trim().to_owned()
    }

    fn endless_requests(&self) -> Vec<String> {
        self.site.pages().into_iter().filter(|path| path.starts_with("/endless/")).collect()
    }

    fn wait_for_endless_requests(&self) {
        let before = self.endless_requests().len();
        wait_until("the endless job goes on", || self.endless_requests().len() > before + 4);
    }

    fn status(&self, job: &str) -> Value {
        self.deployment.seine.status(job)
    }

    fn wait_for_end(&self, job: &str) -> Value {
        wait_until("the job is retired", || self.status(job)["active"] == false);
        self.status(job)
    }

    /// Sets the key aside, and puts a list in its place.
    fn give_wrong_type(&self, key: &str) {
        let script = "redis.pcall('RENAME',KEYS[1],'aside');redis.call('RPUSH',KEYS[1],'x')";
        assert_eq!(self.deployment.redis(&format!("eval {script} 1 {key}")).trim(), "");
    }

    fn mend(&self, key: &str) {
        let script = "redis.call('DEL',KEYS[1]);redis.pcall('RENAME','aside',KEYS[1])";
        assert_eq!(self.deployment.redis(&format!("eval {script} 1 {key}")).trim(), "");
    }

    fn log_lines(&self, job: &str, cause: &str) -> Vec<Value> {
        let logs: String = self.stages.iter().map(Process::stderr).collect();
        let lines = logs.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|line| line["job"] == job && line["message"].as_str().unwrap().contains(cause)).collect()
    }

    fn wait_until_it_shows(&self, job: &str, errors_before: u64, cause: &str) {
        wait_until(&format!("the status names `{cause}`"), || {
            let status = self.status(job);
            let names_it = |text: &Value| text.as_str().is_some_and(|text| text.contains(cause));
            status["errors"].as_u64().unwrap() > errors_before
                && names_it(&status["last_error"]["message"])
                && names_it(&status["waiting_for"])
        });
        assert_eq!(self.log_lines(job, cause)[0]["level"], "ERROR");
        let text = self.deployment.seine.run(&format!("status {job}")).exits(0).stdout;
        assert!(text.contains("  Errors ") && text.contains(cause), "{text}");
    }

    fn assert_whole(&self, healthy_job: &str) {
        let status = self.wait_for_end(healthy_job);
        assert_eq!(status["state"], "completed");
        assert_eq!(status["errors"], 0);
        assert_eq!(self.deployment.seine.rows(healthy_job).paths(), tree_paths(HEALTHY_PAGES));
    }
}

#[test]
fn a_damaged_job_holds_no_other_up_and_goes_on_once_it_is_mended() {
    let rig = Rig::new();
    let job = rig.start_job("damaged", "/endless/1");
    let keys = [
        format!("seine:{{p0}}:queue:{job}:{}", rig.site.address().ip()),
        format!("seine:{{p0}}:due:{job}"),
        format!("seine:{{p0}}:entries:{job}"),
        format!("seine:{{p0}}:seen:{job}:1"),
        format!("seine:{{p0}}:job:{job}"),
        format!("seine:{{jobs}}:job:{job}"),
    ];
    for (number, key) in keys.iter().enumerate() {
        rig.wait_for_endless_requests();
        let errors_before = rig.status(&job)["errors"].as_u64().unwrap();
        let healthy_job = rig.start_job(&format!("healthy-{number}"), "/");
        rig.give_wrong_type(key);
        rig.wait_until_it_shows(&job, errors_before, "WRONGTYPE");
        rig.assert_whole(&healthy_job);
        rig.mend(key);
    }
    assert!(!rig.log_lines(&job, "jobs/counters.lua").is_empty());

    rig.wait_for_endless_requests();
    rig.is_closed.store(true, Ordering::Relaxed);
    let status = rig.wait_for_end(&job);
    assert_eq!(status["state"], "completed");
    assert_eq!(status["counts"]["dead"], 0);
    assert_eq!(status["counts"]["unvisited"], 0);
    assert!(status["errors"].as_u64().unwrap() > rig.log_lines(&job, "").len() as u64);
    // Each page was requested once, and has its row.
    assert_eq!(rig.deployment.seine.rows(&job).paths(), rig.endless_requests());
}

#[test]
fn a_damaged_job_can_be_cancelled() {
    let rig = Rig::new();
    let spoil_entries =
        "for _,id in ipairs(redis.call('HKEYS',KEYS[1])) do redis.call('HSET',KEYS[1],id,'garbage') end";
    rig.deployment.seine.write("spoil.lua", spoil_entries);
    let cases = [
        ("--eval spoil.lua seine:{p0}:entries:JOB", "entry is missing or damaged"),
        ("hset seine:{p0}:job:JOB fetched garbage", "counter"),
        ("set seine:{p0}:job:JOB garbage", "WRONGTYPE"),
        ("set seine:{p0}:entries:JOB garbage", "WRONGTYPE"),
        ("hset seine:{jobs}:job:JOB record garbage", "is damaged, or from a newer Seine"),
    ];
    for (number, (damage, cause)) in cases.into_iter().enumerate() {
        let job = rig.start_job(&format!("damaged-{number}"), "/endless/1");
        rig.wait_for_endless_requests();
        let healthy_job = rig.start_job(&format!("healthy-{number}"), "/");
        rig.deployment.redis(&damage.replace("JOB", &job));
        rig.wait_until_it_shows(&job, 0, cause);
        rig.assert_whole(&healthy_job);

        rig.deployment.seine.run(&format!("jobs cancel {job}")).exits(0);
        let end = rig.wait_for_end(&job);
        assert_eq!(end["state"], "cancelled");
        assert!(end["errors"].as_u64().unwrap() > 0 && end["last_error"]["at"].is_string(), "{end}");
    }
}

#[test]
fn an_error_of_no_one_job_shows_in_the_status_of_active_jobs() {
    let rig = Rig::new();
    let job = rig.start_job("any", "/endless/1");
    rig.wait_for_endless_requests();
    rig.give_wrong_type("seine:{jobs}:schedules-due");
    wait_until("the status names the script", || {
        rig.status(&job)["waiting_for"].as_str().is_some_and(|cause| cause.contains("jobs/read_schedules.lua"))
    });
    rig.wait_for_endless_requests();
    assert_eq!(rig.status(&job)["errors"], 0);
}

#[test]
fn no_url_leaves_its_queue_while_its_lease_cannot_be_stored() {
    let rig = Rig::new();
    rig.give_wrong_type("seine:{p0}:leases");
    let job = rig.start_job("healthy", "/");
    wait_until("an offer has failed", || rig.stages.iter().any(|stage| stage.stderr().contains("lease/offer.lua")));
    wait_until("the seed is queued", || rig.status(&job)["counts"]["queued"] != 0);
    // The scheduler tries again every two seconds.
    std::thread::sleep(ms(3000));

    rig.mend("seine:{p0}:leases");
    assert_eq!(rig.wait_for_end(&job)["state"], "completed");
    assert_eq!(rig.deployment.seine.rows(&job).paths(), tree_paths(HEALTHY_PAGES));
}

#[test]
fn a_domains_record_of_the_wrong_type_is_an_error_and_not_a_new_domain() {
    let rig = Rig::new();
    let key = format!("seine:{{p0}}:domain:{}", rig.site.address().ip());
    rig.give_wrong_type(&key);
    let job = rig.start_job("healthy", "/");
    wait_until("the job has an error", || rig.status(&job)["errors"] != 0);
    assert_eq!(rig.site.request_count(), 0);

    rig.mend(&key);
    assert_eq!(rig.wait_for_end(&job)["state"], "completed");
    assert_eq!(rig.deployment.seine.rows(&job).paths(), tree_paths(HEALTHY_PAGES));
}

#[test]
fn a_block_of_the_wrong_type_loses_no_report_of_a_visit_under_way() {
    let rig = Rig::new();
    let job = rig.start_job("any", "/endless/1");
    rig.wait_for_endless_requests();
    let key = format!("seine:{{p0}}:blocked:{}", rig.site.address().ip());
    rig.give_wrong_type(&key);
    wait_until("the job has an error", || rig.status(&job)["errors"] != 0);

    rig.mend(&key);
    rig.is_closed.store(true, Ordering::Relaxed);
    let status = rig.wait_for_end(&job);
    assert_eq!(status["state"], "completed");
    assert_eq!(status["counts"]["dead"], 0);
    assert_eq!(rig.deployment.seine.rows(&job).paths(), rig.endless_requests());
}
