//! What a request carries and where a seed leads: Referer, the job's secrets, refreshes, and a mended robots.txt.

use std::net::SocketAddrV4;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Authority, Reply, Request, Site};

use crate::harness::*;

fn referer(site: &Site, path: &str) -> Option<String> {
    site.requests_for(path)[0].header("referer").map(str::to_owned)
}

#[test]
fn referer_is_sent_as_browsers_send_it() {
    let cdn = Site::new(|_| Reply::bytes("image/png", "png"));
    let image = cdn.url("/a.png");
    let site = Site::new(move |request| {
        let is_from_here = request.header("referer").is_some_and(|page| page.starts_with(&request.url("/")));
        match &*request.path {
            "/start?key=1" => Reply::html(format!("<link rel=stylesheet href=/a.css><img src={image}><a href=/old>")),
            "/a.css" if is_from_here => Reply::bytes("text/css", "a { background: url(/b.png) }"),
            "/old" => Reply::redirect("/new"),
            "/b.png" | "/new" if is_from_here => Reply::html("shown"),
            _ => Reply::status(403),
        }
    });
    let start = site.url("/start?key=1");
    let rows = Seine::new().crawl(&format!("--assets {start}"));
    for path in ["/a.css", "/b.png", "/new"] {
        assert_eq!(rows.row(&site.url(path))["status"], 200, "{path}");
    }
    assert_eq!(
        [referer(&site, "/start?key=1"), referer(&site, "/robots.txt"), referer(&cdn, "/robots.txt")],
        [None, None, None]
    );
    assert_eq!([referer(&site, "/new"), referer(&cdn, "/a.png")], [Some(start), Some(site.url("/"))]);
}

fn on_another_port(site: &Site) -> Site {
    let ip = site.address().ip().to_string().parse().unwrap();
    Site::at(SocketAddrV4::new(ip, 0), |_| Reply::links(["/deeper"])).unwrap()
}

fn has_secret(request: &Request) -> bool {
    request.header("authorization") == Some("hush")
}

#[test]
fn secrets_go_to_the_seeds_origins_only() {
    let authority = Authority::named("Ours");
    let other_urls = Arc::new(std::sync::OnceLock::<[String; 2]>::new());
    let urls = other_urls.clone();
    let moving = Site::new(move |request| match &*request.path {
        "/" => Reply::redirect(&urls.get().unwrap()[0]),
        _ => Reply::status(404),
    });
    let urls = other_urls.clone();
    let secure = Site::https(&authority, move |_| Reply::links(["/own", &urls.get().unwrap()[1]]));
    let others = [on_another_port(&moving), on_another_port(&secure)];
    other_urls.set(others.each_ref().map(|site| site.url("/"))).unwrap();
    // It is given as a bare domain, and has no HTTPS.
    let bare = Site::tree(3, ms(0));

    let seine = Seine::new();
    seine.write("authority.pem", authority.pem());
    let seine = seine.env("SSL_CERT_FILE", "authority.pem");
    seine.crawl(&format!("-H Authorization:hush {} {} {}", moving.url("/"), secure.url("/"), bare.address()));
    for site in [&moving, &secure, &bare] {
        assert!(!site.pages().is_empty() && site.requests().iter().all(has_secret), "{}", site.url("/"));
    }
    for site in &others {
        assert_eq!(site.pages(), ["/", "/deeper"]);
        assert!(!site.requests().iter().any(has_secret), "{}", site.url("/"));
    }
}

#[test]
fn a_seed_that_refreshes_to_another_domain_goes_on_there() {
    let homes = [(); 4].map(|()| Site::tree(5, ms(0)));
    let [by_meta, by_header, after_a_timeout, from_a_link] = homes.each_ref().map(|home| home.url("/"));
    let meta = |wait: u32, url: &str| {
        format!("<meta name=robots content=nofollow><meta http-equiv=refresh content='{wait}; url={url}'>")
    };
    let old = [
        Site::new(move |_| Reply::html(meta(5, &by_meta))),
        Site::new(move |_| Reply::html("We have moved.").header("refresh", format!("0; url={by_header}"))),
        Site::new(move |_| Reply::html(format!("<meta http-equiv=refresh content='900; url={after_a_timeout}'>"))),
        Site::new(move |request| match &*request.path {
            "/" => Reply::links(["/out"]),
            _ => Reply::html(format!("<meta http-equiv=refresh content='0; url={from_a_link}'>")),
        }),
    ];
    let seine = Seine::new();
    let rows = seine.crawl(&old.each_ref().map(|site| site.url("/")).join(" "));
    assert_eq!(homes.each_ref().map(|home| home.pages().len()), [5, 5, 0, 0]);
    assert_eq!((&rows.row(&homes[0].url("/"))["depth"], rows.warnings()), (&0.into(), String::new()));

    let alone = seine.run(&format!("crawl --allow-private --delay 0 {}", old[0].url("/"))).exits(0);
    alone.says(&format!("a seed redirects to {}", homes[0].url("/")));
}

#[test]
fn a_new_job_reads_its_seeds_robots_txt_again() {
    let is_open = Arc::new(AtomicBool::new(false));
    let shared = is_open.clone();
    let site = Site::new(move |request| match &*request.path {
        "/robots.txt" if shared.load(Ordering::Relaxed) => Reply::text("User-agent: *\nDisallow:"),
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /"),
        path => Reply::tree(path, 5),
    });
    let seine = Seine::new();
    let again = format!("crawl --allow-private --delay 0 --again {}", site.url("/"));
    seine.run(&again).exits(1).says("Warning (robots)");
    is_open.store(true, Ordering::Relaxed);
    seine.run(&again).exits(0);
    assert_eq!(site.pages(), tree_paths(5));

    // A site that has closed its doors is obeyed at once, too.
    is_open.store(false, Ordering::Relaxed);
    seine.run(&again).exits(1);
    assert_eq!((site.pages().len(), site.requests_for("/robots.txt").len()), (5, 3));
}

/// The front page is open. The others give `otherwise` until the visitor has the cookie.
fn gated(otherwise: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Site {
    Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        "/" | "/?expired=1" => Reply::links((1..=8).map(|n| format!("/page/{n}"))),
        path if path.starts_with("/page/") && !path.contains('?') && request.header("cookie") == Some("k=1") => {
            Reply::html("<title>In</title>")
        }
        _ => otherwise(request),
    })
}

#[test]
fn gates_that_do_not_lead_back_are_passed_too() {
    let found = |location: &str| Reply::redirect(location).with_status(302);
    let admit = |reply: Reply| reply.header("set-cookie", "k=1; Path=/");
    let consent = Site::new(move |request| {
        let state = request.path.split_once("state=").map_or("", |(_, state)| state);
        found(&format!("http://{}?agreed", state.replace('_', "/")))
    });
    let consent_url = consent.url("/consent?state=");
    let sites = [
        gated(
            move |request| if request.path == "/session/start" { admit(found("/")) } else { found("/session/start") },
        ),
        gated(move |_| admit(found("/?expired=1"))),
        gated(move |_| admit(Reply::html("<meta http-equiv=refresh content=0>One moment"))),
        gated(move |request| admit(Reply::html("One moment").header("refresh", format!("0;url={}", request.path)))),
        gated(move |request| match request.path.strip_suffix("?agreed") {
            Some(path) => admit(found(path)),
            None => found(&format!("{consent_url}{}", request.url(&request.path)["http://".len()..].replace('/', "_"))),
        }),
    ];
    let seine = Seine::new().set("politeness.backoff", "3s");
    let rows = seine.crawl(&sites.each_ref().map(|site| site.url("/")).join(" "));
    for (number, site) in sites.iter().enumerate() {
        for page in 1..=8 {
            assert_eq!(rows.row(&site.url(&format!("/page/{page}")))["title"], "In", "site {number}, page {page}");
        }
    }
    let with_200 = rows.pages().filter(|row| row["status"] == 200).count();
    assert_eq!((rows.warnings(), &rows.status["counts"]["statuses"]["2xx"]), (String::new(), &with_200.into()));
}

#[test]
fn the_users_cookie_stays_on_its_origin_although_the_site_sets_it_again() {
    let other_url = Arc::new(std::sync::OnceLock::<String>::new());
    let url = other_url.clone();
    let site = Site::new(move |_| {
        let page = Reply::links([url.get().unwrap()]);
        page.header("set-cookie", "session=hush; Path=/").header("set-cookie", "theme=dark; Path=/")
    });
    let other = on_another_port(&site);
    other_url.set(other.url("/")).unwrap();
    Seine::new().crawl(&format!("-H Cookie:session=hush {}", site.url("/")));
    assert_eq!(other.pages(), ["/", "/deeper"]);
    assert!(other.requests().iter().all(|request| request.header("cookie") == Some("theme=dark")));
}
