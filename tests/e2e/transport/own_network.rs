//! Tests that need their own name server, `/etc/hosts` or public addresses. Each runs in namespaces of its own, whose
//! network has nothing but loopback.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use seine_testweb::{DnsAnswer, NameServer, RawSite, Reply, Site, Then, new_address};

use super::certificates::Certificates;
use super::{PAGE, assert_is_the_whole_page, html, three_pages};
use crate::harness::own_network::{self, ip};
use crate::harness::*;

const HOSTS: &str = "127.0.0.1 localhost\n127.0.0.2 listed.test\n127.0.0.3 down.test\n::1 only-v6.test\n\
    127.0.0.4 mixed.test\n11.0.0.1 mixed.test\n";
/// The guard takes it for public. Within the namespace, it is an address of loopback.
const PUBLIC: Ipv4Addr = Ipv4Addr::new(11, 0, 0, 1);

fn in_own_network(test: impl FnOnce()) {
    own_network::run(HOSTS, || {
        ip(&format!("address add {PUBLIC}/32 dev lo"));
        test();
    });
}

fn site_at(ip: Ipv4Addr) -> Site {
    Site::at(SocketAddrV4::new(ip, 80), |_| Reply::html(PAGE)).unwrap()
}

fn seeds(hosts: &[&str]) -> String {
    hosts.iter().map(|host| format!("http://{host}/ ")).collect()
}

#[test]
#[ignore = "needs user and network namespaces"]
fn the_search_list_is_used_only_after_nxdomain() {
    in_own_network(|| {
        let ip = new_address();
        let _site = site_at(ip);
        let has_recovered = Arc::new(AtomicBool::new(false));
        let recovered = has_recovered.clone();
        let server = NameServer::on_localhost(move |name| match name {
            "flaky.test" if !recovered.load(Ordering::Relaxed) => DnsAnswer::ServFail,
            "flaky.test" | "wiki.team.lab.test" | "intranet.corp.test" => DnsAnswer::Address(ip),
            "failing.test" | "half.test.corp.test" | "intranet" => DnsAnswer::ServFail,
            "refusing.test" => DnsAnswer::Refused,
            "silent.test" => DnsAnswer::Silence,
            "mail-only.test" => DnsAnswer::NoAddress,
            _ => DnsAnswer::NxDomain,
        });
        let cases = [
            ("wiki.team", ("fetched", "")),
            ("intranet", ("fetched", "")),
            ("failing.test", ("failed", "dns")),
            ("refusing.test", ("failed", "dns")),
            ("silent.test", ("failed", "dns")),
            ("half.test", ("failed", "dns")),
            ("mail-only.test", ("failed", "no_such_host")),
            ("unknown.test", ("failed", "no_such_host")),
        ];
        let rows = Seine::new().set("politeness.retries", "1").crawl(&seeds(&cases.map(|(host, _)| host)));
        for (host, verdict) in cases {
            assert_eq!(rows.verdict(&format!("http://{host}/")), verdict, "{host}");
        }
        let mut searched = server.names();
        searched.retain(|name| name.ends_with(".corp.test"));
        assert_eq!(
            searched,
            ["half.test", "intranet", "unknown.test", "wiki.team"].map(|it| format!("{it}.corp.test"))
        );

        let seine = Seine::new().set("politeness.retries", "20");
        let crawl = seine.spawn("crawl --allow-private --delay 0 http://flaky.test/");
        wait_until("the name has failed", || server.names().contains(&"flaky.test".to_owned()));
        thread::sleep(ms(2000));
        has_recovered.store(true, Ordering::Relaxed);
        crawl.finish().exits(0);
        assert_is_the_whole_page(&seine.rows(""), "http://flaky.test/");
    });
}

#[test]
#[ignore = "needs user and network namespaces"]
fn the_hosts_file_is_final() {
    in_own_network(|| {
        let in_dns = site_at(Ipv4Addr::new(127, 0, 0, 9));
        let listed = site_at(Ipv4Addr::new(127, 0, 0, 2));
        let server = NameServer::on_localhost(|_| DnsAnswer::Address(Ipv4Addr::new(127, 0, 0, 9)));
        let rows = Seine::new().crawl(&seeds(&["listed.test", "down.test", "only-v6.test"]));

        assert_eq!(listed.pages(), ["/"]);
        assert_eq!(rows.verdict("http://down.test/"), ("failed", "connect"));
        assert_eq!(rows.verdict("http://only-v6.test/"), ("failed", "connect"));
        assert!(server.names().is_empty() && in_dns.requests().is_empty(), "{:?}", server.names());
    });
}

#[test]
#[ignore = "needs user and network namespaces"]
fn the_guard_holds_for_issuers_and_for_the_lenient_client() {
    in_own_network(|| {
        let certificates = Certificates::new();
        certificates.authority("middle", Some("root"), None);
        let middle = certificates.read("middle.pem");
        let private = site_at(Ipv4Addr::new(127, 0, 0, 2));
        let _public = Site::at(SocketAddrV4::new(PUBLIC, 80), move |request| match &*request.path {
            "/middle" => Reply::html(middle.clone()),
            _ => Reply::redirect("http://127.0.0.2/"),
        });
        let site = |issuer_url: &str| {
            let tls = certificates.leaf(PUBLIC, "middle", Some(issuer_url));
            RawSite::at(PUBLIC, Some(tls), three_pages)
        };
        let sound = site(&format!("http://{PUBLIC}/middle"));
        let refused = ["http://127.0.0.2/", "http://listed.test/", &format!("http://{PUBLIC}/moved")].map(site);

        let odd = RawSite::at(PUBLIC, None, |_| html("Content-Length: -1", PAGE, Then::Close));
        let odd_url = format!("http://mixed.test:{}/", odd.address.port());
        // The name's first address is private, and has a server on the same port.
        let private_address = SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, 4), odd.address.port());
        let private_twin = Site::at(private_address, |_| Reply::html(PAGE)).unwrap();

        let seine = certificates.trusted_by_seine(&["root"]);
        let refused_urls = refused.each_ref().map(|site| site.url("/"));
        seine.run(&format!("crawl --delay 0 {} {odd_url} {}", sound.url("/"), refused_urls.join(" "))).exits(0);
        let rows = seine.rows("");
        assert_is_the_whole_page(&rows, &sound.url("/2"));
        assert_is_the_whole_page(&rows, &odd_url);
        for url in &refused_urls {
            assert_eq!(rows.verdict(url), ("failed", "certificate"));
        }
        assert!(private.requests().is_empty() && private_twin.requests().is_empty());
    });
}

/// Crawls a chain of sites, of which the later ones are first met during or after the outage.
fn crawl_through_outage(cause: &str, set_outage: impl Fn(bool)) {
    const SITES: u8 = 6;
    let sites: Vec<Site> = (1..=SITES)
        .map(|number| {
            let address = SocketAddrV4::new(Ipv4Addr::new(11, 0, 1, number), 80);
            let site = Site::at(address, move |request| match &*request.path {
                "/9" if number < SITES => Reply::links([format!("http://site{}.test/", number + 1)]),
                path => Reply::tree(path, 10).after(ms(30)).header("connection", "close"),
            });
            site.unwrap()
        })
        .collect();
    let seine = Seine::new().set("fetcher.connect_timeout", "1s").set("politeness.retries", "2");
    let crawl = seine.spawn("crawl --delay 0 --scope any --contact a@b.example http://site1.test/");
    wait_until("three sites have answered", || !sites[2].pages().is_empty());
    set_outage(true);
    wait_until("status names the outage", || seine.status("")["waiting_for"].to_string().contains(cause));
    // Without the hold, every retry would be used up in this time.
    thread::sleep(ms(5000));
    set_outage(false);
    crawl.finish().exits(0);
    let rows = seine.rows("");
    assert_eq!((rows.paths().len(), rows.warnings()), (10 * usize::from(SITES), String::new()));
    assert!(rows.all.iter().all(|row| row["attempts"] == 1), "an attempt was spent");
}

/// `site1.test` is 11.0.1.1, and so on.
fn name_server(is_down: Arc<AtomicBool>) -> NameServer {
    NameServer::on_localhost(move |name| {
        let number = name.strip_prefix("site").and_then(|rest| rest.strip_suffix(".test")?.parse().ok());
        match number {
            _ if is_down.load(Ordering::Relaxed) => DnsAnswer::ServFail,
            Some(number) => DnsAnswer::Address(Ipv4Addr::new(11, 0, 1, number)),
            None => DnsAnswer::NxDomain,
        }
    })
}

#[test]
#[ignore = "needs user and network namespaces"]
fn an_outage_of_the_name_server_holds_the_crawl() {
    in_own_network(|| {
        ip("route add local 11.0.1.0/24 dev lo");
        let is_down = Arc::new(AtomicBool::new(false));
        let _server = name_server(is_down.clone());
        crawl_through_outage("name server fails", |down| is_down.store(down, Ordering::Relaxed));
    });
}

#[test]
#[ignore = "needs user and network namespaces"]
fn a_route_that_is_gone_holds_the_crawl() {
    in_own_network(|| {
        ip("route add local 11.0.1.0/24 dev lo");
        let _server = name_server(Arc::default());
        crawl_through_outage("no route", |down| {
            ip(&format!("route {} local 11.0.1.0/24 dev lo", if down { "delete" } else { "add" }));
        });
    });
}

#[test]
#[ignore = "needs user and network namespaces"]
fn a_network_that_drops_every_packet_holds_the_crawl() {
    in_own_network(|| {
        // Without the local route, packets go to a gateway that does not exist.
        for arguments in [
            "link add out type veth peer name far",
            "link set out up",
            "link set far up",
            "address add 11.0.2.2/24 dev out",
            "neighbour add 11.0.2.1 lladdr 02:00:00:00:00:01 dev out",
            "route add default via 11.0.2.1",
            "route add local 11.0.1.0/24 dev lo",
        ] {
            ip(arguments);
        }
        let _server = name_server(Arc::default());
        crawl_through_outage("all silent", |down| {
            ip(&format!("route {} local 11.0.1.0/24 dev lo", if down { "delete" } else { "add" }));
        });
    });
}

#[test]
#[ignore = "needs user and network namespaces"]
fn a_fetcher_that_starts_during_an_outage_of_the_name_server_holds_the_crawl() {
    in_own_network(|| {
        ip("route add local 11.0.1.0/24 dev lo");
        let is_down = Arc::new(AtomicBool::new(false));
        let _server = name_server(is_down.clone());
        let sites = [1, 2].map(|number| {
            let address = SocketAddrV4::new(Ipv4Addr::new(11, 0, 1, number), 80);
            Site::at(address, |_| Reply::links(["http://site2.test/"])).unwrap()
        });
        let deployment = Deployment::new(Seine::new());
        let _stages = ["scheduler", "politeness", "dedup", "archiver"].map(|stage| deployment.stage(stage));
        let first_fetcher = deployment.stage("fetcher");
        let seine = &deployment.seine;
        let crawl = seine.spawn("crawl --delay 0 --scope any --contact a@b.example http://site1.test/");
        wait_until("the seed is fetched", || !sites[0].pages().is_empty() && seine.status("")["counts"]["pages"] == 1);

        first_fetcher.stop(rustix::process::Signal::TERM);
        is_down.store(true, Ordering::Relaxed);
        let _later_stages = ["fetcher", "parser"].map(|stage| deployment.stage(stage));
        wait_until("status names the outage", || {
            let status = seine.status("");
            assert_eq!(status["counts"]["failed"], 0);
            status["waiting_for"].to_string().contains("name server fails")
        });
        is_down.store(false, Ordering::Relaxed);
        crawl.finish().exits(0);
        assert_eq!(seine.rows("").row("http://site2.test/")["status"], 200);
    });
}

#[test]
#[ignore = "needs user and network namespaces"]
fn a_host_is_not_looked_up_again_for_each_visit() {
    in_own_network(|| {
        const PAGES: usize = 30;
        let ip = new_address();
        let site = Site::at(SocketAddrV4::new(ip, 80), |request| Reply::tree(&request.path, PAGES)).unwrap();
        let queries = Arc::new(AtomicUsize::new(0));
        let count = queries.clone();
        // Its answer for IPv6 has no lifetime, so no resolver keeps it.
        let _server = NameServer::on_localhost(move |_| {
            count.fetch_add(1, Ordering::Relaxed);
            DnsAnswer::Address(ip)
        });
        let seine = Seine::new().set("scheduler.visit_urls", "1");
        seine.run("crawl --allow-private --delay 10ms http://paced.test/").exits(0);
        assert_eq!(site.pages(), tree_paths(PAGES));
        assert!(queries.load(Ordering::Relaxed) < PAGES / 2, "{queries:?}");
    });
}
