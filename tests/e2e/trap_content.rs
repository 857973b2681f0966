//! Real sites whose URLs look like traps, and traps whose URLs look real. Their pages tell them apart.

use seine_testweb::{Reply, Request, Site};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::harness::*;

const MOST_REQUESTS: usize = 1200;

/// Twenty words that no other subject has in this order.
fn prose(subject: &str) -> String {
    let words: Vec<&str> =
        "river mill harvest council winter bridge market school letter garden fire train".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(xxh3_64(subject.as_bytes()));
    (0..20).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")
}

fn page(text: &str, links: impl IntoIterator<Item = String>) -> Reply {
    let anchors: String = links.into_iter().map(|link| format!("<a href='{link}'>link</a>")).collect();
    Reply::html(format!("<nav>The Example Society, since 1900</nav><p>{text}</p>{anchors}"))
}

fn site(answer: impl Fn(&str) -> Option<Reply> + Send + Sync + 'static) -> Site {
    Site::new(move |request: &Request| match &*request.path {
        "/robots.txt" => Reply::status(404),
        path => answer(path).unwrap_or_else(|| Reply::status(404)),
    })
}

fn number_in(path: &str) -> Option<usize> {
    path.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// Each document links to the tabs of the next. `text` gets the document's number.
fn documents(count: usize, text: fn(usize) -> String) -> Site {
    let id = |number: usize| format!("{:032x}", xxh3_128(&number.to_le_bytes()));
    let tabs = move |number: usize| ["view", "history", "cite"].map(|tab| format!("/d/{}/{tab}", id(number)));
    site(move |path| {
        if path == "/" {
            return Some(page("Documents", tabs(0)));
        }
        let number = (0..count).find(|number| path.contains(&id(*number)))?;
        Some(page(&text(number), (number + 1..count.min(number + 3)).flat_map(tabs)))
    })
}

/// Each issue links to the next, a week later.
fn issues(count: i32, url: fn(jiff::civil::Date) -> String) -> Site {
    let date = |week: i32| jiff::civil::date(1919, 1, 4) + jiff::Span::new().weeks(week);
    site(move |path| {
        let week = if path == "/" { -1 } else { (0..count).find(|week| url(date(*week)) == path)? };
        Some(page(&prose(path), (week + 1 < count).then(|| url(date(week + 1)))))
    })
}

/// Each module has `src/main/`, and a file in there.
fn source_browser(root: &'static str, modules: usize, slash: &'static str) -> Site {
    site(move |path| {
        let names: Vec<String> = match path.strip_prefix(root).map(|below| below.trim_matches('/').split('/').count()) {
            None => return Some(page("Repositories", [format!("{root}{slash}")])),
            Some(_) if path.trim_end_matches('/') == root => (0..modules).map(|n| format!("mod{n}{slash}")).collect(),
            Some(1) => vec![format!("src{slash}")],
            Some(2) => vec![format!("main{slash}")],
            Some(3) => vec!["Main.java".to_owned()],
            Some(_) => Vec::new(),
        };
        let links = names.iter().map(|name| format!("{}/{name}", path.trim_end_matches('/')));
        Some(page(&format!("{path} holds {}", names.join(" ")), links))
    })
}

/// Each page of the list has one post, and a link to the next page. `older` gives that link for a page's number.
fn blog(pages: usize, older: fn(usize) -> String) -> Site {
    site(move |path| {
        if path.starts_with("/post/") {
            return Some(page(&prose(path), []));
        }
        let number = number_in(path).unwrap_or(1);
        let older = if number < pages { older(number + 1) } else { String::new() };
        Some(Reply::html(format!("<a href=/post/{number}>{}</a>{older}", prose(path))))
    })
}

#[test]
fn real_sites_that_look_like_traps_are_crawled_whole() {
    let sites = [
        ("documents", documents(40, |number| prose(&number.to_string())), 1 + 3 * 40),
        ("documents that differ in a number", documents(40, |number| format!("Document {}", 700 + number)), 1 + 3 * 40),
        ("weekly issues", issues(156, |date| date.strftime("/issues/%Y/%m/%d").to_string()), 1 + 156),
        ("issues by a parameter", issues(156, |date| format!("/paper?date={date}")), 1 + 156),
        ("modules", source_browser("/acme/acme/src/branch/main", 120, "/"), 2 + 4 * 120),
        ("modules without slashes", source_browser("/main/src/src/main", 120, ""), 2 + 4 * 120),
        ("older posts", blog(130, |number| format!("<a href=/page/{number}/>{number}</a>")), 2 * 130),
        ("paging by its words", blog(130, |number| format!("<a href=/list-{number}>Older posts</a>")), 2 * 130),
    ];
    let seeds: Vec<_> = sites.iter().map(|(_, site, _)| site.url("/")).collect();
    let rows = Seine::new().crawl(&format!("--concurrency 4 {}", seeds.join(" ")));
    for (what, site, pages) in &sites {
        assert_eq!(site.pages().len(), *pages, "{what}: {}", rows.status["counts"]);
    }
    assert_eq!(rows.warnings(), "");
}

#[test]
fn a_depth_that_the_user_gives_counts_every_link() {
    let site = blog(130, |number| format!("<a href=/?page={number}>Next</a>"));
    let rows = Seine::new().crawl(&format!("--max-depth 100 {}", site.url("/")));
    assert_eq!((site.pages().len(), rows.warnings()), (101 + 100, "max_depth".to_owned()));
    assert_eq!(rows.row(&site.url("/?page=101"))["depth"], 100);
}

/// It answers every path with these relative links. `text` gets the path.
fn soft_404(links: &'static str, text: fn(&str) -> String) -> Site {
    site(move |path| Some(page(&text(path), links.split(' ').map(str::to_owned))))
}

/// Twelve filters. `url` writes those that are on, and each link turns one on or off.
fn shop(rel: &'static str, url: fn(&[usize]) -> String, read: fn(&str) -> Vec<usize>) -> Site {
    site(move |path| {
        let mut html = format!("<p>{}</p>", prose(path));
        for filter in 0..12 {
            let on: Vec<usize> = (0..12).filter(|other| read(path).contains(other) != (*other == filter)).collect();
            html += &format!("<a rel='{rel}' href='{}'>filter</a>", url(&on));
        }
        Some(Reply::html(html))
    })
}

fn names(filters: &[usize], separator: &str) -> String {
    filters.iter().map(|filter| format!("f{filter}")).collect::<Vec<_>>().join(separator)
}

fn numbers(path: &str) -> Vec<usize> {
    path.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[track_caller]
fn assert_each_ends(traps: &[(&str, Site, usize)]) {
    let seeds: Vec<_> = traps.iter().map(|(_, site, _)| site.url("/")).collect();
    let rows = Seine::new().crawl(&format!("--concurrency 4 --max-pages-per-domain 1500 {}", seeds.join(" ")));
    for (what, site, most) in traps {
        assert!(site.request_count() <= *most, "{what}: {} requests", site.request_count());
    }
    assert_eq!(rows.warnings(), "trap");
}

#[test]
fn pages_that_show_nothing_new_end_soon() {
    const MENU: &str = "news/2019/ news/2020/ news/2021/ events/2020/ shop1/ team2/";
    assert_each_ends(&[
        ("a soft 404", soft_404(MENU, |_| "Sorry, we could not find that.".to_owned()), 150),
        ("one that names its path", soft_404(MENU, |path| format!("Sorry, there is no {path} here.")), MOST_REQUESTS),
        (
            "one with a clock",
            soft_404("2019/all.html 2020/all.html 2021/all.html", |_| format!("Made in {} µs.", fastrand::u32(..))),
            MOST_REQUESTS,
        ),
        (
            "an empty list",
            site(|path| Some(page("Nothing found.", [format!("/?page={}", number_in(path).unwrap_or(1) + 1)]))),
            160,
        ),
    ]);
}

#[test]
fn combinations_of_filters_end() {
    let as_bits = |on: &[usize]| format!("/shop?f={}", on.iter().map(|filter| 1 << filter).sum::<usize>());
    let from_bits = |path: &str| (0..12).filter(|filter| number_in(path).unwrap_or(0) >> filter & 1 == 1).collect();
    assert_each_ends(&[
        ("one parameter", shop("nofollow", |on| format!("/shop?filter={}", names(on, "-")), numbers), MOST_REQUESTS),
        ("one parameter, unmarked", shop("", |on| format!("/shop?filter={}", names(on, "+")), numbers), MOST_REQUESTS),
        ("one number", shop("nofollow", as_bits, from_bits), MOST_REQUESTS),
        ("folders", shop("nofollow", |on| format!("/shop/{}", names(on, "/")), numbers), MOST_REQUESTS),
    ]);
}

#[test]
fn a_long_list_of_pictures_is_crawled_whole() {
    let comic = Site::new(|request| {
        let number: u32 = request.path.trim_matches('/').parse().unwrap_or(0);
        let picture = format!("{:08x}", number.wrapping_mul(0x9e37_79b9));
        let next = if number < 170 { format!("<a rel=next href=/{}/>Next</a>", number + 1) } else { String::new() };
        Reply::html(format!("<h1>My daily web comic</h1><img src=/strips/{picture}.png>{next}"))
    });
    let rows = Seine::new().crawl(&comic.url("/"));
    assert_eq!((rows.paths().len(), rows.warnings()), (171, String::new()));
}
