//! Each row says what is odd, how the site answers, and which paths it must be asked for, sorted.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::read::{DeflateEncoder, ZlibEncoder};
use seine_testweb::{Reply, Request};

type Case = (&'static str, fn(&Request) -> Reply, &'static str);

const FOUND: &[u8] = b"<a href=found>found</a>";
const XHTML: &str = "<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'><head><script src='/a.js'/></head>\
    <body><p>Some words.</p><a href='/a'>found</a></body></html>";
/// `FOUND` three times, by the reference encoder.
const BROTLI: &[u8] =
    b"\x1b\x46\x00\xe0\xa5\x78\x7c\x7a\x90\x45\x84\x71\x06\x6c\xc0\x61\xe2\x49\xb4\x9d\x17\x2c\x51\xc3\x9c\x47\x02";

/// `Request::repeat` cannot tell, since all the sites share a server.
static HAS_REFUSED: AtomicBool = AtomicBool::new(false);

fn html(body: &[u8]) -> Reply {
    Reply::html(body)
}

fn coded(coding: &str, mut body: impl Read) -> Reply {
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes).unwrap();
    Reply::html(bytes).header("content-encoding", coding)
}

fn untyped(body: &[u8]) -> Reply {
    let mut reply = Reply::status(200);
    reply.body = body.to_vec();
    reply
}

/// One page, at `/f/a/b/`.
pub const PAGES: &[Case] = &[
    ("base", |_| html(b"<base href='/f/'><a href='t/1'>"), "/f/t/1"),
    ("a space before a URL", |it| Reply::links([format!(" {}\n", it.url("/a"))]), "/a"),
    ("references", |_| Reply::links(["/p?a&amp;b&#38;c&#x26;d&copy=1"]), "/p?a&b&c&d&copy=1"),
    ("a broken link", |_| Reply::links(["/a", "http://[broken", "/b"]), "/a /b"),
    ("the order of a query", |_| Reply::links(["/p?z=1&a=2"]), "/p?z=1&a=2"),
    ("backslashes and dots", |_| Reply::links(["\\x\\..\\a b"]), "/a%20b"),
    ("an international name", |it| Reply::links([it.url("/a").replace("//", "//bücher.")]), "/a"),
    (
        "commas in srcset",
        |_| html(b"<img srcset='/w_1,h_2/a.png 1x, /w_2,h_4/a.png 2x'>"),
        "/w_1,h_2/a.png /w_2,h_4/a.png",
    ),
    ("areas and frames", |_| html(b"<frameset><frame src=/a></frameset><area href=/b>"), "/a /b"),
    (
        "link elements",
        |_| html(b"<link rel=canonical href=/a><link rel=next href=/b><link rel=alternate href=/c>"),
        "/a /b /c",
    ),
    ("markup that needs the tree", |_| html(b"<svg/><script>'<a href=/no>'</script><a href=/a>"), "/a"),
    (
        "windows-1252 by header",
        |_| Reply::bytes("text/html; charset=latin1", *b"<a href='/caf\xe9?q=\xe9'>"),
        "/caf%C3%A9?q=%E9",
    ),
    ("windows-1252 undeclared", |_| html(b"<a href='/caf\xe9?q=\xe9'>un caf\xe9</a>"), "/caf%C3%A9?q=%E9"),
    ("Shift_JIS by meta", |_| html(b"<meta charset=shift_jis><a href='/\x83\\?\x83\\'>"), "/%E3%82%BD?%83\\"),
    ("UTF-16 by its mark", |_| html(b"\xfe\xff\0<\0a\0 \0h\0r\0e\0f\0=\0/\0\xe9\0>"), "/%C3%A9"),
    ("meta refresh", |_| html(b"<meta content='0;url=next.html' http-equiv='refresh'>"), "/f/a/b/next.html"),
    (
        "noscript",
        |_| html(b"<noscript><meta http-equiv=refresh content='0;url=/a'><a href=/b></noscript><a href=/c>"),
        "/a /b /c",
    ),
    ("a Refresh header", |_| html(b"").header("refresh", "5; url=/a"), "/a"),
    (
        "a Link header",
        |_| Reply::bytes("application/json", "[]").header("link", "</a,b>; rel=\"next\", </no>; rel=help"),
        "/a,b",
    ),
    ("a coding that is none", |_| coded("none", FOUND), "/f/a/b/found"),
    ("gzip that is none", |_| coded("gzip", FOUND), "/f/a/b/found"),
    ("Brotli", |_| coded("br", BROTLI), "/f/a/b/found"),
    ("Brotli and then gzip", |_| coded("br", BROTLI).gzip(), "/f/a/b/found"),
    ("zstd", |_| coded("zstd", zstd::stream::read::Encoder::new(FOUND, 1).unwrap()), "/f/a/b/found"),
    ("deflate", |_| coded("deflate", ZlibEncoder::new(FOUND, Compression::best())), "/f/a/b/found"),
    ("bare deflate", |_| coded("deflate", DeflateEncoder::new(FOUND, Compression::best())), "/f/a/b/found"),
    ("no type", |_| untyped(b"\n<!DOCTYPE html><a href=/a>"), "/a"),
    ("XHTML as XML", |_| Reply::bytes("application/xml", XHTML), "/a /a.js"),
    ("XHTML as XHTML", |_| Reply::bytes("application/xhtml+xml", XHTML), "/a /a.js"),
    ("XHTML as HTML", |_| html(XHTML.as_bytes()), "/a /a.js"),
    (
        "XHTML with a prefix, CDATA and an empty title",
        |_| {
            let body = "<h:title/><![CDATA[> <a href='/no'>]]><h:textarea/><h:a href='/caf\u{e9}?a&amp;b'/></h:html>";
            Reply::bytes("text/xml", format!("<h:html xmlns:h='http://www.w3.org/1999/xhtml'>{body}"))
        },
        "/caf%C3%A9?a&b",
    ),
    ("HTML as XHTML", |_| Reply::bytes("application/xhtml+xml", "<p>one<br><a href=/a>two</p>"), "/a"),
    ("XML that is no page", |_| Reply::bytes("application/xml", "<data><a href='/no'/></data>"), ""),
    (
        "pages named like files",
        |_| Reply::links(["/wiki/File:Map.jpg", "/r/blob/main/a.pdf", "/wiki/images/Map.jpg", "/r/raw/main/a.pdf"]),
        "/r/blob/main/a.pdf /wiki/File:Map.jpg",
    ),
    (
        "forms and copies for programs",
        |_| {
            let links =
                "<a href=/p?replytocom=1></a><a href=/login?next=/f/a/b/></a><a href=/p?add-to-cart=1></a><a href=/p>";
            Reply::html(format!("<link rel=alternate type=application/json href=/api/1>{links}"))
                .header("link", "</api/2>; rel=alternate; type=application/json")
        },
        "/p",
    ),
    ("a malformed type", |_| Reply::bytes("html; charset", FOUND), "/f/a/b/found"),
];

/// Redirects each first path to its second. Other paths are pages that link to `links`.
fn moving(request: &Request, links: &[&str], moves: &[(&str, &str)]) -> Reply {
    match moves.iter().find(|(from, _)| *from == request.path) {
        Some((_, to)) => Reply::redirect(to),
        None => Reply::links(links),
    }
}

fn moving_host(request: &Request, prefix: &str) -> Reply {
    match request.header("host").unwrap().starts_with(prefix) {
        true => Reply::links(["/a"]),
        false => Reply::redirect(&request.url(&request.path).replace("//", &format!("//{prefix}"))),
    }
}

fn with_robots(request: &Request, robots: Reply) -> Reply {
    if request.path == "/robots.txt" { robots } else { Reply::links(["/open", "/private"]) }
}

fn with_sitemap(request: &Request, sitemap: impl Fn(String) -> Reply) -> Reply {
    if request.path == "/sitemap.xml" { sitemap(request.url("/listed")) } else { Reply::html("page") }
}

fn xml(body: String) -> Reply {
    Reply::bytes("application/xml", body)
}

/// Whole sites, from `/`.
pub const SITES: &[Case] = &[
    ("a last slash", |it| moving(it, &["/pkg"], &[("/pkg", "/pkg/")]), "/ /pkg /pkg/"),
    ("raw UTF-8 in Location", |it| moving(it, &[], &[("/", "/café?é")]), "/ /caf%C3%A9?%C3%A9"),
    ("a move to www", |it| moving_host(it, "www."), "/ / /a"),
    ("a move to another domain", |it| moving_host(it, "new-"), "/ / /a"),
    ("an excluded target", |it| moving(it, &["/old"], &[("/old", "/excluded")]), "/ /old"),
    (
        "a forbidden target",
        |it| match &*it.path {
            "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
            _ => moving(it, &["/old"], &[("/old", "/private")]),
        },
        "/ /old",
    ),
    (
        "a cookie for itself",
        |it| match it.header("cookie") {
            None if it.path == "/" => Reply::redirect("/").header("set-cookie", "a=1"),
            cookie => Reply::links(cookie.map(|_| "/inside")),
        },
        "/ / /inside",
    ),
    ("two old URLs", |it| moving(it, &["/a", "/b"], &[("/a", "/new"), ("/b", "/new")]), "/ /a /b /new"),
    ("a loop", |it| moving(it, &["/ping"], &[("/ping", "/pong"), ("/pong", "/ping")]), "/ /ping /pong"),
    (
        "more than 10 hops",
        |it| it.path[1..].parse::<u8>().map_or(Reply::links(["/0"]), |hop| Reply::redirect(&format!("/{}", hop + 1))),
        "/ /0 /1 /10 /2 /3 /4 /5 /6 /7 /8 /9",
    ),
    ("a redirect to nowhere", |_| Reply::status(302), "/"),
    ("a BOM in robots.txt", |it| with_robots(it, Reply::text("\u{feff}User-agent: *\nDisallow: /private")), "/ /open"),
    (
        "an empty rule, and CR",
        |it| with_robots(it, Reply::text("User-agent: *\rDisallow:\rDisallow: /private")),
        "/ /open",
    ),
    (
        "a forbidden tracking parameter",
        |it| match &*it.path {
            "/robots.txt" => Reply::text("User-agent: *\nDisallow: /*?"),
            _ => Reply::links(["/a?utm_source=menu", "/a", "/b", "/b?utm_source=menu"]),
        },
        "/ /a /b",
    ),
    ("HTML for robots.txt", |it| with_robots(it, Reply::html("<html>Not found</html>")), "/ /open /private"),
    ("rules in HTML", |it| with_robots(it, Reply::html("<pre>\nUser-agent: *\nDisallow: /private\n</pre>")), "/ /open"),
    ("Crawl-delay", |it| with_robots(it, Reply::text("User-agent: *\nCrawl-delay: 0.5\nDisallow: /p")), "/ /open"),
    (
        "robots.txt on another host",
        |it| match &*it.path {
            "/rules" => Reply::text("User-agent: *\nDisallow: /private"),
            "/hop" => Reply::redirect(&it.url("/rules").replace("//", "//cdn-")),
            _ => with_robots(it, Reply::redirect("/hop")),
        },
        "/ /hop /open /rules",
    ),
    ("robots.txt answers 404", |it| with_robots(it, Reply::status(404)), "/ /open /private"),
    ("robots.txt answers 503", |it| with_robots(it, Reply::status(503)), ""),
    (
        "space, a prefix and CDATA in a sitemap",
        |it| {
            let start = "\n <?xml version='1.0'?><s:urlset xmlns:s='http://www.sitemaps.org/schemas/sitemap/0.9'>";
            with_sitemap(it, |url| xml(format!("{start}<s:url><s:loc><![CDATA[{url}]]></s:loc></s:url></s:urlset>")))
        },
        "/ /listed",
    ),
    (
        "gzipped twice",
        |it| with_sitemap(it, |url| untyped(&Reply::sitemap("url", [url]).gzip().body).gzip()),
        "/ /listed",
    ),
    (
        "an index that lists itself",
        |it| match &*it.path {
            "/sitemap.xml" | "/index.xml" => Reply::sitemap("sitemap", [it.url("/index.xml"), it.url("/part.xml")]),
            "/part.xml" => Reply::sitemap("url", [it.url("/listed")]),
            _ => Reply::html("page"),
        },
        "/ /index.xml /listed /part.xml",
    ),
    (
        "429",
        |it| match it.path == "/" && !HAS_REFUSED.swap(true, Ordering::Relaxed) {
            true => Reply::status(429).header("retry-after", "2"),
            false => Reply::html("page"),
        },
        "/ /",
    ),
];
