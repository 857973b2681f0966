//! What a user's selectors do.

use seine_model::job::{Extract, ExtractRules};
use serde_json::{Value, json};

use super::extract;
use crate::Rules;

const PAGE: &str = "<title>T</title><meta name=sku content=A1><nav><a href=/a>a</a> <a href=mailto:b@c.test>b</a></nav>\
    <main><p id=one>c <b itemprop=price>9 <i>€</i></b><p class='x y'>d <a href=e><img src=f alt=f>g</a></p><p hidden>h</p></main>";

fn rules(written: Value) -> ExtractRules {
    serde_json::from_value(written).unwrap()
}

#[test]
fn select_drop_and_links() {
    for (written, expected) in [
        (json!({ "select": ["nav", "#one"], "markdown_links": false }), "a b\n\nc **9 *€***"),
        (json!({ "select": ["main, main p"], "drop": ["b", "p:has(img)"] }), "c\n\nh"),
        (json!({ "select": ["nav > a:first-child + A"] }), "[b](mailto:b@c.test)"),
        (json!({ "drop": ["p:not(.y)"], "markdown_links": false }), "d g"),
        (json!({ "select": [".missing"] }), ""),
    ] {
        let content = extract(PAGE, Extract::Markdown, &rules(written.clone()));
        assert_eq!(
            (content.text.unwrap().as_str(), content.lacks_selected),
            (expected, expected.is_empty()),
            "{written}"
        );
    }
}

#[test]
fn fields() {
    let fields = json!({
        "price": "[itemprop=price]", "sku": "meta[name=sku]@content", "title": "title", "links[]": "main a, a[href='/a']@href",
        "mail": "a[href$='@c.test']", "class": "p@class", "none": "h1", "nones[]": "h1",
    });
    let expected = json!({
        "price": "9 €", "sku": "A1", "title": "T", "links": ["https://a.test/a", "https://a.test/dir/e"],
        "mail": "b", "class": "x y", "none": null, "nones": [],
    });
    assert_eq!(json!(extract(PAGE, Extract::Text, &rules(json!({ "fields": fields }))).extracted.fields), expected);
}

#[test]
fn a_bad_selector_is_refused_with_its_cause() {
    for (selector, cause) in [
        ("div[", "a `[` is never closed"),
        ("a[href='b]", "a `'` is never closed"),
        ("div >", "it ends too soon"),
        ("", "is missing"),
        ("a,,b", "is missing"),
        ("p:contains(a)", "Seine has no `:contains`"),
        ("p::text", "Seine has no `:text`"),
        (":is(a, ..b)", "no CSS selector"),
        ("//div", "XPath"),
        (&":not(".repeat(100_000), "over a selector's limit"),
    ] {
        let error = Rules::parse(&rules(json!({ "drop": ["a", selector] }))).err().unwrap().to_string();
        assert!(error.starts_with("drop: `") && error.contains(cause), "{error}");
    }
    let error = Rules::parse(&rules(json!({ "fields": { "price": "b@" } }))).err().unwrap().to_string();
    assert!(error.starts_with("the field `price`: "), "{error}");
}

#[test]
fn costly_matches_and_huge_fields_are_cut() {
    let many = "<p>a</p>".repeat(30_000);
    assert!(extract(&many, Extract::Text, &rules(json!({ "drop": ["h1 ~ p"] }))).is_cut);

    let nested = format!("{}{}", "<div>".repeat(200), "word ".repeat(100_000));
    let content = extract(&nested, Extract::Text, &rules(json!({ "fields": { "all[]": "div", "z": "div:empty" } })));
    assert!(
        content.is_cut && json!(content.extracted.fields).to_string().len() <= crate::fields::MAX_FIELD_BYTES + 100
    );
}
