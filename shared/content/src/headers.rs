//! Links in a response's headers: `Link` (RFC 8288) and `Refresh`.

use seine_model::message::Page;
use seine_model::url;

use crate::directives::{is_prompt_refresh, refresh_target};
use crate::resolve::cut_if_too_long;
use crate::scan::{has_rel, is_api_copy, is_followed};

#[derive(Default)]
pub struct HeaderLinks {
    pub urls: Vec<String>,
    pub canonical: Option<String>,
    /// Where a refresh sends the reader within seconds. Unless that is the page itself, it is among `urls` too.
    pub moves_to: Option<String>,
}

impl HeaderLinks {
    /// Headers come before any `<base>`, and so are resolved against the page's own URL.
    pub fn of(page: &Page) -> Self {
        let resolve = |target: &str| url::resolve_location(&page.url, target.as_bytes()).map(cut_if_too_long);
        let mut found = Self::default();
        for header in page.headers("link").map(url::escape_non_ascii) {
            for (target, parameters) in links(&header) {
                let rels = parameter(parameters, "rel").unwrap_or_default();
                let is_for_programs =
                    has_rel(rels, "alternate") && parameter(parameters, "type").is_some_and(is_api_copy);
                if !is_followed(rels) || is_for_programs {
                    continue;
                }
                let Some(url) = resolve(target) else { continue };
                // Section 3.2: with an anchor, it tells of another resource.
                if has_rel(rels, "canonical") && parameter(parameters, "anchor").is_none() {
                    found.canonical.get_or_insert_with(|| url.clone());
                }
                found.urls.push(url);
            }
        }
        for header in page.headers("refresh").map(url::escape_non_ascii) {
            let target = refresh_target(&header).and_then(resolve);
            if is_prompt_refresh(&header) {
                found.moves_to.get_or_insert_with(|| target.clone().unwrap_or_else(|| page.url.clone()));
            }
            found.urls.extend(target);
        }
        found
    }
}

/// Section 3: each target, with its parameters. A comma or a semicolon may be within `<>` or quotes.
fn links(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (target, after) = rest.split_once('<')?.1.split_once('>')?;
        let parameters = split_unquoted(after, ',').next()?;
        rest = &after[parameters.len()..];
        Some((target, parameters))
    })
}

/// Section 3.3: only the first of a name counts.
fn parameter<'a>(parameters: &'a str, wanted: &str) -> Option<&'a str> {
    let mut pairs = split_unquoted(parameters, ';').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
    Some(value.trim().trim_matches(['"', '\'']))
}

/// RFC 9110, 5.6.4: splits where `separator` is not within a quoted string.
pub fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    text.split(move |c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        c == separator && !is_quoted
    })
}
