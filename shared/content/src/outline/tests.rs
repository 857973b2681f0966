use super::scan::OutlineScan;

#[test]
fn each_reference_is_named_as_what_it_is() {
    for (html, expected) in [
        ("<a href=a>x</a><a name=b></a><area href=c>", "link a, link c"),
        ("<iframe src=a></iframe><meta http-equiv=Refresh content='0;url=b'>", "frame a, refresh b"),
        ("<link rel=Canonical href=a><link rel=alternate hreflang=de href=b>", "canonical a, hreflang b"),
        ("<link rel=next href=a><link rel=pingback href=b>", "related a"),
        ("<link rel='alternate stylesheet' href=a><link rel='shortcut icon' href=b>", "style a, image b"),
        ("<picture><source srcset='a 2x'><img src=data:, data-src=b></picture>", "image a, image b"),
        ("<video><source src=a></video><script src=b></script>", "media a, script b"),
        ("<style>p { background: url(a) }</style><p style='background: url(b)'>", "asset a, asset b"),
        ("<noscript><a href=a></a></noscript><script>'<a href=b>'</script><img src=''>", "link a"),
    ] {
        let references = OutlineScan::default().run(html).0.references;
        let named: Vec<_> = references.iter().map(|it| format!("{} {}", it.kind.name(), it.url)).collect();
        assert_eq!(named.join(", "), expected, "{html}");
    }
}

#[test]
fn a_link_has_its_text_or_the_words_that_replace_it() {
    for (html, expected) in [
        ("<a href=a title=t> One<br>two &amp; <b>three</b></a> four", Some("One two & three")),
        ("<a href=a><img src=b alt=Picture></a>", Some("Picture")),
        ("<a href=a aria-label=Label><img alt=Picture></a>", Some("Label")),
        ("<a href=a>Unclosed", Some("Unclosed")),
        ("<a href=a><a href=b>Other", None),
    ] {
        assert_eq!(OutlineScan::default().run(html).0.references[0].text.as_deref(), expected, "{html}");
    }
}

#[test]
fn only_an_image_that_says_nothing_of_itself_lacks_alt() {
    for (html, expected) in [
        ("<img src=a srcset='b 2x'>", 1),
        ("<img src=data:, data-src=a>", 1),
        ("<img src=a alt><img src=b alt=B><img src=c role=presentation><img src=d aria-hidden=true>", 0),
        ("<img><link rel=icon href=a>", 0),
    ] {
        assert_eq!(
            OutlineScan::default().run(html).0.references.iter().filter(|it| it.lacks_alt).count(),
            expected,
            "{html}"
        );
    }
}

#[test]
fn an_empty_heading_or_description_is_none() {
    let (outline, _) = OutlineScan::default().run("<meta name=description content=' '><h1> <b></b></h1>Text");
    assert_eq!((outline.description, outline.main_headings), (None, 0));
    let (outline, _) =
        OutlineScan::default().run("<meta name=Description content='a\n b'><h1>A <b>B</b></h1><h1><img src=a>");
    assert_eq!((outline.description.as_deref(), outline.main_headings), (Some("a b"), 2));
}
