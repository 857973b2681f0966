//! The XML formats. Names are matched without namespace or letter case, as sites get both wrong.

use std::io::{Read, Take};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use seine_model::url::Url;

use super::text_stream::{TextStream, pass_until};
use super::url_buffer::UrlBuffer;
use super::xml_base::XmlBase;
use super::{Format, Sitemap, Truncation, is_absolute};

/// How far the root element is looked for.
const MAX_PROLOG_BYTES: u64 = 64 << 10;
/// The tokenizer holds one whole tag, comment or CDATA section, and the name of each element left open.
const MAX_MARKUP_BYTES: u64 = 4 << 20;
const MAX_OPEN_ELEMENTS: usize = 1 << 18;
/// PHP prints its warnings before the document, with these tags.
const PHP_WARNING_TAGS: [&str; 10] = ["b", "br", "font", "i", "pre", "span", "table", "td", "th", "tr"];

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Sitemap,
    Rss,
    Atom,
}

pub fn read(stream: TextStream, url: &Url) -> Option<Sitemap> {
    let mut reader = Reader::from_reader(stream.take(MAX_PROLOG_BYTES));
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut collector = loop {
        pass_until(reader.get_mut(), |byte| byte == b'<', |_| ());
        match next_markup(&mut reader, &mut buffer)? {
            Event::Start(tag) if !PHP_WARNING_TAGS.iter().any(|name| same_name(tag.name().as_ref(), name)) => {
                break UrlCollector::new(&tag, url)?;
            }
            _ => {}
        }
    };
    let mut open = 1usize;
    while collector.sitemap.cut.is_none() && open <= MAX_OPEN_ELEMENTS {
        // Text goes round the tokenizer, which would hold all of it and object to its bare ampersands.
        pass_until(reader.get_mut().get_mut(), |byte| byte == b'<', |text| collector.text(text));
        reader.get_mut().set_limit(MAX_MARKUP_BYTES);
        match next_markup(&mut reader, &mut buffer) {
            Some(Event::Start(tag)) => {
                open += 1;
                collector.start(&tag);
                if collector.document_base.has_document_too_many() {
                    collector.sitemap.cut = Some(Truncation::Urls);
                }
            }
            Some(Event::End(tag)) => {
                open = open.saturating_sub(1);
                collector.end(tag.name().as_ref());
            }
            Some(Event::CData(text)) if collector.wants_text() => collector.url_text.push_literal(text.as_bytes()),
            Some(_) => {}
            None => break,
        }
    }
    Some(collector.finish())
}

fn next_markup<'b>(reader: &mut Reader<Take<TextStream>>, buffer: &'b mut Vec<u8>) -> Option<Event<'b>> {
    buffer.clear();
    reader.read_event_into(buffer).ok().filter(|event| !matches!(event, Event::Eof))
}

fn same_name(name: &str, other: &str) -> bool {
    name.eq_ignore_ascii_case(other)
}

/// The prefix and the local name.
fn split(name: &str) -> (&str, &str) {
    name.split_once(':').unwrap_or(("", name))
}

/// Looks at no more of `name` than it must, as one huge name is compared with many.
fn has_prefix(name: &str, prefix: &str) -> bool {
    name.split_at_checked(prefix.len()).is_some_and(|(start, rest)| same_name(start, prefix) && rest.starts_with(':'))
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    // The check for duplicates would keep every name.
    let found =
        tag.html_attributes().with_checks(false).flatten().find(|attribute| same_name(attribute.key.as_ref(), name))?;
    let mut url_text = UrlBuffer::default();
    url_text.push(found.value.as_bytes());
    url_text.take_unescaped()
}

fn base_of(tag: &BytesStart, parent: &XmlBase) -> XmlBase {
    parent.of_child(attribute(tag, "xml:base"))
}

/// Follows the root, an entry and the entry's child, and nothing deeper, so broken nesting costs one entry at most.
struct UrlCollector {
    sitemap: Sitemap,
    dialect: Dialect,
    root: String,
    is_closed: bool,
    document_base: XmlBase,
    root_base: XmlBase,
    /// Only within RSS's `channel`, which lies between the root and its items.
    channel_base: Option<XmlBase>,
    entry: Option<SitemapEntry>,
    url_text: UrlBuffer,
}

/// The `url`, `sitemap`, `item` or `entry` element that is being read.
struct SitemapEntry {
    name: String,
    base: XmlBase,
    /// The base of the child that holds the URL.
    url_base: XmlBase,
    url: Option<String>,
    /// For lack of a `url`: an RSS item's `guid`, or a URL written straight into a sitemap's entry.
    fallback: Option<String>,
    child: String,
    /// How many elements of the child's name are open.
    depth: usize,
    role: TextRole,
}

/// What the text being read is to its entry.
#[derive(Clone, Copy, Default, PartialEq)]
enum TextRole {
    Url,
    Fallback,
    #[default]
    Other,
}

impl UrlCollector {
    fn new(tag: &BytesStart, url: &Url) -> Option<Self> {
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
        let document_base = XmlBase::of_document(url);
        Some(Self {
            sitemap: Sitemap::new(format),
            dialect,
            root,
            is_closed: false,
            root_base: base_of(tag, &document_base),
            document_base,
            channel_base: None,
            entry: None,
            url_text: UrlBuffer::default(),
        })
    }

    fn wants_text(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.role != TextRole::Other)
    }

    fn text(&mut self, text: &[u8]) {
        if self.wants_text() {
            self.url_text.push(text);
        }
    }

    fn start(&mut self, tag: &BytesStart) {
        let name = tag.name().into_inner();
        let (prefix, local) = split(name);
        let is_entry = match self.dialect {
            Dialect::Sitemap => same_name(local, "url") || same_name(local, "sitemap"),
            Dialect::Rss => same_name(local, "item"),
            Dialect::Atom => same_name(local, "entry"),
        };
        if let Some(entry) = &mut self.entry {
            if entry.depth > 0 {
                entry.depth += usize::from(same_name(name, &entry.child));
                return;
            }
            // An entry's own name within it is no child: it means that the entry's end tag is missing.
            if !same_name(name, &entry.name) {
                // Another prefix is an extension's: `image:loc`, `atom:link`.
                let is_own = prefix.is_empty() || has_prefix(&entry.name, prefix) || has_prefix(&self.root, prefix);
                entry.role = if is_own { entry.take_child(self.dialect, local, tag) } else { TextRole::Other };
                name.clone_into(&mut entry.child);
                entry.depth = 1;
                self.url_text.clear();
                return;
            }
        }
        if self.is_closed {
            // Some generators write one document after another.
            self.is_closed = !same_name(name, &self.root);
            self.root_base = base_of(tag, &self.document_base);
        } else if self.dialect == Dialect::Rss && same_name(local, "channel") {
            self.channel_base = Some(base_of(tag, &self.root_base));
        } else if is_entry {
            self.end_entry();
            let role = if self.dialect == Dialect::Sitemap { TextRole::Fallback } else { TextRole::Other };
            let base = base_of(tag, self.channel_base.as_ref().unwrap_or(&self.root_base));
            self.entry = Some(SitemapEntry::new(name, role, base));
        }
    }

    fn end(&mut self, name: &str) {
        if let Some(entry) = &mut self.entry {
            if entry.depth > 0 && same_name(name, &entry.child) {
                entry.depth -= 1;
                if entry.depth == 0 {
                    entry.take_text(&mut self.url_text);
                }
                return;
            }
            if same_name(name, &entry.name) {
                entry.take_text(&mut self.url_text);
                self.end_entry();
                return;
            }
        }
        if same_name(name, &self.root) {
            self.end_entry();
            self.is_closed = true;
            self.channel_base = None;
        } else if self.entry.is_none() && same_name(split(name).1, "channel") {
            self.channel_base = None;
        }
    }

    /// Text that no end tag has followed is dropped, as it may be half a URL.
    fn end_entry(&mut self) {
        self.url_text.clear();
        if let Some(entry) = self.entry.take()
            && let Some(url) = entry.url.or(entry.fallback)
            && let Some(url) = entry.url_base.apply(url)
        {
            self.sitemap.add(url, same_name(split(&entry.name).1, "sitemap"));
        }
    }

    fn finish(mut self) -> Sitemap {
        self.end_entry();
        if !self.is_closed {
            self.sitemap.cut.get_or_insert(Truncation::Damaged);
        }
        self.sitemap
    }
}

impl SitemapEntry {
    fn new(name: &str, role: TextRole, base: XmlBase) -> Self {
        Self {
            name: name.to_owned(),
            url_base: base.clone(),
            base,
            url: None,
            fallback: None,
            child: String::new(),
            depth: 0,
            role,
        }
    }

    fn take_child(&mut self, dialect: Dialect, local: &str, tag: &BytesStart) -> TextRole {
        if self.url.is_some() {
            return TextRole::Other;
        }
        // Until a child has given the URL, any child may be the one that does.
        self.url_base = base_of(tag, &self.base);
        match dialect {
            Dialect::Sitemap if same_name(local, "loc") => TextRole::Url,
            Dialect::Rss if same_name(local, "link") => TextRole::Url,
            Dialect::Rss if same_name(local, "guid") => TextRole::Fallback,
            // RFC 4287, 4.2.7.2. Further alternates are the same entry in another type or language.
            Dialect::Atom
                if same_name(local, "link") && attribute(tag, "rel").is_none_or(|rel| same_name(&rel, "alternate")) =>
            {
                self.url = attribute(tag, "href");
                TextRole::Other
            }
            _ => TextRole::Other,
        }
    }

    fn take_text(&mut self, url_text: &mut UrlBuffer) {
        match std::mem::take(&mut self.role) {
            TextRole::Url => self.url = url_text.take_unescaped(),
            TextRole::Fallback => self.fallback = url_text.take_unescaped().filter(|url| is_absolute(url.as_bytes())),
            TextRole::Other => {}
        }
    }
}
