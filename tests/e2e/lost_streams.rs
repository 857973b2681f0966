//! NATS loses its streams or consumers under running stages.

use seine_testweb::Site;

use crate::harness::*;

#[test]
fn stages_make_again_what_nats_has_lost_and_go_on() {
    let mut deployment = Deployment::new(Seine::new().with_short_leases());
    let mut stages = deployment.stages_but("");
    let has_said = |stages: &[Process], words: &str| {
        let is_notice = |line: &str| line.contains("made again what NATS has lost") && line.contains(words);
        stages.iter().any(|stage| stage.stderr().lines().any(is_notice))
    };
    let crawl_whole = |seine: &Seine| {
        let site = Site::tree(20, ms(0));
        let rows = seine.crawl(&site.url("/"));
        assert_eq!(rows.paths(), tree_paths(20));
        seine.run("verify").exits(0);
    };
    crawl_whole(&deployment.seine);

    // No command runs before the stages have spoken, since a command makes the streams too.
    drop(deployment.servers.remove(0));
    let port = deployment.nats_url.rsplit(':').next().unwrap();
    let line = format!("nats-server -js -a 127.0.0.1 -p {port} -sd empty");
    deployment.servers.push(start(&deployment.seine.path(""), &line));
    wait_until("the streams are made again", || has_said(&stages, "SEINE_PAGES"));
    crawl_whole(&deployment.seine);

    let nats = JetStream::at(&deployment.nats_url);
    nats.delete_consumer("SEINE_LINKS", "dedup");
    wait_until("the consumer is made again", || has_said(&stages, "the consumer `dedup` of SEINE_LINKS"));
    assert_eq!(nats.ask("STREAM.DELETE.SEINE_FETCH")["success"], true);
    wait_until("the stream is made again", || nats.ask("CONSUMER.INFO.SEINE_FETCH.fetcher")["name"] == "fetcher");
    crawl_whole(&deployment.seine);
    assert!(stages.iter_mut().all(Process::is_running));
}

/// The new stream numbers its messages from 1 again, while the archiver still holds those of the old one.
#[test]
fn a_page_is_not_taken_for_the_lost_one_whose_number_it_has() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("");
    let nats = JetStream::at(&deployment.nats_url);
    let site = Site::tree(12, ms(0));
    let job = deployment.seine.run(&format!("crawl --detach --delay 200ms {}", site.url("/"))).exits(0).stdout;
    wait_until("the crawl is under way", || site.pages().len() >= 3);
    deployment.seine.run(&format!("jobs pause {job}")).exits(0);
    wait_until("only the archiver holds pages", || {
        let parser = nats.pages_of("parser");
        let archiver = nats.pages_of("archiver");
        deployment.seine.status("")["counts"]["in_flight"] == 0
            && [&parser["num_pending"], &parser["num_ack_pending"], &archiver["num_pending"]] == [0, 0, 0]
    });

    assert_eq!(nats.ask("STREAM.DELETE.SEINE_PAGES")["success"], true);
    wait_until("the stream is made again", || nats.pages_of("archiver")["name"] == "archiver");
    deployment.seine.run(&format!("jobs resume {job}")).exits(0);
    wait_until("the job is over", || deployment.seine.status("")["active"] == false);
    assert_eq!(deployment.seine.rows("").paths(), tree_paths(12));
}

/// So it is for a consumer whose replica of the stream lacks the last message.
#[test]
fn a_job_ends_whole_though_the_archiver_never_reaches_the_last_page() {
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("archiver");
    let nats = JetStream::at(&deployment.nats_url);
    let site = Site::tree(3, ms(0));
    let crawl = deployment.seine.spawn(&format!("crawl --delay 0 --no-sitemaps {}", site.url("/")));
    wait_until("all is fetched and parsed", || {
        let parser = nats.pages_of("parser");
        site.pages().len() == 3
            && deployment.seine.status("")["counts"]["in_flight"] == 0
            && [&parser["num_pending"], &parser["num_ack_pending"]] == [0, 0]
    });

    let last = &nats.ask("STREAM.INFO.SEINE_PAGES")["state"]["last_seq"];
    assert_eq!(nats.ask_with("STREAM.MSG.DELETE.SEINE_PAGES", format!(r#"{{"seq":{last}}}"#))["success"], true);
    let _archiver = deployment.stage("archiver");
    crawl.finish().exits(0);
    assert_eq!(deployment.seine.rows("").paths(), tree_paths(3));
    assert_eq!(site.pages().len(), 4);
    deployment.seine.run("verify").exits(0);
}
