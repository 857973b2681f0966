//! Whether a page is to be rendered, as far as the page itself and its job's options say. It does no I/O.

use std::collections::BTreeSet;

use seine_content::rendered::{self, Scripts};
use seine_model::job::{JobOptions, RenderMode};
use seine_model::message::Page;
use seine_model::row::{ParseResult, ReasonCode};
use seine_model::url::{self, Kind, Url};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Debug, PartialEq)]
pub enum RenderChoice {
    /// With the reason.
    Never(&'static str),
    Certain(&'static str),
    /// Samples of its shape decide. Its shapes go from the finest to the coarsest.
    ByShape(Vec<String>),
}

/// `None` unless the response is the content of a page.
pub fn choose(page: &Page, plain: &ParseResult, options: &JobOptions, max_decoded: usize) -> Option<RenderChoice> {
    let is_content = (200..300).contains(&page.facts.status) && seine_content::bot_wall(page).is_none();
    if page.lineage.kind != Kind::Page || !is_content {
        return None;
    }
    let url = url::parse(&page.url)?;
    let patterns = &options.render_include;
    if !patterns.is_empty() && !patterns.iter().any(|pattern| pattern.matches(&url)) {
        return Some(RenderChoice::Never("it matches no pattern of render_include"));
    }
    let is_forced = options.render_mode() == RenderMode::Always;
    let is_shell = plain.reason.as_ref().is_some_and(|reason| reason.is(ReasonCode::NeedsJavascript));
    Some(match rendered::scripts_of(page, max_decoded) {
        Scripts::NotHtml => RenderChoice::Never("it is not HTML"),
        _ if is_forced && patterns.is_empty() => RenderChoice::Certain("the job renders every page"),
        _ if is_forced => RenderChoice::Certain("it matches a pattern of render_include"),
        _ if is_shell => RenderChoice::Certain("it is empty until a script runs"),
        _ if url::route(&page.url).is_some() => RenderChoice::Certain("only a script shows what its #route names"),
        Scripts::None => RenderChoice::Never("it has no script"),
        Scripts::WithTraits(traits) => RenderChoice::ByShape(shapes(&url, &traits)),
    })
}

/// Pages have the same shape if their URLs and their scripts are alike. A site with very many shapes falls back on the
/// scripts alone, and then on one shape for all, so that sampling does not come to render every page.
fn shapes(url: &Url, traits: &BTreeSet<String>) -> Vec<String> {
    let site = url::domain(url).to_owned();
    let scripts = format!("{site} {traits:?}");
    let scripts_and_url = format!("{scripts} {}", url_shape(url));
    [scripts_and_url, scripts, site].iter().map(|shape| format!("{:016x}", xxh3_64(shape.as_bytes()))).collect()
}

/// The host, the first folder without its digits, the depth, and the names in the query.
fn url_shape(url: &Url) -> String {
    let segments: Vec<&str> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
    let folder = if segments.len() > 1 { segments[0].replace(char::is_numeric, "") } else { String::new() };
    let parameters: BTreeSet<_> = url.query_pairs().map(|(name, _)| name).collect();
    format!("{} {folder} {} {parameters:?}", url::site(url), segments.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_that_differ_only_in_names_and_numbers_have_one_shape() {
        let is_alike = |first: &str, second: &str| {
            let shape = |path| url_shape(&url::parse(&format!("https://a.com{path}")).unwrap());
            shape(first) == shape(second)
        };
        assert!(is_alike("/blog/first", "/blog/second/"));
        assert!(is_alike("/about", "/contact"));
        assert!(is_alike("/2024/a?p=1&q=2", "/2025/b?q=3&p=4"));
        assert!(!is_alike("/blog/first", "/shop/first"));
        assert!(!is_alike("/", "/about"));
        assert!(!is_alike("/list", "/list?page=2"));
    }
}
