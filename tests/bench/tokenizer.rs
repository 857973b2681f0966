//! Whether our own tokenizer is still worth having: its time to find a page's links, beside that of `lol_html`.
//!
//! `ops/test --release --test tokenizer -- PAGES [tiny]`, where PAGES is a folder of saved pages, as .html or .gz.

#![allow(clippy::unwrap_used, reason = "benchmarks may panic")]

mod size;

use std::fs;
use std::hint::black_box;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use flate2::read::GzDecoder;
use lol_html::{HtmlRewriter, Settings, element};
use seine_html::markup::{HtmlToken, Markup};
use size::{check_bound, full_or_tiny};

/// The share of the crate's time above which the crate would be the better choice.
const MOST_SHARE: f64 = 0.6;

fn read_pages(folder: &Path) -> Vec<String> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = Vec::new();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("html") => bytes = fs::read(&path).unwrap(),
            Some("gz") => drop(GzDecoder::new(fs::File::open(&path).unwrap()).read_to_end(&mut bytes).unwrap()),
            _ => continue,
        }
        pages.push(String::from_utf8_lossy(&bytes).into_owned());
    }
    pages
}

/// The `href` of each anchor, as it is written.
fn links_by_seine(page: &str) -> Vec<String> {
    let mut links = Vec::new();
    let mut markup = Markup::new(page.as_bytes());
    while let Some(token) = markup.next_wanted(|name| name == b"a") {
        if let HtmlToken::Start(tag) = token
            && *tag.name == *b"a"
            && let Some((_, href)) = tag.attributes().find(|(name, _)| name.eq_ignore_ascii_case(b"href"))
        {
            links.push(str::from_utf8(href).unwrap().to_owned());
        }
    }
    links
}

fn links_by_lol_html(page: &str) -> Vec<String> {
    let mut links = Vec::new();
    let anchors = element!("a", |anchor| {
        links.extend(anchor.get_attribute("href"));
        Ok(())
    });
    let settings = Settings::new().append_element_content_handler(anchors).with_strict(false);
    let mut rewriter = HtmlRewriter::new(settings, |_: &[u8]| {});
    rewriter.write(page.as_bytes()).unwrap();
    rewriter.end().unwrap();
    links
}

fn time_a_page(pages: &[String], find_links: fn(&str) -> Vec<String>) -> Duration {
    let started = Instant::now();
    for page in pages {
        black_box(find_links(page));
    }
    started.elapsed() / pages.len() as u32
}

fn main() {
    let folder = size::arguments().pop().expect("name a folder of pages");
    let pages = read_pages(Path::new(&folder));
    let mut links = 0;
    for page in &pages {
        let found = links_by_seine(page);
        assert_eq!(found, links_by_lol_html(page));
        links += found.len();
    }
    assert!(links > 0, "{folder} has no page with a link");

    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..full_or_tiny(101, 1) {
        ours.push(time_a_page(&pages, links_by_seine));
        theirs.push(time_a_page(&pages, links_by_lol_html));
    }
    let median = |mut times: Vec<Duration>| {
        times.sort();
        times[times.len() / 2]
    };
    let ours = median(ours);
    let theirs = median(theirs);
    println!("{} pages with {links} links: {ours:.0?} a page, and {theirs:.0?} with lol_html", pages.len());
    check_bound(ours <= theirs.mul_f64(MOST_SHARE), "our tokenizer no longer saves enough to be worth its code");
}
