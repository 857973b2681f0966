//! Recognising a site's software by the marks in `fingerprints.toml`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use figment::providers::{Format, Toml};
use regex::{Regex, RegexBuilder};
use seine_content::outline::Outline;
use seine_model::message::Page;
use serde::Deserialize;

const MAX_EVIDENCE_CHARS: usize = 200;

/// Something in a response that a fingerprint may match.
pub struct Clue {
    /// `cookie`, `generator`, `script`, or a header's name.
    place: String,
    text: String,
}

impl Clue {
    pub fn all(page: &Page, outline: Outline) -> impl Iterator<Item = Self> {
        let headers = page.headers.iter().map(|(name, value)| {
            let value = String::from_utf8_lossy(value);
            match name.as_str() {
                // Its value may be a secret.
                "set-cookie" => Self::new("cookie", value.split(['=', ';']).next().unwrap_or_default()),
                name => Self::new(name, &value),
            }
        });
        let generators = outline.generators.into_iter().map(|text| Self::new("generator", &text));
        headers.chain(generators).chain(outline.scripts.into_iter().map(|url| Self::new("script", &url)))
    }

    fn new(place: &str, text: &str) -> Self {
        Self { place: place.to_owned(), text: text.trim().to_owned() }
    }
}

pub struct Sighting<'a> {
    pub name: &'a str,
    pub category: &'a str,
    pub version: Option<String>,
    pub evidence: String,
}

/// A place, a pattern and an example.
#[derive(Deserialize)]
struct Mark(String, String, String);

/// By category and name.
type File = BTreeMap<String, BTreeMap<String, Vec<Mark>>>;

struct Fingerprint {
    name: String,
    category: String,
    pattern: Regex,
}

/// By the place that they look at.
pub struct Fingerprints(HashMap<String, Vec<Fingerprint>>);

fn read_file() -> Result<File> {
    Toml::from_str(include_str!("../fingerprints.toml")).context("fingerprints.toml is not valid")
}

impl Fingerprints {
    pub fn load() -> Result<Self> {
        let mut places: HashMap<String, Vec<Fingerprint>> = HashMap::new();
        for (category, technologies) in read_file()? {
            for (name, marks) in technologies {
                for Mark(place, pattern, _example) in marks {
                    let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build()?;
                    let fingerprint = Fingerprint { name: name.clone(), category: category.clone(), pattern };
                    places.entry(place).or_default().push(fingerprint);
                }
            }
        }
        Ok(Self(places))
    }

    pub fn recognise(&self, Clue { place, text }: &Clue) -> Vec<Sighting<'_>> {
        let cut = |text: &str| text.chars().take(MAX_EVIDENCE_CHARS).collect::<String>();
        let candidates = self.0.get(place).into_iter().flatten();
        let sightings = candidates.filter_map(|Fingerprint { name, category, pattern }| {
            let version = pattern.captures(text)?.iter().skip(1).flatten().next().map(|found| cut(found.as_str()));
            Some(Sighting { name, category, version, evidence: format!("{place}: {}", cut(text)) })
        });
        sightings.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fingerprint_matches_its_example_and_no_other_does() {
        let (fingerprints, mut technologies) = (Fingerprints::load().unwrap(), 0);
        for (name, marks) in read_file().unwrap().into_values().flatten() {
            technologies += 1;
            for Mark(place, pattern, example) in marks {
                let sightings = fingerprints.recognise(&Clue::new(&place, &example));
                assert_eq!(Vec::from_iter(sightings.iter().map(|it| it.name)), [&name], "{example}");
                let has_version = Regex::new(&pattern).unwrap().captures_len() > 1;
                assert_eq!(sightings[0].version.is_some(), has_version, "{example}");
            }
        }
        assert!(technologies >= 40);
    }
}
