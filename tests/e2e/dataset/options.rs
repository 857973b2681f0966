//! Selectors, modes and fields, in a crawl and in a replay.

use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::*;

const PRODUCT: &str = "<title>Kettle | Shop</title><meta name=description content='It boils.'><link rel=license href=/terms>\
    <script type=application/ld+json>{\"@type\":\"Article\",\"author\":\"Ada\",\"datePublished\":\"2026-01-31\"}</script>\
    <nav><a href=/empty>Menu</a></nav><main><h1>Kettle</h1><p>Holds 10<sup>3</sup> ml, says <a href=/empty>the maker</a>.\
    <p class=price><del>€20</del> €10<ul><li>Steel<li>Glass</ul></main>";

fn shop() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/" => Reply::html(PRODUCT),
        "/empty" => Reply::html("<title>Empty</title><nav><a href=/>Home</a></nav><footer>Shop</footer>"),
        _ => Reply::status(404),
    })
}

#[test]
fn each_option_works_in_a_crawl_and_in_a_replay_without_a_request() {
    let site = shop();
    let home = site.url("/");
    let options =
        "--select main --drop ul --no-markdown-links --field price=.price --field parts[]=li --field next=a@href";
    let crawled = Seine::new().crawl(&format!("{home} {options}"));
    let row = crawled.row(&home);
    assert_eq!(row["text"], "# Kettle\n\nHolds 10^3 ml, says the maker.\n\n~~€20~~ €10");
    assert_eq!(row["fields"], json!({ "price": "€20 €10", "parts": ["Steel", "Glass"], "next": site.url("/empty") }));
    let metadata =
        ["title", "headline", "description", "author", "published", "license", "words"].map(|name| &row[name]);
    assert_eq!(
        json!(metadata),
        json!(["Kettle | Shop", "Kettle", "It boils.", "Ada", "2026-01-31", site.url("/terms"), 9])
    );
    assert_eq!(crawled.row(&site.url("/empty"))["reason"], "no_text: nothing in the page matches `select`");
    assert_eq!(crawled.warnings(), "no_text");

    let seine = Seine::new();
    let plain = seine.crawl(&home);
    assert_eq!(
        json!(["text", "words", "author", "fields"].map(|name| &plain.row(&home)[name])),
        json!([null, null, null, null])
    );
    let requests = site.request_count();
    seine.run(&format!("replay pages {options}")).exits(0).says("2 rows changed");
    let replayed = seine.rows("");
    for name in ["text", "fields", "author", "json_ld", "words", "text_digest", "simhash"] {
        assert_eq!(replayed.row(&home)[name], row[name], "{name}");
    }
    seine.run("replay pages --extract text").exits(0);
    assert_eq!(seine.rows("").verdict(&site.url("/empty")), ("fetched", "no_text"));
    seine.run("replay pages --extract text --extract-mode all").exits(0);
    assert_eq!(seine.rows("").row(&site.url("/empty"))["text"], "Home\n\nShop");
    seine.run("replay pages --field name=h1").exits(0);
    let row = seine.rows("").row(&home).clone();
    assert_eq!(json!([row["fields"], row["text"], row["author"]]), json!([{ "name": "Kettle" }, null, "Ada"]));
    assert_eq!(site.request_count(), requests);
}

#[test]
fn a_bad_selector_is_refused_by_name_before_any_request() {
    let site = shop();
    let seine = Seine::new();
    for (options, words) in [
        ("--select main --select div[", "select: `div[` is no CSS selector"),
        ("--drop p:contains(a)", "drop: `p:contains(a)`"),
        ("--field price=..price", "the field `price`: `..price`"),
        ("--field .price", "as NAME=SELECTOR"),
        ("--field a.b=p", "`a.b` is no name for a field"),
        ("--extract-mode most", "choose precision, balanced, recall or all"),
        ("--robots-tokens GPTBot/1.0", "robots_tokens"),
    ] {
        seine.run(&format!("crawl {} --allow-private {options}", site.url("/"))).exits(2).says(words);
    }
    assert!(!seine.path("seine-data").exists());
    let api = Api::serve(&seine);
    let job = json!({ "seeds": [site.url("/")], "fields": { "price": "p >" } });
    api.call_with("POST /v1/jobs", job).is_problem(400, "the field `price`: `p >` is no CSS selector");
    assert_eq!(site.request_count(), 0);
}

#[test]
fn text_and_fields_come_from_the_rendered_page() {
    let script = "<div id=app></div><script>app.innerHTML = '<h1>Built</h1><p class=price>9</p>'</script>";
    let site = Site::new(move |request| if request.path == "/" { Reply::html(script) } else { Reply::status(404) });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("{} --render always --extract text --field price=.price", site.url("/")));
    let row = rows.row(&site.url("/"));
    assert_eq!(json!([row["text"], row["fields"]]), json!(["Built\n\n9", { "price": "9" }]));
    let followed = super::json_lines(&seine.run("export --follow --kind page").exits(0).stdout);
    assert_eq!(json!([followed.len(), followed[0]["text"], followed[0]["rendered"]]), json!([1, row["text"], true]));
}
