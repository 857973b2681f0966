//! What a page or a style sheet needs to display, as it wrote the URLs.

use std::ops::Range;

use cssparser::{ParseError, Parser, ParserInput, Token as CssToken};
use seine_model::url;

use crate::scan::{MAX_LINKS, Tag};

const LOADED_RELS: [&str; 8] =
    ["stylesheet", "icon", "apple-touch-icon", "mask-icon", "manifest", "preload", "modulepreload", "image_src"];
const PAGE_EXTENSIONS: [&str; 5] = ["html", "htm", "php", "aspx", "jsp"];
/// Of one style sheet, as it is written.
pub const MAX_CSS_BYTES: usize = 16 << 20;
/// How deep blocks and functions in CSS are followed. Each level takes a frame of the stack.
const MAX_NESTING: u32 = 32;

pub struct CssUrl {
    /// Of the whole token, with its quotes or its `url()`.
    pub span: Range<usize>,
    pub href: String,
    pub is_quoted: bool,
}

/// The element's attributes that name one asset, and those that name several as `srcset` does.
pub fn attributes_of(element: &dyn Tag) -> (&'static [&'static str], &'static [&'static str]) {
    // `data-src` and `data-srcset` are what scripts for lazy loading copy into place.
    match element.name() {
        b"img" | b"source" => (&["src", "data-src"], &["srcset", "data-srcset"]),
        b"script" | b"audio" | b"track" | b"embed" | b"input" => (&["src"], &[]),
        b"video" => (&["src", "poster"], &[]),
        b"object" => (&["data"], &[]),
        b"image" | b"use" => (&["href", "xlink:href"], &[]),
        b"link" if element.get("rel").is_some_and(|rels| is_loaded(&rels)) => (&["href"], &["imagesrcset"]),
        _ => (&["background"], &[]),
    }
}

pub fn in_element(element: &dyn Tag) -> Vec<String> {
    let (single, sets) = attributes_of(element);
    let mut urls: Vec<String> = single.iter().filter_map(|name| element.get(name)).collect();
    for set in sets.iter().filter_map(|name| element.get(name)) {
        urls.extend(in_srcset(&set).take(MAX_LINKS + 1).map(str::to_owned));
    }
    if let Some(style) = element.get("style") {
        urls.extend(in_css(&style));
    }
    urls
}

/// Whether a browser loads a `<link>` with these relations.
pub fn is_loaded(rels: &str) -> bool {
    rels.to_ascii_lowercase().split_ascii_whitespace().any(|rel| LOADED_RELS.contains(&rel))
}

/// Whether a redirect stays on its origin, and goes from a file's name to what looks like a page's.
pub fn leads_to_a_page(from: &str, to: &str) -> bool {
    let is_file = |path: &str| {
        let name = path.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        name.rsplit_once('.').is_some_and(|(_, extension)| !PAGE_EXTENSIONS.contains(&extension))
    };
    let (from_origin, from_path) = url::split_origin(from);
    let (to_origin, to_path) = url::split_origin(to);
    from_origin == to_origin && is_file(from_path) && !is_file(to_path)
}

/// The HTML standard's "parse a srcset attribute": a comma ends a URL only if white space follows.
pub fn in_srcset(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let start = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == ',');
        let (url, after) = start.split_at(start.find(|c: char| c.is_ascii_whitespace()).unwrap_or(start.len()));
        let mut in_parentheses = false;
        let ends_descriptors = |c: char| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        };
        rest = if url.ends_with(',') { after } else { &after[after.find(ends_descriptors).unwrap_or(after.len())..] };
        Some(url.trim_end_matches(',')).filter(|url| !url.is_empty())
    })
}

pub fn in_css(css: &str) -> Vec<String> {
    located_in_css(css).into_iter().map(|url| url.href).collect()
}

pub fn located_in_css(css: &str) -> Vec<CssUrl> {
    let mut urls = Vec::new();
    in_css_block(&mut Parser::new(&mut ParserInput::new(css)), false, 0, &mut urls);
    urls
}

fn in_css_block(parser: &mut Parser, strings_are_urls: bool, nesting: u32, urls: &mut Vec<CssUrl>) {
    let mut at_rule = String::new();
    // One more than the limit shows that there are more.
    while urls.len() <= MAX_LINKS {
        parser.skip_whitespace();
        let start = parser.position().byte_index();
        let Ok(token) = parser.next().cloned() else { return };
        let span = start..parser.position().byte_index();
        match &token {
            CssToken::AtKeyword(name) => at_rule = name.to_ascii_lowercase(),
            CssToken::Semicolon | CssToken::CurlyBracketBlock => at_rule.clear(),
            _ => {}
        }
        // The URL of a namespace is only a name.
        if at_rule == "namespace" {
            continue;
        }
        let holds_urls = match token {
            CssToken::UnquotedUrl(url) => {
                urls.push(CssUrl { span, href: url.to_string(), is_quoted: false });
                continue;
            }
            CssToken::QuotedString(url) => {
                if strings_are_urls || at_rule == "import" {
                    urls.push(CssUrl { span, href: url.to_string(), is_quoted: true });
                }
                continue;
            }
            CssToken::Function(name) => {
                ["url", "src", "image-set", "-webkit-image-set"].contains(&&*name.to_ascii_lowercase())
            }
            CssToken::CurlyBracketBlock | CssToken::ParenthesisBlock | CssToken::SquareBracketBlock => false,
            _ => continue,
        };
        if nesting < MAX_NESTING {
            let inside = parser.parse_nested_block(|parser| {
                in_css_block(parser, holds_urls, nesting + 1, urls);
                Ok::<_, ParseError<()>>(())
            });
            // The only error is that the limit left some of the block unread.
            inside.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_in_srcset() {
        for (srcset, expected) in [
            ("a.png", &["a.png"][..]),
            (" a.png 1x,b.png 2x , c.png", &["a.png", "b.png", "c.png"]),
            ("/w_100,h_50/a.png 100w, /w_200,h_100/a.png 200w", &["/w_100,h_50/a.png", "/w_200,h_100/a.png"]),
            ("a.png,, b.png (x, y), c.png,", &["a.png", "b.png", "c.png"]),
            (" , ", &[]),
        ] {
            assert_eq!(in_srcset(srcset).collect::<Vec<_>>(), expected, "{srcset}");
        }
    }

    #[test]
    fn urls_in_css() {
        for (css, expected) in [
            ("a { background: URL( a.png ), url('b c.png') }", &["a.png", "b c.png"][..]),
            ("@import 'a.css' screen; @IMPORT url(b.css); a::after { content: 'no.png' }", &["a.css", "b.css"]),
            ("@media print { @font-face { src: url(a.woff2) format('woff2') } }", &["a.woff2"]),
            ("a { background: image-set('a.png' 1x, url(b.png) type('image/png')) }", &["a.png", "b.png"]),
            ("/* url(no.png) */ @namespace svg url(http://no/); a { b: url(\\61 .png)", &["a.png"]),
            (&format!("{} url(deep.png)", "(".repeat(100_000)), &[]),
        ] {
            assert_eq!(in_css(css), expected, "{:.80}", css);
        }
    }
}
