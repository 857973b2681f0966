use super::*;

/// It has every URL of example.com, but for those that are gone.
struct Paths;

impl LocalPaths for Paths {
    fn find(&mut self, url: &str) -> Option<String> {
        let path = url.strip_prefix("https://example.com/").filter(|path| !path.contains("gone"))?;
        Some(format!("copy/{}", path.replace('?', "@")))
    }

    fn missing(&mut self, _url: &str) -> String {
        "missing".to_owned()
    }
}

fn changed(body: &[u8], syntax: Syntax, content_type: &str) -> Vec<u8> {
    relink(body, syntax, Some(content_type), &"https://example.com/a/b".parse().unwrap(), &mut Paths)
}

#[test]
fn each_kind_of_url_in_a_page_leads_into_the_copy() {
    for (html, expected) in [
        ("<A HREF=/x?a=1&amp;b=2#top class=k>", "<A href=\"copy/x@a=1&amp;b=2#top\" class=k>"),
        (
            "<a href='gone'><a href=//other.example/>",
            "<a href=\"https://example.com/a/gone\"><a href=\"https://other.example/\">",
        ),
        ("<a href=#top><a href=mailto:a@b><img src=data:,x>", "<a href=#top><a href=mailto:a@b><img src=data:,x>"),
        (
            "<img src=gone.png><iframe src=//other.example/></iframe>",
            "<img src=\"missing\"><iframe src=\"missing\"></iframe>",
        ),
        ("<img srcset='1.png 1x, /2.png 2x'/>", "<img srcset=\"copy/a/1.png 1x, copy/2.png 2x\"/>"),
        ("<img src=c><base href=/d/ target=_top>", "<img src=\"copy/d/c\"><base  target=_top>"),
        ("<link rel=stylesheet href=s integrity=x crossorigin>", "<link rel=stylesheet href=\"copy/a/s\"  >"),
        ("<link rel=preconnect href=//cdn.example>", "<link rel=preconnect >"),
        ("<meta http-equiv=Content-Security-Policy content='x'>", "<meta http-equiv=Content-Security-Policy >"),
        ("<meta http-equiv=refresh content='0; url=/x'>", "<meta http-equiv=refresh content=\"0; url=copy/x\">"),
        ("<p style='background:url(/i)'>", "<p style=\"background:url(&quot;copy/i&quot;)\">"),
        ("<style>@import '/s';</style><!-- <a href=/x> -->", "<style>@import \"copy/s\";</style><!-- <a href=/x> -->"),
        ("<noscript><img src=/i></noscript>", "<noscript><img src=\"copy/i\"></noscript>"),
        ("<iframe srcdoc='<img src=/i>'></iframe>", "<iframe srcdoc=\"&lt;img src=&quot;copy/i&quot;&gt;\"></iframe>"),
        (
            "<script>import '/m.js'; x = '<a href=/x>'</script>",
            "<script>import './copy/m.js'; x = '<a href=/x>'</script>",
        ),
        (r#"<script>x = "https:\/\/example.com\/e.js?v=1"</script>"#, r#"<script>x = "./copy/e.js@v=1"</script>"#),
        ("<iframe src=file:///etc/passwd></iframe>", "<iframe src=\"about:blank\"></iframe>"),
    ] {
        assert_eq!(String::from_utf8(changed(html.as_bytes(), Syntax::Html, "text/html")).unwrap(), expected);
    }
}

#[test]
fn a_style_sheet_keeps_its_other_bytes() {
    let css = b"/* \xe9 */ @import url( 'c.css' ); a { b: url(/f.svg#x) format('svg'), url(data:,x) }";
    let expected =
        b"/* \xe9 */ @import url( \"copy/a/c.css\" ); a { b: url(\"copy/f.svg#x\") format('svg'), url(data:,x) }";
    assert_eq!(changed(css, Syntax::Css, "text/css"), expected);
}

#[test]
fn a_page_names_its_encoding_without_its_header() {
    let declared = b"<meta charset=windows-1251>\xc4\xe0";
    assert_eq!(changed(declared, Syntax::Html, "text/html"), declared);
    let named = changed(b"<!DOCTYPE html><p>\xc4\xe0", Syntax::Html, "text/html; charset=windows-1251");
    assert_eq!(named, b"<!DOCTYPE html><meta charset=\"windows-1251\"><p>\xc4\xe0");
    // Its scripts need the name, although the page is plain ASCII.
    assert_eq!(changed(b"<p>", Syntax::Html, "text/html; charset=utf-8"), b"<meta charset=\"UTF-8\"><p>");
    let misdeclared = "<meta charset=iso-8859-1>é";
    let expected = format!("<meta charset=\"UTF-8\">{misdeclared}");
    assert_eq!(changed(misdeclared.as_bytes(), Syntax::Html, "text/html; charset=utf-8"), expected.as_bytes());
    assert_eq!(changed(b"\xff\xfe\xe9\0", Syntax::Html, "text/html"), "\u{feff}é".as_bytes());
}

#[test]
fn an_svg_file_stays_xml() {
    let svg = "<?xml version='1.0'?><svg viewBox='0 0 1 1'><image xlink:href='/i'/><style><![CDATA[a{b:url(/f)}]]></style></svg>";
    let expected = svg.replace("'/i'", "\"copy/i\"").replace("(/f)", "(\"copy/f\")");
    assert_eq!(changed(svg.as_bytes(), Syntax::Xml, "image/svg+xml"), expected.as_bytes());
}

/// A second pass finds only paths within the copy, so the first has changed every URL that either can see.
#[test]
fn any_mixture_of_markup_is_changed_without_a_panic_and_whole() {
    struct Counting(usize);
    impl LocalPaths for Counting {
        fn find(&mut self, url: &str) -> Option<String> {
            self.0 += usize::from(url.starts_with("https://example.com/old"));
            Some("new".to_owned())
        }

        fn missing(&mut self, _url: &str) -> String {
            unreachable!()
        }
    }
    let pieces: Vec<&str> =
        "<a href=|<img srcset=|<p style=|<style>|</style>|<script>|</script>|<noscript>|<svg>|<![CDATA[|\
        <iframe srcdoc=|>|'|\"|`|${|}|\\|/|/*|[| |é|,|url(|)|@import |import |import(|/old|/old|&amp;|\n"
            .split('|')
            .collect();
    let url = "https://example.com/".parse().unwrap();
    let mut random = fastrand::Rng::with_seed(19);
    let mut found = 0;
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for syntax in [Syntax::Html, Syntax::Css, Syntax::Script] {
            let mut first = Counting(0);
            let once = relink(text.as_bytes(), syntax, Some("text/html; charset=utf-8"), &url, &mut first);
            let mut second = Counting(0);
            relink(&once, syntax, None, &url, &mut second);
            assert_eq!(second.0, 0, "{text:?} as {syntax:?} has become {:?}", String::from_utf8_lossy(&once));
            found += first.0;
        }
    }
    assert!(found > 100, "{found}");
}
