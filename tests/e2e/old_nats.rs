//! NATS 2.10, the oldest that Seine supports. The other tests run on the NATS that `ops/install` brings.

use rustix::process::Signal;
use seine_testweb::Site;

use crate::harness::*;

#[test]
fn a_crawl_runs_on_the_old_nats_and_goes_on_when_a_new_one_takes_its_files() {
    let mut deployment = Deployment::new(Seine::new().with_short_leases().set("nats.shards", "2"));
    let port = deployment.nats_url.rsplit(':').next().unwrap().parse().unwrap();
    deployment.servers.remove(0).stop(Signal::KILL);
    std::fs::remove_dir_all(deployment.seine.path("nats")).ok();
    let old_nats = std::env::var("OLD_NATS").expect("run this with ops/test");
    let old_nats = start(&deployment.seine.path(""), &format!("{old_nats} -js -a 127.0.0.1 -p {port} -sd nats"));
    wait_for_port(port);
    wait_until("it is the old one", || old_nats.stderr().contains("Version:  2.10."));
    deployment.servers.insert(0, old_nats);

    let _stages = deployment.stages_but("archiver");
    let archiver = deployment.stage("archiver");
    let small = Site::tree(40, ms(0));
    assert_eq!(deployment.seine.crawl(&small.url("/")).paths(), tree_paths(40));

    // Without an archiver, the next job's pages are nowhere but in the old server's files.
    archiver.stop(Signal::TERM);
    let site = Site::tree(200, ms(5));
    let crawl = deployment.seine.spawn(&format!("crawl --delay 20ms {}", site.url("/")));
    wait_until("half is crawled", || site.pages().len() >= 100);
    deployment.restart(Server::Nats, |_| ());
    let _archiver = deployment.stage("archiver");
    crawl.finish().exits(0);

    let rows = deployment.seine.rows("");
    assert_eq!(rows.paths(), tree_paths(200));
    assert!(rows.status["repaired"].is_null(), "{}", rows.status);
    deployment.seine.run("verify").exits(0);
}
