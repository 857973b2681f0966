//! One URL, put together from pieces of text in bounded memory.

/// One more than the longest URL that is crawled, so that a longer one is still seen as too long.
const MAX_CHARS: usize = 2001;
/// HTML's longest, `&CounterClockwiseContourIntegral;`.
const MAX_REFERENCE_BYTES: usize = 33;
/// Enough even if every character is written as a reference.
const MAX_WRITTEN_BYTES: usize = MAX_CHARS * MAX_REFERENCE_BYTES;

#[derive(Default)]
pub struct UrlBuffer(Vec<u8>);

impl UrlBuffer {
    pub fn push(&mut self, bytes: &[u8]) {
        let bytes = if self.0.is_empty() { bytes.trim_ascii_start() } else { bytes };
        let Some(room) = MAX_WRITTEN_BYTES.checked_sub(self.0.len()) else { return };
        let (kept, rest) = bytes.split_at(room.min(bytes.len()));
        self.0.extend_from_slice(kept);
        // If more than white space is dropped, trimming must not make the URL short again.
        self.0.extend(rest.trim_ascii_start().first());
    }

    /// In CDATA an ampersand is only itself (XML 1.0, 2.7).
    pub fn push_literal(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'&') {
            self.push(piece);
            if piece.ends_with(b"&") {
                self.push(b"amp;");
            }
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn take_plain(&mut self) -> Option<String> {
        let url = finish(&String::from_utf8_lossy(&self.0));
        self.clear();
        url
    }

    pub fn take_unescaped(&mut self) -> Option<String> {
        let url = finish(&unescape(&String::from_utf8_lossy(&self.0)));
        self.clear();
        url
    }
}

fn finish(text: &str) -> Option<String> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let end = if text.len() > MAX_CHARS { text.char_indices().nth(MAX_CHARS) } else { None };
    (!text.is_empty()).then(|| text[..end.map_or(text.len(), |(at, _)| at)].to_owned())
}

/// Resolves only whole references: HTML's rules would find a `®` in `?a=1&reg_id=2`. A DTD's are left as written.
fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('&') {
        plain.push_str(&rest[..at]);
        rest = &rest[at..];
        let name = rest.bytes().skip(1).take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'#').count();
        let whole = rest.get(..name + 2).filter(|whole| whole.ends_with(';') && whole.len() <= MAX_REFERENCE_BYTES);
        let reference = whole.unwrap_or("&");
        plain.push_str(&htmlize::unescape_attribute(reference));
        rest = &rest[reference.len()..];
    }
    plain + rest
}
