//! Sites that are legal, and made to cost a crawler as much as they can.

use std::time::Duration;

use crate::{Ending, Reply, Request, Site};

#[derive(Clone, Copy, Debug)]
pub enum HostileLoad {
    /// 27,000 rules with wildcards, and URLs of 1,900 characters.
    CostlyRobots,
    /// 80 hosts that each send 400 KB a second without end.
    EndlessDownloads,
    /// Five subdomains that never answer, beside a live one.
    SilentSubdomains,
    /// Ten pages of 200,000 links.
    ManyLinks,
    /// 3,000 `Sitemap:` lines that name another domain.
    ForeignSitemaps,
    /// 21 subdomains, each with 500 KB of control characters in its robots.txt.
    LargeRobots,
    /// 20,000 images on one page.
    ManyImages,
    /// Pages that are small as sent, and huge as a tree or as Markdown.
    LargeTrees,
}

/// One server for all of a load's hosts, which are names under `localhost`.
pub struct HostileWeb {
    pub site: Site,
    pub seeds: Vec<String>,
}

impl HostileLoad {
    pub const ALL: [Self; 8] = [
        Self::CostlyRobots,
        Self::EndlessDownloads,
        Self::SilentSubdomains,
        Self::ManyLinks,
        Self::ForeignSitemaps,
        Self::LargeRobots,
        Self::ManyImages,
        Self::LargeTrees,
    ];

    /// The flags of `seine crawl` with which it does the most harm.
    pub fn flags(self) -> &'static str {
        match self {
            Self::ManyLinks => "--max-pages-per-domain 60",
            Self::ManyImages => "--assets",
            Self::LargeTrees => "--extract markdown",
            _ => "",
        }
    }

    /// Its numbers of rules, hosts, links and elements are divided by `divisor`.
    pub fn start(self, divisor: usize) -> HostileWeb {
        let (site, hosts) = match self {
            Self::CostlyRobots => (costly_robots(27_000 / divisor), vec!["costly-robots".to_owned()]),
            Self::EndlessDownloads => (endless_downloads(), numbered(80 / divisor, |n| format!("downloads{n}"))),
            Self::SilentSubdomains => (silent_subdomains(), vec!["www.silent".to_owned()]),
            Self::ManyLinks => (many_links(200_000 / divisor), numbered(10, |n| format!("links{n}"))),
            Self::ForeignSitemaps => (foreign_sitemaps(3000 / divisor), vec!["sitemaps".to_owned()]),
            Self::LargeRobots => (large_robots(490 / divisor), numbered(21, |n| format!("s{n}.large-robots"))),
            Self::ManyImages => (many_images(20_000 / divisor), vec!["images".to_owned()]),
            Self::LargeTrees => (large_trees(divisor), vec!["trees".to_owned()]),
        };
        let port = site.address().port();
        let seeds = hosts.iter().map(|host| format!("http://{host}.localhost:{port}/")).collect();
        HostileWeb { site, seeds }
    }
}

fn numbered(count: usize, name: impl Fn(usize) -> String) -> Vec<String> {
    (0..count).map(name).collect()
}

fn robots(lines: Vec<String>) -> Reply {
    Reply::text(&format!("User-agent: *\n{}\n", lines.join("\n"))).gzip()
}

/// The replies are made once, so that the server takes little of the CPU that is being measured.
fn site_with(robots_txt: Reply, front_page: Reply, other: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Site {
    Site::on_localhost(move |request| match &*request.path {
        "/robots.txt" => robots_txt.clone(),
        "/" => front_page.clone(),
        _ => other(request),
    })
}

fn small_page(_: &Request) -> Reply {
    Reply::html("A page")
}

fn costly_robots(rules: usize) -> Site {
    let robots_txt = robots(numbered(rules, |n| format!("Disallow:*aaaa{n:x}")));
    let links = numbered(rules / 10, |n| format!("/{}-{n}", "a".repeat(1900)));
    site_with(robots_txt, Reply::links(links).gzip(), small_page)
}

fn endless_downloads() -> Site {
    let download = Reply::bytes("application/octet-stream", vec![7; 40_000]);
    let download = download.then(Ending::Repeat(Duration::from_millis(100)));
    site_with(Reply::status(404), Reply::links(numbered(20, |n| format!("/file/{n}"))), move |_| download.clone())
}

fn silent_subdomains() -> Site {
    Site::on_localhost(|request| {
        if !request.url("").contains("//www.") {
            return Reply::status(404).after(Duration::from_secs(3600));
        }
        if request.path != "/" {
            return Reply::tree(&request.path, 1 << 40);
        }
        let silent = numbered(5, |n| request.url("/").replace("//www.", &format!("//s{n}.")));
        Reply::links(silent.into_iter().chain(["/1".to_owned()]))
    })
}

fn many_links(links: usize) -> Site {
    site_with(Reply::status(404), Reply::links(numbered(links, |n| format!("/{n}"))).gzip(), small_page)
}

fn foreign_sitemaps(lines: usize) -> Site {
    Site::on_localhost(move |request| {
        let origin = request.url("");
        if request.path != "/robots.txt" || !origin.contains("//sitemaps.") {
            return small_page(request);
        }
        robots(numbered(lines, |n| format!("Sitemap: {}/{n}.xml", origin.replace("//sitemaps.", "//named."))))
    })
}

fn large_robots(rules: usize) -> Site {
    let robots_txt = robots(numbered(rules, |n| format!("Disallow: /{}{n}", "\u{1}".repeat(1000))));
    site_with(robots_txt, Reply::html("A page"), small_page)
}

fn many_images(images: usize) -> Site {
    let front_page = Reply::html(numbered(images, |n| format!("<img src=/{n}.png>")).concat()).gzip();
    site_with(Reply::status(404), front_page, |_| Reply::bytes("image/png", [0; 100]))
}

fn large_trees(divisor: usize) -> Site {
    let images = format!("<base href=/{}/>{}", "b".repeat(1900), "<img src=a>".repeat(233_000 / divisor));
    let images = Reply::html(images).gzip();
    let paragraphs = Reply::html("<p>a".repeat((1 << 20) / divisor)).gzip();
    let front_page = Reply::links(numbered(100, |n| format!("/{}/{n}", ["images", "paragraphs"][n % 2])));
    site_with(Reply::status(404), front_page, move |request| {
        if request.path.starts_with("/images/") { images.clone() } else { paragraphs.clone() }
    })
}
