//! `seine check`: what it asks of other sites, and what it reports.

use std::collections::BTreeSet;

use seine_testweb::{Reply, Request, Site};
use serde_json::{Value, json};

use crate::harness::*;

const CHECK: &str = "check --allow-private --delay 0";

fn outside_site() -> Site {
    Site::new(|request| match (&*request.method, &*request.path) {
        (_, "/robots.txt") => Reply::text("User-agent: *\nDisallow: /private"),
        ("HEAD", "/no-head") => Reply::status(405),
        (_, "/sound" | "/no-head" | "/private") => Reply::links(["/never-read"]),
        (_, "/moved") => Reply::redirect("/moved-to"),
        _ => Reply::status(404),
    })
}

fn site_with(front_page: String) -> Site {
    Site::new(move |request| match &*request.path {
        "/" => Reply::html(front_page.clone()),
        "/page" => Reply::html("<h2 id=there>There</h2><a name=old></a><p id='é'><a href=/gone>Again</a>"),
        "/to-page" => Reply::redirect("/page"),
        "/site.css" => Reply::bytes("text/css", "a { background: url(in-css.png) }"),
        "/sound.png" | "/sound.pdf" => Reply::bytes("application/octet-stream", "a file's body"),
        _ => Reply::status(404),
    })
}

/// Each line's result, kind and linked URL.
fn findings(json_lines: &str) -> BTreeSet<String> {
    let lines = json_lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.map(|line| ["result", "kind", "linked_url"].map(|column| line[column].as_str().unwrap()).join(" ")).collect()
}

fn asked(site: &Site) -> Vec<String> {
    let mut lines: Vec<_> = site.requests().iter().map(|it: &Request| format!("{} {}", it.method, it.path)).collect();
    lines.sort();
    lines
}

#[test]
fn outside_links_and_files_are_asked_for_once_and_not_read_or_stored() {
    let outside = outside_site();
    let links = ["/sound", "/sound#part", "/no-head", "/moved", "/private"].map(|path| outside.url(path));
    let links = links.iter().map(|url| format!("<a href={url}>out</a>")).collect::<String>();
    let site = site_with(format!("{links}<a href=/sound.pdf>file</a><img src=/sound.png>"));
    let seine = Seine::new();
    let report = seine.run(&format!("{CHECK} --format jsonl {}", site.url("/"))).exits(3).stdout;

    let expected =
        [format!("broken link {}", outside.url("/moved")), format!("unchecked link {}", outside.url("/private"))];
    assert_eq!(findings(&report), expected.into());
    let gets = ["GET /moved-to", "GET /no-head", "GET /robots.txt"];
    assert_eq!(
        asked(&outside),
        [&gets[..], &["HEAD /moved", "HEAD /moved-to", "HEAD /no-head", "HEAD /sound"]].concat()
    );
    assert!(outside.most_at_once() == 1 && outside.shortest_gap() >= ms(100), "{:?}", outside.shortest_gap());
    assert_eq!(asked(&site), ["GET /", "GET /robots.txt", "HEAD /sound.pdf", "HEAD /sound.png"]);

    let rows = seine.rows("");
    assert_eq!(rows.paths(), ["/"]);
    for url in [outside.url("/no-head"), site.url("/sound.pdf")] {
        assert_eq!((&rows.row(&url)["kind"], &rows.row(&url)["status"]), (&json!("link"), &json!(200)));
        assert!(rows.record(&url).payload.is_empty());
    }
    seine.run("verify").exits(0);
}

#[test]
fn each_broken_thing_is_named_as_what_it_is_and_what_cannot_be_judged_is_apart() {
    let busy = Site::new(|request| Reply::status(if request.path == "/robots.txt" { 404 } else { 429 }));
    let dead = format!("http://127.0.0.1:{}/", free_port());
    let site = site_with(format!(
        "<link rel=canonical href=/canonical><link rel=alternate hreflang=de href=/de>\
         <link rel=stylesheet href=/gone.css><link rel=stylesheet href=/site.css><script src=/gone.js></script>\
         <img src=/gone.png><img src=/sound.png><a href=/gone>Gone</a><a href=/gone.pdf>A file</a>\
         <a href=/page#there></a><a href=/page#old></a><a href=/page#%C3%A9></a><a href=#top></a><a href=#></a>\
         <a href=/page#nowhere></a><a href=/to-page#there></a><a href=/to-page#lost></a><a href=#here></a>\
         <a href={dead}></a><a href={}></a>",
        busy.url("/")
    ));
    let seine = Seine::new();
    let table = seine.run(&format!("{CHECK} {}", site.url("/"))).exits(3).stdout;

    let broken = [
        ("canonical", "/canonical"),
        ("hreflang", "/de"),
        ("style", "/gone.css"),
        ("asset", "/in-css.png"),
        ("script", "/gone.js"),
        ("image", "/gone.png"),
        ("link", "/gone"),
        ("link", "/gone.pdf"),
        ("fragment", "/page#nowhere"),
        ("fragment", "/to-page#lost"),
        ("fragment", "/#here"),
    ];
    let mut expected = BTreeSet::from(broken.map(|(kind, path)| format!("broken {kind} {}", site.url(path))));
    expected.extend([format!("broken link {dead}"), format!("unchecked link {}", busy.url("/"))]);
    assert_eq!(findings(&seine.run("report check --format jsonl").stdout), expected);

    let (broken_part, unchecked_part) = table.split_once("COULD NOT BE CHECKED").expect(&table);
    let both_links = format!(
        "404  {}\n     - link \"Gone\" on {}\n     - link \"Again\" on {}\n",
        site.url("/gone"),
        site.url("/"),
        site.url("/page")
    );
    assert!(broken_part.contains(&both_links) && unchecked_part.contains(&busy.url("/")), "{table}");
    assert!(table.ends_with("13 broken links to 11 URLs. 1 URL could not be checked.\n"), "{table}");
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");

    let junit = seine.run("report check --format junit").stdout;
    assert!(junit.contains("<failure") && junit.matches("<skipped").count() == 1, "{junit}");
}

#[test]
fn allowed_and_unjudged_links_fail_no_build_but_a_site_that_is_down_does() {
    let outside = outside_site();
    let site = site_with(format!(
        "<a href={}></a><a href={}></a><a href=/old/1></a>",
        outside.url("/gone"),
        outside.url("/private")
    ));
    let seine = Seine::new();
    let allowed = format!("--allow {} --allow /old/*", outside.url("/gone"));
    let table = seine.run(&format!("{CHECK} {allowed} {}", site.url("/"))).exits(0).stdout;
    assert!(table.ends_with("No link is broken. 1 URL could not be checked.\n"), "{table}");

    seine.run(&format!("{CHECK} --allow /old/* -o links.xml --format junit {}", site.url("/"))).exits(3);
    let junit = std::fs::read_to_string(seine.path("links.xml")).unwrap();
    assert!(junit.contains(&outside.url("/gone")) && !junit.contains("/old/1"), "{junit}");

    let down = seine.run(&format!("{CHECK} http://127.0.0.1:{}/", free_port())).exits(1);
    assert_eq!(down.says("the check is not whole").stdout, "");
}

#[test]
fn links_that_a_limit_or_a_rule_keeps_out_are_listed_as_unchecked() {
    let links = ["/page", "/gone", "/logout", "/excluded", "/?replytocom=1"];
    let site = site_with(links.map(|path| format!("<a href={path}></a>")).concat());
    let seine = Seine::new();
    let check = |options| seine.run(&format!("{CHECK} --exclude /excluded --format jsonl {options} {}", site.url("/")));
    let unchecked = |path| format!("unchecked link {}", site.url(path));

    let limited = check("--max-pages 1").exits(0).says("stopped at a limit");
    assert_eq!(findings(&limited.stdout), ["/page", "/gone", "/logout"].map(unchecked).into());
    assert_eq!(findings(&check("--user a:b --allow /gone").exits(0).stdout), [unchecked("/logout")].into());
    // A header that opens no session keeps nothing out.
    check("--header Accept-Language:de --allow /gone").exits(3);
    seine
        .run(&format!("check --allow-private --delay 1h --max-duration 1s {}", site.url("/")))
        .exits(1)
        .says("not whole");
}

#[test]
fn a_server_checks_links_for_the_command_the_api_and_the_console() {
    let outside = outside_site();
    let site = site_with(format!("<a href={}>Out</a>", outside.url("/gone")));
    let seine = Seine::new().set("job.delay", "0");
    let console @ Console { api, .. } = &Console::serve(&seine);
    let expected = BTreeSet::from([format!("broken link {}", outside.url("/gone"))]);

    let printed = api.user().run(&format!("check --format jsonl {}", site.url("/"))).exits(3).stdout;
    assert_eq!(findings(&printed), expected);

    let job = api.start(json!({ "seeds": [site.url("/")], "check_links": true }));
    assert_eq!(api.finished(&job)["broken"], 1);
    assert_eq!(findings(&api.call(&format!("GET {job}/reports/check?format=jsonl")).text), expected);

    let page = console.submit("/jobs", &format!("seeds={}&check_links=on", site.url("/")));
    api.finished(&format!("/v1{page}"));
    console.shows(&format!("{page}/broken"), &["/gone", "Out"]);
}
