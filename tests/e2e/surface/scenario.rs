//! One deployment that is led through most of what Seine does, while its messages and Redis commands are recorded.
//!
//! A step waits for the state that it is meant to show, so that the lines are the same however loaded the machine is.

use std::time::{Duration, Instant};

use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use super::nats::NatsRecorder;
use super::redis::RedisRecorder;
use super::sites::{HeldSite, MAX_BODY_BYTES, Sites};
use super::snapshot::{Lines, Parts};
use super::{openapi, outputs, telemetry};
use crate::harness::*;

/// How long to wait for a key or a subject by its released name.
const PATIENCE_FOR_A_NAME: Duration = Duration::from_secs(60);

pub fn gather() -> Parts {
    let mut deployment = Deployment::new(settings());
    let nats = NatsRecorder::start(&deployment.nats_url);
    let redis = RedisRecorder::start(&deployment);
    let stages = STAGES.map(|name| RunningStage::start(&deployment, name));
    let api = Api::serve(&deployment.seine);

    let mut scenario = Scenario { deployment: &deployment, api: &api, json: Lines::new() };
    let sites = Sites::start();
    scenario.crawl_and_recrawl(&sites);
    scenario.hold_a_long_queue();
    scenario.reach_a_limit();
    scenario.add_schedules(&sites);

    let mut parts = Parts::new();
    parts.insert("openapi", openapi::gather(&api.get("/v1/openapi.json")));
    parts.insert("streams", nats.streams());
    parts.insert("rows", outputs::rows(&deployment.seine, "first"));
    parts.insert("reports", outputs::reports(&deployment.seine, "second"));
    // A stage registers its own metrics after it says that it has started, so they are read once it has worked.
    for stage in &stages {
        telemetry::add_metrics(stage.name, stage.metrics_port, parts.entry("metrics").or_default());
        telemetry::add_log_fields(stage.name, &stage.process, parts.entry("logs").or_default());
    }
    telemetry::add_metrics("serve", api.port, parts.entry("metrics").or_default());

    // This comes last, since a job with a dead letter makes some commands fail.
    scenario.make_a_dead_letter();
    parts.insert("json", scenario.json);
    parts.insert("redis", redis.finish(&deployment));

    // Without Redis, the stages announce an outage.
    deployment.servers.pop();
    for subject in ["seine.signal.present", "seine.signal.trouble"] {
        wait_for_a_name(|| nats.has_heard(subject));
    }
    parts.insert("messages", nats.messages());
    parts
}

fn settings() -> Seine {
    Seine::new()
        .set("redis.partitions", "1")
        .set("scheduler.max_queued", "100")
        .set("politeness.retries", "1")
        .set("politeness.slow_from", "100ms")
        .set("fetcher.max_body", &format!("{MAX_BODY_BYTES}B"))
        // Nothing may expire because the machine is slow, or while a site holds a request.
        .set("scheduler.lease", "10m")
        .set("nats.ack_wait", "10m")
        .set("fetcher.timeout", "10m")
        .set("fetcher.connect_timeout", "10m")
}

struct RunningStage {
    name: &'static str,
    metrics_port: u16,
    process: Process,
}

impl RunningStage {
    fn start(deployment: &Deployment, name: &'static str) -> Self {
        let metrics_port = free_port();
        let address = format!("127.0.0.1:{metrics_port}");
        Self { name, metrics_port, process: deployment.stage_with(name, &[("SEINE_TELEMETRY__LISTEN", &address)]) }
    }
}

/// Gives up in silence. If the name has changed, the comparison then lists it with all else that is missing.
fn wait_for_a_name(mut has_appeared: impl FnMut() -> bool) {
    let started = Instant::now();
    wait_until("a name appears", || has_appeared() || started.elapsed() > PATIENCE_FOR_A_NAME);
}

struct Scenario<'a> {
    deployment: &'a Deployment,
    api: &'a Api,
    /// The fields of the `--json` outputs so far.
    json: Lines,
}

impl Scenario<'_> {
    /// Makes the jobs `first` and `second`.
    fn crawl_and_recrawl(&mut self, sites: &Sites) {
        let receiver = Site::new(|_| Reply::status(204));
        let list = self.api.call_with("POST /v1/seed-lists", json!({ "urls": sites.seeds() })).is(201);
        let first = json!({
            "name": "first", "owner": "team", "seed_lists": [list["id"]], "delay": "0", "exclude": ["/drafts/*"],
            "sitemaps": true, "assets": true, "extract": "markdown", "warm_cache": true,
            "headers": { "x-key": "1" }, "webhook": receiver.url("/"),
        });
        let headers = "Content-Type: application/json\r\nIdempotency-Key: once\r\n";
        self.api.finished(&self.api.send("POST /v1/jobs", headers, &first.to_string()).created());
        // A job's events go one at a time, so the first has been noted as delivered when the second comes.
        wait_until("two events are delivered", || receiver.request_count() >= 2);
        self.deployment.seine.run("replay pages first --extract text").exits(0);

        self.run_job(json!({
            "name": "second", "since_job": "first", "seeds": sites.seeds(), "delay": "0", "sitemaps": true,
        }));
        self.add_json("status", "first");
        self.add_json("jobs list", "");
        self.add_json("verify", "first");
        for (job, path) in [("first", "/flaky"), ("first", "/drafts/one"), ("second", "/orphan")] {
            self.add_json("why", &format!("--job {job} {}", sites.varied.url(path)));
        }
    }

    /// A queue awaits its robots.txt, spills, is paused, and is at last dropped, which brings the spill blocks back.
    fn hold_a_long_queue(&mut self) {
        let mut held = HeldSite::start();
        let domain = held.site.address().ip();
        let job = self.api.start(json!({ "name": "held", "seeds": [held.site.url("/")], "delay": "0" }));
        wait_until("robots.txt is requested", || held.site.request_count() == 1);
        let urls: Vec<String> = (0..300).map(|page| held.site.url(&format!("/{page}"))).collect();
        self.api.call_with(&format!("POST {job}/urls"), json!({ "urls": urls })).is(200);
        wait_until("the URLs are admitted", || self.api.get(&job)["counts"]["admitted"] == 302);
        self.wait_for_key("parked");
        self.add_json("why", &format!("--job held {}", urls[0]));

        held.answer_one();
        wait_until("a page is requested", || held.site.request_count() == 2);
        self.wait_for_key("blocks");
        self.add_json("frontier stats", "");
        self.add_json("frontier top", "");
        self.add_json("status", "held");
        self.add_json("jobs pause", "held");
        let mode = format!("hget seine:{{p0}}:job:{} mode", job.rsplit('/').next().unwrap());
        wait_for_a_name(|| self.deployment.redis(&mode).contains("paused"));
        held.answer_all();
        self.wait_for_key("asleep");

        for action in ["block", "unblock", "drop"] {
            self.deployment.seine.run(&format!("frontier {action} {domain}")).exits(0);
        }
        self.api.call(&format!("POST {job}/resume")).is(200);
        self.api.finished(&job);
    }

    fn reach_a_limit(&self) {
        let site = Site::tree(10, Duration::ZERO);
        self.run_job(json!({ "name": "limited", "seeds": [site.url("/")], "delay": "0", "max_pages": 2 }));
    }

    /// Neither starts a job: one is disabled, and the other is due on the next leap day.
    fn add_schedules(&self, sites: &Sites) {
        let job = json!({ "seeds": [sites.varied.url("/")] });
        self.api.call_with("POST /v1/schedules", json!({ "job": job, "every": "1d", "enabled": false })).is(201);
        self.api.call_with("POST /v1/schedules", json!({ "job": job, "cron": "0 0 29 2 *" })).is(201);
    }

    fn make_a_dead_letter(&self) {
        let job = self.api.get("/v1/jobs/first");
        self.deployment.publish(&format!("seine.links.{}", job["id"].as_str().unwrap()), b"unreadable");
        self.wait_for_key("dead");
    }

    fn run_job(&self, job: Value) {
        self.api.finished(&self.api.start(job));
    }

    fn add_json(&mut self, command: &str, arguments: &str) {
        outputs::add_json(&self.deployment.seine, command, arguments, &mut self.json);
    }

    fn wait_for_key(&self, name: &str) {
        wait_for_a_name(|| !self.deployment.redis(&format!("keys seine:*:{name}:*")).trim().is_empty());
    }
}
