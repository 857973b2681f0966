//! Messages are not delivered twice to a stage that is only slow, and one job's end does not cut another's segment.

use std::fs;
use std::sync::{Arc, RwLock};
use std::thread::sleep;

use seine_testweb::{Reply, Site};

use crate::harness::*;

/// More than two full batches for the parser and for the archiver, so that each pulls ahead.
const PAGES: usize = 600;

#[test]
fn slow_stages_keep_the_messages_that_they_have_pulled_ahead() {
    let large: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(2 << 20).collect();
    let site = Site::new(move |request| match &*request.path {
        "/0" => Reply::bytes("application/octet-stream", large.clone()),
        _ => Reply::text("small"),
    });
    let bucket = Bucket::new();
    let relay = Relay::to(bucket.port());
    let deployment = Deployment::new(Seine::new().set("nats.ack_wait", "3s").set("parser.threads", "1"));
    let seine = bucket.used_by(deployment.seine).set("archive.endpoint", &relay.url());
    let deployment = Deployment { seine, ..deployment };
    let nats = JetStream::at(&deployment.nats_url);
    let _first = ["scheduler", "politeness", "fetcher", "dedup"].map(|stage| deployment.stage(stage));
    let seeds: Vec<String> = (0..PAGES).map(|page| site.url(&format!("/{page}"))).collect();
    deployment.seine.write("seeds.txt", seeds.join("\n"));
    let crawl = deployment.seine.spawn("crawl --delay 0 --max-pages 1000 --seeds seeds.txt");
    // One more is the robots.txt.
    wait_until("all pages wait", || nats.pages_of("parser")["num_pending"] == PAGES + 1);

    // The parser hangs on the offloaded body, and the archiver first on that and then on its uploads.
    let reads = Arc::new(RwLock::new(()));
    let uploads = Arc::new(RwLock::new(()));
    let holding_reads = reads.write().unwrap();
    let holding_uploads = uploads.write().unwrap();
    let gates = [("/parked/", reads.clone()), (".warc.gz", uploads.clone())];
    relay.set(move |head| {
        for (_, gate) in gates.iter().filter(|(path, _)| head.contains(path)) {
            drop(gate.read());
        }
        Treatment::Pass
    });
    let _parser = deployment.stage("parser");
    let _archiver = deployment.stage_with("archiver", &[("SEINE_ARCHIVER__SEGMENT_SIZE", "32KiB")]);
    for holding in [holding_reads, holding_uploads] {
        sleep(ms(4500));
        drop(holding);
    }
    crawl.finish().exits(0);
    for stage in ["parser", "archiver"] {
        assert_eq!(nats.pages_of(stage)["delivered"]["consumer_seq"], PAGES + 1, "{stage}");
    }
}

#[test]
fn a_job_that_ends_leaves_the_segments_of_others_open() {
    let deployment = Deployment::new(Seine::new().set("archiver.segment_age", "1h"));
    let _stages = deployment.stages_but("");
    let _second_archiver = deployment.stage("archiver");
    let seine = &deployment.seine;
    let endless = Site::tree(100_000, ms(0));
    let long = seine.run(&format!("crawl --detach --delay 50ms {}", endless.url("/"))).exits(0).stdout;
    wait_until("the long job has pages", || endless.pages().len() > 3);

    for _ in 0..3 {
        let site = Site::tree(10, ms(0));
        assert_eq!(seine.crawl(&site.url("/")).paths(), tree_paths(10));
        seine.run("verify").exits(0);
    }
    let segments = seine.path(&format!("seine-data/archive/jobs/{}/warc", long.trim()));
    assert!(!segments.exists());

    seine.run(&format!("jobs cancel {long}")).exits(0);
    wait_until("the long job is over", || seine.status(&long)["active"] == false);
    seine.run(&format!("verify {long}")).exits(0);
    assert!(fs::read_dir(segments).unwrap().count() <= 2);
}
