//! A crawl with `--scope any` over 20,000 hosts: whether it is whole, how it keeps its rate, and what each node carries.

mod rate;
mod servers;
mod web;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::rate::CoreUse;
use self::servers::{NodeLoad, Pipeline};
use self::web::{Health, Served, Web};
use crate::harness::*;
use crate::size::{check_bound, full_or_tiny, is_tiny};
use crate::usage::all_cpu_seconds;

const DELAY: Duration = Duration::from_secs(1);
const WINDOW: Duration = Duration::from_secs(10);
const LONGEST_RUN: Duration = Duration::from_secs(1800);
const LEAST_SHARE: f64 = 0.8;
const MOST_TIMES_THE_MEAN: f64 = 1.3;
/// With fewer than one in so many of the hosts left, the domains have run out.
const LAST_HOSTS: usize = 200;

pub fn on_one_server() {
    in_own_network("broad", || run(Pipeline::on_one_server));
}

pub fn on_clusters() {
    in_own_network("broad-cluster", || run(Pipeline::on_clusters));
}

fn in_own_network(name: &str, benchmark: impl FnOnce()) {
    if own_network::is_inside() {
        return benchmark();
    }
    let (mut command, _files) = own_network::this_program_inside("127.0.0.1 localhost\n");
    assert!(command.arg(name).args(is_tiny().then_some("tiny")).status().unwrap().success());
}

fn run(start_pipeline: fn(Seine) -> Pipeline) {
    // Its own end of each connection needs a file too.
    let most_files = rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum;
    let limit = rustix::process::Rlimit { current: most_files, maximum: most_files };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, limit).unwrap();

    let web = Arc::new(Web::new(full_or_tiny(20_000, 40), full_or_tiny(100, 2), !is_tiny()));
    let _servers = web.serve();
    let seine = Seine::new().set("politeness.backoff", full_or_tiny("1s", "20ms")).set("politeness.patience", "5m");
    let pipeline = start_pipeline(seine);
    let seeds: Vec<usize> = (0..web.hosts.len()).step_by(10).collect();
    pipeline.seine.write("seeds", seeds.iter().map(|&seed| web.url(seed) + "\n").collect::<String>());

    let started = Instant::now();
    let mut crawl = pipeline.seine.spawn("crawl --scope any --contact test@example.com --delay 1s --seeds seeds");
    let mut core_use = CoreUse::default();
    while crawl.is_running() {
        assert!(started.elapsed() < LONGEST_RUN, "it hangs, after saying:\n{}", crawl.stderr());
        core_use.sample();
        std::thread::sleep(ms(200));
    }
    crawl.finish().exits(0);
    let took = started.elapsed();
    let (nats, redis) = (pipeline.nats_loads(), pipeline.redis_loads());
    let mut cpu_seconds = STAGES.map(|stage| (stage, pipeline.cpu_seconds_of(stage))).to_vec();
    cpu_seconds.push(("NATS", nats.iter().map(|load| load.cpu_seconds).sum()));
    cpu_seconds.push(("Redis", redis.iter().map(|load| load.cpu_seconds).sum()));
    cpu_seconds.push(("the test web", all_cpu_seconds(std::process::id())));

    let log = web.log.lock().unwrap();
    let pages = check_whole(&web, &log, &seeds, &pipeline.seine);
    println!("  It ended after {took:.0?}. The last answer came after {:.0?}.", log[log.len() - 1].at - started);
    let costs = cpu_seconds.iter().map(|(name, seconds)| format!("{name} {:.0}", seconds * 1e6 / pages as f64));
    println!("  µs of CPU for a page: {}.", costs.collect::<Vec<_>>().join(", "));

    let keeps_its_rate = report_rate(&web, &log, &seeds, &core_use);
    let is_even = [report_loads("NATS", "messages", &nats, pages), report_loads("Redis", "commands", &redis, pages)];
    check_bound(is_even == [true; 2], "one node carries too much");
    check_bound(keeps_its_rate, "the crawl is slower than its delays and the cores allow");
}

/// Gives the number of pages.
fn check_whole(web: &Web, log: &[Served], seeds: &[usize], seine: &Seine) -> usize {
    let (live, dead): (Vec<usize>, Vec<usize>) =
        web.reachable(seeds).into_iter().partition(|&host| matches!(web.hosts[host].health, Health::Answers(_)));
    let expected: Vec<_> = live.iter().flat_map(|&host| (0..web.hosts[host].pages).map(move |it| (host, it))).collect();
    let mut served: Vec<_> = log.iter().filter_map(|served| Some((served.host, served.page?))).collect();
    served.sort_unstable();
    let requests = served.len();
    served.dedup();
    assert!(served == expected, "{} pages were asked for, of {}", served.len(), expected.len());

    let rows = seine.rows("");
    assert_eq!(rows.status["state"], "completed");
    let has_page = |row: &&serde_json::Value| row["status"] == 200 && row["title"].is_string();
    assert_eq!(
        (rows.pages().filter(has_page).count(), rows.pages().count()),
        (served.len(), served.len() + dead.len())
    );
    let gap = rate::shortest_gap(web, log);
    assert!(gap >= DELAY, "a gap of {gap:?}");
    println!(
        "  All {} pages of {} hosts are archived, and {} dead hosts have their rows. {} pages were fetched again.",
        served.len(),
        live.len(),
        dead.len(),
        requests - served.len(),
    );
    served.len()
}

fn report_rate(web: &Web, log: &[Served], seeds: &[usize], core_use: &CoreUse) -> bool {
    println!("  second  open hosts  requests/s  delays allow  cores busy");
    let mut least_share = f64::MAX;
    for rate::Window { start, open_hosts, rate, allowed } in rate::windows(web, log, seeds, DELAY, WINDOW) {
        let busy = core_use.share_between(log[0].at + start, log[0].at + start + WINDOW);
        let share = busy.max(rate / allowed);
        println!("  {:6}  {open_hosts:10}  {rate:10.0}  {allowed:12.0}  {:9.0}%", start.as_secs(), busy * 100.0);
        if open_hosts * LAST_HOSTS >= web.hosts.len() {
            least_share = least_share.min(share);
        }
    }
    println!(
        "  Until the domains ran out, it kept at least {:.0}% of what the delays or the cores allow.",
        least_share * 100.0
    );
    least_share >= LEAST_SHARE
}

fn report_loads(server: &str, operations: &str, loads: &[NodeLoad], pages: usize) -> bool {
    let mut is_even = true;
    let bytes: Vec<u64> = loads.iter().map(|load| load.bytes).collect();
    for (unit, amounts) in [("bytes", bytes), (operations, loads.iter().map(|load| load.operations).collect())] {
        let mean = amounts.iter().sum::<u64>() as f64 / amounts.len() as f64;
        let most = *amounts.iter().max().unwrap() as f64 / mean;
        let each: Vec<_> = amounts.iter().map(|&amount| format!("{:.1}", amount as f64 / pages as f64)).collect();
        println!("  {server}, {unit} a page by node: {}. The most is {most:.2} times the mean.", each.join(", "));
        is_even &= most <= MOST_TIMES_THE_MEAN;
    }
    is_even
}
