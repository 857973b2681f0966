//! Which URLs belong to a job, as its seeds define it.

use std::collections::HashSet;

use seine_model::job::ScopeKind;
use seine_model::url::{self, Url};
use xxhash_rust::xxh3::xxh3_64;

/// The *area* that this seed adds to a scope: its host, its domain or its folder, by the kind of scope.
pub fn area(kind: ScopeKind, seed: &Url) -> String {
    match kind {
        ScopeKind::Host => url::site(seed).to_owned(),
        ScopeKind::Domain => url::domain(seed).to_owned(),
        ScopeKind::Prefix => site_and_port(seed) + folder(seed.path()),
        ScopeKind::Any => String::new(),
    }
}

fn site_and_port(url: &Url) -> String {
    format!("{}:{}", url::site(url), url.port().unwrap_or(0))
}

/// `/docs`, `/docs/` and `/docs/index.html` all stand for the folder `/docs`.
fn folder(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((parent, last)) if last.is_empty() || is_file_name(last) => parent,
        _ => path,
    }
}

/// Tells `index.html` from a folder such as `3.11`.
fn is_file_name(segment: &str) -> bool {
    segment.rsplit_once('.').is_some_and(|(_, end)| end.len() > 1 && end.starts_with(char::is_alphabetic))
}

/// The areas of one job, kept as hashes so that a million of them take little memory.
#[derive(Debug)]
pub struct Scope {
    /// A job's kind can be widened. The areas of the narrower kind stay, and match nothing outside the wider scope.
    pub kind: ScopeKind,
    areas: HashSet<u64>,
}

impl Scope {
    pub fn new(kind: ScopeKind) -> Self {
        Self { kind, areas: HashSet::new() }
    }

    pub fn add(&mut self, area: &str) {
        self.areas.insert(xxh3_64(area.as_bytes()));
    }

    fn has(&self, area: &str) -> bool {
        self.areas.contains(&xxh3_64(area.as_bytes()))
    }

    /// Recognises most links that are outside the scope by their text, which costs far less than parsing them.
    /// `false` does not mean that the link is inside.
    pub fn excludes_without_parsing(&self, link: &str) -> bool {
        url::split_at_plain_host(link).is_some_and(|(host, _)| match self.kind {
            ScopeKind::Host => !self.has(url::site_of_name(host)),
            ScopeKind::Domain => !self.has(url::domain_of_name(host)),
            ScopeKind::Prefix | ScopeKind::Any => false,
        })
    }

    pub fn contains(&self, url: &Url) -> bool {
        match self.kind {
            ScopeKind::Host => self.has(url::site(url)),
            ScopeKind::Domain => self.has(url::domain(url)),
            ScopeKind::Prefix => {
                let whole = site_and_port(url) + url.path();
                self.has(&whole) || whole.match_indices('/').any(|(at, _)| self.has(&whole[..at]))
            }
            ScopeKind::Any => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ScopeKind::*;
    use super::*;

    #[test]
    fn what_a_seed_opens() {
        for (kind, seed, link, expected) in [
            (Host, "https://example.com/", "http://www.example.com/a", true),
            (Host, "https://www.example.com/", "https://example.com/a", true),
            (Host, "https://example.com/", "https://blog.example.com/", false),
            (Domain, "https://www.example.co.uk/", "https://blog.example.co.uk/", true),
            (Domain, "https://example.com/", "https://EXAMPLE.com./", true),
            (Domain, "https://example.com/", "https://other.org@example.com/", true),
            (Domain, "http://127.0.0.1/", "http://0x7f.1/", true),
            (Domain, "https://example.co.uk/", "https://other.co.uk/", false),
            (Prefix, "https://example.com/docs", "https://example.com/docs/a", true),
            (Prefix, "https://example.com/docs/", "https://example.com/docs", true),
            (Prefix, "https://example.com/docs/index.html", "http://example.com/docs/b?c", true),
            (Prefix, "https://example.com/docs", "https://example.com/docs-old/", false),
            (Prefix, "https://example.com/3.11", "https://example.com/3.12/", false),
            (Prefix, "https://example.com/docs/", "https://example.com:8443/docs/", false),
            (Prefix, "https://example.com/", "https://example.com/any/where", true),
            (Any, "https://example.com/", "https://example.org/", true),
        ] {
            let mut scope = Scope::new(kind);
            scope.add(&area(kind, &url::parse(seed).unwrap()));
            assert_eq!(scope.contains(&url::parse(link).unwrap()), expected, "{kind:?} {seed} {link}");
            assert_eq!(scope.excludes_without_parsing(link), !expected && kind != Prefix, "{kind:?} {seed} {link}");
        }
    }
}
