//! Other crates' extraction, printed as `seine extract --json` prints it.
//!
//! usage: peers dom_smoothie|rs-trafilatura FILE URL [FILE URL…]

use serde_json::{Value, json};

fn by_dom_smoothie(html: &str, url: &str) -> Option<Value> {
    let config = dom_smoothie::Config { text_mode: dom_smoothie::TextMode::Formatted, ..Default::default() };
    let article = dom_smoothie::Readability::new(html, Some(url), Some(config)).ok()?.parse().ok()?;
    let text = &*article.text_content;
    Some(json!({ "text": text, "title": article.title, "author": article.byline, "published": article.published_time }))
}

fn by_rs_trafilatura(html: &str, url: &str) -> Option<Value> {
    let options = rs_trafilatura::Options { url: Some(url.to_owned()), ..Default::default() };
    let result = rs_trafilatura::extract_with_options(html, &options).ok()?;
    let (text, found) = (result.content_text, result.metadata);
    let published = found.date.map(|date| date.to_string());
    Some(json!({ "text": text, "title": found.title, "author": found.author, "published": published }))
}

fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let extract = if arguments[0] == "dom_smoothie" { by_dom_smoothie } else { by_rs_trafilatura };
    for [file, url] in arguments[1..].as_chunks().0 {
        let html = std::fs::read_to_string(file)?;
        let row = std::panic::catch_unwind(|| extract(&html, url)).ok().flatten();
        println!("{}", row.unwrap_or(json!({})));
    }
    Ok(())
}
