//! The checks of the translations that pages name.

use std::collections::{HashMap, HashSet};

use seine_content::outline::{Outline, ReferenceKind};

use super::issue::{Finding, Issue};
use super::page::quoted;
use super::site::{Site, UrlId};
use super::targets::{Flaw, flaw_of};

#[derive(Default)]
pub struct Translations {
    /// Each indexable page with each sound translation that it names.
    pairs: HashSet<(UrlId, UrlId)>,
}

impl Translations {
    pub fn add(&mut self, site: &Site, id: UrlId, outline: &Outline) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut by_language = HashMap::new();
        for reference in outline.references.iter().filter(|reference| reference.kind == ReferenceKind::Hreflang) {
            let url = &reference.url;
            let language = reference.language.as_deref().unwrap_or_default();
            if !is_valid(language) {
                findings.push(Issue::HreflangInvalid.at(id, format!("{}, for {url}", quoted(language))));
            }
            let first = *by_language.entry(language.to_ascii_lowercase()).or_insert(url);
            if first != url {
                findings.push(Issue::HreflangConflict.at(id, format!("{} is {first} and {url}", quoted(language))));
            }
            let Some(target) = site.find(url) else { continue };
            let Some((flaw, words)) = flaw_of(site, target) else {
                self.pairs.insert((id, target));
                continue;
            };
            let issue = match flaw {
                Flaw::Redirect => Issue::HreflangRedirect,
                Flaw::Broken => Issue::HreflangBroken,
                Flaw::Noindex => Issue::HreflangNoindex,
                Flaw::NotCanonical => Issue::HreflangNotCanonical,
            };
            findings.push(issue.at(id, format!("{url} {words}")));
        }
        findings
    }

    /// Search engines ignore a translation that does not name the page in turn.
    pub fn without_return(&self, site: &Site) -> impl Iterator<Item = Finding> {
        let one_way = self.pairs.iter().filter(|&&(from, to)| site[to].is_html && !self.pairs.contains(&(to, from)));
        one_way.map(|&(from, to)| Issue::HreflangNoReturn.at(from, format!("{} does not name it", site[to].url)))
    }
}

/// A language of two or three letters, then perhaps a script, and then perhaps a region (RFC 5646, 2.1).
fn is_valid(tag: &str) -> bool {
    let is_letters = |part: &str, length| part.len() == length && part.bytes().all(|c| c.is_ascii_alphabetic());
    let is_region = |part: &str| {
        // The United Kingdom is `GB`, and this is the commonest mistake.
        (is_letters(part, 2) && !part.eq_ignore_ascii_case("uk"))
            || (part.len() == 3 && part.bytes().all(|c| c.is_ascii_digit()))
    };
    let mut parts = tag.split('-').peekable();
    let has_language = parts.next().is_some_and(|part| is_letters(part, 2) || is_letters(part, 3));
    parts.next_if(|part| is_letters(part, 4));
    parts.next_if(|part| is_region(part));
    tag.eq_ignore_ascii_case("x-default") || (has_language && parts.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn language_tags() {
        for tag in ["de", "uk", "fil", "en-GB", "zh-Hant", "zh-hant-TW", "es-419", "X-Default"] {
            assert!(is_valid(tag), "{tag}");
        }
        for tag in ["", "english", "en_US", "en-UK", "en-", "-us", "de-DE-DE", "default"] {
            assert!(!is_valid(tag), "{tag}");
        }
    }
}
