//! Tests of reading sitemaps and feeds, broken and huge ones too.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::text_stream::CHUNK_BYTES;
use super::*;

fn read(body: &[u8]) -> Option<Sitemap> {
    super::read(body, &Url::parse("http://a/feeds/all.xml").unwrap())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn urlset(entries: &str) -> String {
    format!("<urlset>{entries}</urlset>")
}

fn entries(count: usize) -> String {
    (0..count).map(|n| format!("<url><loc>http://a/{n}</loc></url>")).collect()
}

/// The pages with a space between them, and the cut.
fn pages(body: impl AsRef<[u8]>) -> (String, Option<Truncation>) {
    let sitemap = read(body.as_ref()).unwrap();
    (sitemap.pages.join(" "), sitemap.cut)
}

#[test]
fn formats() {
    use Format::*;
    for (body, format, pages, sitemaps) in [
        ("<urlset/>", Urlset, "", ""),
        ("\u{feff} \n<?xml version='1.0'?><!-- <a> --><URLSET><Url><LOC>/a</loc></URL></urlset>", Urlset, "/a", ""),
        ("<br />\n<b>Warning</b>: a & b<?xml version='1.0'?><urlset><url><loc>a</loc></url></urlset>", Urlset, "a", ""),
        ("<s:urlset><s:url><s:loc>a</s:loc></s:url><url><loc>b</loc></url></s:urlset>", Urlset, "a b", ""),
        ("<urlset><url><loc>a</loc></url></urlset><urlset><url><loc>b</loc></url></urlset><!", Urlset, "a b", ""),
        ("<!DOCTYPE urlset [<!ENTITY e 'x'>]><urlset><url><loc>&e;</loc></url></urlset>", Urlset, "&e;", ""),
        ("<urlset><url><loc>a</loc></url><sitemap><loc>b</loc></sitemap></urlset>", Urlset, "a", "b"),
        ("<sitemapindex><sitemap> http://a/ </sitemap><sitemap>no</sitemap></sitemapindex>", Index, "", "http://a/"),
        ("<rss><link>no</link><item><guid>http://no</guid><link>a</link></item></rss>", Feed, "a", ""),
        ("<rss><item><atom:link>no</atom:link><guid>http://a</guid></item></rss>", Feed, "http://a", ""),
        ("<rss><item><description><br></description><link>a</link></item></rss>", Feed, "a", ""),
        ("<rdf:RDF xmlns='http://purl.org/rss/1.0/'><item><link>a</link></item></rdf:RDF>", Feed, "a", ""),
        ("<feed><entry><link rel='edit' href='no'/><link href='?a&amp;b'/></entry></feed>", Feed, "?a&b", ""),
        ("<feed><entry><source><link href='no'/></source><link rel=alternate href='a'/></entry></feed>", Feed, "a", ""),
        ("\u{feff}# All\r\n http://a/?b&amp;c \r/no\n\nHTTPS://d", Text, "http://a/?b&amp;c HTTPS://d", ""),
    ] {
        let got = read(body.as_bytes()).expect(body);
        let got = (got.format, &*got.pages.join(" "), &*got.sitemaps.join(" "), got.cut);
        assert_eq!(got, (format, pages, sitemaps, None), "{body}");
    }
}

#[test]
fn xml_base_holds_within_its_element() {
    for (body, expected) in [
        ("<feed xml:base='http://b/x/'><entry><link href='1'/></entry></feed>", "http://b/x/1"),
        (
            "<feed xml:base='x/'><entry xml:base='y/'><link xml:base='z/' href='1'/></entry></feed>",
            "http://a/feeds/x/y/z/1",
        ),
        (
            "<feed><entry xml:base='/x/'><link href='1'/></entry><entry><link href='2'/></entry></feed>",
            "http://a/x/1 2",
        ),
        (
            "<feed xml:base='/x/'><entry><id xml:base='/no/'/><link href='1'/><p xml:base='/no/'/></entry></feed>",
            "http://a/x/1",
        ),
        ("<feed xml:base='/x/'><entry xml:base=''><link href='http://c/1'/></entry></feed>", "http://c/1"),
        ("<feed xml:base='http://['><entry><link href='1'/></entry></feed>", "http://a/feeds/1"),
        ("<rss xml:base='/x/'><channel xml:base='y/'><item><link>1</link></item></channel></rss>", "http://a/x/y/1"),
        ("<RDF xmlns='http://purl.org/rss/1.0/'><channel xml:base='/no/'/><item><link>1</link></item></RDF>", "1"),
        ("<urlset xml:base='/x/'><url><loc xml:base='../y/'>1</loc></url></urlset>", "http://a/y/1"),
        ("<urlset xml:base='/no/'></urlset><urlset><url><loc>1</loc></url></urlset>", "1"),
    ] {
        assert_eq!(pages(body), (expected.to_owned(), None), "{body}");
    }
}

#[test]
fn entries_of_a_urlset() {
    for (entry, expected) in [
        ("<loc>\n <![CDATA[ a?b&amp;c ]]>\n</loc>", "a?b&amp;c"),
        ("<loc>a<!-- no -->&amp;<![CDATA[b]]>&#38;&#xe9;&eacute;&amp;amp;</loc>", "a&b&éé&amp;"),
        ("<loc>?a&copy=1&reg_id=2;&notit;&é&</loc>", "?a&copy=1&reg_id=2;&notit;&é&"),
        ("<image:image><image:loc>no</image:loc></image:image><loc>a</loc>", "a"),
        ("<video:loc>no</video:loc><image xmlns='i'><loc>no</loc></image>", ""),
        ("<loc/></url><url><loc> </loc>", ""),
        ("<loc>a</loc><url><loc>b</loc>", "a b"),
        ("<loc>a</url></stray><url><loc>b</loc>", "a b"),
    ] {
        assert_eq!(pages(urlset(&format!("<url>{entry}</url>"))), (expected.to_owned(), None), "{entry}");
    }
}

#[test]
fn other_bodies() {
    for body in [
        &b""[..],
        b"<!DOCTYPE html><html>\nhttp://a/\n<urlset>",
        b"<?xml version='1.0'?><Error><urlset/></Error>",
        b"<rdf:RDF><item><link>a</link></item></rdf:RDF>",
        b"User-agent: *\nSitemap: http://a/\n",
        b"\x89PNG\r\n\x1a\n\0\0\nhttp://a/",
        b"\x1f\x8b\x08",
        &gzip(b"<html>"),
        &gzip(&gzip(&gzip(&gzip(b"<urlset/>")))),
        (" ".repeat(1 << 20) + "<urlset/>").as_bytes(),
    ] {
        assert_eq!(read(body), None, "{}", body.escape_ascii());
    }
}

#[test]
fn encodings_and_gzip() {
    let xml = urlset("<url><loc>é</loc></url>");
    let (start, end) = xml.as_bytes().split_at(19);
    for body in [
        format!("\u{feff}{xml}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        xml.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("<?xml version='1.0' encoding='UTF-16'?>{xml}").into_bytes(),
        b" <?xml version='1.0' encoding = \"ISO-8859-1\"?><urlset><url><loc>\xe9</loc></url></urlset>".to_vec(),
        [&b"<urlset><!-- \xff -->"[..], &xml.as_bytes()[8..]].concat(),
        gzip(&gzip(xml.as_bytes())),
        [gzip(start), gzip(end), b"\n".to_vec()].concat(),
    ] {
        assert_eq!(pages(&body), ("é".to_owned(), None), "{}", body.escape_ascii());
    }
}

#[test]
fn one_bad_byte_spoils_only_its_own_url() {
    let body = [&b"http://a/caf\xe9\n"[..], "http://a/bücher\n".as_bytes()].concat();
    assert_eq!(pages(body), ("http://a/caf\u{fffd} http://a/bücher".to_owned(), None));
}

#[test]
fn a_character_may_be_split_by_the_end_of_the_first_chunk() {
    let start = "<urlset><url><loc>";
    let body = format!("{start}{}é</loc></url></urlset>", " ".repeat(CHUNK_BYTES - start.len() - 1));
    assert!(!body.is_char_boundary(CHUNK_BYTES));
    assert_eq!(pages(body), ("é".to_owned(), None));
}

#[test]
fn a_file_cut_anywhere_gives_only_whole_urls() {
    let urls: Vec<_> = (0..40).map(|n| format!("http://a/{n}")).collect();
    let xml = urlset(&entries(urls.len()));
    for body in [gzip(xml.as_bytes()), gzip(urls.join("\n").as_bytes()), xml.into_bytes()] {
        let parts: Vec<_> = (0..body.len()).filter_map(|end| read(&body[..end])).collect();
        assert!(parts.iter().all(|part| urls.starts_with(&part.pages) && part.cut == Some(Truncation::Damaged)));
        assert!(parts.last().unwrap().pages.len() >= urls.len() - 1);
    }
}

#[test]
fn url_limit() {
    for (count, cut) in [(MAX_URLS, None), (MAX_URLS + 1, Some(Truncation::Urls))] {
        for body in [urlset(&entries(count)), "http://a/\n".repeat(count)] {
            let sitemap = read(body.as_bytes()).unwrap();
            assert_eq!((sitemap.pages.len(), sitemap.cut), (MAX_URLS, cut));
        }
    }
}

#[test]
fn byte_limit() {
    let mut start = format!("<urlset>{}", entries(1)).into_bytes();
    start.resize((1 << 20) - "</urlset>".len(), b' ');
    let start = gzip(&start);
    let padding = gzip(&vec![b' '; 1 << 20]).repeat(49);
    for (end, cut) in [("</urlset>", None), (" </urlset>", Some(Truncation::Bytes))] {
        assert_eq!(pages([&start[..], &padding, &gzip(end.as_bytes())].concat()), ("http://a/0".to_owned(), cut));
    }
}

#[test]
fn huge_parts() {
    let long = "é".repeat(3 << 20);
    let gap = " ".repeat(1 << 17);
    for (entry, expected, cut) in [
        (format!("<loc>{long}</loc>"), "é".repeat(2001), None),
        (format!("<loc>{}</loc>", "&amp;".repeat(20_000)), "&".repeat(2001), None),
        (format!("<loc>{gap}a{gap}</loc>"), "a".to_owned(), None),
        (format!("<loc>a{gap}b</loc>"), format!("{:2001}", "a"), None),
        (format!("<loc>a</loc><b c='{long}'/>"), "a".to_owned(), Some(Truncation::Damaged)),
        (format!("<loc>a</loc>{}", "<b>".repeat(300_000)), "a".to_owned(), Some(Truncation::Damaged)),
    ] {
        assert_eq!(pages(urlset(&format!("<url>{entry}</url>"))), (expected, cut));
    }
}

#[test]
#[ignore = "needs the public test sets in SEINE_TEST_DATA"]
fn the_public_set_of_sitemaps() {
    let data = std::env::var_os("SEINE_TEST_DATA").expect("SEINE_TEST_DATA is not set");
    let file = |name: &str| std::fs::read(Path::new(&data).join("sitemaps").join(name)).unwrap();
    let expected: serde_json::Map<_, _> = serde_json::from_slice(&file("expected.json")).unwrap();
    assert!(!expected.is_empty());
    for (name, count) in expected {
        let sitemap = read(&file(&name)).expect(&name);
        assert_eq!(count, sitemap.pages.len() + sitemap.sitemaps.len(), "{name}");
        assert_eq!(sitemap.cut, None, "{name}");
    }
}
