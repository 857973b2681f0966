//! Jobs that start by themselves.

use jiff::Timestamp;
use seine_testweb::Site;
use serde_json::{Value, json};

use crate::harness::*;

/// Oldest first.
fn jobs(api: &Api, name: &str) -> Vec<Value> {
    api.get(&format!("/v1/jobs?name={name}"))["jobs"].as_array().unwrap().iter().rev().cloned().collect()
}

fn time(job: &Value, field: &str) -> Timestamp {
    job[field].as_str().unwrap().parse().unwrap()
}

#[test]
fn each_time_starts_one_job_among_three_schedulers_and_none_overlaps_the_last() {
    let deployment = Deployment::new(Seine::new());
    let _stages = (deployment.stages_but(""), deployment.stage("scheduler"), deployment.stage("scheduler"));
    let api = Api::serve(&deployment.seine);
    let quick = Site::tree(1, ms(0));
    let slow = Site::tree(1, ms(2500));
    let create = |mut schedule: Value, site: &Site, name: &str| {
        schedule["job"] =
            json!({ "seeds": [site.url("/")], "name": name, "delay": "0", "headers": { "X-Key": "hush" } });
        let answer = api.call_with("POST /v1/schedules", schedule);
        assert!(answer.is(201)["next_at"].is_string() && !answer.text.contains("hush"));
        answer.header("location").unwrap().to_owned()
    };
    let by_cron = create(json!({ "cron": "*/3 * * * * *", "timezone": "Asia/Tokyo" }), &quick, "cron");
    let by_interval = create(json!({ "every": "1s" }), &slow, "interval");
    wait_until("both have fired thrice", || ["cron", "interval"].iter().all(|name| jobs(&api, name).len() >= 3));

    assert!(api.call_with(&format!("PATCH {by_cron}"), json!({ "enabled": false })).is(200)["next_at"].is_null());
    assert!(api.get(&by_interval)["skipped"].as_u64() >= Some(2));
    assert_eq!(api.get("/v1/schedules?limit=1")["next_cursor"], api.get(&by_cron)["id"]);
    assert_eq!(api.call(&format!("DELETE {by_interval}")).status, 204);
    std::thread::sleep(ms(1000));
    let ticks = jobs(&api, "cron");
    let runs = jobs(&api, "interval");
    let slots: Vec<i64> = ticks.iter().map(|job| time(job, "created_at").as_second() / 3).collect();
    assert!(slots.is_sorted_by(|a, b| a < b), "{slots:?}");
    assert!(runs.windows(2).all(|pair| time(&pair[0], "ended_at") < time(&pair[1], "created_at")));
    assert_eq!(quick.requests_for("/")[0].header("x-key"), Some("hush"));

    std::thread::sleep(ms(3500));
    assert_eq!([jobs(&api, "cron").len(), jobs(&api, "interval").len()], [ticks.len(), runs.len()]);
    api.call_with(&format!("PATCH {by_cron}"), json!({ "enabled": true, "every": "1d" })).is(200);
    wait_until("it fires again", || jobs(&api, "cron").len() > ticks.len());

    let job = json!({ "seeds": [quick.url("/")] });
    for (schedule, words) in [
        (json!({ "job": job }), "`every` or `cron`"),
        (json!({ "job": job, "cron": "daily" }), "not a cron expression"),
        (json!({ "job": job, "every": "1h", "timezone": "UTC" }), "only with `cron`"),
        (json!({ "job": { "max_page": 1 }, "every": "1h" }), "max_page"),
        (json!({ "every": "1h" }), "nothing to crawl"),
    ] {
        api.call_with("POST /v1/schedules", schedule).is_problem(400, words);
    }
}
