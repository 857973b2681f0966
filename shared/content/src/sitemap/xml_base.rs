//! The base URL that `xml:base` attributes set, by the W3C's XML Base.

use std::rc::Rc;

use encoding_rs::UTF_8;
use seine_model::url::Url;

use crate::resolve::Resolver;

/// The base of one element. Cloning it is cheap, since most elements only inherit theirs.
#[derive(Clone)]
pub struct XmlBase {
    resolver: Rc<Resolver>,
    /// Whether this element or one around it has the attribute.
    is_declared: bool,
}

impl XmlBase {
    pub fn of_document(url: &Url) -> Self {
        Self { resolver: Rc::new(Resolver::new(url.clone(), None, UTF_8)), is_declared: false }
    }

    /// Section 4.2: the base of a child element. Its `attribute` may itself be relative to this base.
    pub fn of_child(&self, attribute: Option<String>) -> Self {
        let Some(attribute) = attribute else { return self.clone() };
        let resolver = Resolver::new(self.resolver.base.clone(), Some(&attribute), UTF_8);
        Self { resolver: Rc::new(resolver), is_declared: true }
    }

    /// A URL stays as it is written unless a base is declared. `None` if the base makes it no HTTP or HTTPS URL.
    pub fn apply(&self, url: String) -> Option<String> {
        if self.is_declared { self.resolver.resolve(&url) } else { Some(url) }
    }
}
