//! Crawls of made-up sites: a trap must end, and a large site must be whole.

use std::collections::{HashMap, HashSet, VecDeque};

use seine_model::url::Lineage;

use super::url_parts::{UrlParts, pairs};
use super::*;

const ORIGIN: &str = "http://a.com";

/// Crawls breadth first, as dedup and the frontier would. Gives the number of pages, and why links were dropped.
fn crawl(start: &str, max_pages: usize, links_of: impl Fn(&str) -> Vec<String>) -> (usize, HashSet<String>) {
    let options = JobOptions::default();
    let now = "2026-06-01T00:00:00Z".parse().unwrap();
    let start = format!("{ORIGIN}{start}");
    let mut seen = HashSet::from([start.clone()]);
    let mut queue = VecDeque::from([(start, Lineage::seed(false))]);
    let mut used = HashMap::<String, u32>::new();
    let mut reasons = HashSet::new();
    while seen.len() <= max_pages
        && let Some((url, lineage)) = queue.pop_front()
    {
        let links = links_of(&url[ORIGIN.len()..]).iter().map(|path| format!("{ORIGIN}{path}")).collect();
        let group = LinkGroup::new(String::new(), lineage.link_from(&url), links);
        let detector = TrapDetector::new(&group, &options, now);
        if group.lineage.depth > options.max_depth {
            continue;
        }
        for link in group.urls.iter() {
            let key = ignored_parameters::key(link, &options.ignore_params);
            if seen.contains(&*key) {
                continue;
            }
            if let Some(TrapMatch { reason, family, allowed, .. }) = detector.detect(&key) {
                let used = used.entry(family).or_default();
                if *used >= allowed {
                    reasons.insert(reason.to_string());
                    continue;
                }
                *used += 1;
            }
            seen.insert(key.into_owned());
            queue.push_back((link.to_owned(), group.lineage.clone()));
        }
    }
    (seen.len(), reasons)
}

fn numbers(path: &str) -> Vec<i64> {
    path.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

fn each(words: &str, link: impl Fn(&str) -> String) -> Vec<String> {
    words.split(' ').map(link).collect()
}

fn random_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// The months before and after, and the same month of the years before and after.
fn months(path: &str, link: fn(i64, i64) -> String) -> Vec<String> {
    let month = numbers(path)[0] * 12 + numbers(path)[1] - 1;
    [-12, -1, 1, 12].map(|step| link((month + step) / 12, (month + step) % 12 + 1)).to_vec()
}

/// Each of six parameters set to each of nine values.
fn facets(path: &str) -> Vec<String> {
    let link = |name: &str, value| {
        let mut chosen: Vec<_> =
            pairs(UrlParts::of(&format!("{ORIGIN}{path}")).query).map(|(a, b)| format!("{a}={b}")).collect();
        chosen.retain(|pair| !pair.starts_with(name));
        chosen.push(format!("{name}={value}"));
        chosen.sort();
        format!("/shop?{}", chosen.join("&"))
    };
    let names = "brand colour fit price size sort".split(' ');
    names.flat_map(|name| (1..5).map(move |value| link(name, value))).collect()
}

#[test]
fn traps_end() {
    const MENU: &str = "about blog contact help jobs news press shop team terms";
    type Links = fn(&str) -> Vec<String>;
    let cases: [(&str, &str, usize, Links); 14] = [
        ("trap_repeats", "/", 20, |path| vec![format!("{path}a/")]),
        ("trap_repeats", "/", 20, |path| vec![format!("{path}2/b/")]),
        ("trap_repeats", "/", 300, |path| each("a b", |name| format!("{path}{name}/"))),
        ("trap_repeats", "/", 1200, |path| each(MENU, |name| format!("{path}{name}/"))),
        ("trap_session", "/", 200, |_| each(MENU, |name| format!("/{name}?visit={}", random_id()))),
        ("trap_session", "/", 200, |_| each(MENU, |name| format!("/{name}?sid={}", fastrand::u32(..)))),
        ("trap_session", "/", 200, |_| each(MENU, |name| format!("/s/{}/{name}", random_id()))),
        ("trap_session", "/", 1100, |_| each(MENU, |_| format!("/page?x={}", random_id()))),
        ("trap_calendar", "/2026/06", 600, |path| months(path, |year, month| format!("/{year}/{month:02}"))),
        ("trap_calendar", "/c?y=2026&m=6", 600, |path| months(path, |year, month| format!("/c?y={year}&m={month}"))),
        ("trap_calendar", "/events/2026", 20, |path| vec![format!("/events/{}", numbers(path)[0] + 1)]),
        ("trap_parameters", "/shop", 1300, facets),
        ("trap_parameters", "/p?a", 1100, |path| each("x y", |name| format!("{path}&{name}={}", fastrand::u16(..)))),
        ("trap_parameters", "/p?tags=a", 1100, |path| each("b c d", |tag| format!("{path},{tag}"))),
    ];
    for (row, (reason, start, max_pages, links_of)) in cases.into_iter().enumerate() {
        fastrand::seed(1);
        let (pages, reasons) = crawl(start, max_pages, links_of);
        assert!(pages <= max_pages && reasons.contains(reason), "row {row}: {pages} pages, {reasons:?}");
    }
}

/// No sitemap or listing helps: each page is found only through pages of the same shape.
#[test]
fn a_site_of_100_000_pages_is_whole() {
    const PAGES: usize = 100_000;
    let shapes: [fn(usize) -> String; 10] = [
        |n| format!("/item?id={n}"),
        |n| format!("/events/{n}"),
        |n| format!("/{}/{:02}/{:02}/story-{n}", 1900 + n / 1000, n / 28 % 12 + 1, n % 28 + 1),
        |n| format!("/archive?date={}-{:02}-{:02}&n={n}", 2000 + n % 26, n % 12 + 1, n % 28 + 1),
        |n| format!("/index.php?option=content&view=article&catid={}&id={n}", n % 7),
        |n| format!("/look?lang=en&kind=word&term=w{n}"),
        |n| format!("/doc/{:032x}", xxhash_rust::xxh3::xxh3_128(&n.to_le_bytes())),
        |n| format!("/p/{:032x}/details", xxhash_rust::xxh3::xxh3_128(&n.to_le_bytes())),
        |n| n.to_string().chars().flat_map(|digit| ['/', digit]).chain(['/']).collect(),
        |n| format!("/en/docs/en/t/{}/{}", n / 12, n % 12 + 1),
    ];
    for (row, shape) in shapes.into_iter().enumerate() {
        // No trap's limit is above 1,000, so a tenth of the size shows as much for the other shapes.
        let pages = if row % 2 == 0 && row < 4 { PAGES } else { PAGES / 10 };
        let number_of: HashMap<String, usize> = (0..pages).map(|n| (shape(n), n)).collect();
        let children =
            |path: &str| (1..=10).map(|n| number_of[path] * 10 + n).filter(|n| *n < pages).map(shape).collect();
        assert_eq!(crawl(&shape(0), pages, children), (pages, HashSet::new()), "{}", shape(1));
    }
}

#[test]
fn what_only_resembles_a_trap_is_not_limited() {
    let a = random_id();
    let b = random_id();
    let c = random_id();
    let cases = [
        (format!("/c/{a}/list"), format!("/p/{b}/details /c/{c}/list /seller/{c}/about")),
        (format!("/p/{a}/details"), format!("/p/{b}/details http://b.com/p/{c}/edit")),
        ("/news/?page=2".into(), "/news/a-story/ /news/news/".into()),
        ("/news/".into(), "/news/123/ /news/news/".into()),
        ("/archive/1985/06?page=2".into(), "/archive/1985/06?page=3".into()),
        ("/event?id=2100".into(), "/event?id=2099".into()),
        ("/view?assessment_id=12345678".into(), "/view?assessment_id=12345679".into()),
        ("/story?sid=1234".into(), "/story?sid=1235 /print?sid=1235".into()),
    ];
    let options = JobOptions::default();
    let now = "2026-06-01T00:00:00Z".parse().unwrap();
    for (page, links) in cases {
        let links = each(&links, |link| if link.starts_with('/') { format!("{ORIGIN}{link}") } else { link.into() });
        let group = LinkGroup::new(String::new(), Lineage::seed(false).link_from(&format!("{ORIGIN}{page}")), links);
        assert!(TrapDetector::new(&group, &options, now).detect(group.urls.first().unwrap()).is_none(), "{page}");
    }
}
