//! Reports on sites with planted faults.

mod changes_by_text;
mod formats;
mod seo;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Reply, Request, Site};
use serde_json::{Value, json};

use crate::harness::*;

const SOURCES: usize = 17;
const NAMES: &str = "summary broken redirects slow cache orphans duplicates technologies politeness seo links";

/// These columns of each line, with the site's URLs as paths.
#[track_caller]
fn report(seine: &Seine, site: &Site, line: &str, columns: &str) -> Value {
    let lines = seine.run(&format!("report {line} --format jsonl")).exits(0).stdout.replace(&site.url(""), "");
    let cells = |line: Value| Value::from_iter(columns.split(' ').map(|name| line.get(name).unwrap().clone()));
    lines.lines().map(|line| cells(serde_json::from_str(line).unwrap())).collect()
}

fn faulty(request: &Request) -> Reply {
    let titled = |html: &str| Reply::html(format!("<title>{}</title>{html}", request.path));
    match &*request.path {
        "/" => {
            let paths = "/old /loop /out /error /private /wall /slow /twin-a /twin-b /via /shy".split(' ');
            let mut home = Reply::links(paths.map(str::to_owned).chain((0..SOURCES).map(|n| format!("/p{n:02}"))));
            home.body.extend(b"<meta name=Generator content='WordPress 6.5'><script src='/jquery-3.7.1.js'></script>");
            home.header("server", "nginx/1.24.0").header("set-cookie", "PHPSESSID=secret; Path=/")
        }
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/sitemap.xml" => {
            let paths = ["/p00", "/orphan", "/reached", "/withdrawn", "/unlinked", "/behind"];
            Reply::sitemap("url", paths.map(|path| request.url(path)))
        }
        "/p00" => titled("<a href=/missing><img alt='A picture'></a><a href=/missing#again></a><a href=/>home</a>"),
        "/p01" => titled("<a href=/missing>=1+1 \x1b[2J\u{9b}<b>&amp;</b>\n more</a>"),
        "/old" => Reply::redirect("/older"),
        "/older" => Reply::redirect("/missing").with_status(302),
        "/loop" => Reply::redirect("/pool"),
        "/pool" => Reply::redirect("/loop"),
        "/out" => Reply::redirect("http://elsewhere.invalid/"),
        "/via" => Reply::redirect("/reached"),
        "/unlinked" => Reply::redirect("/behind"),
        "/error" => Reply::links(["/missing", "/orphan"]).with_status(500),
        "/wall" => Reply::status(403).header("cf-mitigated", "challenge"),
        "/slow" if request.repeat == 0 => titled("").header("x-cache", "MISS").after(ms(900)),
        "/slow" | "/reached" => titled("").header("x-cache", "HIT"),
        "/twin-a" | "/twin-b" => Reply::html("<title>Twin</title>"),
        "/shy" => titled("<meta name=robots content=nofollow><a href=/error>Shy</a>"),
        "/orphan" | "/behind" => titled("<a href=''>itself</a>"),
        "/withdrawn" => Reply::status(410),
        path if path.starts_with("/p") => titled(&format!("<a href=/missing>From {path}</a>")),
        _ => Reply::status(404),
    }
}

#[test]
fn planted_faults_are_reported_exactly_by_the_command_and_the_api() {
    let site = Site::new(faulty);
    let seine = Seine::new().set("job.sitemaps", "true").set("politeness.retries", "1");
    let seeds = format!("{} {}", site.url("/"), site.url("/bad-seed"));
    seine.run(&format!("crawl --allow-private --delay 20ms --warm-cache --name j {seeds}")).exits(0);
    let lines = |line: &str, columns: &str| report(&seine, &site, line, columns);

    let mut broken = vec![
        json!(["/bad-seed", 404, "seed", null, null, "/bad-seed"]),
        json!(["/error", 500, "link", "/", "link", "/error"]),
        json!(["/error", 500, "link", "/shy", "Shy", "/error"]),
        json!(["/loop", 301, "link", "/", "link", "/loop"]),
        json!(["/missing", 404, "link", "/", "link", "/old"]),
        json!(["/missing", 404, "link", "/p00", "A picture", "/missing"]),
        json!(["/missing", 404, "link", "/p01", "=1+1 \x1b[2J\u{9b}& more", "/missing"]),
    ];
    let from = |page: String| json!(["/missing", 404, "link", page, format!("From {page}"), "/missing"]);
    broken.extend((2..SOURCES).map(|n| from(format!("/p{n:02}"))));
    broken.push(json!(["/withdrawn", 410, "sitemap", "/sitemap.xml", null, "/withdrawn"]));
    assert_eq!(lines("broken", "url status source source_url anchor_text linked_url"), json!(broken));
    let redirects = json!([
        [["/loop", "/pool", "/loop"], [301, 301], "loop", null],
        [["/old", "/older", "/missing"], [301, 302], "fetched", 404],
        [["/out", "http://elsewhere.invalid/"], [301], "not_followed", null],
        [["/unlinked", "/behind"], [301], "fetched", 200],
        [["/via", "/reached"], [301], "fetched", 200],
    ]);
    assert_eq!(lines("redirects", "chain statuses end final_status"), redirects);
    let orphans = json!([["/behind", 200], ["/orphan", 200], ["/unlinked", 301], ["/withdrawn", 410]]);
    assert_eq!(lines("orphans", "url status"), orphans);
    assert_eq!(lines("duplicates", "url copies title"), json!([["/twin-a", 2, "Twin"], ["/twin-b", 2, "Twin"]]));
    assert_eq!(lines("slow --limit 1", "url"), json!([["/slow"]]));
    assert_eq!(lines("cache", "hits misses hit_rate second_requests warmed"), json!([[1, 1, 0.5, 1, 1]]));
    assert!(lines("cache", "saved_ms")[0][0].as_i64() > Some(400));
    let technologies = json!([
        ["jQuery", "3.7.1", "script: /jquery-3.7.1.js"],
        ["nginx", "1.24.0", "server: nginx/1.24.0"],
        ["PHP", null, "cookie: PHPSESSID"],
        ["WordPress", "6.5", "generator: WordPress 6.5"],
    ]);
    assert_eq!(lines("technologies", "technology version evidence"), technologies);
    assert_eq!(lines("politeness", "requests delay_ms too_soon"), json!([[site.requests().len(), 20, 0]]));
    assert!(lines("politeness", "shortest_gap_ms")[0][0].as_u64() >= Some(19));

    let summary = lines("summary", "section name value");
    let section = |name: &str| -> Value {
        let lines = summary.as_array().unwrap().iter().filter(|line| line[0] == name);
        lines.map(|line| (line[1].as_str().unwrap(), line[2].clone())).collect()
    };
    assert_eq!(section("status"), json!({ "200": 25, "301": 6, "302": 1, "403": 1, "404": 2, "410": 1, "500": 1 }));
    assert_eq!((section("dropped"), &section("source")["seed"]), (json!({ "scope": 1 }), &json!(2)));
    assert_eq!(section("reason"), json!({ "bot_wall": 1, "nofollow": 1, "redirect_loop": 1, "robots": 1 }));
    assert!(section("total_ms")["p50"].as_u64() < Some(900) && section("total_ms")["max"].as_u64() >= Some(900));

    let text = |format: &str| seine.run(&format!("report broken --format {format}")).exits(0).stdout;
    let [table, csv, jsonl] = ["table", "csv", "jsonl"].map(text);
    assert!([&table, &csv, &jsonl].iter().all(|text| !text.contains(['\x1b', '\u{9b}'])));
    assert!(csv.starts_with("url,status,source,") && csv.contains(",'=1+1 "), "{csv}");
    assert_eq!((table.lines().count(), csv.lines().count()), (broken.len() + 1, broken.len() + 1));
    seine.run("report changes").exits(1).says("has the same name or seeds");
    seine.run("report slow --against j").exits(2).says("only for the report `changes`");

    let api = Api::serve(&seine);
    for name in NAMES.split(' ') {
        let line = format!("report {name} --format jsonl");
        let local = seine.run(&line).exits(0).stdout;
        assert_eq!(api.user().run(&line).exits(0).stdout, local);
        let mut rows = Vec::new();
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page = api.get(&format!("/v1/jobs/j/reports/{name}?limit=15&cursor={after}"));
            assert_eq!(page["columns"].as_array().unwrap().len(), page["rows"][0].as_object().unwrap().len());
            rows.extend(page["rows"].as_array().unwrap().clone());
            cursor = page["next_cursor"].as_str().map(str::to_owned);
        }
        assert_eq!(rows, local.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>());
    }
    assert_eq!(api.user().run("report broken j --format csv").exits(0).stdout, csv);
    api.call("GET /v1/jobs/j/reports/nothing").is_problem(400, "`summary`");
    api.call("GET /v1/jobs/j/reports/slow?cursor=x").is_problem(400, "`cursor`");
    api.call("GET /v1/jobs/j/reports/changes?against=none").is_problem(404, "no job `none`");

    let rows = seine.rows("j");
    let segment = rows.row(&site.url("/"))["warc_file"].as_str().unwrap();
    fs::remove_file(rows.archive.join(segment)).unwrap();
    for user in [&seine, &api.user()] {
        let failure = user.run("report broken").exits(1).says(&format!("{segment} is missing"));
        assert_eq!((failure.stdout.as_str(), failure.stderr.lines().count()), ("", 1));
    }
}

#[test]
fn a_recrawl_has_its_changes_and_its_broken_assets() {
    let is_later = Arc::new(AtomicBool::new(false));
    let clock = is_later.clone();
    let site = Site::new(move |request| match (&*request.path, clock.load(Ordering::Relaxed)) {
        ("/", _) if request.header("if-none-match").is_some() => Reply::status(304),
        ("/", _) => Reply::links(["/edited", "/zipped", "/removed", "/moved", "/down"]).header("etag", "\"1\""),
        ("/edited", false) => Reply::links(["/forgotten"]).gzip(),
        ("/edited", true) => Reply::html("<a href=/added>new</a><img src=/lost.png>").gzip(),
        ("/zipped", is_later) => {
            // The time in its gzip header.
            let mut page = Reply::html("The same").gzip();
            page.body[4] = is_later.into();
            page
        }
        ("/moved", true) => Reply::redirect("/"),
        ("/down", true) => Reply::status(500),
        ("/robots.txt" | "/lost.png", _) | ("/removed", true) => Reply::status(404),
        (path, _) => Reply::html(path),
    });
    let seine = Seine::new().set("politeness.retries", "1");
    seine.crawl(&format!("{} --name first", site.url("/")));
    is_later.store(true, Ordering::Relaxed);
    let rows = seine.crawl(&format!("{} --name second --since-job first --assets", site.url("/")));
    assert_eq!(rows.row(&site.url("/"))["status"], 304);
    seine.crawl(&format!("{} --name third", site.url("/")));

    let changes = |line: &str| report(&seine, &site, &format!("changes {line}"), "change url status");
    let expected = json!([
        ["changed", "/edited", 200],
        ["changed", "/moved", 301],
        ["gone", "/forgotten", null],
        ["gone", "/removed", 404],
        ["new", "/added", 200],
    ]);
    assert_eq!(
        [changes("second"), changes("third --against first"), changes("")],
        [expected.clone(), expected, json!([])]
    );
    seine.run("report changes first --against first").exits(1).says("no job before");
    let broken = json!([["/down", "link", "/"], ["/lost.png", "asset", "/edited"], ["/removed", "link", "/"]]);
    assert_eq!(report(&seine, &site, "broken second", "url source source_url"), broken);

    let why = seine.run(&format!("why {} --job second --json", site.url("/"))).exits(0).stdout;
    let why: Value = serde_json::from_str(&why).unwrap();
    let first = seine.rows("first");
    let original = first.row(&site.url("/"));
    assert!(why["original"]["location"].as_str().unwrap().ends_with(original["warc_file"].as_str().unwrap()));
    assert_eq!(why["original"]["offset"], original["warc_offset"]);
}
