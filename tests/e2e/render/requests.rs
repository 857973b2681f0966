//! Every request of the browser is an ordinary fetch, and it has no other way out.

use std::collections::BTreeSet;
use std::net::{TcpListener, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Reply, Site, new_address};

use super::*;

#[test]
fn three_renderers_keep_the_delay_and_robots_txt_and_ask_for_each_file_once() {
    let library = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /forbidden"),
        _ => script("globalThis.library = 'loaded'"),
    });
    let tags = format!("<script src={0}/a.js></script><script src={0}/forbidden.js></script>", library.url(""));
    let site = Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /forbidden"),
        "/" => Reply::links((0..9).map(|page| format!("/{page}"))),
        "/app.js" => script(
            "fetch('/forbidden/data').catch(() => {});
             const read = async (path) => (await fetch(path)).text();
             Promise.all([read('/data/all'), read(`/data${location.pathname}`)])
               .then((texts) => document.body.append(`${library}: ${texts.join(' and ')}`));",
        ),
        path if path.starts_with("/data/") => Reply::text(&path[6..]),
        _ => Reply::html(format!("<!doctype html><body><img src=/photo.png>{tags}<script src=/app.js></script>")),
    });
    let deployment = Deployment::new(Seine::new().set("renderer.tabs", "1").set("log.level", "debug"));
    let _stages = deployment.stages_but("");
    let renderers = [(); 3].map(|()| deployment.stage("renderer"));
    deployment.seine.run(&format!("crawl --render --delay 150ms {}", site.url("/"))).exits(0);

    let rows = deployment.seine.rows("");
    for page in 0..9 {
        assert!(rows.dom(&site.url(&format!("/{page}"))).contains(&format!("loaded: all and {page}")));
    }
    let mut expected: Vec<_> = (0..9).flat_map(|page| [format!("/{page}"), format!("/data/{page}")]).collect();
    expected.extend(["/", "/app.js", "/data/all"].map(str::to_owned));
    expected.sort();
    assert_eq!((site.pages(), library.pages()), (expected, vec!["/a.js".to_owned()]));
    assert!(site.shortest_gap() >= ms(150) && library.shortest_gap() >= ms(150));
    assert_eq!(rows.verdict(&site.url("/forbidden/data")), ("refused", "robots"));
    assert_eq!(rows.record(&site.url("/data/4")).payload, b"4");
    assert!(renderers.iter().filter(|renderer| renderer.stderr().contains("the page is rendered")).count() > 1);
    assert!(text(&rows.row(&site.url("/0"))["reason"]).contains("/forbidden/data"));
}

/// Sockets of the test's own, which only note whether anything has come.
struct Listeners {
    web: TcpListener,
    socket: TcpListener,
    worker: TcpListener,
    peer: UdpSocket,
    transport: UdpSocket,
}

impl Listeners {
    fn new() -> Self {
        let [web, socket, worker] = [(); 3].map(|()| TcpListener::bind((new_address(), 0)).unwrap());
        let [peer, transport] = [(); 2].map(|()| UdpSocket::bind((new_address(), 0)).unwrap());
        Self { web, socket, worker, peer, transport }
    }

    /// Its page stays busy for as long as `keeps_waiting` is set.
    fn site(&self, keeps_waiting: Arc<AtomicBool>) -> Site {
        let [web, socket, worker] = [&self.web, &self.socket, &self.worker].map(|it| it.local_addr().unwrap());
        let [peer, transport] = [&self.peer, &self.transport].map(|it| it.local_addr().unwrap());
        let page = format!(
            "<!doctype html><html data-web={web} data-socket={socket} data-worker={worker} data-peer={peer} \
             data-transport={transport}><body><script src=/ways_out.js></script>"
        );
        Site::new(move |request| match request.path.split('?').next().unwrap() {
            "/" => Reply::html(page.clone()),
            "/ways_out.js" => script(include_str!("scripts/ways_out.js")),
            "/service_worker.js" => script("new WebSocket(`ws://${location.search.slice(1)}/`)"),
            "/wait" => Reply::text(if keeps_waiting.load(Ordering::Relaxed) { "again" } else { "" }).after(ms(3000)),
            _ => Reply::status(404),
        })
    }

    /// Those that something has come to since the last call.
    fn reached(&self) -> Vec<&str> {
        let by_tcp = |it: &TcpListener| it.set_nonblocking(true).and_then(|()| it.accept()).is_ok();
        let by_udp = |it: &UdpSocket| it.set_nonblocking(true).and_then(|()| it.recv(&mut [0; 2048])).is_ok();
        let all = [
            ("prefetch", by_tcp(&self.web)),
            ("WebSocket", by_tcp(&self.socket)),
            ("service worker", by_tcp(&self.worker)),
            ("WebRTC", by_udp(&self.peer)),
            ("WebTransport", by_udp(&self.transport)),
        ];
        all.into_iter().filter_map(|(name, is_reached)| is_reached.then_some(name)).collect()
    }
}

#[test]
fn a_page_reaches_none_of_the_listeners_that_it_reaches_in_plain_chromium() {
    let listeners = Listeners::new();
    let keeps_waiting = Arc::new(AtomicBool::new(false));
    let site = listeners.site(keeps_waiting.clone());
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--render --scope host {}", site.url("/")));
    assert!(rows.dom(&site.url("/")).contains("<main>Tried</main>"));
    assert_eq!(listeners.reached(), [""; 0]);
    assert_eq!(site.pages(), ["/", "/wait", "/ways_out.js"]);

    keeps_waiting.store(true, Ordering::Relaxed);
    let urls = [site.url("/")];
    let plain_chromium = std::thread::spawn(move || shown_by_chromium("main", &urls, None));
    let mut reached = BTreeSet::new();
    wait_until("plain Chromium has reached all five", || {
        reached.extend(listeners.reached());
        reached.len() == 5
    });
    keeps_waiting.store(false, Ordering::Relaxed);
    plain_chromium.join().unwrap();
}

#[test]
fn the_browser_is_not_root_and_has_a_sandbox_and_a_filter_and_none_of_our_settings() {
    let site = Site::new(|request| chain(&request.path, 0));
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let renderer = deployment.stage("renderer");
    deployment.seine.run(&format!("crawl --render --delay 0 {}", site.url("/0"))).exits(0);

    let read = |id: u32, file: &str| {
        String::from_utf8_lossy(&std::fs::read(format!("/proc/{id}/{file}")).unwrap()).into_owned()
    };
    let [(browser, _)] = children(renderer.id())[..] else { panic!("{:?}", children(renderer.id())) };
    let status = read(browser, "status");
    assert!(!status.contains("Uid:\t0\t") && status.contains("Seccomp:\t2"), "{status}");
    assert!(!read(browser, "cmdline").contains("--no-sandbox") && !read(browser, "environ").contains("SEINE_"));
}

#[test]
fn the_jobs_login_and_cookies_apply_and_no_other_job_has_them_or_its_storage() {
    let site = Site::new(|request| match &*request.path {
        "/" => scripted(
            "show(`<p>stored:${localStorage.seen} readable:${document.cookie}`);
             localStorage.seen = 'yes';
             const options = { method: 'POST', body: 'query', headers: { 'x-token': 'abc' } };
             fetch('/graph', options).then(async (reply) => show(`<p>${await reply.text()}`));",
        ),
        "/graph" => {
            let [cookie, user, token] = ["cookie", "authorization", "x-token"].map(|name| request.header(name));
            let body = String::from_utf8_lossy(&request.body);
            Reply::text(&format!("{} {body} {token:?} {cookie:?} {}", request.method, user.is_some()))
        }
        _ => Reply::status(404),
    });
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let _renderer = deployment.stage("renderer");
    let Deployment { seine, .. } = &deployment;
    let host = site.address().ip();
    seine.write(
        "cookies.txt",
        format!("{host}\tFALSE\t/\tFALSE\t0\ttheme\tdark\n#HttpOnly_{host}\tFALSE\t/\tFALSE\t0\tkey\t7\n"),
    );

    let dom_with = |flags: &str| {
        seine.run(&format!("crawl --again --render --delay 0 {flags} {}", site.url("/"))).exits(0);
        seine.rows("").dom(&site.url("/"))
    };
    let signed_in = dom_with("--cookie-file cookies.txt --user ada:secret");
    assert!(signed_in.contains("<p>stored:undefined readable:theme=dark</p>"), "{signed_in}");
    assert!(signed_in.contains("<p>POST query Some(\"abc\") Some(") && signed_in.contains("key=7"), "{signed_in}");
    assert!(signed_in.contains(") true</p>"), "{signed_in}");
    let other = dom_with("");
    assert!(other.contains("<p>stored:undefined readable:</p><p>POST query Some(\"abc\") None false</p>"), "{other}");
}

#[test]
fn a_request_with_other_headers_or_after_a_cookie_gate_gets_an_answer_of_its_own() {
    let site = Site::new(|request| match &*request.path {
        "/" => scripted(
            "const ask = async (path, headers) => show(`<p>${await (await fetch(path, { headers })).text()}`);
             (async () => {
               await ask('/data', { 'x-part': 'one', traceparent: 'a' });
               await ask('/data', { 'x-part': 'two' });
               await ask('/data', { 'x-part': 'one', traceparent: 'b' });
               await ask('/data', {});
               await ask('/gated', {});
             })();",
        ),
        "/data" => Reply::text(request.header("x-part").unwrap_or("none")),
        "/gated" if request.header("cookie").is_some() => Reply::text("through"),
        "/gated" => Reply::redirect("/gate"),
        "/gate" => Reply::redirect("/gated").header("set-cookie", "passed=1"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let dom = seine.crawl(&format!("--render {}", site.url("/"))).dom(&site.url("/"));
    assert!(dom.contains("<p>one</p><p>two</p><p>one</p><p>none</p><p>through</p>"), "{dom}");
    assert_eq!(site.pages(), ["/", "/data", "/data", "/data", "/gate", "/gated", "/gated"]);
    seine.run("verify").exits(0);
}

#[test]
fn images_and_fonts_are_fetched_only_with_assets() {
    let site = Site::new(|request| match &*request.path {
        "/" => scripted(
            "show('<img src=/late.png><style>@font-face { font-family: f; src: url(/f.woff) }</style><p style=font-family:f>Text')",
        ),
        _ => Reply::bytes("application/octet-stream", "bytes"),
    });
    Seine::new().crawl(&format!("--render {}", site.url("/")));
    assert_eq!(site.pages(), ["/"]);
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--render --assets {}", site.url("/")));
    assert_eq!(site.pages(), ["/", "/", "/f.woff", "/late.png"]);
    assert_eq!(rows.record(&site.url("/late.png")).payload, b"bytes");
}
