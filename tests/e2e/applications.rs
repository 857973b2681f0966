//! Real applications that nobody here wrote, crawled beside `wget -r`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use seine_model::url::split_origin;
use serde::Deserialize;
use tempfile::TempDir;

use crate::harness::*;

struct Application {
    about: About,
    server: Child,
    _folder: TempDir,
}

/// What `tests/apps/serve` says when it is ready.
#[derive(Deserialize)]
struct About {
    url: String,
    /// Every page of content, by the application's own data.
    content: BTreeSet<String>,
}

impl Application {
    fn start(name: &str, address: &str, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/apps/serve"))
            .args([name, folder.path().to_str().unwrap(), address])
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { about: serde_json::from_str(&line).expect(&line), server, _folder: folder }
    }

    /// Every URL that `wget -r` gets.
    fn found_by_wget(&self) -> BTreeSet<String> {
        let folder = TempDir::new().unwrap();
        let options = ["--recursive", "--level=inf", "--no-verbose", "--no-proxy", "--delete-after", &self.about.url];
        let log = Command::new("wget").args(options).current_dir(&folder).output().unwrap().stderr;
        let words = String::from_utf8(log).unwrap();
        words.split_whitespace().filter_map(|word| word.strip_prefix("URL:")).map(str::to_owned).collect()
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        // It ends when its standard input is closed, which waiting does.
        self.server.wait().unwrap();
    }
}

fn fetched(rows: &Rows) -> BTreeSet<String> {
    let with_content = rows.pages().filter(|row| row["status"] == 200);
    with_content.map(|row| row["url"].as_str().unwrap().to_owned()).collect()
}

fn as_a_new_user() -> Seine {
    Seine::new().set("job.sitemaps", "true")
}

#[test]
fn wordpress_is_crawled_whole_with_little_else() {
    let site = Application::start("wordpress", "127.2.0.1", &[]);
    let content = &site.about.content;
    assert!(content.len() > 90 && site.found_by_wget().is_superset(content));

    let seine = as_a_new_user();
    let rows = seine.crawl(&site.about.url);
    let pages = fetched(&rows);
    assert_eq!((Vec::from_iter(content.difference(&pages)), rows.warnings()), (vec![], String::new()));
    let others: Vec<_> = pages.difference(content).map(|url| split_origin(url).1).collect();
    assert_eq!(others, ["/comments/feed/", "/feed/"]);

    seine.run("export -o site.wacz").exits(0);
    let mut wacz = zip::ZipArchive::new(std::fs::File::open(seine.path("site.wacz")).unwrap()).unwrap();
    let lines = std::io::read_to_string(wacz.by_name("pages/pages.jsonl").unwrap()).unwrap();
    let url_in = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["url"].as_str().map(str::to_owned);
    let listed: BTreeSet<_> = lines.lines().filter_map(url_in).collect();
    assert_eq!(Vec::from_iter(listed.symmetric_difference(content)), [""; 0]);
}

#[test]
fn a_staging_site_warns_of_nofollow_and_the_advice_mends_it() {
    let site = Application::start("wordpress", "127.2.0.2", &["--staging"]);
    let seine = as_a_new_user();
    let rows = seine.crawl(&site.about.url);
    assert_eq!(
        (rows.warnings(), &rows.warning("nofollow")["url"]),
        ("nofollow".to_owned(), &site.about.url.as_str().into())
    );

    let rows = seine.crawl(&format!("--ignore-nofollow {}", site.about.url));
    assert!(fetched(&rows).is_superset(&site.about.content) && rows.warnings().is_empty(), "{}", rows.status);
}

#[test]
fn cgit_warns_of_nofollow_and_without_that_gives_all_that_wget_finds() {
    let seine = as_a_new_user();
    let stock = Application::start("cgit", "127.2.0.3", &[]);
    assert_eq!(seine.crawl(&stock.about.url).warnings(), "nofollow");

    let open = Application::start("cgit", "127.2.0.4", &["--follow"]);
    let rows = seine.crawl(&format!("--assets --concurrency 2 {}", open.about.url));
    let got: BTreeSet<_> = rows.all.iter().map(|row| row["url"].as_str().unwrap().to_owned()).collect();
    assert!(got.is_superset(&open.about.content));
    // Only the images themselves, and their patches and feeds, are left out. Those count as dropped by `extension`.
    let is_no_page = |url: &String| {
        ["/plain/", "/patch/", "/atom/"].iter().any(|view| url.contains(view))
            && (url.contains(".jpg") || url.contains(".png"))
    };
    let missed: Vec<_> =
        open.found_by_wget().into_iter().filter(|url| !got.contains(url) && !is_no_page(url)).collect();
    assert_eq!(missed, [""; 0], "{}", rows.status);
}
