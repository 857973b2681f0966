//! What one costly response takes of each stage, with `--extract markdown` and `--assets`.

use std::thread::sleep;

use seine_testweb::{Reply, Site};

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny};
use crate::usage::{all_cpu_seconds, megabytes};

/// The default of `parser.max_decoded`.
const MOST_BYTES: usize = 64 << 20;
/// A stage that takes more is killed, as a container's limit would have it.
const MEMORY_CAP_MEGABYTES: u64 = 500;
const MOST_CPU_SECONDS: f64 = 10.0;

const HTML: &str = "text/html";
const XML: &str = "application/xml";

/// A body is its `start`, and then `unit` again and again, with `{n}` counting up. See `expand` for the other braces.
struct Shape {
    name: &'static str,
    path: &'static str,
    content_type: &'static str,
    start: &'static str,
    unit: &'static str,
}

const fn page(name: &'static str, start: &'static str, unit: &'static str) -> Shape {
    Shape { name, path: "/", content_type: HTML, start, unit }
}

const SHAPES: [Shape; 21] = [
    page("images", "<base href=/{long}/>", "<img src=a>"),
    page("paragraphs", "", "<p>a"),
    page("nesting", "", "<div>"),
    page("formatting", "", "<b id={n}><p>a"),
    page("tables", "", "<table><tr><td colspan=1000>a"),
    page("lists", "", "<ol start=99999999><li>a"),
    page("attributes", "<a ", "a{n}=b "),
    page("entities", "<title>", "&notin"),
    page("links", "", "<a href=/{n}>a</a>"),
    page("long-links", "<base href=/{long}/><header>", "<a href={n}>"),
    page("domains", "", "<a href=//\u{e9}{n}.invalid>"),
    page("srcset", "<img srcset=\"", "/{n} 1x,"),
    page("noscript", "", "<noscript><a href=/{n}></noscript>"),
    Shape { path: "/{long}", ..page("long-url", "", "<a href=/{n}>") },
    Shape { path: "/p?a=1", ..page("parameters", "", "<a href=/p?{parameters}x={n}>") },
    Shape { path: "/2020/01/", ..page("years", "", "<a href=/{years}/x{n}>") },
    Shape {
        path: "/sitemap.xml",
        content_type: XML,
        ..page("bases", "<urlset xml:base='/{long}/'><url>", "<a xml:base='x'/>")
    },
    Shape { content_type: "application/xhtml+xml", ..page("xhtml", "<html>", "<p a='b'>&amp;") },
    Shape { content_type: "text/css", ..page("css", "", "a{b:url(/{n})}") },
    Shape { path: "/sitemap.xml", content_type: XML, ..page("sitemap", "<urlset>", "<url><loc>/{n}</loc></url>") },
    Shape { path: "/robots.txt", content_type: "text/plain", ..page("robots", "User-agent: *\n", "Allow:*a*a{n}\n") },
];

/// Each of these fills most of a URL.
fn expand(text: &str) -> String {
    text.replace("{long}", &"b".repeat(1900))
        .replace("{parameters}", &"t&".repeat(950))
        .replace("{years}", &"2000_".repeat(380))
}

impl Shape {
    fn reply(&self, bytes: usize) -> Reply {
        let mut body = expand(self.start);
        let unit = expand(self.unit);
        for number in 0.. {
            match unit.split_once("{n}") {
                Some((before, after)) => body.extend([before, &number.to_string(), after]),
                None => body.push_str(&unit.repeat(100)),
            }
            if body.len() >= bytes {
                break;
            }
        }
        Reply::bytes(self.content_type, body).gzip()
    }
}

/// With `SHAPES`, only those that are named in it, such as `SHAPES=links,css`.
pub fn run() {
    let chosen = std::env::var("SHAPES").ok();
    let is_chosen = |shape: &&Shape| chosen.as_ref().is_none_or(|names| names.split(',').any(|it| it == shape.name));
    let mut is_within_bound = true;
    for shape in SHAPES.iter().filter(is_chosen).take(full_or_tiny(usize::MAX, 1)) {
        for bytes in full_or_tiny(vec![MOST_BYTES / 10, MOST_BYTES], vec![10_000]) {
            print!("  {}, {:.1} MiB: ", shape.name, bytes as f64 / f64::from(1 << 20));
            is_within_bound &= most_cpu_seconds(shape, bytes) <= MOST_CPU_SECONDS;
        }
    }
    check_bound(is_within_bound, "a response takes a stage too long");
}

/// Of the stage that takes the most. The job admits the response's links, and ends before it requests them.
fn most_cpu_seconds(shape: &Shape, bytes: usize) -> f64 {
    let reply = shape.reply(bytes);
    let path = &expand(shape.path);
    let own_path = path.clone();
    let site = Site::new(move |request| if request.path == own_path { reply.clone() } else { Reply::html("A page") });
    let is_sitemap = path == "/sitemap.xml";
    let seed = site.url(if is_sitemap || path == "/robots.txt" { "/" } else { path });
    let seine = Seine::new().set("job.sitemaps", &is_sitemap.to_string());
    let deployment = Deployment::new(seine.set("dedup.import_share", "1"));
    let stages = deployment.stages_but("");
    let seine = &deployment.seine;
    seine.run(&format!("crawl --detach --delay 1s --extract markdown --assets {seed}")).exits(0);
    wait_until("the response is sent", || !site.requests_for(path).is_empty() && !site.pages().is_empty());
    seine.run("jobs pause").exits(0);

    let mut quiet_looks = 0;
    while quiet_looks < 3 {
        for (name, stage) in STAGES.iter().zip(&stages) {
            // The panic kills all stages.
            assert!(megabytes(stage.id(), "VmHWM") <= MEMORY_CAP_MEGABYTES, "the {name} is past the memory cap");
        }
        let status = seine.status("");
        let mut lags = status["stages"].as_array().unwrap().iter().filter(|lag| lag["stage"] != "archiver");
        let is_quiet = status["counts"]["in_flight"] == 0 && lags.all(|lag| lag["waiting"] == 0 && lag["working"] == 0);
        quiet_looks = if is_quiet { quiet_looks + 1 } else { 0 };
        sleep(ms(200));
    }
    let counts = &seine.status("")["counts"];
    assert_eq!(counts["dead"], 0);

    let named = || STAGES.iter().zip(&stages);
    let (peak, largest) = named().map(|(name, stage)| (megabytes(stage.id(), "VmHWM"), name)).max().unwrap();
    let seconds = named().map(|(name, stage)| (all_cpu_seconds(stage.id()), name));
    let (seconds, slowest) = seconds.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    println!("{peak} MB in the {largest}, and {seconds:.1} s in the {slowest}. {} URLs admitted.", counts["admitted"]);
    seconds
}
