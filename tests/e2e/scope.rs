//! Which links are followed.

use std::collections::BTreeSet;
use std::time::Duration;

use seine_testweb::{Reply, Site};

use crate::harness::*;

#[test]
fn each_scope_reaches_what_it_says() {
    const LINKS: [&str; 5] = [
        "a.localhost/docs/in",
        "www.a.localhost/docs/www",
        "a.localhost/out",
        "sub.a.localhost/docs/",
        "b.localhost/docs/",
    ];
    let site = Site::on_localhost(|request| {
        let port = request.header("host").unwrap().rsplit(':').next().unwrap();
        Reply::links(LINKS.map(|link| format!("//{}", link.replacen('/', &format!(":{port}/"), 1))))
    });
    let port = format!(":{}", site.address().port());
    let seine = Seine::new();
    for (scope, reached) in [("prefix", 2), ("host", 3), ("domain", 4), ("any", 5)] {
        let rows =
            seine.crawl(&format!("--scope {scope} --contact me@example.com http://a.localhost{port}/docs/start.html"));
        let found =
            rows.pages().filter(|row| row["depth"] != 0).map(|row| row["url"].as_str().unwrap().replace(&port, ""));
        let expected = LINKS[..reached].iter().map(|link| format!("http://{link}"));
        assert_eq!(found.collect::<BTreeSet<_>>(), expected.collect(), "{scope}");
    }
}

#[test]
fn dropped_links_are_never_requested_and_are_counted() {
    let longest = |host: &str| format!("/in/{}", "x".repeat(2000 - "http:///in/".len() - host.len()));
    let site = Site::new(move |request| match &*request.path {
        "/" => {
            let longest = longest(request.header("host").unwrap());
            let links =
                ["/in/a", "/in/a#part", "/in/paper.pdf", "/in/moved", "/other", "/in/secret/1", "/in/photo.JPG"];
            Reply::links(links.into_iter().chain([&*longest, &format!("{longest}x"), "http://other.invalid/in/"]))
        }
        "/in/moved" => Reply::redirect("/in/secret/2"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let rows =
        seine.crawl(&format!("--include /in/* --exclude re:/secret/\\d --keep-extensions pdf {}", site.url("/")));
    assert_eq!(site.pages(), ["/", "/in/a", "/in/moved", "/in/paper.pdf", &longest(&site.address().to_string())]);
    assert_eq!(
        ["include", "exclude", "extension", "url_length", "scope"].map(|reason| rows.dropped(reason)),
        [1, 2, 1, 1, 1]
    );
}

#[test]
fn the_scope_extends_to_where_a_seeds_redirects_end() {
    let stranger = Site::tree(3, Duration::ZERO);
    let home = Site::tree(5, Duration::ZERO);
    let last_hop = home.url("/");
    let waypoint =
        Site::new(move |request| if request.path == "/" { Reply::redirect(&last_hop) } else { Reply::status(404) });
    let first_hop = waypoint.url("/");
    let away = stranger.url("/");
    let waypoint_link = waypoint.url("/linked");
    let seed = Site::new(move |request| match &*request.path {
        "/" => Reply::redirect(&first_hop),
        "/page" => Reply::links(["/away", &waypoint_link]),
        "/away" => Reply::redirect(&away),
        _ => Reply::status(404),
    });
    Seine::new().crawl(&format!("{} {}", seed.url("/"), seed.url("/page")));
    assert_eq!((home.pages(), waypoint.pages()), (tree_paths(5), vec!["/".to_owned()]));
    assert!(stranger.requests().is_empty());
}

#[test]
fn redirects_end() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links(["/old-1", "/old-2", "/ping", "/0"]),
        "/old-1" | "/old-2" => Reply::redirect("/new"),
        "/ping" => Reply::redirect("/pong"),
        "/pong" => Reply::redirect("/ping"),
        path => path[1..].parse::<u32>().map_or(Reply::status(404), |hop| Reply::redirect(&format!("/{}", hop + 1))),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&site.url("/"));
    assert_eq!((site.pages().len(), site.requests_for("/new").len()), (17, 1));
    assert_eq!(rows.verdict(&site.url("/10")), ("fetched", "redirect_hops"));
}

#[test]
fn a_seed_file_is_crawled_but_for_its_bad_lines() {
    let site = Site::tree(10, Duration::ZERO);
    let seine = Seine::new();
    seine.write(
        "seeds.csv",
        format!(
            "\u{feff}rank,url\r\n1,{}\r\n2,not a url\r\n\r\n3,{}\r\n4,ftp://a.invalid/\r\n",
            site.url("/1"),
            site.url("/2")
        ),
    );
    seine
        .run("crawl --allow-private --delay 0 --no-follow-links --seeds seeds.csv")
        .exits(0)
        .says("line 3:")
        .says("line 6:");
    assert_eq!(site.pages(), ["/1", "/2"]);
}

/// Enough to make the Bloom filter grow twice, with every seed given again after it has.
#[test]
fn each_of_many_seeds_is_admitted_once() {
    let site = Site::new(|_| Reply::html("page"));
    let seine = Seine::new();
    seine.write("seeds.txt", (0..30_000).map(|n| site.url(&format!("/?{}\n", n % 15_000))).collect::<String>());
    let rows = seine.crawl("--seeds seeds.txt --max-pages 2");
    assert_eq!((site.pages().len(), &rows.status["counts"]["unvisited"]), (2, &14_998.into()));
}
