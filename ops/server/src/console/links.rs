//! Addresses within the console, and the way through a long list.

use std::ops::Range;

use axum::http::{HeaderMap, header};
use url::form_urlencoded::{Serializer, byte_serialize};

pub const PAGE_SIZE: usize = 50;

/// The names and paths in the menu at the top of a page.
pub fn sections(is_for_operator: bool) -> &'static [(&'static str, &'static str)] {
    if !is_for_operator {
        return &[("Jobs", "/"), ("Schedules", "/schedules")];
    }
    &[
        ("Jobs", "/"),
        ("Pipeline", "/pipeline"),
        ("Domains", "/domains"),
        ("Schedules", "/schedules"),
        ("Tokens", "/tokens"),
    ]
}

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

/// A path of this server as a URL, on the host that the request has named.
pub fn absolute(headers: &HeaderMap, path: &str) -> String {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return path.to_owned() };
    format!("{}://{host}{path}", if is_over_https(headers) { "https" } else { "http" })
}

/// Only a proxy in front of the server can speak HTTPS.
pub fn is_over_https(headers: &HeaderMap) -> bool {
    headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https")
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
