//! Pages for each owner and day.

use seine_testweb::Site;
use serde_json::json;

use crate::harness::*;

#[test]
fn an_owners_jobs_wait_at_the_quota_and_go_on_after_its_reset() {
    let seine = Seine::new().set("quota.pages_a_day", "30").set("quota.owners", "{ann=12}");
    let deployment = Deployment::new(seine);
    let _stages = (deployment.stages_but(""), deployment.stage("politeness"));
    let api = Api::serve(&deployment.seine);
    let sites = [10, 10, 25].map(|pages| Site::tree(pages, ms(5)));
    let start = |site: &Site, owner| {
        api.start(json!({ "seeds": [site.url("/")], "owner": owner, "delay": "0", "concurrency": 3 }))
    };
    let anns = [start(&sites[0], "Ann"), start(&sites[1], "ann")];
    let other = start(&sites[2], "bob");

    assert_eq!(api.finished(&other)["counts"]["pages"], 25);
    let is_held = |job: &String| api.get(job)["waiting_for"].as_str().is_some_and(|it| it.contains("quota"));
    wait_until("a job says that it waits", || anns.iter().any(is_held));
    let held = api.get(anns.iter().find(|job| is_held(job)).unwrap());
    assert!(held["state"] == "running" && held["reason"].as_str().unwrap().contains("12 pages a day"), "{held}");
    let expected = json!([
        { "owner": "ann", "pages": 12, "quota": 12, "remaining": 0 },
        { "owner": "bob", "pages": 25, "quota": 30, "remaining": 5 },
    ]);
    assert_eq!((&api.get("/v1/usage")["owners"], sites[0].pages().len() + sites[1].pages().len()), (&expected, 12));

    // The day goes by Redis's clock, which cannot be set. So today's counts become yesterday's.
    let today = deployment.redis("keys *:usage:*");
    let (prefix, day) = today.trim().rsplit_once(':').unwrap();
    deployment.redis(&format!("rename {prefix}:{day} {prefix}:{}", day.parse::<u64>().unwrap() - 1));
    for job in anns.map(|job| api.finished(&job)) {
        assert_eq!((&job["counts"]["pages"], &job["reason"]), (&json!(10), &json!(null)));
    }
    assert_eq!(api.get("/v1/usage?owner=ANN")["owners"][0]["pages"], 8);
    assert_eq!(api.get("/v1/usage?days_ago=1")["owners"], expected);
}
