//! Old suites, missing intermediates and self-signed certificates.

use std::collections::HashMap;

use seine_testweb::{Authority, RawSite, Reply, Site, Tls, new_address};

use super::certificates::Certificates;
use super::{assert_is_the_whole_page, three_pages};
use crate::harness::*;

const OLD_SUITE: Option<&str> = Some("ECDHE-RSA-AES128-SHA");

/// Crawls all the sites. Each of `refused` must fail with its reason, and get no request.
#[track_caller]
fn assert_crawls(seine: &Seine, accepted: &[RawSite], refused: &[(RawSite, &str)]) {
    let sites = accepted.iter().chain(refused.iter().map(|(site, _)| site));
    let rows = seine.crawl(&sites.map(|site| site.url("/ ")).collect::<String>());
    for (case, site) in accepted.iter().enumerate() {
        assert_eq!(site.requests().len(), 4, "accepted {case}: {}", rows.row(&site.url("/")));
        assert_eq!(rows.row(&site.url("/robots.txt"))["attempts"], 1);
        assert_is_the_whole_page(&rows, &site.url("/2"));
    }
    for (case, (site, reason)) in refused.iter().enumerate() {
        assert_eq!(rows.verdict(&site.url("/")), ("failed", *reason), "refused {case}: {}", rows.row(&site.url("/")));
        assert!(site.requests().is_empty());
    }
}

#[test]
fn the_suites_that_chromium_takes_are_taken_and_no_others() {
    let certificates = Certificates::new();
    certificates.authority("stranger", None, None);
    let site_with = |change: fn(Tls) -> Tls| {
        let ip = new_address();
        let tls = Tls { suites: OLD_SUITE, ..certificates.leaf(ip, "root", None) };
        RawSite::at(ip, Some(change(tls)), three_pages)
    };
    let accepted = [
        certificates.site("root", None, OLD_SUITE),
        certificates.site("root", None, Some("AES256-GCM-SHA384")),
        certificates.site("root", None, Some("AES128-SHA")),
        site_with(|tls| Tls { hangs_up_without_suite: Some([0xc0, 0x13]), ..tls }),
    ];
    let for_another_address = Tls { suites: OLD_SUITE, ..certificates.leaf(new_address(), "root", None) };
    let refused = [
        (site_with(|tls| Tls { is_tls_11: true, ..tls }), "tls"),
        (certificates.site("root", None, Some("ECDHE-RSA-AES128-SHA256:ECDHE-RSA-NULL-SHA:AECDH-AES128-SHA")), "tls"),
        (certificates.site("stranger", None, OLD_SUITE), "certificate"),
        (RawSite::at(new_address(), Some(for_another_address), three_pages), "certificate"),
    ];
    assert_crawls(&certificates.trusted_by_seine(&["root"]), &accepted, &refused);
}

#[test]
fn a_missing_intermediate_is_fetched_once_and_is_no_root() {
    let certificates = Certificates::new();
    certificates.authority("stranger", None, None);
    certificates.authority("middle", Some("root"), None);
    certificates.openssl("x509 -in middle.pem -outform der -out middle.der");
    certificates.openssl("crl2pkcs7 -nocrl -certfile root.pem -certfile middle.pem -outform der -out middle.p7c");
    let serve = |names: &[&str]| {
        let files: HashMap<_, _> = names.iter().map(|name| (format!("/{name}"), certificates.read(name))).collect();
        Site::new(move |request| match (&*request.path, files.get(&request.path)) {
            (_, Some(file)) => Reply::bytes("application/octet-stream", file.clone()),
            ("/moved", _) => Reply::redirect("/middle.p7c"),
            ("/huge", _) => Reply::html([&files["/middle.pem"][..], &[b'\n'; 70_000]].concat()),
            ("/silent", _) => Reply::status(200).after(PATIENCE),
            _ => Reply::status(404),
        })
    };
    let issuers = serve(&["middle.der", "middle.pem", "middle.p7c", "stranger.pem"]);
    certificates.authority("lower", Some("middle"), Some(&issuers.url("/middle.der")));
    let lower_issuers = serve(&["lower.pem"]);
    let site = |issuer, path, suites| certificates.site(issuer, Some(&issuers.url(path)), suites);

    let accepted = [
        site("middle", "/middle.der", None),
        site("middle", "/middle.der", OLD_SUITE),
        site("middle", "/middle.pem", None),
        site("middle", "/moved", None),
        certificates.site("lower", Some(&lower_issuers.url("/lower.pem")), None),
        site("root", "/not-needed", None),
    ];
    let refused = [
        site("stranger", "/stranger.pem", None),
        site("middle", "/gone", None),
        site("middle", "/gone", OLD_SUITE),
        site("middle", "/huge", None),
        site("middle", "/silent", None),
    ];
    assert_crawls(&certificates.trusted_by_seine(&["root"]), &accepted, &refused.map(|site| (site, "certificate")));
    assert_eq!(
        issuers.pages(),
        ["/gone", "/huge", "/middle.der", "/middle.p7c", "/middle.pem", "/moved", "/silent", "/stranger.pem"]
    );
}

#[test]
fn a_listed_certificate_is_trusted_for_its_own_names_and_dates() {
    let certificates = Certificates::new();
    // In `arguments`, `@` stands for the site's address.
    let make = |name: &str, arguments: &str| {
        let ip = new_address();
        certificates.request(name, &format!("-newkey rsa:2048 {}", arguments.replace('@', &ip.to_string())));
        ip
    };
    let serve = |name: &str, ip, suites| RawSite::at(ip, Some(Tls { suites, ..certificates.tls(name) }), three_pages);
    let site = |name: &str, arguments: &str| serve(name, make(name, arguments), None);
    const NAMED: &str = "-subj /CN=site -addext subjectAltName=IP:@";

    let accepted = [
        site("default", NAMED),
        serve("old", make("old", NAMED), OLD_SUITE),
        site("common-name", "-subj /CN=@"),
        site("no-extensions", "-config /dev/null -subj /CN=@"),
        site("leaf", "-config /dev/null -subj /CN=a -addext subjectAltName=IP:@ -addext basicConstraints=CA:FALSE"),
    ];
    let expired_ip = make("expired", NAMED);
    certificates.openssl("x509 -in expired.pem -key expired.key -days -1 -out expired.pem");
    let refused = [
        site("unlisted", NAMED),
        serve("default", new_address(), None),
        serve("common-name", new_address(), OLD_SUITE),
        site("other-names", "-subj /CN=@ -addext subjectAltName=DNS:example.test"),
        serve("expired", expired_ip, None),
        serve("expired", expired_ip, OLD_SUITE),
        certificates.site("leaf", None, None),
    ];
    let listed = ["default", "old", "common-name", "no-extensions", "leaf", "other-names", "expired"];
    assert_crawls(&certificates.trusted_by_seine(&listed), &accepted, &refused.map(|site| (site, "certificate")));
}

#[test]
fn a_row_has_the_times_of_the_connection_that_its_request_has_opened() {
    let authority = Authority::named("Timed");
    let secure = Site::https(&authority, |request| Reply::tree(&request.path, 3));
    let plain = Site::on_localhost(|request| Reply::tree(&request.path, 3));
    let plain_origin = format!("http://localhost:{}", plain.address().port());
    let seine = Seine::new().env("SSL_CERT_FILE", "authority.pem");
    seine.write("authority.pem", authority.pem());
    // Without a delay, a request may begin a connection, and then take the last one as that comes free.
    seine.run(&format!("crawl --allow-private --delay 300ms {} {plain_origin}/", secure.url("/"))).exits(0);
    let rows = seine.rows("");

    for (site, origin, has_tls) in [(&secure, secure.url(""), true), (&plain, plain_origin, false)] {
        let mut connections = std::collections::BTreeSet::new();
        for request in site.requests() {
            let row = rows.row(&format!("{origin}{}", request.path));
            let times = ["dns_ms", "connect_ms", "tls_ms"].map(|field| row[field].as_u64());
            let is_first = connections.insert(request.connection);
            assert_eq!(times.map(|time| time.is_some()), [is_first, is_first, is_first && has_tls], "{row}");
            assert!(Some(times.iter().flatten().sum()) <= row["ttfb_ms"].as_u64(), "{row}");
        }
        assert!(connections.len() < site.request_count());
    }
}
