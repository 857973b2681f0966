//! From a sitemap's bytes to its URLs: the XML and text formats of sitemaps.org, and RSS and Atom feeds.

mod text_stream;
mod url_buffer;
mod xml;
mod xml_base;

use std::cell::Cell;
use std::io::BufRead;

use seine_model::row::{Reason, ReasonCode};
use seine_model::url::Url;

use self::text_stream::{TextStream, pass_until};
use self::url_buffer::UrlBuffer;

/// The limits that sitemaps.org sets for one file. The bytes are counted uncompressed.
pub const MAX_URLS: usize = 50_000;
pub const MAX_BYTES: u64 = seine_model::url::MAX_SITEMAP_BYTES;
/// A text sitemap may have a heading or a few comments before its first URL.
const FIRST_LINES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Urlset,
    Index,
    Feed,
    Text,
}

/// URLs are as written, trimmed and with entities resolved. Those from XML may be relative to the
/// file's own URL. One that an `xml:base` applies to is absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sitemap {
    pub format: Format,
    pub pages: Vec<String>,
    pub sitemaps: Vec<String>,
    pub cut: Option<Truncation>,
}

/// Why a sitemap was not read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truncation {
    Urls,
    Bytes,
    Damaged,
}

impl Truncation {
    pub fn reason(self) -> Reason {
        match self {
            Self::Urls => Reason::new(ReasonCode::SitemapLimit, "only the first 50,000 URLs are read"),
            Self::Bytes => Reason::new(ReasonCode::SitemapLimit, "only the first 50 MiB are read"),
            Self::Damaged => {
                Reason::new(ReasonCode::SitemapDamaged, "the file is broken or cut short, and is read only up to there")
            }
        }
    }
}

/// `None` for a body that is no sitemap, which its beginning decides. `url` is the file's own.
pub fn read(body: &[u8], url: &Url) -> Option<Sitemap> {
    let stopped = Cell::new(None);
    let mut stream = TextStream::new(body, &stopped);
    let head = stream.fill_buf().ok()?;
    let mut sitemap = if is_url_list(head) { read_lines(stream, &stopped) } else { xml::read(stream, url)? };
    // When the stream stops early, the parser sees only a damaged file. The stream knows the real cause.
    if sitemap.cut != Some(Truncation::Urls) {
        sitemap.cut = stopped.get().or(sitemap.cut);
    }
    Some(sitemap)
}

impl Sitemap {
    fn new(format: Format) -> Self {
        Self { format, pages: Vec::new(), sitemaps: Vec::new(), cut: None }
    }

    fn add(&mut self, url: String, is_sitemap: bool) {
        if self.pages.len() + self.sitemaps.len() == MAX_URLS {
            self.cut = Some(Truncation::Urls);
        } else if is_sitemap {
            self.sitemaps.push(url);
        } else {
            self.pages.push(url);
        }
    }
}

fn is_absolute(url: &[u8]) -> bool {
    ["http://", "https://"].iter().any(|scheme| {
        url.split_at_checked(scheme.len())
            .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(scheme.as_bytes()) && !rest.is_empty())
    })
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether a line is a URL before any is markup or binary.
fn is_url_list(head: &[u8]) -> bool {
    let lines = head.split(|&byte| is_line_end(byte)).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.take(FIRST_LINES).take_while(|line| !line.contains(&b'<') && !line.contains(&0)).any(is_absolute)
}

fn read_lines(mut stream: TextStream, stopped: &Cell<Option<Truncation>>) -> Sitemap {
    let mut sitemap = Sitemap::new(Format::Text);
    let mut line = UrlBuffer::default();
    while sitemap.cut.is_none() {
        let is_ended = pass_until(&mut stream, is_line_end, |bytes| line.push(bytes));
        // Half a URL would be another URL.
        let is_whole = is_ended || stopped.get().is_none();
        if let Some(url) = line.take_plain().filter(|url| is_whole && is_absolute(url.as_bytes())) {
            sitemap.add(url, false);
        }
        if !pass_until(&mut stream, |byte| !is_line_end(byte), |_| ()) {
            break;
        }
    }
    sitemap
}

#[cfg(test)]
mod tests;
