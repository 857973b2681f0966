//! Responses and files beyond the limits in `docs/limits.md`: each is cut or refused, and says so.

use seine_testweb::{Authority, Reply, Request, Site};

use crate::harness::*;

/// A link, then `middle`, and then another link.
fn between_links(request: &Request, middle: &str) -> Reply {
    Reply::html(format!("<a href={0}/first>{middle}<a href={0}/last>", request.path))
}

fn site(request: &Request) -> Reply {
    let with_headers = |count, bytes| (0..count).fold(Reply::html("page"), |it, _| it.header("x", "a".repeat(bytes)));
    match &*request.path {
        "/robots.txt" => {
            Reply::text(&format!("User-agent: *\nDisallow: /early\n#{}\nDisallow: /late", "-".repeat(512_000))).gzip()
        }
        "/bomb" => {
            let mut bomb = between_links(request, "").gzip();
            bomb.body.extend(Reply::html(vec![b' '; 1 << 20]).gzip().body.repeat(1000));
            bomb
        }
        "/layers" => (0..6).fold(between_links(request, ""), |reply, _| reply.gzip()),
        "/links" => between_links(request, &"<area href>".repeat(200_000)).gzip(),
        "/nesting" => between_links(request, &"<b>".repeat(1_200_000)).gzip(),
        "/deep" => between_links(request, &"<b>".repeat(50_000)).gzip(),
        "/headers" => with_headers(490, 400),
        "/many-headers" => with_headers(501, 1),
        "/long-headers" => with_headers(30, 10_000),
        _ => Reply::status(404),
    }
}

#[test]
fn each_limit_is_named_in_the_row() {
    let authority = Authority::named("ours");
    let plain = Site::new(site);
    let secure = Site::https(&authority, site);
    let seine = Seine::new().set("parser.max_decoded", "4MiB").env("SSL_CERT_FILE", "ca.pem");
    seine.write("ca.pem", authority.pem());
    let cases = [
        (plain.url("/robots.txt"), ("fetched", "robots_limit")),
        (plain.url("/early"), ("refused", "robots")),
        (plain.url("/late"), ("fetched", "")),
        (plain.url("/bomb"), ("fetched", "decoded_limit")),
        (plain.url("/layers"), ("fetched", "content_coding")),
        (plain.url("/links"), ("fetched", "link_limit")),
        (plain.url("/nesting"), ("fetched", "nesting_limit")),
        (plain.url("/deep"), ("fetched", "")),
        (plain.url("/headers"), ("fetched", "")),
        (plain.url("/many-headers"), ("failed", "header_limit")),
        (plain.url("/long-headers"), ("failed", "header_limit")),
        (secure.url("/headers"), ("fetched", "")),
        (secure.url("/many-headers"), ("failed", "header_limit")),
        (secure.url("/long-headers"), ("failed", "header_limit")),
    ];
    let rows = seine.crawl(&Vec::from_iter(cases[1..].iter().map(|(url, _)| url.as_str())).join(" "));
    for (url, verdict) in &cases {
        assert_eq!(rows.verdict(url), *verdict, "{}", rows.row(url));
    }
    assert_eq!(plain.requests_for("/many-headers").len(), 1);
    let found: Vec<String> = plain.pages().into_iter().filter(|path| path.ends_with("st")).collect();
    assert_eq!(found, ["/bomb/first", "/bomb/last", "/deep/first", "/deep/last", "/links/first", "/nesting/first"]);
}

#[test]
fn a_seed_file_over_a_gibibyte_is_refused() {
    let seine = Seine::new();
    std::fs::File::create(seine.path("seeds.txt")).unwrap().set_len((1 << 30) + 1).unwrap();
    seine.run("crawl --seeds seeds.txt").exits(2).says("seeds.txt").says("limit of 1 GiB");
}
