//! Faults in a running crawl, and a check from outside that they cost nothing. `docs/guarantees.md` has the method.
//!
//! The long run: `FAULTS=200 FAULTS_SEED=1 ops/test --test faults -- --ignored --nocapture long`

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests may panic and sleep")]

mod check;
mod fault;
mod full_stream;
#[allow(dead_code, unused_imports, reason = "it is written for the end-to-end tests")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod lost_state;
mod network;
mod relay;
mod rig;
mod round;
mod server;
mod web;

use check::Figures;
use fault::{Deck, Fault};
use harness::{ms, own_network};
use rig::Setup;
use round::Round;
use seine_testweb::HostileLoad;

const FAULTS_A_ROUND: usize = 20;
const HOSTS_FILE: &str = "127.0.0.1 localhost\n";

/// One crawl, with a crash at its start, one at its end, and the other faults in between.
fn run(setup: Setup, deck: &mut Deck, faults: usize) -> Figures {
    let mut round = Round::start(setup, deck.number());
    for _ in 2..faults {
        round.inject(deck.draw(round.rig()));
    }
    assert_ends_whole(round, Some(deck.last_point()))
}

fn run_in_order(setup: Setup, faults: impl IntoIterator<Item = Fault>) {
    let mut round = Round::start(setup, 1);
    faults.into_iter().for_each(|fault| round.inject(fault));
    assert_ends_whole(round, None);
}

fn assert_ends_whole(round: Round, last_point: Option<&'static str>) -> Figures {
    let (figures, problems) = round.finish(last_point);
    println!("{figures}");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    figures
}

#[test]
fn a_short_run_loses_nothing() {
    run(Setup::Folder, &mut Deck::new(1), 8);
}

#[test]
fn a_short_run_on_shards_loses_nothing() {
    run(Setup::Shards, &mut Deck::new(2), 8);
}

#[test]
fn faults_of_a_sharded_cluster_need_no_repair() {
    let time = ms(1000);
    let faults = [Fault::Kill("redis", 1, time), Fault::Kill("nats", 1, time), Fault::Crash("politeness.reserved", 2)];
    run_in_order(Setup::ShardedCluster, faults);
}

#[test]
fn faults_of_the_renderer_lose_nothing() {
    let faults = [Fault::KillBrowsers, Fault::Freeze("renderer", ms(4000)), Fault::Kill("renderer", 2, ms(500))];
    run_in_order(Setup::Folder, faults);
}

#[test]
fn lost_state_loses_nothing() {
    let time = ms(1500);
    let faults = [Fault::RollBack("redis", time), Fault::FailOver(time), Fault::PowerCut(time), Fault::CrashInRepair];
    run_in_order(Setup::Folder, faults);
}

#[test]
#[ignore = "needs user and network namespaces"]
fn outages_of_its_own_network_a_full_stream_and_a_neighbour_need_no_repair() {
    own_network::run(HOSTS_FILE, || {
        let time = ms(3000);
        let neighbour = Fault::Neighbour(HostileLoad::CostlyRobots, time);
        let faults = [neighbour, Fault::NameServerDown(time), Fault::RouteDown(time), Fault::FillStream(time)];
        run_in_order(Setup::Cluster, faults);
    });
}

#[test]
fn the_checker_finds_the_pages_that_an_early_acknowledgement_loses() {
    let mut round = Round::start(Setup::Folder, 1);
    round.rig().acknowledge_pages_on_delivery();
    round.inject(Fault::Crash("archiver.pages.sealed", 2));
    let (_, problems) = round.finish(None);
    // Seine's own check before a job ends has those pages fetched again.
    assert!(problems.iter().any(|problem| problem.starts_with("repaired without cause")), "{problems:#?}");
}

#[test]
fn the_checker_finds_a_page_that_the_archive_lacks() {
    let problems = Round::start(Setup::Folder, 1).finish_without_an_index();
    assert!(problems.iter().any(|problem| problem.starts_with("lost: ")), "{problems:#?}");
}

#[test]
#[ignore = "it takes some five seconds a fault, and needs user and network namespaces"]
fn a_long_run_loses_nothing() {
    own_network::run(HOSTS_FILE, || {
        let number = |name, default: usize| std::env::var(name).map_or(default, |text| text.parse().expect(name));
        let rounds = number("FAULTS", 200).div_ceil(FAULTS_A_ROUND);
        let seed = number("FAULTS_SEED", 1);
        let mut deck = Deck::new(seed as u64);
        let setups = [Setup::Folder, Setup::Bucket, Setup::Cluster, Setup::Shards, Setup::ShardedCluster];
        let setups = setups.into_iter().cycle().skip(seed % setups.len());
        let figures = setups.take(rounds).map(|setup| run(setup, &mut deck, FAULTS_A_ROUND));
        println!("In all: {}", figures.fold(Figures::default(), Figures::plus));
    });
}
