//! What a newer Seine has written is refused by name, and left as it is.

use std::fs;

use seine_bus::{Bus, NatsSettings};
use seine_model::topology;
use seine_testweb::Site;

use crate::fixtures::{self, files_in};
use crate::harness::*;

const READERS: [&str; 6] = ["status", "export", "verify", "report summary", "why a.invalid", "jobs list"];
const WRITERS: [&str; 5] =
    ["crawl a.invalid", "serve --listen 127.0.0.1:0", "jobs cancel", "jobs delete", "replay pages"];

#[track_caller]
fn assert_refuses(process: Process, words: &str) {
    let finished = process.finish().exits(1).says(words).says("upgrade Seine");
    assert_eq!(finished.stdout, "");
}

fn spawn_stage(seine: &Seine, stage: &str) -> Process {
    Process::spawn(&mut seine.command(&format!("seine-{stage}")))
}

#[test]
fn a_folder_with_a_newer_archive_is_not_touched() {
    let seine = fixtures::unpack(&fixtures::releases()[0], "unfinished");
    seine.write("seine-data/archive/seine.json", r#"{"format": 2, "more": true}"#);
    let before = files_in(&seine.path("seine-data"));
    for line in READERS.iter().chain(&WRITERS) {
        assert_refuses(seine.spawn(line), "seine.json names format 2");
    }
    assert!(files_in(&seine.path("seine-data")) == before);
}

#[test]
fn a_job_with_an_unknown_option_is_refused_and_not_read_without_it() {
    let seine = fixtures::unpack(&fixtures::releases()[0], "finished");
    let end = format!("seine-data/archive/jobs/{}/end.json", seine.status("")["id"].as_str().unwrap());
    let manifest = fs::read_to_string(seine.path(&end)).unwrap();
    seine.write(&end, manifest.replace(r#""scope":"#, r#""novelty": true, "scope":"#));
    seine.run("jobs restart").exits(1).says("from a newer Seine").says("`novelty`");
}

#[test]
fn a_deployment_refuses_each_newer_format_and_loses_nothing() {
    let deployment = Deployment::new(Seine::new());
    let site = Site::tree(5, ms(0));
    let seine = &deployment.seine;
    let crawl = format!("crawl --delay 0 {}", site.url("/"));
    let job = seine.run(&format!("{crawl} --detach")).exits(0).stdout.trim().to_owned();
    // Redis logs every change, and nothing else.
    let stored = || [files_in(&seine.path("appendonlydir")), files_in(&seine.path("seine-data"))];

    deployment.redis("rename seine:{jobs}:layout kept");
    deployment.redis("hset seine:{jobs}:layout format 2");
    let before = stored();
    STAGES.iter().for_each(|stage| assert_refuses(spawn_stage(seine, stage), "a frontier of format 2"));
    for line in WRITERS.iter().chain(&["status", "frontier drop a.invalid"]) {
        assert_refuses(seine.spawn(line), "a frontier of format 2");
    }
    assert!(stored() == before);
    deployment.redis("rename kept seine:{jobs}:layout");

    let mark = fs::read(seine.path("seine-data/archive/seine.json")).unwrap();
    seine.write("seine-data/archive/seine.json", r#"{"format": 2}"#);
    let before = stored();
    for stage in ["scheduler", "fetcher", "parser", "renderer", "archiver"] {
        assert_refuses(spawn_stage(seine, stage), "names format 2");
    }
    assert_refuses(seine.spawn(&crawl), "names format 2");
    assert!(stored() == before && site.requests().is_empty());
    seine.write("seine-data/archive/seine.json", mark);

    let newer = |lane: &str| rmp_serde::to_vec(&(2, lane, "more")).unwrap();
    for lane in topology::streams() {
        deployment.publish(&format!("seine.{lane}.{job}"), &newer(lane));
    }
    let _stages = deployment.stages_but("");
    let _renderer = deployment.stage("renderer");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let nats = NatsSettings { url: Some(deployment.nats_url.clone()), ..Default::default() };
    let bus = runtime.block_on(Bus::connect(&nats, Default::default())).unwrap();
    let letters = || runtime.block_on(bus.dead_letters(&job.clone().try_into().unwrap())).unwrap();
    wait_until("every consumer has refused its message", || letters().len() == topology::consumers().len());
    for letter in letters() {
        assert!(letter.cause.contains("has version 2") && letter.cause.contains("upgrade"), "{}", letter.cause);
    }
    let mut kept = Vec::new();
    runtime.block_on(async {
        let nats = async_nats::jetstream::new(async_nats::connect(&deployment.nats_url).await.unwrap());
        let dead = nats.get_stream("SEINE_DEAD").await.unwrap();
        for sequence in 1..=topology::consumers().len() as u64 {
            kept.push(dead.get_raw_message(sequence).await.unwrap().payload.to_vec());
        }
    });
    let mut sent: Vec<_> = topology::consumers().iter().map(|consumer| newer(consumer.stream)).collect();
    kept.sort();
    sent.sort();
    assert_eq!(kept, sent);

    seine.run(&crawl).exits(1).says("letters");
    assert_eq!((seine.rows("").paths(), site.pages()), (tree_paths(5), tree_paths(5)));
}
