//! The patterns of `include` and `exclude`.

use std::str::FromStr;
use std::sync::OnceLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::url::{self, Url};

/// A glob on the whole path and query, in which only `*` is special, or `re:` and a regex on the URL.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Pattern {
    written: String,
    /// Compiled at its first use, since schedulers read every job several times a second and match nothing.
    regex: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    /// Also takes a whole URL, in which `*` stands for anything.
    pub fn of_url_or_pattern(written: &str) -> Result<Self, String> {
        let Some(url) = url::parse(written) else { return written.parse() };
        // The normal form would put a slash after `https://example.com*`.
        let url = if written.ends_with('*') { url.as_str().trim_end_matches('/') } else { url.as_str() };
        format!("re:^{}$", url.split('*').map(regex::escape).collect::<Vec<_>>().join(".*")).parse()
    }

    /// The pattern as a regex, or why it is not valid.
    pub fn check(&self) -> Result<&Regex, String> {
        self.regex.get_or_init(|| compile(&self.written)).as_ref().map_err(String::clone)
    }

    pub fn matches(&self, url: &Url) -> bool {
        let Ok(regex) = self.check() else { return false };
        if self.written.starts_with("re:") {
            return regex.is_match(url.as_str());
        }
        // `*.html` should also match `/a.html?page=2`.
        regex.is_match(url::path_and_query(url)) || (url.query().is_some() && regex.is_match(url.path()))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let pattern = Self::from(written.to_owned());
        pattern.check()?;
        Ok(pattern)
    }
}

fn compile(written: &str) -> Result<Regex, String> {
    let source = match written.strip_prefix("re:") {
        Some(source) => source.to_owned(),
        None if written.starts_with(['/', '*']) => glob_to_regex(written),
        None => {
            return Err(format!(
                "the glob `{written}` can never match, since globs cover the whole path and query: \
                     start it with `/` or `*`, or write `re:` and a regex to match the URL"
            ));
        }
    };
    Regex::new(&source).map_err(|error| format!("`{written}` is not a valid pattern: {error}"))
}

fn glob_to_regex(glob: &str) -> String {
    let as_in_urls = url::escape_non_ascii(glob.as_bytes()).replace(' ', "%20");
    let literals: Vec<String> = as_in_urls.split('*').map(regex::escape).collect();
    format!("^{}$", literals.join(".*"))
}

impl From<String> for Pattern {
    fn from(written: String) -> Self {
        Self { written, regex: OnceLock::new() }
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matching() {
        for (pattern, path, expected) in [
            ("/blog/*", "/blog/2020/post", true),
            ("/blog/*", "/en/blog/post", false),
            ("/blog", "/blog/post", false),
            ("*.html", "/a.html?page=2", true),
            ("*?sort=*", "/list?sort=up", true),
            ("*?sort=*", "/resort=1", false),
            ("/café/*", "/caf%C3%A9/menu", true),
            (r"re:example\.com/\d+$", "/42", true),
            ("re:^/a", "/a", false),
        ] {
            let url = url::parse(&format!("https://example.com{path}")).unwrap();
            assert_eq!(pattern.parse::<Pattern>().unwrap().matches(&url), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn a_url_is_a_pattern() {
        for (written, url, expected) in [
            ("HTTPS://Example.com", "https://example.com/", true),
            ("https://example.com", "https://example.com/a", false),
            ("https://example.com/café?a=(1)#top", "https://example.com/caf%C3%A9?a=(1)", true),
            ("https://example.com/a/*", "https://example.com/a/b", true),
            ("https://*.example.com*", "https://www.example.com/a", true),
            ("/a/*", "https://example.com/a/b", true),
            ("re:https://e", "https://example.com/", true),
        ] {
            let pattern = Pattern::of_url_or_pattern(written).unwrap();
            assert_eq!(pattern.matches(&url.parse().unwrap()), expected, "{written} on {url}");
        }
    }

    #[test]
    fn refuses_patterns_that_cannot_work() {
        for pattern in ["blog/*", "https://example.com/*", "re:(", ""] {
            assert!(pattern.parse::<Pattern>().is_err(), "{pattern}");
        }
    }
}
