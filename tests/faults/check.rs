//! The checker. It compares the sites' logs and bodies with the archive, and reads the WARCs without Seine's code.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Read;
use std::time::{Duration, Instant};

use flate2::bufread::GzDecoder;
use seine_testweb::Request;
use serde_json::Value;

use crate::fault::Fault;
use crate::harness::Finished;
use crate::rig::{REPLICAS, Rig, VISIT_URLS};
use crate::web::{CONCURRENCY, KnownSite};

/// A request that comes this soon after a frozen fetcher woke may be the stray one that is allowed.
const WAKING: Duration = Duration::from_secs(1);
/// Lost state also costs what had not reached the archive. No site is asked for more than this in five seconds.
const UNARCHIVED_URLS: usize = 125;

/// What was done to a crawl.
#[derive(Default)]
pub struct Record {
    pub faults: Vec<Fault>,
    pub fetchers_thawed: Vec<Instant>,
    /// From the end of a fault until the sites saw requests again.
    pub slowest_recovery: Duration,
}

impl Record {
    fn losses_of_state(&self) -> usize {
        self.faults.iter().filter(|fault| fault.loses_state()).count()
    }
}

#[derive(Default)]
pub struct Figures {
    faults: usize,
    urls: usize,
    refetched: usize,
    strays: usize,
    slowest_recovery: Duration,
}

impl Figures {
    pub fn plus(self, other: Self) -> Self {
        Self {
            faults: self.faults + other.faults,
            urls: self.urls + other.urls,
            refetched: self.refetched + other.refetched,
            strays: self.strays + other.strays,
            slowest_recovery: self.slowest_recovery.max(other.slowest_recovery),
        }
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { faults, urls, refetched, strays, slowest_recovery } = self;
        write!(out, "{faults} faults, {urls} URLs, {refetched} fetched again, {strays} stray requests, ")?;
        write!(out, "slowest recovery {slowest_recovery:.1?}")
    }
}

struct Checker<'a> {
    rig: &'a Rig,
    record: &'a Record,
    figures: Figures,
    problems: Vec<String>,
}

pub fn check(rig: &Rig, sites: &[KnownSite], ends: &[(&str, Finished)], record: &Record) -> (Figures, Vec<String>) {
    let figures =
        Figures { faults: record.faults.len(), slowest_recovery: record.slowest_recovery, ..Figures::default() };
    let mut checker = Checker { rig, record, figures, problems: rig.last_words.clone() };
    for (job, end) in ends {
        let mut bodies = BTreeMap::new();
        for site in sites.iter().filter(|site| site.job == *job) {
            bodies.extend(site.bodies());
            checker.requests(site, &bodies);
            checker.pace(site);
        }
        checker.require(end.code == Some(0), || format!("`seine crawl` failed: {}", end.stderr));
        checker.archive(job, &bodies);
    }
    (checker.figures, checker.problems)
}

impl Checker<'_> {
    fn require(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        self.problems.extend((!holds).then(problem));
    }

    fn requests(&mut self, known: &KnownSite, bodies: &BTreeMap<String, Vec<u8>>) {
        let requests = known.site.requests();
        let urls = BTreeSet::from_iter(requests.iter().map(|request| request.url(&request.path)));
        for url in &urls {
            self.require(bodies.contains_key(url), || format!("invented: a request for {url}"));
        }
        // Each fetcher that an armed crash point reaches loses its visits in turn.
        let cost = |fault: &Fault| match fault {
            Fault::Crash(..) if fault.may_cost_visits() => REPLICAS,
            _ => fault.may_cost_visits().into(),
        };
        let visits = if known.delay_before("/").is_zero() { CONCURRENCY } else { 1 };
        let lost_visits = self.record.faults.iter().map(cost).sum::<usize>() * visits;
        let most = lost_visits * VISIT_URLS + self.record.losses_of_state() * UNARCHIVED_URLS;
        let repeats = requests.len() - urls.len();
        self.require(repeats <= most, || format!("refetched: {repeats} on {}, over {most}", known.site.url("")));
        self.figures.refetched += repeats;
    }

    fn pace(&mut self, known: &KnownSite) {
        let requests = known.site.requests();
        let mut thaws = self.record.fetchers_thawed.clone();
        let end = |request: &Request| request.answered.unwrap_or(request.arrived);
        let mut kept: Vec<&Request> = Vec::new();
        for request in &requests {
            let delay = known.delay_before(&request.path);
            let is_early = |before: &[&Request]| match before.last() {
                _ if delay.is_zero() => {
                    before.iter().rev().take(8).filter(|it| end(it) > request.arrived).count() >= CONCURRENCY
                }
                last => last.is_some_and(|last| request.arrived < end(last) + delay),
            };
            if !is_early(&kept) {
                kept.push(request);
            } else if let Some(thaw) = thaws.iter().position(|&at| (at..at + WAKING + delay).contains(&request.arrived))
            {
                // Either this one or the one before is the stray.
                thaws.remove(thaw);
                self.figures.strays += 1;
            } else {
                self.problems.push(format!("too soon: {}", request.url(&request.path)));
            }
        }
    }

    fn archive(&mut self, job: &str, bodies: &BTreeMap<String, Vec<u8>>) {
        let seine = &self.rig.seine;
        let verified = seine.run(&format!("verify {job}"));
        let status = seine.status(job);
        self.require(verified.code == Some(0), || format!("`seine verify` failed: {}", verified.stdout));
        let export = seine.run(&format!("export {job}")).stdout;
        let rows: Vec<Value> = export.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let counts = &status["counts"];
        let adds_up = [&counts["admitted"], &counts["fetched"]] == [bodies.len(); 2] && rows.len() == bodies.len();
        self.require(adds_up && status["state"] == "completed", || {
            format!("counts: {} URLs have {} rows, and {status}", bodies.len(), rows.len())
        });

        for row in rows.iter().filter(|row| job == "rendered" && row["kind"] == "page") {
            self.require(row["rendered"] == true && row["reason"].is_null(), || format!("not rendered: {row}"));
        }
        // A repair would hide a loss that Seine itself has caused.
        self.require(status["repaired"].is_null() || self.record.losses_of_state() > 0, || {
            format!("repaired without cause: {}", status["repaired"])
        });

        // Also the captures that lost, and the duplicates.
        let mut urls_at = BTreeMap::new();
        for file in BTreeSet::from_iter(rows.iter().filter_map(|row| row["warc_file"].as_str())) {
            for (offset, url, payload) in responses(&self.rig.read(file)) {
                self.require(bodies.get(&url) == Some(&payload), || format!("invented: a record of {url} in {file}"));
                urls_at.insert((file, offset), url);
            }
        }
        let archived = rows.iter().filter_map(|row| {
            let url = urls_at.get(&(row["warc_file"].as_str()?, row["warc_offset"].as_u64()?))?;
            (row["url"] == **url && row["status"] == 200).then_some(url)
        });
        let archived = BTreeSet::from_iter(archived);
        self.problems.extend(bodies.keys().filter(|url| !archived.contains(url)).map(|url| format!("lost: {url}")));
        self.figures.urls += bodies.len();
    }
}

/// The offset, URL and payload of each response in a WARC.
fn responses(warc: &[u8]) -> Vec<(u64, String, Vec<u8>)> {
    let mut rest = warc;
    let mut responses = Vec::new();
    while !rest.is_empty() {
        let offset = (warc.len() - rest.len()) as u64;
        let mut record = Vec::new();
        GzDecoder::new(&mut rest).read_to_end(&mut record).unwrap();
        let heads_end = (0..record.len()).filter(|&at| record[at..].starts_with(b"\r\n\r\n")).nth(1).unwrap() + 4;
        let heads = String::from_utf8_lossy(&record[..heads_end]);
        let url = heads.lines().find_map(|line| line.strip_prefix("WARC-Target-URI: "));
        if let Some(url) = url.filter(|_| !heads.contains("WARC-Type: conversion\r\n")) {
            responses.push((offset, url.to_owned(), record[heads_end..record.len() - 4].to_vec()));
        }
    }
    responses
}
