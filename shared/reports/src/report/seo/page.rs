//! The checks that need only the page itself.

use seine_content::outline::Outline;

use super::issue::{Finding, Issue};
use super::site::UrlId;

/// About where search engines cut them in their results.
const MOST_TITLE_CHARS: usize = 60;
const MOST_DESCRIPTION_CHARS: usize = 160;
const MOST_QUOTED_CHARS: usize = 200;

/// What harms a page's visitors, whether or not it is indexed.
pub fn in_any_page(id: UrlId, url: &str, outline: &Outline) -> Vec<Finding> {
    let mut findings = Vec::new();
    for reference in &outline.references {
        if reference.lacks_alt {
            findings.push(Issue::MissingAlt.at(id, &reference.url));
        }
        if reference.kind.is_loaded() && url.starts_with("https:") && reference.url.starts_with("http:") {
            findings.push(Issue::MixedContent.at(id, format!("{} {}", reference.kind.name(), reference.url)));
        }
    }
    findings
}

pub fn in_indexable_page(id: UrlId, title: Option<&str>, outline: &Outline) -> Vec<Finding> {
    let mut findings = Vec::new();
    match title {
        None => findings.push(Issue::MissingTitle.at(id, "no <title> has a text")),
        Some(title) => findings.extend(if_too_long(title, MOST_TITLE_CHARS).map(|why| Issue::LongTitle.at(id, why))),
    }
    match &outline.description {
        None => findings.push(Issue::MissingDescription.at(id, "no <meta name=\"description\"> has a text")),
        Some(description) => {
            let why = if_too_long(description, MOST_DESCRIPTION_CHARS);
            findings.extend(why.map(|why| Issue::LongDescription.at(id, why)));
        }
    }
    match outline.main_headings {
        0 => findings.push(Issue::MissingH1.at(id, "no <h1> has a text or an image")),
        1 => {}
        count => findings.push(Issue::MultipleH1.at(id, format!("it has {count}"))),
    }
    findings
}

fn if_too_long(text: &str, most_chars: usize) -> Option<String> {
    let length = text.chars().count();
    (length > most_chars).then(|| format!("{length} characters, where {most_chars} fit: {}", quoted(text)))
}

pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(MOST_QUOTED_CHARS) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
