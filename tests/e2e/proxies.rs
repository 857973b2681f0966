//! Fetching through a proxy.

use seine_testweb::{Authority, Proxy, Reply, Site};

use crate::harness::*;

#[test]
fn every_request_goes_through_the_proxy() {
    let authority = Authority::named("ours");
    let proxy = Proxy::start();
    for (scheme, name_as_asked) in [("http", "site.localhost"), ("socks5", "127.0.0.1"), ("socks5h", "site.localhost")]
    {
        let secure = Site::https(&authority, |request| Reply::tree(&request.path, 3));
        let plain = Site::on_localhost(|request| Reply::tree(&request.path, 3));
        let port = plain.address().port();
        let url = format!("{scheme}://user:secret@localhost:{}", proxy.port);
        let seine = Seine::new().env("SSL_CERT_FILE", "ca.pem").set("fetcher.proxy", &url).env("NO_PROXY", "*");
        seine.write("ca.pem", authority.pem());
        let rows = seine.crawl(&format!("{} http://site.localhost:{port}/", secure.url("/")));

        assert_eq!([secure.pages(), plain.pages()], [tree_paths(3), tree_paths(3)], "{scheme}");
        let mut expected = [secure.address().to_string(), format!("{name_as_asked}:{port}")];
        expected.sort();
        assert_eq!(proxy.take_targets(), expected, "{scheme}");
        assert!(rows.all.iter().all(|row| row["ip"].is_null()));
    }
}

#[test]
fn the_guard_holds_and_a_refusal_by_the_proxy_is_named() {
    let site = Site::on_localhost(|_| Reply::html("hello"));
    let proxy = Proxy::start();
    let seeds = ["http://127.0.0.1", "http://localhost", "https://a.localhost"];
    let seeds = seeds.map(|start| format!("{start}:{}/", site.address().port()));
    for (start, flag, verdict) in [
        ("http://user:secret", "", ("refused", "private_address")),
        ("socks5h://user:secret", "", ("refused", "private_address")),
        ("http://user:hush", "--allow-private", ("failed", "proxy")),
        ("socks5://user:hush", "--allow-private", ("failed", "proxy")),
    ] {
        let seine = Seine::new().set("fetcher.proxy", &format!("{start}@localhost:{}", proxy.port));
        let crawl = seine.run(&format!("crawl --delay 0 {flag} {}", seeds.join(" "))).exits(1);
        let rows = seine.rows("");
        assert!(seeds.iter().all(|seed| rows.verdict(seed) == verdict), "{:#?}", rows.all);
        assert!(!format!("{} {:?}", crawl.stderr, rows.all).contains("hush"));
        assert!(proxy.take_targets().is_empty() && site.requests().is_empty());
    }
}
