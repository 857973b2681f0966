//! Bot walls are recognised, and never evaded.

use seine_testweb::{Reply, Site};

use crate::harness::*;

fn challenge(status: u16) -> Reply {
    Reply::html(format!("<title>Just a moment</title><a href=/never></a>{}", " ".repeat(600))).with_status(status)
}

fn cloudflare() -> Reply {
    challenge(403).header("cf-mitigated", "challenge")
}

#[test]
fn each_vendors_wall_on_a_seed_blocks_its_domain() {
    type Wall = fn() -> Reply;
    let walls: [(&str, Wall); 6] = [
        ("Cloudflare", cloudflare),
        ("Akamai", || challenge(503).header("server", "AkamaiGHost")),
        ("Akamai", || challenge(403).header("set-cookie", "a=1").header("set-cookie", "bm_sz=1; Path=/")),
        ("DataDome", || challenge(403).header("server", "DataDome")),
        ("Imperva", || Reply::html("<iframe src=/_Incapsula_Resource?x>").with_status(503).gzip()),
        ("AWS", || challenge(202).header("x-amzn-waf-action", "challenge")),
    ];
    let site_with = |seed: Wall| Site::new(move |it| if it.path == "/" { seed() } else { Reply::status(404) });
    let walled = walls.map(|(_, wall)| site_with(wall));
    let open = [site_with(|| challenge(403)), site_with(|| challenge(200).header("server", "AkamaiGHost"))];
    let seine = Seine::new().set("job.sitemaps", "true");
    let seeds: Vec<_> = walled.iter().chain(&open).map(|site| site.url("/")).collect();
    let rows = seine.crawl(&format!("--extract text {}", seeds.join(" ")));

    for ((vendor, _), site) in walls.iter().zip(&walled) {
        let row = rows.row(&site.url("/"));
        assert!(
            rows.verdict(&site.url("/")).1 == "bot_wall" && row["reason"].as_str().unwrap().contains(vendor),
            "{row}"
        );
        assert!(row["title"].is_null() && row["text"].is_null(), "{row}");
        assert_eq!(site.pages(), ["/", "/.well-known/tdmrep.json"]);
    }
    assert!(open.iter().all(|site| rows.row(&site.url("/"))["title"] == "Just a moment"));

    let again = format!("crawl --allow-private --delay 0 --again {}", walled[0].url("/other"));
    let unblock = format!("`seine frontier unblock {}`", walled[0].address().ip());
    seine.run(&again).exits(1).says("blocked").says("Cloudflare").says("Warning (bot_wall)").says(&unblock);
    assert_eq!(
        (seine.rows("").verdict(&walled[0].url("/other")), walled[0].requests().len()),
        (("refused", "bot_wall"), 3)
    );
    seine.run(&format!("frontier unblock {}", walled[0].address().ip())).exits(0);
    seine.run(&again).exits(1).says("status 404");
    assert_eq!(walled[0].requests_for("/other").len(), 1);
}

#[test]
fn elsewhere_it_takes_two_in_a_row_and_the_block_ends_by_itself() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links((1..10).map(|page| format!("/{page}"))),
        "/1" | "/3" | "/5" | "/6" => cloudflare(),
        "/4" => Reply::status(403),
        _ => Reply::status(404),
    });
    let seine = Seine::new().set("politeness.wall_block", "5s");
    seine.run(&format!("crawl --allow-private --delay 0 {}", site.url("/"))).exits(1);
    let rows = seine.rows("");
    assert_eq!((site.pages(), rows.verdict(&site.url("/9"))), (tree_paths(7), ("refused", "bot_wall")));
    assert!(rows.status["state"] == "blocked" && rows.status["reason"].as_str().unwrap().contains("Cloudflare"));

    std::thread::sleep(ms(5000));
    assert_eq!(seine.crawl(&format!("--no-follow-links {}", site.url("/9"))).paths(), ["/9"]);
}

#[test]
fn a_wall_on_robots_txt_or_behind_a_redirect_blocks_the_job_too() {
    let everywhere = Site::new(|_| challenge(503).header("cf-mitigated", "challenge"));
    let target = Site::new(|_| cloudflare());
    let home = target.url("/");
    let moved = Site::new(move |request| if request.path == "/" { Reply::redirect(&home) } else { Reply::status(404) });
    let seine = Seine::new();
    seine.run(&format!("crawl --allow-private --delay 0 {} {}", everywhere.url("/"), moved.url("/"))).exits(1);
    assert_eq!((everywhere.requests().len(), target.requests().len()), (1, 2));
    assert_eq!(seine.rows("").status["state"], "blocked");
}

#[test]
fn a_refusal_without_a_vendors_sign_ends_only_its_own_job_and_only_if_nothing_else_answers() {
    let web = Site::on_localhost(|request| match &*request.path {
        _ if request.header("host").unwrap().starts_with("staging.") => Reply::html("Forbidden").with_status(403),
        "/private" => Reply::html("Forbidden").with_status(403),
        "/accepted" => Reply::status(202),
        path => Reply::tree(path, 5),
    });
    let url = |host: &str, path: &str| format!("http://{host}.a.localhost:{}{path}", web.address().port());
    let seine = Seine::new();
    for seed in [url("staging", "/"), url("www", "/accepted")] {
        seine.run(&format!("crawl --allow-private --delay 0 {seed}")).exits(1).says("seine frontier unblock");
        let rows = seine.rows("");
        assert_eq!((&rows.status["state"], rows.warnings()), (&"blocked".into(), "seed_error bot_wall".to_owned()));
    }

    let rows = seine.crawl(&format!("{} {}", url("www", "/private"), url("www", "/")));
    assert_eq!((rows.paths().len(), rows.warnings()), (6, "seed_error".to_owned()));
    assert_eq!(rows.verdict(&url("www", "/private")), ("fetched", ""));
}
