//! Hosts that stop answering, and hosts that never did.

use std::net::SocketAddrV4;

use seine_testweb::{Reply, Site};

use crate::harness::*;

#[test]
fn a_host_that_has_answered_gets_patience_and_one_that_never_did_fails_quickly() {
    let site = Site::tree(60, ms(10));
    let address = SocketAddrV4::new(site.address().ip().to_string().parse().unwrap(), site.address().port());
    let never = format!("http://{}:{}/", seine_testweb::new_address(), free_port());
    let seine = Seine::new().set("politeness.patience", "1m");
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 0 {} {never}", site.url("/")));
    wait_until("the crawl is under way", || site.pages().len() >= 10);
    drop(site);

    // The usual retries are over after two thirds of a second.
    wait_until("the other host has failed", || seine.status("")["counts"]["failed"] == 2);
    std::thread::sleep(ms(3000));
    let _site = Site::at(address, |request| Reply::tree(&request.path, 60)).unwrap();
    crawl.finish().exits(0);
    assert_eq!(seine.rows("").paths(), tree_paths(60));
}

#[test]
fn patience_has_an_end() {
    let site = Site::tree(60, ms(10));
    let seine = Seine::new().set("politeness.patience", "2s");
    let crawl = seine.spawn(&format!("crawl --allow-private --delay 0 {}", site.url("/")));
    wait_until("the crawl is under way", || site.pages().len() >= 10);
    drop(site);
    crawl.finish().exits(0).says("seine jobs retry");
}

#[test]
fn silent_subdomains_do_not_take_a_live_hosts_time() {
    let web =
        Site::on_localhost(|request| match (request.header("host").unwrap().starts_with("www."), &*request.path) {
            (true, "/") => {
                let silent = (0..4).map(|n| request.url("/").replace("//www.", &format!("//silent{n}.")));
                Reply::links(silent.chain((0..20).map(|n| format!("/page/{n}"))))
            }
            (true, _) => Reply::html("page"),
            (false, _) => Reply::status(404).after(ms(60_000)),
        });
    let seine = Seine::new().set("fetcher.timeout", "2s").set("politeness.retries", "0");
    let seed = format!("http://www.a.localhost:{}/", web.address().port());
    seine.run(&format!("crawl --allow-private --delay 10ms {seed}")).exits(0);

    let is_live: Vec<_> = web.requests().iter().map(|it| it.header("host").unwrap().starts_with("www.")).collect();
    let last_live = is_live.iter().rposition(|is_live| *is_live).unwrap();
    assert_eq!(is_live[..last_live].iter().filter(|is_live| !**is_live).count(), 1);
    assert_eq!(seine.rows("").pages().filter(|row| row["outcome"] == "failed").count(), 4);
}
