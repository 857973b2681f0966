//! What the reports `broken` and `seo` take of a large site.

use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use seine_archive::{Archive, ArchiveSettings, PartsFile, Provenance};
use seine_content::{ParseOptions, body, read};
use seine_model::job::{Counts, Job, JobState};
use seine_model::message::Page;
use seine_model::row::{Outcome, Part, ResponseFacts, Validators, Verdict};
use seine_model::url::{Lineage, Source};

use crate::harness::*;
use crate::size::{check_bound, full_or_tiny};
use crate::usage::{all_cpu_seconds, megabytes};

const MOST_CPU_SECONDS: f64 = 30.0;
const MOST_MEGABYTES: u64 = 500;
const MOST_TIME_FOR_A_PAGE: Duration = Duration::from_secs(1);
/// They fill about as much of a segment as a crawl does.
const PAGES_A_SEGMENT: u64 = 4000;
/// Every page's menu links to this one, which is missing. So `broken` has a line for each page.
const MISSING_PAGE: u64 = 7;

pub fn run() {
    let pages = full_or_tiny(100_000, 200);
    let seine = Seine::new();
    write_site(&seine, pages);
    let api = Api::serve(&seine);
    for name in ["broken", "seo"] {
        let mut command = seine.spawn(&format!("report {name} -o {name}.jsonl"));
        let mut peak = 0;
        let mut seconds = 0.0;
        // A process that has ended keeps its times until it is waited for.
        while is_alive(command.id()) {
            peak = peak.max(megabytes(command.id(), "VmHWM"));
            sleep(ms(10));
            seconds = all_cpu_seconds(command.id());
        }
        assert!(!command.is_running());
        command.finish().exits(0);
        let lines = std::fs::read_to_string(seine.path(&format!("{name}.jsonl"))).unwrap().lines().count() as u64;
        assert!(lines >= pages - 1, "{lines}");

        let route = format!("/v1/jobs/{}/reports/{name}", seine.status("")["id"].as_str().unwrap());
        let first_page = api.get(&route);
        let started = Instant::now();
        let second_page = api.get(&format!("{route}?cursor={}", first_page["next_cursor"].as_str().unwrap()));
        let time = started.elapsed();
        assert_ne!(second_page["rows"][0], first_page["rows"][0]);
        println!("  {name}: {lines} lines in {seconds:.1} CPU-seconds and {peak} MB. Its second page took {time:.0?}.");
        let is_within_bounds = seconds < MOST_CPU_SECONDS && peak < MOST_MEGABYTES && time < MOST_TIME_FOR_A_PAGE;
        check_bound(is_within_bounds, "the report costs too much");
    }
}

/// A page of about 30 KB, with 80 links and five images. One image has no `alt`, and ten pages share each title.
fn html(number: u64, pages: u64, paragraphs: &[String]) -> String {
    let mut html = format!("<!doctype html><title>Article {}</title><link rel=stylesheet href=/a.css>", number / 10);
    html += &format!("<meta name=description content='About {number}'><link rel=canonical href=/{number}><ul>");
    html.extend((0..60).map(|page| format!("<li class=menu-item><a href=/{page}>Section {page}</a></li>")));
    html += &format!("</ul><h1>Article</h1><img src=/{number}.png>");
    html.extend((0..4).map(|image| format!("<img src=/{number}-{image}.png alt=Picture>")));
    for link in 0..20 {
        let paragraph = &paragraphs[fastrand::usize(..paragraphs.len())];
        html += &format!("<div class=text><p>{paragraph}<a href=/{}>More</a></p></div>", (number * 20 + link) % pages);
    }
    html
}

fn paragraph() -> String {
    let word = || (0..fastrand::usize(2..9)).map(|_| fastrand::lowercase()).collect::<String>();
    (0..20).map(|_| format!("<em>{}</em> {} ", word(), [(); 8].map(|()| word()).join(" "))).collect()
}

fn page_and_verdict(job: &Job, number: u64, html: String) -> (Page, Verdict) {
    let facts = ResponseFacts {
        status: if number == MISSING_PAGE { 404 } else { 200 },
        protocol: "h2".into(),
        ip: None,
        content_type: Some("text/html; charset=utf-8".into()),
        bytes: html.len() as u64,
        digest: body::digest(html.as_bytes()),
        truncated: None,
        ttfb_ms: Some(20),
        connection: None,
        validators: Validators::default(),
        original: None,
    };
    let source = if number == 0 { Source::Seed } else { Source::Link };
    let page = Page {
        job: job.id.clone(),
        capture: format!("0-{number:016x}.0"),
        url: format!("https://www.site.example/{number}"),
        lineage: Lineage { source, ..Lineage::seed(false) },
        fetched_at: job.created_at,
        facts: facts.clone(),
        headers: vec![("content-type".into(), "text/html; charset=utf-8".into())],
        extract: None,
        extract_rules: None,
        cookies_hash: None,
        has_secret_cookies: false,
        request_head: None,
        whole_body: None,
        rendering: None,
        body: body::wrap(html.into(), None),
    };
    let verdict = Verdict {
        opt_outs: Vec::new(),
        capture: page.capture.clone(),
        url: page.url.clone(),
        lineage: page.lineage.clone(),
        outcome: Outcome::Fetched,
        reason: None,
        attempts: 1,
        fetched_at: Some(page.fetched_at),
        total_ms: Some(30),
        response: Some(facts),
        cache_status: None,
        delay_ms: 0,
    };
    (page, verdict)
}

#[tokio::main(flavor = "current_thread")]
async fn write_site(seine: &Seine, pages: u64) {
    let url = Some(seine.path("seine-data/archive").display().to_string());
    let archive = Archive::create(&ArchiveSettings { url, ..Default::default() }, Default::default()).await.unwrap();
    let job = Job { state: JobState::Completed, ..Job::new(Default::default(), &[], Timestamp::now()) };
    let paragraphs: Vec<String> = (0..1000).map(|_| paragraph()).collect();
    for first in (0..pages).step_by(PAGES_A_SEGMENT as usize) {
        let mut segment = archive.begin_segment(&Provenance::unknown(&job.id));
        let mut rows = PartsFile::new(&job.id);
        for number in first..pages.min(first + PAGES_A_SEGMENT) {
            let (page, verdict) = page_and_verdict(&job, number, html(number, pages, &paragraphs));
            segment.append(&page).unwrap();
            rows.append(&Part::Verdict(verdict.into())).unwrap();
            rows.append(&Part::ParseResult(read(&page, ParseOptions::new(None, 1 << 20)).0)).unwrap();
        }
        archive.store(&segment.finish().unwrap()).await.unwrap();
        archive.store(&rows.finish().unwrap()).await.unwrap();
    }
    let counts = Counts { admitted: pages, fetched: pages, pages, ..Counts::default() };
    archive.save_status(&job.status(counts, 0, Timestamp::now())).await.unwrap();
}
