//! Faults in a running crawl, and a check from outside that they cost nothing. `docs/guarantees.md` has the method.
//!
//! The long run: `FAULTS=200 FAULTS_SEED=1 ops/test --test faults -- --ignored --nocapture`

#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "tests may panic and sleep")]

mod check;
mod fault;
#[allow(dead_code, unused_imports, reason = "it is written for the end-to-end tests")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod relay;
mod rig;
mod round;
mod web;

use check::Figures;
use fault::{Deck, Fault};
use rig::Store;
use round::Round;

const FAULTS_A_ROUND: usize = 20;

/// One crawl, with a crash at its start, one at its end, and the other faults in between.
fn run(store: Store, deck: &mut Deck, faults: usize) -> Figures {
    let mut round = Round::start(store, deck.number());
    for _ in 2..faults {
        round.inject(deck.draw(round.rig()));
    }
    let (figures, problems) = round.finish(Some(deck.last_point()));
    println!("{figures}");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    figures
}

#[test]
fn a_short_run_loses_nothing() {
    run(Store::Folder, &mut Deck::new(1), 8);
}

#[test]
fn the_checker_finds_the_pages_that_an_early_acknowledgement_loses() {
    let mut round = Round::start(Store::Folder, 1);
    round.rig().acknowledge_pages_on_delivery();
    round.inject(Fault::Crash("archiver.pages.sealed", 2));
    let (_, problems) = round.finish(None);
    assert!(problems.iter().any(|problem| problem.starts_with("lost: ")), "{problems:#?}");
}

#[test]
#[ignore = "it takes some five seconds a fault"]
fn a_long_run_loses_nothing() {
    let number = |name, default: usize| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let faults = number("FAULTS", 200);
    let mut deck = Deck::new(number("FAULTS_SEED", 1) as u64);
    let stores = [Store::Folder, Store::Bucket].into_iter().cycle().take(faults.div_ceil(FAULTS_A_ROUND));
    let rounds = stores.map(|store| run(store, &mut deck, FAULTS_A_ROUND));
    println!("In all: {}", rounds.fold(Figures::default(), Figures::plus));
}
