//! Addresses within the console, and the way through a long list.

use std::ops::Range;

use url::form_urlencoded::{Serializer, byte_serialize};

pub const PAGE_SIZE: usize = 50;

/// Leaves out the parameters that are empty.
pub fn with_query<'a>(path: &str, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = parameters.into_iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() {
        return path.to_owned();
    }
    let separator = if path.contains('?') { '&' } else { '?' };
    format!("{path}{separator}{query}")
}

pub fn domain(name: impl AsRef<str>) -> String {
    format!("/domains/{}", byte_serialize(name.as_ref().as_bytes()).collect::<String>())
}

pub struct Pager {
    /// Of the list's first page.
    address: String,
    /// From 1.
    pub page: usize,
    pub pages: usize,
    pub count: usize,
}

impl Pager {
    /// A page past the end is the last one.
    pub fn new(address: String, page: Option<usize>, count: usize) -> Self {
        let pages = count.div_ceil(PAGE_SIZE).max(1);
        Self { address, page: page.unwrap_or(1).clamp(1, pages), pages, count }
    }

    pub fn range(&self) -> Range<usize> {
        (self.page - 1) * PAGE_SIZE..(self.page * PAGE_SIZE).min(self.count)
    }

    /// Each step's name, and its address unless it leads nowhere.
    pub fn steps(&self) -> [(&'static str, Option<String>); 4] {
        [
            ("First", self.link_to(1)),
            ("Previous", self.link_to(self.page - 1)),
            ("Next", self.link_to(self.page + 1)),
            ("Last", self.link_to(self.pages)),
        ]
    }

    fn link_to(&self, page: usize) -> Option<String> {
        if page == self.page || !(1..=self.pages).contains(&page) {
            return None;
        }
        Some(with_query(&self.address, [("page", &*page.to_string())]))
    }
}
