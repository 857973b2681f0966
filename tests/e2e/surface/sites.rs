//! The sites of the scenario. Between them they bring out the optional fields and most of the enums' tags.

use std::net::TcpListener;
use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use seine_testweb::{Authority, Ending, Reply, Request, Site};

/// The scenario's `fetcher.max_body`.
pub const MAX_BODY_BYTES: usize = 4096;

const ROBOTS: &str = "User-agent: *\nDisallow: /private\n";
const HOME_LINKS: &str = "/private /drafts/one /gone /moved /twin /bounce /flaky /busy /cached /long /cut /changing";

/// A site with one page of each sort, and a site for each way in which a whole domain can fail.
pub struct Sites {
    pub varied: Site,
    walled: Vec<Site>,
    untrusted: Site,
    unanswering_url: String,
}

impl Sites {
    pub fn start() -> Self {
        let walls: [fn() -> Reply; 6] = [
            || Reply::status(403).header("cf-mitigated", "challenge"),
            || Reply::status(403).header("server", "AkamaiGHost"),
            || Reply::status(403).header("server", "DataDome"),
            || Reply::html("<iframe src=/_Incapsula_Resource>").with_status(403),
            || Reply::status(202).header("x-amzn-waf-action", "challenge"),
            || Reply::status(202),
        ];
        Self {
            varied: Site::new(varied),
            walled: walls.into_iter().map(walled).collect(),
            untrusted: Site::https(&Authority::named("Untrusted"), |_| Reply::status(404)),
            unanswering_url: unanswering(),
        }
    }

    pub fn seeds(&self) -> Vec<String> {
        let mut seeds = vec![self.varied.url("/"), self.untrusted.url("/"), self.unanswering_url.clone()];
        seeds.extend(self.walled.iter().map(|site| site.url("/")));
        seeds
    }
}

fn varied(request: &Request) -> Reply {
    let is_first = request.repeat == 0;
    match request.path.as_str() {
        "/robots.txt" => Reply::text(&format!("{ROBOTS}Sitemap: {}\n", request.url("/map.xml"))),
        "/map.xml" => Reply::sitemap("url", [request.url("/orphan")]),
        "/" => home(),
        "/style.css" => Reply::bytes("text/css", "p { color: teal }"),
        "/moved" => Reply::redirect("/new"),
        "/new" | "/twin" => Reply::html("<title>Twins</title>"),
        "/bounce" if request.header("cookie").is_some() => page("Let in"),
        "/bounce" => Reply::redirect("/cookie"),
        "/cookie" => Reply::redirect("/bounce").header("set-cookie", "key=1; Path=/"),
        "/flaky" if is_first => Reply::status(500),
        "/busy" if is_first => Reply::status(429),
        "/cached" if is_first => page("Cached").header("cf-cache-status", "MISS"),
        "/cached" => page("Cached").header("cf-cache-status", "HIT"),
        "/long" => page(&"long ".repeat(MAX_BODY_BYTES)),
        "/cut" => page("Cut").then(Ending::Cut),
        "/changing" => page(&format!("Edition {}", request.repeat)),
        "/orphan" if request.header("if-none-match").is_some() => Reply::status(304),
        "/orphan" => page("Orphan").header("etag", "\"1\""),
        "/flaky" | "/busy" => page(&request.path),
        _ => Reply::status(404),
    }
}

fn home() -> Reply {
    let mut home = Reply::links(HOME_LINKS.split(' ')).header("server", "nginx/1.27.0");
    home.body.extend(b"<link rel=stylesheet href=/style.css><title>Home</title>");
    home
}

fn page(text: &str) -> Reply {
    Reply::html(format!("<html lang=en><title>A page</title><p>{text}</p>"))
}

fn walled(wall: fn() -> Reply) -> Site {
    Site::new(move |request| if request.path == "/" { wall() } else { Reply::status(404) })
}

/// Gives the URL of a server that closes each connection without an answer.
fn unanswering() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            // Closing before the request has come could count as a failure to connect.
            connection.unwrap().peek(&mut [0]).ok();
        }
    });
    url
}

/// A site that answers only when the test lets it, so that a job stays in a known state.
pub struct HeldSite {
    /// Dropping it lets every request through. It comes first, since a site cannot stop while it holds a request.
    permits: Option<Sender<()>>,
    pub site: Site,
}

impl HeldSite {
    pub fn start() -> Self {
        let (permits, waiting) = mpsc::channel();
        let waiting = Mutex::new(waiting);
        let site = Site::new(move |_| {
            waiting.lock().unwrap().recv().ok();
            Reply::status(404)
        });
        Self { permits: Some(permits), site }
    }

    pub fn answer_one(&self) {
        self.permits.as_ref().unwrap().send(()).unwrap();
    }

    pub fn answer_all(&mut self) {
        self.permits = None;
    }
}
