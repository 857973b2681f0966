//! Jobs that are paused, or wait out a long delay.

use seine_testweb::Site;
use serde_json::json;

use crate::harness::*;

const JOBS: u64 = 30;

fn calls(deployment: &Deployment, command: &str) -> u64 {
    let stats = deployment.redis("info commandstats");
    let Some((_, rest)) = stats.split_once(&format!("cmdstat_{command}:calls=")) else { return 0 };
    rest.split(',').next().unwrap().parse().unwrap()
}

#[test]
fn idle_jobs_are_left_alone_until_they_change() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let sites = [(); 3].map(|()| Site::tree(3, ms(0)));
    let start_on = |site: &Site| api.start(json!({ "seeds": [site.url("/")], "delay": "1h" }));
    let timed = api.start(json!({ "seeds": [sites[0].url("/")], "delay": "1h", "max_duration": "7s" }));
    let waiting = start_on(&sites[1]);
    let paused = start_on(&sites[2]);
    api.call(&format!("POST {paused}/pause")).is(200);
    for number in 0..JOBS {
        let job = start_on(&sites[0]);
        if number % 2 == 0 {
            api.call(&format!("POST {job}/pause")).is(200);
        }
    }

    // Reading one job's counters takes an HEXISTS in each partition.
    wait_until("many scripts run, and none reads every job", || {
        let scripts_before = calls(&deployment, "evalsha");
        let reads_before = calls(&deployment, "hexists");
        wait_until("scripts run", || calls(&deployment, "evalsha") > scripts_before + 150);
        calls(&deployment, "hexists") < reads_before + JOBS
    });
    assert!(api.get(&waiting)["waiting_for"].as_str().unwrap().contains("a delay"));
    assert_eq!(api.finished(&timed)["reason"], "max_duration was reached");

    api.call(&format!("POST {paused}/resume")).is(200);
    for job in [&waiting, &paused] {
        api.call_with(&format!("PATCH {job}"), json!({ "delay": "0" })).is(200);
        assert_eq!(api.finished(job)["counts"]["pages"], 3);
    }
}
