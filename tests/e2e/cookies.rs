//! Cookies, which last as long as one chain of redirects.

use seine_testweb::{Reply, Request, Site};

use crate::harness::*;

fn site(request: &Request) -> Reply {
    let set = |to: &str, value: &str| Reply::redirect(to).header("set-cookie", format!("key=hush{value}; Path=/"));
    match (&*request.path, request.header("cookie").unwrap_or_default()) {
        ("/", _) => Reply::links(["/self", "/bounce", "/onward", "/stubborn", "/restless", "/away"]),
        ("/self", "key=hush1") | ("/bounce", "key=hush2") | ("/landing", "key=hush3") => {
            Reply::links([format!("{}/inside", request.path)])
        }
        ("/self", _) => set("/self", "1"),
        ("/bounce", _) => Reply::redirect("/gate"),
        ("/gate", _) => set("/bounce", "2"),
        ("/onward", _) => set("/landing", "3"),
        ("/stubborn", _) => set("/stubborn", ""),
        ("/restless", _) => set("/restless", &request.repeat.to_string()),
        ("/away", _) => set(&request.url("/elsewhere").replace("//", "//sub."), "4"),
        _ => Reply::status(404),
    }
}

#[test]
fn a_chain_keeps_its_cookies_and_each_url_has_one_row() {
    let site = Site::on_localhost(site);
    let seine = Seine::new();
    let url = |path: &str| format!("http://a.localhost:{}{path}", site.address().port());
    // Exactly its pages: one that is requested again counts once.
    let crawl = seine.run(&format!("crawl --allow-private --delay 20ms --max-pages 13 {}", url("/"))).exits(0);
    let rows = seine.rows("");

    assert_eq!((rows.paths().len(), &rows.status["counts"]["pages"]), (13, &13.into()));
    assert!(site.shortest_gap() >= ms(20));
    for (path, requests, status, reason) in [
        ("/self", 2, 200, ""),
        ("/bounce", 2, 200, ""),
        ("/stubborn", 2, 301, "redirect_loop"),
        ("/restless", 11, 301, "redirect_hops"),
    ] {
        let row = rows.row(&url(path));
        let found = (site.requests_for(path).len(), &row["status"], rows.verdict(&url(path)).1, &row["source_url"]);
        assert_eq!(found, (requests, &status.into(), reason, &url("/").into()), "{path}");
    }
    for path in ["/self/inside", "/bounce/inside", "/landing/inside", "/elsewhere"] {
        assert_eq!(site.requests_for(path)[0].header("cookie"), None, "{path}");
    }

    seine.run("verify").exits(0);
    let mut written = format!("{} {} {:?}", crawl.stderr, rows.status, rows.all);
    let parts = rows.archive.join("jobs").join(rows.status["id"].as_str().unwrap()).join("rows");
    for file in std::fs::read_dir(parts).unwrap() {
        let file = std::fs::File::open(file.unwrap().path()).unwrap();
        written += &std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    }
    for log in std::fs::read_dir(seine.path("seine-data/logs")).unwrap() {
        written += &std::fs::read_to_string(log.unwrap().path()).unwrap();
    }
    assert!(!written.contains("hush"));
}
