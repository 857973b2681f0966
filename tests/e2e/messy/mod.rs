//! Ordinary sites and files that have tripped other crawlers. A new one is a new row.
//!
//! Traps, cookies, and bodies that break off or never end are in `traps`, `cookies` and `fetching`.

mod robots_spellings;
mod seed_tables;
mod sites;

use seine_testweb::{Reply, Request, Site};

use self::sites::{PAGES, SITES};
use crate::harness::*;

/// Site number `n` is `siteN.localhost`, and any other host with that number in its name.
fn number(request: &Request) -> usize {
    let host = request.header("host").unwrap().split(':').next().unwrap();
    host.rsplit("site").next().unwrap().trim_end_matches(".localhost").parse().unwrap()
}

fn answer(request: &Request) -> Reply {
    match (PAGES.get(number(request)), &*request.path) {
        (Some((_, page, _)), "/f/a/b/") => page(request),
        (Some(_), _) => Reply::status(404),
        (None, _) => SITES[number(request) - PAGES.len()].1(request),
    }
}

#[test]
fn each_site_is_asked_for_exactly_its_pages() {
    let web = Site::on_localhost(answer);
    let seine = Seine::new().set("job.sitemaps", "true");
    let url = |number: usize, path: &str| format!("http://site{number}.localhost:{}{path}", web.address().port());
    let cases: Vec<_> = PAGES.iter().chain(SITES).collect();
    let seed = |number| url(number, if number < PAGES.len() { "/f/a/b/" } else { "/" }) + "\n";
    seine.write("seeds.txt", (0..cases.len()).map(seed).collect::<String>());
    let rows = seine.crawl("--seeds seeds.txt --assets --exclude /excluded");

    let requests = web.requests();
    let of_site = |site: usize| requests.iter().filter(move |request| number(request) == site);
    let wrong = cases.iter().enumerate().filter_map(|(site, (what, _, expected))| {
        let usual = ["/f/a/b/", "/robots.txt", "/sitemap.xml", "/sitemap_index.xml"];
        let mut paths: Vec<&str> = of_site(site).map(|it| &*it.path).filter(|path| !usual.contains(path)).collect();
        paths.sort();
        (paths.join(" ") != *expected).then(|| format!("{what}: {paths:?}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);

    let site = |name: &str| cases.iter().position(|(what, ..)| what.starts_with(name)).unwrap();
    for (name, path, status, reason) in [
        ("a forbidden target", "/old", Some(301), ""),
        ("a forbidden target", "/private", None, "robots"),
        ("a loop", "/pong", Some(301), "redirect_loop"),
        ("more than 10 hops", "/10", Some(301), "redirect_hops"),
        ("a redirect to nowhere", "/", Some(302), "bad_redirect"),
        ("robots.txt answers 503", "/", None, "robots_unavailable"),
        ("429", "/", Some(200), ""),
    ] {
        let url = url(site(name), path);
        assert_eq!((rows.row(&url)["status"].as_u64(), rows.verdict(&url).1), (status, reason), "{name}");
    }
    for (name, from, least) in [("Crawl-delay", 0, 500), ("429", 1, 2000)] {
        let times: Vec<_> = of_site(site(name)).map(|request| request.arrived).collect();
        assert!(times[from + 1] - times[from] >= ms(least), "{name}");
    }
}

fn utf16(text: String) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn settings_and_blocklists_as_people_save_them_hold() {
    let site = Site::on_localhost(|_| Reply::links(["/a", "/b"]));
    let seine = Seine::new();
    let url = |name: &str| format!("http://{name}.localhost:{}/", site.address().port());
    let settings = "\u{feff}[Job] \r\n  EXCLUDE = ['/b']\r\n\r\n[POLITENESS]\r\nBlocklist = 'blocked.csv'\r\n";
    seine.write("pipeline.toml", utf16(settings.to_owned()));
    seine.write("blocked.csv", utf16("\u{feff}Why\tDomain\r\nThey asked\t SHUT.localhost \r\n\t\r\n".to_owned()));
    let rows = seine.crawl(&format!("{} {}", url("open"), url("shut")));
    assert_eq!(site.pages(), ["/", "/a"]);
    assert_eq!(rows.verdict(&url("shut")), ("refused", "blocklist"));
}

#[test]
fn seed_files_as_people_save_them_give_the_same_crawl() {
    let site = Site::tree(10, ms(0));
    let seine = Seine::new();
    let url = |page: u8| site.url(&format!("/{page}"));
    let bare = site.address();
    let files = [
        format!("\u{feff}# mine\r\n\r\n  {}  \r\n", url(1).to_uppercase()).into_bytes(),
        utf16(format!("\u{feff}{}\r\n", url(2))),
        format!("1,{bare}/3\n2,{bare}/4\n").into_bytes(),
        format!("sep=;\r\nName;URL;Note\r\n\"A; B\";{};x.invalid\r\n;;\r\n", url(5)).into_bytes(),
    ];
    files.iter().enumerate().for_each(|(number, file)| seine.write(&number.to_string(), file));
    let crawl = seine.run("crawl --allow-private --delay 0 --no-follow-links --seeds 0 --seeds 1 --seeds 2 --seeds 3");
    assert!(!crawl.exits(0).stderr.contains("skipping"));
    assert_eq!(site.pages(), ["/1", "/2", "/3", "/4", "/5"]);
}
