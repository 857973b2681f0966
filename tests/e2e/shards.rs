//! Streams that are divided by `nats.shards`.

use std::collections::BTreeMap;

use seine_testweb::{Reply, Site};

use crate::harness::*;

const SHARDED: [&str; 6] = ["LINKS", "VISITS", "FETCH", "OUTCOMES", "PAGES", "RECORDS"];

fn shard(stream: &str, number: usize) -> String {
    if number == 0 { format!("SEINE_{stream}") } else { format!("SEINE_{stream}_{number}") }
}

fn crawl_sites(seine: &Seine, flags: &str) -> Rows {
    let sites: Vec<Site> = (0..20).map(|_| Site::tree(15, ms(0))).collect();
    let seeds: Vec<String> = sites.iter().map(|site| site.url("/")).collect();
    let rows = seine.crawl(&format!("{flags} {}", seeds.join(" ")));
    assert!(sites.iter().all(|site| site.pages() == tree_paths(15)));
    assert!(rows.pages().all(|row| row["title"].is_string()) && rows.status["repaired"].is_null());
    rows
}

#[test]
fn running_stages_take_up_new_shards_and_a_replay_reads_them_all() {
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let nats = JetStream::at(&deployment.nats_url);
    let api = Api::serve(&deployment.seine);
    crawl_sites(&deployment.seine, "--name before");
    assert!(nats.ask("STREAM.INFO.SEINE_PAGES_1")["error"].is_object());

    // Only this replica has the new setting. The others, and the commands, go by what NATS has.
    let _parser = deployment.stage_with("parser", &[("SEINE_NATS__SHARDS", "4")]);
    wait_until("every stage pulls from the last shard", || {
        [("LINKS", "dedup"), ("VISITS", "politeness"), ("FETCH", "fetcher"), ("PAGES", "archiver")].iter().all(
            |(stream, stage)| {
                nats.ask(&format!("CONSUMER.INFO.{}.{stage}", shard(stream, 3)))["num_waiting"].as_u64() > Some(0)
            },
        )
    });
    crawl_sites(&deployment.seine, "--name after");
    for stream in ["VISITS", "FETCH", "OUTCOMES", "PAGES"] {
        let state = |number| nats.ask(&format!("STREAM.INFO.{}", shard(stream, number)))["state"].clone();
        assert!((1..4).all(|number| state(number)["last_seq"].as_u64() > Some(0)), "{stream}");
    }
    for job in ["before", "after"] {
        let replayed = deployment.seine.run(&format!("replay pages {job} --extract text")).exits(0);
        assert!(format!("{}{}", replayed.stdout, replayed.stderr).contains("300 from the stream, 0 from the WARCs"));
    }

    let job = deployment.seine.status("after")["id"].as_str().unwrap().to_owned();
    deployment.publish(&format!("seine.pages.2.{job}"), b"no page");
    wait_until("both stages have made a dead letter", || nats.ask("STREAM.INFO.SEINE_DEAD")["state"]["messages"] == 2);
    // The server was started when there was one shard.
    api.user().run("replay dead after").exits(1);
    deployment.seine.run("replay dead after").exits(1);
    deployment.seine.run("jobs archive after").exits(0);
    for stream in ["SEINE_DEAD", "SEINE_PAGES_1", "SEINE_PAGES_2", "SEINE_PAGES_3"] {
        assert_eq!(nats.ask(&format!("STREAM.INFO.{stream}"))["state"]["messages"], 0, "{stream}");
    }
}

#[test]
fn more_pages_pass_than_the_shards_hold() {
    let site = Site::new(|request| {
        let mut page = Reply::tree(&request.path, 150);
        page.body.extend(std::iter::repeat_with(|| fastrand::u8(128..)).take(400_000));
        page
    });
    let seine = Seine::new().set("nats.shards", "3").set("nats.pages_size", "8MiB").set("nats.replay_window", "1MiB");
    assert_eq!(seine.crawl(&format!("--concurrency 8 {}", site.url("/"))).paths(), tree_paths(150));
    assert!(seine.run("verify").exits(0).stdout.contains("no flaw"));
}

#[test]
fn each_of_three_servers_leads_two_of_six_shards() {
    let deployment = Deployment::new(Seine::new());
    let NatsCluster { nodes: _nodes, urls: [nats_url, ..], .. } = NatsCluster::start(&deployment.seine.path(""));
    let masters = [(); 3].map(|()| RedisNode::new());
    let _masters = masters.map(|master| start(&deployment.seine.path(""), &master.command_line()));
    RedisNode::join(masters);
    let seine = deployment.seine.set("nats.url", &nats_url).set("nats.replicas", "3").set("nats.shards", "6");
    let seine = seine.set("redis.url", &format!("redis://127.0.0.1:{}", masters[0].port));
    let deployment = Deployment { seine, nats_url, ..deployment };
    let _stages = deployment.stages_but("");
    let nats = JetStream::at(&deployment.nats_url);

    let is_even = |endpoint: &dyn Fn(usize) -> String| {
        let mut led = BTreeMap::new();
        for number in 0..6 {
            *led.entry(nats.ask(&endpoint(number))["cluster"]["leader"].as_str().map(str::to_owned)).or_insert(0) += 1;
        }
        !led.contains_key(&None) && led.into_values().eq([2, 2, 2])
    };
    wait_until("the leaders are spread", || {
        SHARDED.iter().all(|stream| is_even(&|number| format!("STREAM.INFO.{}", shard(stream, number))))
            && ["parser", "archiver"]
                .iter()
                .all(|stage| is_even(&|number| format!("CONSUMER.INFO.{}.{stage}", shard("PAGES", number))))
    });
    crawl_sites(&deployment.seine, "");
}

#[test]
fn a_shard_for_which_nats_has_no_room_does_not_count() {
    let mut deployment =
        Deployment::new(Seine::new().set("nats.pages_size", "300MiB").set("nats.stream_size", "100MiB"));
    let port = free_port();
    // One shard takes 1,300 MiB, and a second 800.
    deployment.seine.write("small.conf", "jetstream { store_dir: small, max_file_store: 1950MB }");
    deployment
        .servers
        .push(start(&deployment.seine.path(""), &format!("nats-server -a 127.0.0.1 -p {port} -c small.conf")));
    wait_for_port(port);
    deployment.seine = deployment.seine.set("nats.url", &format!("nats://127.0.0.1:{port}"));

    let mut raising = deployment.seine.command("seine-parser");
    Process::spawn(raising.env("SEINE_NATS__SHARDS", "2")).finish().exits(1).says("cannot hold Seine's streams");
    let _stages = deployment.stages_but("");
    crawl_sites(&deployment.seine, "");
}
