//! The base URL that `xml:base` attributes set, by the W3C's XML Base.

use std::cell::Cell;
use std::rc::Rc;

use encoding_rs::UTF_8;
use seine_model::url::Url;

use crate::resolve::Resolver;

/// Each costs the parsing of a URL. This allows one on each entry of a full sitemap, and one on its child.
const MAX_DECLARED: usize = 101_000;

/// The base of one element. Cloning it is cheap, since most elements only inherit theirs.
#[derive(Clone)]
pub struct XmlBase {
    resolver: Rc<Resolver>,
    /// Whether this element or one around it has the attribute.
    is_declared: bool,
    declared_in_document: Rc<Cell<usize>>,
}

impl XmlBase {
    pub fn of_document(url: &Url) -> Self {
        let resolver = Rc::new(Resolver::new(url.clone(), None, UTF_8));
        Self { resolver, is_declared: false, declared_in_document: Rc::default() }
    }

    pub fn has_document_too_many(&self) -> bool {
        self.declared_in_document.get() > MAX_DECLARED
    }

    /// Section 4.2: the base of a child element. Its `attribute` may itself be relative to this base.
    pub fn of_child(&self, attribute: Option<String>) -> Self {
        let Some(attribute) = attribute else { return self.clone() };
        let resolver = Resolver::new(self.resolver.base.clone(), Some(&attribute), UTF_8);
        self.declared_in_document.update(|count| count + 1);
        Self { resolver: Rc::new(resolver), is_declared: true, declared_in_document: self.declared_in_document.clone() }
    }

    /// A URL stays as it is written unless a base is declared. `None` if the base makes it no HTTP or HTTPS URL.
    pub fn apply(&self, url: String) -> Option<String> {
        if self.is_declared { self.resolver.resolve(&url) } else { Some(url) }
    }
}
