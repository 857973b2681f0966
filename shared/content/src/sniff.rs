//! Whether a body is HTML, by the WHATWG MIME Sniffing standard.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use seine_model::message::Page;

use crate::body::content_of;
use crate::headers::split_unquoted;
use crate::{charset, xhtml};

/// Section 7.1: what a body of unknown type must start with, before a space or `>`, to be HTML. The second line
/// is ours, since a page may leave out `html` and `head`.
const HTML_STARTS: &str = "!doctype html,html,head,script,iframe,h1,div,font,table,a,style,title,b,body,br,p,\
    meta,link,base,frameset,ul,nav,header,main";
const PDF_TYPE: &str = "application/pdf";
const PDF_SIGNATURE: &[u8] = b"%PDF-";
/// Section 5.2.
const SNIFFED_BYTES: usize = 1445;
/// Rewriting XHTML can make it five times as long. A larger page is read as HTML.
const MAX_XHTML_BYTES: usize = 8 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum DeclaredType {
    Html,
    Xhtml,
    /// It is XHTML if its root says so.
    Xml,
    PlainText,
    Css,
    Script,
    Svg,
    Other,
    /// Missing or meaningless, so the body decides.
    Unknown,
}

/// A page's markup, ready to be scanned.
pub struct Html<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub encoding: &'static Encoding,
    /// The one that the page came in, in which its links' queries are written.
    pub page_encoding: &'static Encoding,
}

impl DeclaredType {
    pub fn may_be_html(&self) -> bool {
        matches!(self, Self::Html | Self::Xhtml | Self::Xml | Self::Unknown)
    }
}

impl<'a> Html<'a> {
    /// `None` unless the page is HTML that can be read.
    pub fn of_page(page: &'a Page, max_decoded: usize) -> Option<Self> {
        let content_type = page.facts.content_type.as_deref();
        if !declared(content_type).may_be_html() {
            return None;
        }
        Self::of(content_of(page, max_decoded).ok()?, content_type)
    }

    /// `None` if the body is neither HTML nor XHTML.
    pub fn of(body: Cow<'a, [u8]>, content_type: Option<&str>) -> Option<Self> {
        let is_xml = match declared(content_type) {
            DeclaredType::Html => false,
            DeclaredType::Xhtml => true,
            DeclaredType::Xml if xhtml::has_html_root(&body) => true,
            DeclaredType::Unknown if looks_like_html(&body) => body.starts_with(b"<?xml"),
            _ => return None,
        };
        let page_encoding = charset::detect(&body, content_type);
        let html = Self { bytes: body, encoding: page_encoding, page_encoding };
        Some(if is_xml { html.read_as_xml().unwrap_or(html) } else { html })
    }

    /// `None` unless it is well-formed, and not too large.
    pub fn read_as_xml(&self) -> Option<Html<'static>> {
        if self.bytes.len() > MAX_XHTML_BYTES {
            return None;
        }
        let rewritten = xhtml::to_html(&self.text())?;
        Some(Html { bytes: Cow::Owned(rewritten.into_bytes()), encoding: UTF_8, page_encoding: self.page_encoding })
    }

    pub fn text(&self) -> Cow<'_, str> {
        self.encoding.decode(&self.bytes).0
    }

    /// The text of no more than the first `bytes`, and whether there are more.
    pub fn start(&self, bytes: usize) -> (Cow<'_, str>, bool) {
        (self.encoding.decode(&self.bytes[..self.bytes.len().min(bytes)]).0, self.bytes.len() > bytes)
    }
}

/// The type without its parameters, in lower case. Empty if there is none that is valid.
fn essence(content_type: Option<&str>) -> String {
    // Fetch, "extract a MIME type": of several, the last that is valid counts.
    let types = split_unquoted(content_type.unwrap_or_default(), ',').filter_map(|mime| mime.split(';').next());
    types.map(str::trim).filter(|mime| is_a_type(mime)).last().unwrap_or_default().to_ascii_lowercase()
}

/// What Seine takes the body for. Only where the declared type leaves that open is the body's start looked at.
pub fn identified_type(page: &Page) -> Option<String> {
    let content_type = page.facts.content_type.as_deref();
    let declared_essence = essence(content_type);
    let declared = declared(content_type);
    if matches!(declared, DeclaredType::Unknown | DeclaredType::Xml) || declared_essence.ends_with("/octet-stream") {
        let start = content_of(page, SNIFFED_BYTES).unwrap_or_default();
        if start.starts_with(PDF_SIGNATURE) {
            return Some(PDF_TYPE.to_owned());
        } else if declared == DeclaredType::Xml && xhtml::has_html_root(&start) {
            return Some("application/xhtml+xml".to_owned());
        } else if declared == DeclaredType::Unknown && looks_like_html(&start) {
            return Some("text/html".to_owned());
        }
    }
    (declared != DeclaredType::Unknown).then_some(declared_essence)
}

/// Servers send PDFs under any type, and error pages under that of a PDF.
pub fn is_pdf(page: &Page) -> bool {
    let Ok(start) = content_of(page, SNIFFED_BYTES) else { return false };
    let is_declared = matches!(essence(page.facts.content_type.as_deref()).as_str(), PDF_TYPE | "application/x-pdf");
    is_declared || start.trim_ascii_start().starts_with(PDF_SIGNATURE)
}

pub fn declared(content_type: Option<&str>) -> DeclaredType {
    match essence(content_type).as_str() {
        "text/html" => DeclaredType::Html,
        "application/xhtml+xml" => DeclaredType::Xhtml,
        "application/xml" | "text/xml" => DeclaredType::Xml,
        "text/plain" | "text/markdown" => DeclaredType::PlainText,
        "text/css" => DeclaredType::Css,
        "image/svg+xml" => DeclaredType::Svg,
        "text/javascript" | "application/javascript" | "application/x-javascript" => DeclaredType::Script,
        "text/ecmascript" | "application/ecmascript" => DeclaredType::Script,
        "" | "unknown/unknown" | "application/unknown" => DeclaredType::Unknown,
        _ => DeclaredType::Other,
    }
}

/// Section 4.4: two tokens, with a slash between them.
fn is_a_type(text: &str) -> bool {
    let is_token =
        |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_alphanumeric() || b"!#$&+-.^_".contains(&c));
    text.split_once('/').is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype))
}

fn looks_like_html(body: &[u8]) -> bool {
    let body = body.trim_ascii_start();
    // Decoding heeds a byte order mark.
    let head = UTF_8.decode(&body[..body.len().min(SNIFFED_BYTES)]).0.to_ascii_lowercase();
    let head = head.trim_ascii_start();
    if head.starts_with("<?xml") {
        return head.contains("<html");
    }
    let is_start = |name| {
        let rest = head.strip_prefix('<').and_then(|tag| tag.strip_prefix(name));
        rest.is_some_and(|rest| rest.starts_with(|next: char| next == '>' || next.is_ascii_whitespace()))
    };
    head.starts_with("<!--") || HTML_STARTS.split(',').any(is_start)
}
