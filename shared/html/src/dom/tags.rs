//! Kinds of HTML element.

pub fn heading_level(tag: &str) -> Option<usize> {
    match tag.as_bytes() {
        [b'h', digit @ b'1'..=b'6'] => Some(usize::from(digit - b'0')),
        _ => None,
    }
}

pub fn is_list(tag: &str) -> bool {
    matches!(tag, "ul" | "ol" | "menu" | "dir")
}

pub fn is_preformatted(tag: &str) -> bool {
    matches!(tag, "pre" | "listing" | "xmp" | "plaintext")
}

pub fn is_code(tag: &str) -> bool {
    matches!(tag, "code" | "kbd" | "samp" | "tt")
}

/// The parser reopens it in each block until it is closed.
pub fn is_formatting(tag: &str) -> bool {
    matches!(
        tag,
        "b" | "big" | "code" | "em" | "font" | "i" | "nobr" | "s" | "small" | "strike" | "strong" | "tt" | "u"
    )
}

/// Holds running text, as opposed to laying out the page.
pub fn is_prose(tag: &str) -> bool {
    matches!(tag, "p" | "blockquote" | "dl") || is_list(tag) || is_preformatted(tag) || heading_level(tag).is_some()
}

pub fn is_block(tag: &str) -> bool {
    is_prose(tag)
        || matches!(tag, "html" | "body" | "main" | "article" | "section" | "div" | "center" | "hgroup" | "hr")
        || matches!(tag, "header" | "footer" | "nav" | "aside" | "address" | "dialog" | "details" | "summary")
        || matches!(tag, "table" | "caption" | "thead" | "tbody" | "tfoot" | "tr" | "td" | "th")
        || matches!(tag, "li" | "dt" | "dd" | "figure" | "figcaption" | "form" | "fieldset" | "legend")
}

/// Its content is not parsed as HTML.
pub fn is_raw_text(tag: &str) -> bool {
    matches!(tag, "script" | "style" | "noscript" | "iframe" | "noembed" | "noframes" | "textarea" | "title")
}

/// Its content is not text that a reader sees.
pub fn is_unread(tag: &str) -> bool {
    (is_raw_text(tag) && tag != "noscript")
        || matches!(tag, "head" | "template" | "svg" | "canvas" | "audio" | "video" | "object" | "map")
        || matches!(tag, "select" | "datalist" | "rp" | "annotation" | "annotation-xml")
}
