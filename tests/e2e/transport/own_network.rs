//! Tests that need their own name server, `/etc/hosts` or public addresses. Each runs in namespaces of its own, whose
//! network has nothing but loopback.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use seine_testweb::{DnsAnswer, NameServer, RawSite, Reply, Site, Then, new_address};
use tempfile::TempDir;

use super::certificates::Certificates;
use super::{PAGE, assert_is_the_whole_page, html, three_pages};
use crate::harness::*;

const IS_INSIDE: &str = "TEST_IS_IN_OWN_NETWORK";
const RESOLV_CONF: &str = "nameserver 127.0.0.1\nsearch corp.test lab.test\noptions timeout:1 attempts:1 ndots:5\n";
const HOSTS: &str = "127.0.0.1 localhost\n127.0.0.2 listed.test\n127.0.0.3 down.test\n::1 only-v6.test\n\
    127.0.0.4 mixed.test\n11.0.0.1 mixed.test\n";
/// The guard takes it for public. Within the namespace, it is an address of loopback.
const PUBLIC: Ipv4Addr = Ipv4Addr::new(11, 0, 0, 1);

/// Starts the current test again within the namespaces, where this runs `test`.
fn in_own_network(test: impl FnOnce()) {
    if env::var_os(IS_INSIDE).is_some() {
        return test();
    }
    let files = TempDir::new().unwrap();
    fs::write(files.path().join("resolv.conf"), RESOLV_CONF).unwrap();
    fs::write(files.path().join("hosts"), HOSTS).unwrap();
    let script = format!(
        "ip link set lo up && ip address add {PUBLIC}/32 dev lo && mount --bind resolv.conf /etc/resolv.conf && \
         mount --bind hosts /etc/hosts && exec \"$@\""
    );
    let mut command = Command::new("unshare");
    command.args(["-rmn", "sh", "-c", &script, "sh"]).arg(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    let output = command.current_dir(&files).env(IS_INSIDE, "1").output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{}", String::from_utf8_lossy(&output.stderr));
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
