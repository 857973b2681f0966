//! Queues that are too long for Redis.

use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

fn flat_site(pages: usize) -> Site {
    Site::new(move |request| match &*request.path {
        "/" => Reply::links((1..pages).map(|page| format!("/{page}"))),
        _ => Reply::status(404),
    })
}

fn files_of_blocks(seine: &Seine, job: &str) -> Vec<std::path::PathBuf> {
    let folder = std::fs::read_dir(seine.path(&format!("seine-data/archive/jobs/{job}/queues")));
    folder.into_iter().flatten().map(|file| file.unwrap().path()).collect()
}

/// A job whose links are all admitted, and that waits out a long delay after its seeds.
fn spilled_job(deployment: &Deployment, api: &Api, sites: &[&Site], urls: u64) -> (String, String) {
    let seeds: Vec<_> = sites.iter().map(|site| site.url("/")).collect();
    let job = api.start(serde_json::json!({ "seeds": seeds, "delay": "2s" }));
    let id = job.rsplit('/').next().unwrap().to_owned();
    let in_redis = || -> u64 {
        let keys = deployment.redis("keys *:entries:*");
        keys.split_whitespace().map(|key| deployment.redis(&format!("hlen {key}")).trim().parse::<u64>().unwrap()).sum()
    };
    wait_until("the queues have spilled", || api.get(&job)["counts"]["admitted"] == urls && in_redis() <= 300);
    (job, id)
}

#[test]
fn tails_spill_and_come_back_with_nothing_lost_or_repeated() {
    let deployment = Deployment::new(Seine::new().set("scheduler.max_queued", "300"));
    let _stages = (deployment.stages_but(""), deployment.stage("scheduler"));
    let api = Api::serve(&deployment.seine);
    let large = flat_site(1200);
    let small = flat_site(200);
    let (job, id) = spilled_job(&deployment, &api, &[&large, &small], 1402);
    assert!(!files_of_blocks(&deployment.seine, &id).is_empty());
    wait_until("they are all counted", || api.get("/v1/frontier/top")["queues"][0]["queued"].as_u64() > Some(1150));

    api.call_with(&format!("PATCH {job}"), serde_json::json!({ "delay": "0", "concurrency": 16 })).is(200);
    assert_eq!(api.finished(&job)["state"], "completed");
    assert_eq!((large.pages(), small.pages()), (tree_paths(1200), tree_paths(200)));
    let rows = deployment.seine.rows("");
    assert_eq!(rows.row(&large.url("/1199"))["source_url"], large.url("/"));
    assert!(
        files_of_blocks(&deployment.seine, &id).is_empty() && deployment.redis("keys *:blocks:*").trim().is_empty()
    );
}

#[test]
fn a_better_block_goes_before_a_head_that_never_runs_low() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((1..260).map(|page| format!("/{page}"))),
        "/robots.txt" => Reply::status(404),
        path => Reply::links(["a", "b", "c"].map(|child| format!("{path}{child}"))).after(ms(10)),
    });
    let seine = Seine::new().set("scheduler.max_queued", "100");
    let _crawl = seine.spawn(&format!("crawl --allow-private --delay 0 {}", site.url("/")));
    // The site has no end, so without the rule the seed's links that have spilled would never come back.
    wait_until("the seed's links are fetched", || {
        site.pages().iter().filter(|path| path[1..].parse::<u32>().is_ok()).count() == 259
    });
    assert!(!files_of_blocks(&seine, seine.status("")["id"].as_str().unwrap()).is_empty());
}

#[test]
fn an_origin_that_awaits_its_robots_txt_holds_no_other_up() {
    let silent = Site::on_localhost(|_| Reply::status(200).after(PATIENCE * 2));
    let elsewhere = silent.url("/");
    let site = Site::on_localhost(move |request| match &*request.path {
        "/" => Reply::links([elsewhere.clone()].into_iter().chain((1..260).map(|page| format!("/{page}")))),
        _ => Reply::status(404).after(ms(5)),
    });
    let seine = Seine::new().set("scheduler.max_queued", "100").set("fetcher.timeout", "10m");
    let _crawl = seine.spawn(&format!("crawl --allow-private --delay 0 --concurrency 2 {}", site.url("/")));
    wait_until("the other origin is crawled", || site.pages().len() == 260);
    assert_eq!(silent.requests().len(), 1);
}

#[test]
fn a_file_of_blocks_that_is_gone_is_told_of_and_not_waited_for() {
    let deployment = Deployment::new(Seine::new().set("scheduler.max_queued", "300"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    let site = flat_site(700);
    let (job, id) = spilled_job(&deployment, &api, &[&site], 701);
    wait_until("the blocks are stored", || deployment.redis("keys *:sealed:*").trim().is_empty());
    files_of_blocks(&deployment.seine, &id).iter().for_each(|file| std::fs::remove_file(file).unwrap());
    api.call_with(&format!("PATCH {job}"), serde_json::json!({ "delay": "0", "concurrency": 16 })).is(200);
    let counts: Value = api.finished(&job)["counts"].take();
    assert!(counts["dead"].as_u64() > Some(0) && counts["unvisited"].as_u64() >= Some(300), "{counts}");
    deployment.seine.rows("");
}

#[test]
fn assets_spill_too_and_come_back_past_max_pages() {
    const IMAGES: u64 = 400;
    let deployment = Deployment::new(Seine::new().set("scheduler.max_queued", "200"));
    let _stages = deployment.stages_but("");
    let api = Api::serve(&deployment.seine);
    for loses_the_files in [false, true] {
        let site = Site::new(|request| match &*request.path {
            "/" => {
                let images: String = (0..IMAGES).map(|image| format!("<img src=/{image}.png>")).collect();
                Reply::html(images + "<a href=/next></a>")
            }
            _ => Reply::status(404),
        });
        let job =
            api.start(serde_json::json!({ "seeds": [site.url("/")], "delay": "1s", "assets": true, "max_pages": 1 }));
        let id = job.rsplit('/').next().unwrap();
        wait_until("the assets have spilled", || {
            let key = deployment.redis("keys *:entries:*");
            api.get(&job)["counts"]["admitted"] == IMAGES + 3
                && deployment.redis(&format!("hlen {key}")).trim().parse::<u64>().is_ok_and(|urls| urls <= 200)
                && deployment.redis("keys *:sealed:*").trim().is_empty()
        });
        if loses_the_files {
            files_of_blocks(&deployment.seine, id).iter().for_each(|file| std::fs::remove_file(file).unwrap());
        }
        api.call_with(&format!("PATCH {job}"), serde_json::json!({ "delay": "0", "concurrency": 16 })).is(200);
        let counts = api.finished(&job)["counts"].take();
        assert_eq!(counts["dead"] != 0, loses_the_files, "{counts}");
        assert_eq!(site.pages().len() as u64 == IMAGES + 1, !loses_the_files, "{counts}");
        deployment.seine.rows(id);
    }
}
