//! Changing the URLs in HTML, CSS and scripts, so that a copy of a site works from a disk. All else stays as written.

mod html;
#[cfg(test)]
mod tests;

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use seine_model::url::Url;

use crate::resolve::Resolver;
use crate::scripts::{self, ScriptKind};
use crate::{assets, charset};

const UTF_8_MARK: &[u8] = b"\xef\xbb\xbf";

/// How a browser reads a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Html,
    /// XHTML or SVG.
    Xml,
    Css,
    Script,
}

/// Where a copy has its files. Each path is relative to the file that is changed, and is percent-encoded.
pub trait LocalPaths {
    /// `None` if the copy does not have the URL.
    fn find(&mut self, url: &str) -> Option<String>;
    /// For an asset that the copy lacks. No file is there, and so a browser asks no site for it.
    fn missing(&mut self, url: &str) -> String;
}

/// `content_type` is the one that the body was served with.
pub fn relink(
    body: &[u8],
    syntax: Syntax,
    content_type: Option<&str>,
    url: &Url,
    paths: &mut dyn LocalPaths,
) -> Vec<u8> {
    if matches!(syntax, Syntax::Html | Syntax::Xml) {
        let (text, encoding, _) = charset::detect(body, content_type).decode(body);
        let resolver = Resolver::new(url.clone(), html::base_of(&text).as_deref(), encoding);
        let changed = Relinker { resolver, paths }.html(&text, 0);
        if changed.is_none() && syntax == Syntax::Xml {
            return body.to_vec();
        }
        return encode_page(changed.as_deref().unwrap_or(&text), encoding, syntax);
    }

    let declared = if syntax == Syntax::Css { charset::of_css(body, content_type) } else { UTF_8 };
    let (mut text, mut encoding, has_errors) = declared.decode(body);
    // This encoding has a character for every byte, so the bytes between the URLs stay as they are.
    if has_errors {
        (text, encoding, _) = WINDOWS_1252.decode(body);
    }
    let mut relinker = Relinker { resolver: Resolver::new(url.clone(), None, encoding), paths };
    let changed = if syntax == Syntax::Css { relinker.css(&text) } else { relinker.script(&text, ScriptKind::File) };
    let Some(changed) = changed else { return body.to_vec() };
    let mark = if Encoding::for_bom(body).is_some() { UTF_8_MARK } else { b"" };
    [mark, &encoding.encode(&changed).0].concat()
}

/// A file has no header to name its encoding, so the page itself must. It keeps its own where it can, since its scripts
/// and style sheets are read in that too.
fn encode_page(text: &str, encoding: &'static Encoding, syntax: Syntax) -> Vec<u8> {
    let type_on_disk = (syntax == Syntax::Xml).then_some("application/xml");
    let in_markup = charset::in_markup(text.as_bytes(), type_on_disk);
    let needs_no_name = in_markup.is_none() && encoding == WINDOWS_1252 && text.is_ascii();
    if in_markup == Some(encoding) || needs_no_name {
        return encoding.encode(text).0.into_owned();
    }
    if syntax == Syntax::Xml || encoding.output_encoding() != encoding {
        return [UTF_8_MARK, text.as_bytes()].concat();
    }
    let (doctype, rest) = text.split_at(html::end_of_doctype(text));
    encoding.encode(&format!("{doctype}<meta charset=\"{}\">{rest}", encoding.name())).0.into_owned()
}

/// Each method gives `None` if it changes nothing.
struct Relinker<'a> {
    resolver: Resolver,
    paths: &'a mut dyn LocalPaths,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A visitor may follow it. If the copy lacks it, it leads to the site.
    Link,
    /// A browser loads it by itself.
    Asset,
}

impl Relinker<'_> {
    fn href(&mut self, written: &str, role: Role) -> Option<String> {
        let written = written.trim_ascii();
        if written.is_empty() || written.starts_with('#') {
            return None;
        }
        let absolute = self.resolver.base.join(written).ok()?;
        // A browser refuses it to a site, but would open it for a page on the disk.
        if absolute.scheme() == "file" {
            return Some("about:blank".to_owned());
        }
        let url = self.resolver.resolve(written)?;
        let path = match (self.paths.find(&url), role) {
            (Some(path), _) => path,
            (None, Role::Asset) => self.paths.missing(&url),
            (None, Role::Link) => return Some(absolute.into()),
        };
        Some(match absolute.fragment() {
            Some(fragment) => format!("{path}#{fragment}"),
            None => path,
        })
    }

    fn css(&mut self, css: &str) -> Option<String> {
        let mut edits = Edits::of(css);
        for url in assets::located_in_css(css) {
            let Some(href) = self.href(&url.href, Role::Asset).filter(|href| *href != url.href) else { continue };
            let mut quoted = String::new();
            cssparser::serialize_string(&href, &mut quoted).ok()?;
            edits.replace(url.span, &if url.is_quoted { quoted } else { format!("url({quoted})") });
        }
        edits.finish()
    }

    fn script(&mut self, script: &str, kind: ScriptKind) -> Option<String> {
        let mut edits = Edits::of(script);
        for found in scripts::urls_in(script, kind) {
            let Some(url) = self.resolver.resolve(&found.href) else { continue };
            let path = self.paths.find(&url).or_else(|| found.is_import.then(|| self.paths.missing(&url)));
            match path {
                Some(path) if path.starts_with("../") => edits.replace(found.span, &path),
                // Without the dot, it would be a bare specifier.
                Some(path) => edits.replace(found.span, &format!("./{path}")),
                None => {}
            }
        }
        edits.finish()
    }
}

/// A text with some of its parts replaced. They must come in their order.
struct Edits<'a> {
    text: &'a str,
    changed: String,
    copied_until: usize,
}

impl<'a> Edits<'a> {
    fn of(text: &'a str) -> Self {
        Self { text, changed: String::new(), copied_until: 0 }
    }

    fn replace(&mut self, span: Range<usize>, new: &str) {
        self.changed.extend([&self.text[self.copied_until..span.start], new]);
        self.copied_until = span.end;
    }

    /// `part` must be a slice of the text itself.
    fn span_of(&self, part: &[u8]) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    fn finish(self) -> Option<String> {
        (self.copied_until > 0).then(|| self.changed + &self.text[self.copied_until..])
    }
}
