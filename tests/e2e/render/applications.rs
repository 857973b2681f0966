//! Sites built with Vue, React and Swagger UI, against what plain Chromium shows of them.

use std::collections::BTreeSet;
use std::process::Command;

use seine_testweb::Site;

use super::*;

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// `selector` matches once a page is whole. `replayed` are the paths that are also shown by pywb.
fn is_crawled_whole(site: &Site, selector: &str, paths: &[&str], replayed: &[&str]) {
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--render auto --extract text {}", site.url("/")));
    assert_eq!(rows.paths(), paths);
    assert_eq!(rows.warnings(), "");
    let mut requests = site.pages();
    requests.dedup();
    assert_eq!(requests, site.pages(), "something was requested twice");
    seine.run("verify").exits(0);

    let urls: Vec<_> = paths.iter().filter(|path| !path.ends_with(".json")).map(|path| site.url(path)).collect();
    let shown = shown_by_chromium(selector, &urls, None);
    let links = seine.run("report links --format csv").exits(0).stdout;
    for (url, page) in &shown {
        let row = rows.row(url);
        let lacking: Vec<_> = words(&page.main).difference(&words(text(&row["text"]))).copied().collect();
        assert_eq!(lacking, [""; 0], "{row}");
        if row["rendered"] == true {
            let dom = rows.dom(url);
            // Styles may change the case of what is shown.
            assert!(words(&page.text.to_lowercase()).is_subset(&words(&dom.to_lowercase())), "{page:?} {dom}");
        }
        for link in page.links.iter().map(|link| link.trim_end_matches("#/")).filter(|link| link != url) {
            let is_listed = links.lines().any(|line| line.contains(&format!("{url},")) && line.contains(link));
            assert!(is_listed || link == site.url("/"), "{url} has no link to {link} in:\n{links}");
        }
    }

    let requests = site.request_count();
    let port = free_port();
    let _pywb = replay_in_pywb(&seine, port);
    let replayed: Vec<_> = replayed.iter().map(|path| site.url(path)).collect();
    for (url, page) in shown_by_chromium(selector, &replayed, Some(port)) {
        assert_eq!(page.text, shown[&url].text);
    }
    // Where it is no proxy, pywb 2.10 wraps each script in a block, which breaks any module.
    if !rows.dom(&urls[0]).contains("type=\"module\"") {
        let rewritten = format!("http://127.0.0.1:{port}/wacz/{}", urls[0]);
        assert_eq!(
            shown_by_chromium(selector, &[rewritten], None).into_values().next().unwrap().text,
            shown[&urls[0]].text
        );
    }
    assert_eq!(site.request_count(), requests, "the replay has asked the site");
}

fn replay_in_pywb(seine: &Seine, port: u16) -> Process {
    seine.run("export --format wacz --output site.wacz").exits(0);
    seine.write("config.yaml", "framed_replay: false\nproxy: { coll: wacz, enable_banner: false }");
    let run = |tool: &str, line: &str| {
        let mut command = Command::new(variable("REPLAY_PYTHON").with_file_name(tool));
        Process::spawn(command.args(line.split(' ')).current_dir(seine.path("")))
    };
    run("wb-manager", "init wacz").finish().exits(0);
    run("wb-manager", "add --unpack-wacz wacz site.wacz").finish().exits(0);
    let pywb = run("wayback", &format!("--bind 127.0.0.1 --port {port}"));
    wait_for_port(port);
    pywb
}

#[test]
fn vue_with_its_router_and_modules() {
    let paths = ["/", "/item/1", "/item/2", "/item/3"];
    is_crawled_whole(&application(VUE, "history", 3), "main", &paths, &["/", "/item/3"]);
}

#[test]
fn vue_with_routes_in_the_fragment() {
    let site = application(VUE, "hash", 3);
    is_crawled_whole(&site, "main", &["/", "/#/item/1", "/#/item/2", "/#/item/3"], &["/#/item/3"]);
}

#[test]
fn react_with_routes_by_the_history() {
    let paths = ["/", "/item/1", "/item/2", "/item/3"];
    is_crawled_whole(&application(REACT, "history", 3), "main", &paths, &["/", "/item/3"]);
}

#[test]
fn swagger_ui() {
    is_crawled_whole(&application(SWAGGER, "none", 0), ".opblock", &["/", "/api/openapi.json", "/terms"], &["/"]);
}
