//! The XML formats. Names are matched without namespace or letter case, as sites get both wrong.

use std::io::{Read, Take};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::source::{Source, pass_until};
use super::value::Value;
use super::{Cut, Format, Sitemap, is_absolute};

/// How far the root element is looked for.
const MAX_PROLOG_BYTES: u64 = 64 << 10;
/// The tokenizer holds one whole tag, comment or CDATA section, and the name of each element left open.
const MAX_MARKUP_BYTES: u64 = 4 << 20;
const MAX_OPEN_ELEMENTS: usize = 1 << 18;
/// What the warnings are made of that PHP prints before a document.
const JUNK: [&str; 10] = ["b", "br", "font", "i", "pre", "span", "table", "td", "th", "tr"];

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Sitemap,
    Rss,
    Atom,
}

pub fn read(source: Source) -> Option<Sitemap> {
    let mut reader = Reader::from_reader(source.take(MAX_PROLOG_BYTES));
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut walk = loop {
        pass_until(reader.get_mut(), |byte| byte == b'<', |_| ());
        match next_markup(&mut reader, &mut buffer)? {
            Event::Start(tag) if !JUNK.iter().any(|junk| is(tag.name().as_ref(), junk)) => break Walk::new(&tag)?,
            _ => {}
        }
    };
    let mut open = 1usize;
    while walk.sitemap.cut.is_none() && open <= MAX_OPEN_ELEMENTS {
        // Text goes round the tokenizer, which would hold all of it and object to its bare ampersands.
        pass_until(reader.get_mut().get_mut(), |byte| byte == b'<', |text| walk.text(text));
        reader.get_mut().set_limit(MAX_MARKUP_BYTES);
        match next_markup(&mut reader, &mut buffer) {
            Some(Event::Start(tag)) => {
                open += 1;
                walk.start(&tag);
            }
            Some(Event::End(tag)) => {
                open = open.saturating_sub(1);
                walk.end(tag.name().as_ref());
            }
            Some(Event::CData(text)) if walk.wants_text() => walk.value.push_literal(text.as_bytes()),
            Some(_) => {}
            None => break,
        }
    }
    Some(walk.finish())
}

fn next_markup<'b>(reader: &mut Reader<Take<Source>>, buffer: &'b mut Vec<u8>) -> Option<Event<'b>> {
    buffer.clear();
    reader.read_event_into(buffer).ok().filter(|event| !matches!(event, Event::Eof))
}

fn is(name: &str, other: &str) -> bool {
    name.eq_ignore_ascii_case(other)
}

/// The prefix and the local name.
fn split(name: &str) -> (&str, &str) {
    name.split_once(':').unwrap_or(("", name))
}

/// Looks at no more of `name` than it must, as one huge name is compared with many.
fn has_prefix(name: &str, prefix: &str) -> bool {
    name.split_at_checked(prefix.len()).is_some_and(|(start, rest)| is(start, prefix) && rest.starts_with(':'))
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    // The check for duplicates would keep every name.
    let found = tag.html_attributes().with_checks(false).flatten().find(|it| is(it.key.as_ref(), name))?;
    let mut value = Value::default();
    value.push(found.value.as_bytes());
    value.take_unescaped()
}

/// Follows the root, an entry and the entry's child, and nothing deeper, so broken nesting costs one entry at most.
struct Walk {
    sitemap: Sitemap,
    dialect: Dialect,
    root: String,
    is_closed: bool,
    entry: Option<Entry>,
    value: Value,
}

#[derive(Default)]
struct Entry {
    name: String,
    url: Option<String>,
    /// For lack of a `url`: an RSS item's `guid`, or a URL written straight into a sitemap's entry.
    fallback: Option<String>,
    child: String,
    /// How many elements of the child's name are open.
    depth: usize,
    role: Role,
}

/// What the text being read is to its entry.
#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    Url,
    Fallback,
    #[default]
    Other,
}

impl Walk {
    fn new(tag: &BytesStart) -> Option<Self> {
        let root = tag.name().as_ref().to_owned();
        let (format, dialect) = match split(&root).1.to_ascii_lowercase().as_str() {
            "urlset" => (Format::Urlset, Dialect::Sitemap),
            "sitemapindex" => (Format::Index, Dialect::Sitemap),
            "rss" => (Format::Feed, Dialect::Rss),
            // Only its namespace tells RSS 1.0 from other RDF.
            "rdf" if tag.contains("purl.org/rss/1.0") => (Format::Feed, Dialect::Rss),
            "feed" => (Format::Feed, Dialect::Atom),
            _ => return None,
        };
        let sitemap = Sitemap::new(format);
        Some(Self { sitemap, dialect, root, is_closed: false, entry: None, value: Value::default() })
    }

    fn wants_text(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.role != Role::Other)
    }

    fn text(&mut self, text: &[u8]) {
        if self.wants_text() {
            self.value.push(text);
        }
    }

    fn start(&mut self, tag: &BytesStart) {
        let name = tag.name().into_inner();
        let (prefix, local) = split(name);
        let is_entry = match self.dialect {
            Dialect::Sitemap => is(local, "url") || is(local, "sitemap"),
            Dialect::Rss => is(local, "item"),
            Dialect::Atom => is(local, "entry"),
        };
        match &mut self.entry {
            Some(entry) if entry.depth > 0 => entry.depth += usize::from(is(name, &entry.child)),
            // An entry's own name in it means that its end tag is missing.
            Some(entry) if !is(name, &entry.name) => {
                // Another prefix is an extension's: `image:loc`, `atom:link`.
                let is_own = prefix.is_empty() || has_prefix(&entry.name, prefix) || has_prefix(&self.root, prefix);
                entry.role = if is_own { entry.take_child(self.dialect, local, tag) } else { Role::Other };
                name.clone_into(&mut entry.child);
                entry.depth = 1;
                self.value.clear();
            }
            // Some generators write one document after another.
            _ if self.is_closed => self.is_closed = !is(name, &self.root),
            _ if is_entry => {
                self.end_entry();
                let role = if self.dialect == Dialect::Sitemap { Role::Fallback } else { Role::Other };
                self.entry = Some(Entry { name: name.to_owned(), role, ..Entry::default() });
            }
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        match &mut self.entry {
            Some(entry) if entry.depth > 0 && is(name, &entry.child) => {
                entry.depth -= 1;
                if entry.depth == 0 {
                    entry.take_text(&mut self.value);
                }
            }
            Some(entry) if is(name, &entry.name) => {
                entry.take_text(&mut self.value);
                self.end_entry();
            }
            _ if is(name, &self.root) => {
                self.end_entry();
                self.is_closed = true;
            }
            _ => {}
        }
    }

    /// Text that no end tag has followed is dropped, as it may be half a URL.
    fn end_entry(&mut self) {
        self.value.clear();
        if let Some(entry) = self.entry.take()
            && let Some(url) = entry.url.or(entry.fallback)
        {
            self.sitemap.add(url, is(split(&entry.name).1, "sitemap"));
        }
    }

    fn finish(mut self) -> Sitemap {
        self.end_entry();
        self.sitemap.cut = self.sitemap.cut.or((!self.is_closed).then_some(Cut::Damaged));
        self.sitemap
    }
}

impl Entry {
    fn take_child(&mut self, dialect: Dialect, local: &str, tag: &BytesStart) -> Role {
        match dialect {
            _ if self.url.is_some() => Role::Other,
            Dialect::Sitemap if is(local, "loc") => Role::Url,
            Dialect::Rss if is(local, "link") => Role::Url,
            Dialect::Rss if is(local, "guid") => Role::Fallback,
            // RFC 4287, 4.2.7.2. Further alternates are the same entry in another type or language.
            Dialect::Atom if is(local, "link") && attribute(tag, "rel").is_none_or(|rel| is(&rel, "alternate")) => {
                self.url = attribute(tag, "href");
                Role::Other
            }
            _ => Role::Other,
        }
    }

    fn take_text(&mut self, value: &mut Value) {
        match std::mem::take(&mut self.role) {
            Role::Url => self.url = value.take_unescaped(),
            Role::Fallback => self.fallback = value.take_unescaped().filter(|url| is_absolute(url.as_bytes())),
            Role::Other => {}
        }
    }
}
