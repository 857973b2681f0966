//! `export --format folder`, beside wget's copy and in Chromium.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use seine_testweb::{Reply, Site};

use crate::application::Application;
use crate::archive::files_below;
use crate::export::manual_site;
use crate::harness::*;

fn paths_below(folder: &Path) -> BTreeSet<String> {
    files_below(folder).iter().map(|file| file.strip_prefix(folder).unwrap().display().to_string()).collect()
}

/// `OPEN_EVERY_PAGE=1` has Chromium open them all, which takes minutes. In Python's manual it then finds the icon that
/// only a render gets, as `docs/export.md` says.
fn assert_is_a_whole_copy(seed: &str, least_files: usize) {
    let seine = Seine::new();
    seine.crawl(&format!("--archival --concurrency 2 {seed}"));
    seine.run("export --format folder -o copy").exits(0).says("Open copy/index.html");
    let ours = paths_below(&seine.path("copy"));

    let mut wget = Command::new("wget");
    wget.args([
        "--mirror",
        "--convert-links",
        "--page-requisites",
        "--adjust-extension",
        "--restrict-file-names=windows",
    ]);
    Process::spawn(wget.args(["--no-proxy", "--quiet", "-P"]).arg(seine.path("wget")).arg(seed)).finish();
    let of_wget = paths_below(&seine.path("wget"));
    // wget gives only HTML and CSS their extensions, and calls the file of any folder's URL `index.html`.
    let is_there = |path: &String| {
        let start = path.strip_suffix("index.html").map_or(path.clone(), |folder| format!("{folder}index"));
        let starts = [format!("{start}."), format!("{}.", path.replace("index.html@", "index@"))];
        ours.contains(path) || ours.iter().any(|own| starts.iter().any(|start| own.starts_with(start)))
    };
    assert_eq!(Vec::from_iter(of_wget.iter().filter(|path| !is_there(path))), [""; 0]);
    assert!(of_wget.len() >= least_files, "{of_wget:?}");

    let step = if std::env::var_os("OPEN_EVERY_PAGE").is_some() { "1" } else { "40" };
    let site = format!("{}/", seine_model::url::split_origin(seed).0);
    let mut check = Command::new(variable("TEST_PYTHON"));
    check.arg("-B").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/browser/open_copy.py"));
    Process::spawn(check.arg(seine.path("copy")).args([&site, step])).finish().exits(0);
}

#[test]
fn pythons_manual_opens_from_the_disk() {
    let site = manual_site();
    assert_is_a_whole_copy(&site.url("/index.html"), 500);
}

#[test]
fn wordpress_opens_from_the_disk() {
    let site = Application::start("wordpress", "127.2.0.19", &[]);
    assert_is_a_whole_copy(&site.about.url, 100);
}

#[test]
fn each_url_has_a_file_of_its_own_within_the_folder() {
    let long = format!("/{}", "long".repeat(100));
    let paths = [
        "/a",
        "/A",
        "/a/",
        "/a.html",
        "/a.html/b",
        "/a?b",
        "/a@b",
        "/%2e%2e%2f%2e%2e%2fescape",
        "/..%5c..%5cescape",
        "/con",
        "/%C3%A9",
        "/e%CC%81",
        "/%00",
        "/.git/config",
        "/a//b",
        "/a/b",
        &long,
    ]
    .map(str::to_owned);
    let links = paths.clone();
    let site = Site::new(move |request| match &*request.path {
        "/" => Reply::links(links.iter().map(String::as_str).chain(["/moved#end", "/gone", "/a?utm_source=x"])),
        "/moved" => Reply::redirect("/A"),
        "/gone" | "/robots.txt" | "/gone.png" => Reply::status(404),
        path => Reply::html(format!("<p>This is {path} and no other.<img src=/gone.png>")),
    });
    let seine = Seine::new();
    seine.crawl(&site.url("/"));
    let requests = site.request_count();
    seine.run("export --format folder -o copy").exits(0).says("lacks 1 asset").says("replay links --archival");
    assert_eq!(site.request_count(), requests);

    let files = paths_below(&seine.path("copy"));
    assert_eq!(BTreeSet::from_iter(files.iter().map(|path| path.to_lowercase())).len(), files.len());
    assert_eq!(fs::read_dir(seine.path("")).unwrap().count(), ["seine-data", "copy"].len());
    let home = seine.path("copy").join(site.address().to_string().replace(':', "+")).join("index.html");
    let home_url = seine_model::url::Url::from_file_path(&home).unwrap();
    let home = fs::read_to_string(home).unwrap();
    let hrefs: Vec<&str> = home.split('"').skip(1).step_by(2).collect();
    let opened = |href: &str| fs::read_to_string(home_url.join(href).unwrap().to_file_path().unwrap()).unwrap();
    for (path, href) in paths.iter().zip(&hrefs) {
        assert!(opened(href).contains(&format!("This is {path} and")), "{path} has become {href}");
        assert!(!opened(href).contains("http"));
    }
    let [moved, gone, tracked] = hrefs[paths.len()..] else { panic!("{home}") };
    assert!(
        moved.ends_with("#end")
            && opened(moved).contains("This is /A and")
            && opened(tracked).contains("This is /a and")
    );
    assert_eq!(gone, site.url("/gone"));

    seine.run("export --format folder -o copy").exits(2).says("not an empty folder");
    seine.run("export --format folder").exits(2).says("-o FOLDER");
    seine.run("export --format folder --status 404 -o none").exits(1).says("no row of this export has content");
}
