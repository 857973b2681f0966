//! What a page says of itself, and what its words say of its text.

use seine_model::job::{Extract, ExtractRules};
use seine_model::row::Extracted;

fn extracted(html: &str) -> Extracted {
    super::extract(html, Extract::Markdown, &ExtractRules::default()).extracted
}

#[test]
fn json_ld_is_read_as_sites_write_it() {
    let found = extracted(
        r##"<script type="application/ld+json">/*<![CDATA[*/ {"@graph": [
            {"@type": "WebSite", "description": "The site"},
            {"@type": ["NewsArticle"], "author": [{"@id": "#a"}, "Bob O&#039;Neil"], "datePublished": "2026-01-31T23:30:00-08:00",
             "description": "Two
             lines", "license": "https://a.test/terms"},
            {"@type": "Person", "@id": "#a", "name": "Ada"}]} /*]]>*/</script>
        <script type="application/ld+json">{"broken</script><meta name=author content=Other>"##,
    );
    let values = [found.author, found.published, found.description, found.license].map(Option::unwrap);
    assert_eq!(values, ["Ada; Bob O'Neil", "2026-01-31", "Two lines", "https://a.test/terms"]);
    let blocks: serde_json::Value = serde_json::from_str(&found.json_ld.unwrap()).unwrap();
    assert_eq!((blocks.as_array().unwrap().len(), &blocks[0]["@graph"][2]["name"]), (1, &"Ada".into()));
}

#[test]
fn headlines_authors_and_licences() {
    let headline = |html| extracted(html).headline;
    assert_eq!(headline("<title>A long story | Paper</title><h1>Paper</h1>").unwrap(), "A long story");
    assert_eq!(headline("<title>Story - Paper</title><h1>Menu</h1><h1>The story<a>¶</a></h1>").unwrap(), "The story");
    assert_eq!(headline("<svg><title>Icon</title></svg>"), None);

    let author = |html| extracted(html).author;
    assert_eq!(author("<p class=byline>By <a href=/a>Ada Byron</a> | Editor").unwrap(), "Ada Byron");
    assert_eq!(author("<span class=author>Posted by Ada on Monday</span>").unwrap(), "Ada");
    assert_eq!(author("<meta property=article:author content=https://a.test/ada><footer><p class=author>Bob"), None);

    let license = |html| extracted(html).license;
    assert_eq!(license("<a rel='noopener license' href=/terms>a</a>").unwrap(), "https://a.test/terms");
    let link = "<a href=https://creativecommons.org/licenses/by/4.0/>CC</a>";
    assert_eq!((license(link), extracted(&format!("<footer>{link}")).license.is_some()), (None, true));
}

#[test]
fn dates() {
    for (written, expected) in [
        ("Posted on Sept. 3rd, 2026 at 10:00", Some("2026-09-03")),
        ("3. März 2026", Some("2026-03-03")),
        ("4 de marzo de 2026", Some("2026-03-04")),
        ("2026年3月4日", Some("2026-03-04")),
        ("04.03.2026", Some("2026-03-04")),
        ("03/24/2026", Some("2026-03-24")),
        ("03/04/2026", None),
        ("2026-02-30", None),
        ("yesterday", None),
    ] {
        assert_eq!(extracted(&format!("<time>{written}</time>")).published.as_deref(), expected, "{written}");
    }
}

#[test]
fn words_and_language() {
    let german =
        extracted("<html lang=en><p>Der Zug fährt heute nicht, weil auf der Strecke – wie so oft – gebaut wird.");
    assert_eq!((german.words, german.detected_language.as_deref()), (Some(14), Some("de")));
    let japanese = extracted("<p>今日はSeineの新しい説明を読みます。");
    assert_eq!((japanese.words, japanese.detected_language.as_deref()), (Some(15), Some("ja")));
    assert_eq!(extracted("<p>Kontakt").detected_language, None);
    let empty = extracted("<img src=a>");
    assert_eq!((empty.words, empty.detected_language, empty.text_digest, empty.simhash), (Some(0), None, None, None));
}

#[test]
fn one_text_has_one_identity_and_a_like_text_a_near_hash() {
    let mut random = fastrand::Rng::with_seed(18);
    let mut story = || (0..500).map(|_| format!("w{} ", random.u32(..2000))).collect::<String>();
    let [story, other] = [story(), story()];
    let original = extracted(&format!("<p><a href=/a>One</a> {story}"));
    let restyled = extracted(&format!("<div><b>One</b>\n {story}"));
    assert_eq!((&original.text_digest, original.simhash), (&restyled.text_digest, restyled.simhash));

    let distance = |html: String| (extracted(&html).simhash.unwrap().0 ^ original.simhash.unwrap().0).count_ones();
    assert_ne!(extracted(&format!("<p>Two {story}")).text_digest, original.text_digest);
    assert!(distance(format!("<p>Two {story}")) <= 5);
    assert!(distance(format!("<p>One {other}")) > 20);
}

#[test]
fn what_only_looks_like_metadata_is_passed_over() {
    for (html, author, published) in [
        ("<div id=comments><b class=author>Troll</b><time datetime=2024-05-06></time></div>", None, None),
        ("<aside><b class=author>Bob Other</b><time datetime=2024-05-06></time></aside>", None, None),
        ("<b class=username>Sign In</b>", None, None),
        ("<meta name=author content='Von Miller'>", Some("Von Miller"), None),
        ("<p class=byline>Ann Lee March 25, 2015", Some("Ann Lee"), Some("2015-03-25")),
        ("<p class=byline>By <a>Ann Lee</a> and <a>Bo Chan</a> in <a>News</a>", Some("Ann Lee; Bo Chan"), None),
        (
            "<p>Updated <time datetime=2024-06-01></time> Published <time datetime=2021-01-01></time>",
            None,
            Some("2021-01-01"),
        ),
    ] {
        let found = extracted(html);
        assert_eq!((found.author.as_deref(), found.published.as_deref()), (author, published), "{html}");
    }
    assert_eq!(extracted("<title>FAQ - Acme Widgets</title>").headline.unwrap(), "FAQ");
    assert_eq!(extracted("<h1>2<sup>32</sup> for $19<sup>99</sup></h1>").headline.unwrap(), "2^32 for $19.99");
    assert_eq!(extracted(&"ภาษาไทยดีๆ".repeat(50)).words, Some(100));
}
