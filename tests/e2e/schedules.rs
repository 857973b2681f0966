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

#[test]
fn the_command_adds_edits_runs_and_deletes_a_schedule() {
    let site = Site::tree(2, ms(1000));
    let host = Seine::new();
    let list = |seine: &Seine| serde_json::from_str::<Value>(&seine.run("schedules --json").exits(0).stdout).unwrap();
    host.run("schedules").exits(2).says("has no schedules");
    let add = format!("schedules add {} --name nightly --max-pages 5 -H X-Key:hush", site.url("/"));
    host.run(&add).exits(2).says("`every` or `cron`");
    let id = host.run(&format!("{add} --cron @yearly")).exits(0).says("only while `seine serve` runs").stdout;
    host.run("schedules run nightly").exits(1).says("start `seine serve` first");

    let api = Api::serve(&host);
    let user = api.user();
    let next_at = list(&user)[0]["next_at"].clone();
    user.run("schedules edit nightly --delay 0").exits(0).says("Its next job starts at");
    let job = user.run(&format!("schedules run {id}")).exits(0).stdout;
    host.run("schedules run nightly").exits(1).says("has not ended");
    wait_until("the job is over", || user.status(&job)["active"] == false);
    assert_eq!(site.requests_for("/")[0].header("x-key"), Some("hush"));
    let schedule = &list(&host)[0];
    assert_eq!([&schedule["next_at"], &schedule["last_job"]], [&next_at, &json!(job.trim())]);
    assert_eq!([&schedule["job"]["max_pages"], &schedule["job"]["delay"]], [&json!(5), &json!("0")]);

    host.run("schedules edit nightly --off").exits(0).says("It is off.");
    let second = host.run("schedules run nightly").exits(0).stdout;
    assert_eq!(user.status(&second)["options"]["since_job"], job.trim());
    let table = user.run("schedules list").exits(0).stdout;
    assert!(["@yearly UTC", " off ", second.trim(), "nightly"].iter().all(|word| table.contains(word)), "{table}");

    user.run(&format!("{add} --every 1d --off")).exits(0);
    user.run("schedules delete nightly").exits(2).says("several schedules");
    user.run(&format!("schedules delete {id}")).exits(0);
    host.run("schedules delete nightly").exits(0);
    user.run("schedules delete nightly").exits(1).says("there is no schedule `nightly`");
    assert_eq!((list(&user), jobs(&api, "nightly").len()), (json!([]), 2));
}

#[test]
fn the_console_edits_and_runs_a_schedule_and_finds_its_job() {
    let site = Site::tree(1, ms(0));
    let seine = Seine::new();
    seine.crawl(&format!("--name other {}", site.url("/")));
    let console = Console::serve(&seine);
    let seed = site.url("/");
    let job = json!({ "seeds": [{ "url": seed, "priority": 0.5 }], "delay": "0", "headers": { "X-Key": "hush" } });
    let new = json!({ "cron": "@yearly", "timezone": "Asia/Tokyo", "job": job });
    let id = console.api.call_with("POST /v1/schedules", new).is(201)["id"].as_str().unwrap().to_owned();
    let page = format!("/schedules/{id}");
    let form = console.get(&page).text;
    assert!(form.contains("value=\"@yearly\"") && form.contains(&seed) && !form.contains("hush"), "{form}");

    let edit = |when: &str| format!("action=save&seeds={seed}&when={when}&timezone=&name=Renamed&headers=");
    let refused = console.post(&page, &edit("soon"));
    assert!(refused.status == 400 && refused.words().contains("Edit the schedule"), "{}", refused.words());
    console.submit(&page, &edit("0+0+1+1+*"));
    let schedule = console.api.get(&format!("/v1{page}"));
    assert_eq!([&schedule["cron"], &schedule["timezone"], &schedule["job"]["name"]], ["0 0 1 1 *", "UTC", "Renamed"]);

    console.shows(&console.submit(&page, "action=run"), &["Renamed", "completed"]);
    assert_eq!(seine.rows("Renamed").row(&seed)["priority"], 0.5);
    assert_eq!(site.requests_for("/")[1].header("x-key"), Some("hush"));
    assert!(!console.shows("/?q=renam+COMPLETED", &["Renamed"]).contains("other"));
    console.shows("/?q=renamed+other", &["No job matches"]);
}
