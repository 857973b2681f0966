//! What counts as content on each kind of page.

use seine_model::job::{Extract, ExtractMode, ExtractRules};

use super::extract;

/// Each word in capitals stands for a paragraph. Gives the words in capitals that the text has.
fn kept(html: &str, mode: ExtractMode) -> String {
    let filler =
        " goes on for long enough to be a real sentence, and says a good deal more than any label or name would.";
    let html = html.replace("…", &filler.repeat(3));
    let text = extract(&html, Extract::Text, &ExtractRules { mode, ..ExtractRules::default() }).text.unwrap();
    let is_in_capitals = |word: &&str| word.len() > 2 && word.bytes().all(|letter| letter.is_ascii_uppercase());
    text.split(|letter: char| !letter.is_alphabetic()).filter(is_in_capitals).collect::<Vec<_>>().join(" ")
}

const ARTICLE: &str = "<meta property=og:type content=article><nav>MENU</nav><main><article><h1>HEADLINE</h1>\
    <div class=byline>BYLINE</div><p>FIRST…<figure><img src=a><figcaption>CAPTION</figcaption></figure>\
    <p>Read also: <a href=/a>POINTER to a story about something else entirely</a><h2>Related work</h2><p>SECOND…<p>THIRD…</p>\
    <div><h3>NEWSLETTER</h3><input type=email></div><ul class=tags><li>TAG</ul>\
    <div><div><a href=/b><h3>TEASER</h3></a>b</div><div><a href=/c><h3>TEASER</h3></a>c</div></div></article>\
    <div class=comments><p>COMMENT…</div></main><footer>FOOTER</footer>";

#[test]
fn an_article_in_each_mode() {
    assert_eq!(kept(ARTICLE, ExtractMode::Balanced), "HEADLINE FIRST SECOND THIRD");
    assert_eq!(kept(ARTICLE, ExtractMode::Precision), "HEADLINE FIRST SECOND THIRD");
    let doubtful = "HEADLINE BYLINE FIRST CAPTION POINTER SECOND THIRD NEWSLETTER TAG TEASER TEASER COMMENT";
    assert_eq!(kept(ARTICLE, ExtractMode::Recall), doubtful);
    assert_eq!(kept(ARTICLE, ExtractMode::All), format!("MENU {doubtful} FOOTER"));
}

#[test]
fn an_article_ends_with_its_body() {
    let body = "<div class=article-body><p>FIRST…<p>SECOND…<p>THIRD…</div>";
    let headline =
        "<h1>HEADLINE that is so long that it would pass for a sentence of the text, as many in the news are</h1>";
    for (html, expected) in [
        (format!("{headline}{body}<div><p>TICKER…</div>"), ""),
        (format!("<div class=row>{headline}{body}</div><div class=row><p>TICKER…</div>"), ""),
        (format!("<div class=row>{headline}{body}</div><div class=row><div class=article-body><p>REST…"), " REST"),
    ] {
        let html = format!("<meta property=og:type content=article>{html}");
        assert_eq!(kept(&html, ExtractMode::Balanced), format!("HEADLINE FIRST SECOND THIRD{expected}"), "{html}");
    }
}

#[test]
fn precision_leaves_out_what_a_page_of_no_kind_keeps() {
    let html = "<h1>TITLE</h1><div class=author>NAME</div><p>FIRST…<p>SECOND…<ul><li><a href=a>LINK</a></ul>";
    assert_eq!(kept(html, ExtractMode::Balanced), "TITLE NAME FIRST SECOND LINK");
    assert_eq!(kept(html, ExtractMode::Precision), "TITLE FIRST SECOND");
}

#[test]
fn a_name_that_all_the_text_has_is_no_sign_of_clutter() {
    let html = "<meta property=og:type content=article><h1>TITLE</h1><p>FIRST…<p class=subscribe>SECOND…\
        <p class=subscribe>THIRD…<p class=subscribe>FOURTH…</p><div class=subscribe>BUTTON</div>";
    assert_eq!(kept(html, ExtractMode::Balanced), "TITLE FIRST SECOND THIRD FOURTH");
}

#[test]
fn a_thread_has_each_post_under_its_author() {
    let post = |author: &str, text: &str| {
        format!(
            "<div class=comment><div class=side><a class=username href=/u>{author}</a><dl><dt>JOINED<dd>2020</dl></div>\
             <div class=text>{text}</div><div class=signature>SIGNATURE…</div><div class=actions>LIKE</div></div>"
        )
    };
    let posts =
        [post("ADA", "QUESTION…"), post("BOB", "<blockquote>QUESTION…</blockquote>ANSWER…"), post("EVE", "THANKS")];
    let html = format!(
        "<div itemscope itemtype=https://schema.org/DiscussionForumPosting><h1>TOPIC</h1>{}</div>",
        posts.concat()
    );
    assert_eq!(kept(&html, ExtractMode::Balanced), "TOPIC ADA QUESTION BOB ANSWER EVE THANKS");
}

#[test]
fn a_manual_keeps_its_short_lines_and_its_lists_of_links() {
    let html = "<meta name=generator content='DocBook XSL'><div class=navheader><a href=a>PREV</a></div>\
        <div id=SQL-COMMENT><div><h2>TITLE</h2></div><div class=list><p>FIRST…<p>SECOND…<p>THIRD…</div>\
        <div><h2>Related</h2><a href=a>ONE</a> <a href=b>TWO</a> <a href=c>SIX</a></div></div>";
    assert_eq!(kept(html, ExtractMode::Balanced), "TITLE FIRST SECOND THIRD ONE TWO SIX");
}

#[test]
fn what_only_looks_like_clutter_stays() {
    for part in [
        "<h2>Recommended dose</h2><ul><li>KEPT 500 mg</ul>",
        "<h2>People who should not take it</h2><p>KEPT from those who are pregnant. See <a href=/a>this</a>.</p>",
        "<h2>Most popular names</h2><table><tr><th>KEPT<th>n<tr><td><a href=/a>Olivia Louise</a><td>2</table>",
        "<h2>Comments in Python</h2><pre>KEPT</pre>",
        "<div><h2>Ingredients</h2><div>KEPT eggs</div></div>",
        "<div><p>KEPT correction: it was 5, not 50.</p></div>",
        "<div class=social-embed><blockquote>KEPT</blockquote></div>",
        "<blockquote><p>a</p><footer>KEPT</footer></blockquote>",
        "<figure><table><tr><th>a<th>b<tr><td>1<td>2</table><figcaption>KEPT</figcaption></figure>",
        "<p>He gave <span class=credit>KEPT</span> to her.",
        "<p>Click <button>KEPT</button> now.",
        "<div class=menu><h2>Dinner</h2><ul><li>KEPT</ul></div>",
        "<div class=cookie-table><table><tr><th>KEPT<th>b<tr><td>1<td>2</table></div>",
        "<div><div><h3><a href=https://shop.test/1>KEPT</a></h3><p>…</div><div><h3><a href=https://shop.test/2>b</a></h3><p>…</div></div>",
    ] {
        let html =
            format!("<meta property=og:type content=article><article><h1>Cookies</h1>{}{part}", "<p>…</p>".repeat(4));
        assert_eq!(kept(&html, ExtractMode::Balanced), "KEPT", "{part}");
    }
}

#[test]
fn an_articles_lead_and_footnotes_belong_to_it() {
    let start = "<meta property=og:type content=article><article><header><h1>HEADLINE</h1><p class=standfirst>LEAD…</header>\
        <div class=article-body><p>FIRST…<p>SECOND…<p>THIRD…</div>";
    assert_eq!(kept(start, ExtractMode::Balanced), "HEADLINE LEAD FIRST SECOND THIRD");
    let with_notes = format!("{start}<section class=footnotes><ol><li>NOTE</ol></section>");
    assert_eq!(kept(&with_notes, ExtractMode::Balanced), "HEADLINE LEAD FIRST SECOND THIRD NOTE");
}

#[test]
fn a_product_keeps_its_price_and_each_variants_list() {
    let html = "<meta property=og:type content=product><h1>KETTLE</h1><div><b class=price>PRICE</b><input name=qty></div><p>…</p>\
        <ul><li>SAFE in the dishwasher's top rack<li>1 l</ul><ul><li>SAFE in the dishwasher's top rack<li>2 l</ul>";
    assert_eq!(kept(html, ExtractMode::Balanced), "KETTLE PRICE SAFE SAFE");
}
