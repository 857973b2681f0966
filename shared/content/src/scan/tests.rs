//! The scan against its oracle, the tree that html5ever builds.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use fastrand::Rng;
use flate2::read::GzDecoder;
use seine_html::dom;
use url::Url;

use super::*;
use crate::charset;
use crate::resolve::Resolver;

const ALL: Wanted =
    Wanted { regions: &[Region::Header, Region::Footer, Region::Hidden], assets: true, archival: false };

fn urls(scan: &Scan, hrefs: impl IntoIterator<Item = impl AsRef<str>>) -> BTreeSet<String> {
    let resolver = Resolver::new(Url::parse("http://a.com/f/").unwrap(), scan.base.as_deref(), UTF_8);
    hrefs.into_iter().filter_map(|href| resolver.resolve(href.as_ref())).collect()
}

fn assert_same(stream: &BTreeSet<String>, tree: &BTreeSet<String>, file: &Path) {
    let differing: Vec<&String> = stream.symmetric_difference(tree).collect();
    assert!(differing.is_empty(), "{file:?}: {differing:?}");
}

/// Only the tree normalises line endings.
fn noscripts(scan: &Scan) -> Vec<String> {
    scan.noscripts.iter().map(|html| html.replace('\r', "")).collect()
}

fn by_the_tree(html: &str, wanted: Wanted) -> Scan {
    tree::read(&dom::parse(html, |_| false).nodes, wanted)
}

#[test]
#[ignore = "needs the public test sets in SEINE_TEST_DATA"]
fn the_stream_reads_the_public_set_of_pages_as_the_tree_does() {
    let data = std::env::var_os("SEINE_TEST_DATA").expect("SEINE_TEST_DATA is not set");
    let mut pages = 0;
    let mut links = 0;
    for file in std::fs::read_dir(Path::new(&data).join("pages")).unwrap().map(|entry| entry.unwrap().path()) {
        let mut html = Vec::new();
        GzDecoder::new(&std::fs::read(&file).unwrap()[..]).read_to_end(&mut html).unwrap();
        let encoding = charset::detect(&html, None);
        let stream = stream::scan(&html, encoding, ALL, true).unwrap_or_else(|| panic!("it gives up on {file:?}"));
        let quick = stream::scan(&html, encoding, Wanted::default(), true).unwrap();
        let findings =
            |scan: &Scan| (scan.links.clone(), scan.base.clone(), scan.language.clone(), scan.title(), scan.robots);
        assert_eq!(findings(&quick), findings(&stream), "{file:?}");

        let tree = by_the_tree(&encoding.decode(&html).0, ALL);
        let stream_links = urls(&stream, stream.links.iter());
        assert_same(&stream_links, &urls(&tree, tree.links.iter()), &file);
        assert_same(&urls(&stream, &stream.assets), &urls(&tree, &tree.assets), &file);
        assert_eq!(stream.title(), tree.title(), "{file:?}");
        assert_eq!(stream.robots, tree.robots, "{file:?}");
        assert_eq!(noscripts(&stream), noscripts(&tree), "{file:?}");
        pages += 1;
        links += stream_links.len();
    }
    println!("{links} links on {pages} pages");
    assert!(pages >= 42 && links > 4000);
}

/// `@` stands for a new URL.
const LINKS: [&str; 12] = [
    "<a href=@>",
    "<A\nHREF = '@'>x</A>",
    "<a title='>' href=\"@&amp;a&copy=1&#38;b&lt\" href=second>",
    "<a/href=' @\n'/>",
    "<a x=\"href=no\"href=@>",
    "<a xlink:href=@>",
    "<area href=@>",
    "<iframe src=@></iframe>",
    "<link rel='x NEXT' href=@>",
    "<meta http-equiv=Refresh content='1; url=@'>",
    "<base href=/@/>",
    "<a href='é/@'>",
];
/// Each starts an element, which mostly gets its end tag.
const CONTAINERS: &str = "div p b table tr td select option template form object button h1 \
    script style title textarea xmp iframe noembed noframes noscript";
const NOISE: [&str; 24] = [
    "<p =\">",
    "<p a/='>",
    "<p a = '>",
    "<p a=b=\">",
    "<p = ='>",
    "<script>",
    "</SCRIPT/>",
    "<!--->",
    "<!--",
    "-->",
    "--!>",
    "<!-->",
    "<![CDATA[",
    "]]>",
    "<?x ",
    "<!doctype html>",
    "</",
    "< ",
    "\"",
    "</p>",
    "</br>",
    "<br/>",
    "</body></html>",
    "text",
];
/// Inline images as pages have them, the sloppy ones too.
const FOREIGN: [&str; 10] = [
    "<svg><title/><a href=@></a></svg>",
    "<svg><path d=a/><g/><svg></svg><style><a href=@></style></svg>",
    "<svg><p><xmp><a href=@></xmp>",
    "<svg><title>t</title><style>a{}</style><a href=@><path/></a></svg>",
    "<svg><foreignObject><a href=@>x</a><script>'<a href=@>'</script></foreignObject></svg>",
    "<svg><![CDATA[<a href=@>]]></svg>",
    "<math><mi><a href=@>x</a></mi></math>",
    "<svg><script><a href=@></a></script></svg>",
    "<div><svg/><script>'<a href=@>'</script></div>",
    "<span><svg><path></span><textarea><a href=@></textarea>",
];

fn generate(random: &mut Rng, depth: u32, html: &mut String) {
    for _ in 0..random.usize(1..6) {
        match random.u8(..12) {
            0..4 => html.push_str(&random.choice(LINKS).unwrap().replace('@', &format!("u{}", html.len()))),
            4 => html.push_str(&random.choice(FOREIGN).unwrap().replace('@', &format!("u{}", html.len()))),
            5..7 => html.push_str(random.choice(NOISE).unwrap()),
            _ if depth < 4 => {
                let name = random.choice(CONTAINERS.split(' ').collect::<Vec<_>>()).unwrap();
                html.extend(["<", name, ">"]);
                generate(random, depth + 1, html);
                if random.u8(..8) > 0 {
                    html.extend(["</", name, ">"]);
                }
            }
            _ => {}
        }
    }
}

#[test]
fn the_scan_reads_generated_pages_as_the_tree_does() {
    const PAGES: u64 = 5000;
    let mut streamed = 0;
    for seed in 0..PAGES {
        let mut html = String::new();
        generate(&mut Rng::with_seed(seed), 0, &mut html);
        let stream = stream::scan(html.as_bytes(), UTF_8, Wanted::default(), true);
        streamed += u64::from(stream.is_some());
        let ours = stream.unwrap_or_else(|| tree::scan(&html, Wanted::default()).unwrap());
        let tree = by_the_tree(&html, Wanted::default());
        assert_eq!(urls(&ours, ours.links.iter()), urls(&tree, tree.links.iter()), "seed {seed}: {html}");
    }
    assert!((PAGES / 2..PAGES).contains(&streamed), "{streamed}");
}

#[test]
fn the_tree_takes_over_with_all_that_the_stream_finds() {
    let page = "<html lang=de><title>A &amp;amp; B</title><base href=/b/><link rel=canonical href=c>\
        <meta name=robots content=noindex><style>a { b: url(s) }</style><header><a href=h></a></header>\
        <div id=footer><a href=f></a><p style='DISPLAY: none'><a href=x></a></div><img src=i><frame src=r>\
        <noscript><a href=n><img src=j></noscript>";
    let doubtful = format!("{page}<span><svg></span><script>'<a href=no>'</script>");
    assert!(stream::scan(doubtful.as_bytes(), UTF_8, ALL, true).is_none());
    let findings = |html: &str| {
        let scan = scan(html.as_bytes(), UTF_8, ALL);
        (
            scan.title(),
            scan.links,
            scan.assets,
            scan.links_in_regions,
            scan.base,
            scan.canonical,
            scan.language,
            scan.robots,
        )
    };
    let tree = findings(&doubtful);
    assert_eq!(findings(page), tree);
    assert_eq!(
        (tree.0.unwrap(), tree.1.iter().collect::<Vec<_>>().join(" "), tree.2.join(" ")),
        ("A &amp; B".into(), "c h f x r n".into(), "s i j".into())
    );

    let deep = format!("<select><xmp></xmp></select>{}<a href=deep>", "<div>".repeat(1000));
    assert_eq!(scan(deep.as_bytes(), UTF_8, ALL).links.iter().collect::<Vec<_>>(), ["deep"]);
}
