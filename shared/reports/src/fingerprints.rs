//! Recognising a site's software by the patterns in `fingerprints.toml`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use figment::providers::{Format, Toml};
use regex::{Regex, RegexBuilder};
use seine_content::outline::{Outline, ReferenceKind};
use seine_model::message::Page;
use serde::Deserialize;

const MAX_EVIDENCE_CHARS: usize = 200;

/// Something in a response that may tell which software made it.
pub struct Fingerprint {
    /// `cookie`, `generator`, `script`, or a header's name.
    place: String,
    text: String,
}

impl Fingerprint {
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
        let scripts = outline.references.into_iter().filter(|reference| reference.kind == ReferenceKind::Script);
        headers.chain(generators).chain(scripts.map(|script| Self::new("script", &script.url)))
    }

    fn new(place: &str, text: &str) -> Self {
        Self { place: place.to_owned(), text: text.trim().to_owned() }
    }
}

pub struct Detection<'a> {
    pub name: &'a str,
    pub category: &'a str,
    pub version: Option<String>,
    pub evidence: String,
}

/// The file writes it as an array of these three.
#[derive(Deserialize)]
struct PatternLine {
    place: String,
    pattern: String,
    #[cfg_attr(not(test), expect(dead_code, reason = "only the test reads it"))]
    example: String,
}

/// By category and name.
type PatternFile = BTreeMap<String, BTreeMap<String, Vec<PatternLine>>>;

struct Matcher {
    name: String,
    category: String,
    pattern: Regex,
}

/// The matchers, by the place that they look at.
pub struct TechnologyDetector(HashMap<String, Vec<Matcher>>);

fn read_file() -> Result<PatternFile> {
    Toml::from_str(include_str!("../fingerprints.toml")).context("fingerprints.toml is not valid")
}

impl TechnologyDetector {
    pub fn load() -> Result<Self> {
        let mut places: HashMap<String, Vec<Matcher>> = HashMap::new();
        for (category, technologies) in read_file()? {
            for (name, lines) in technologies {
                for PatternLine { place, pattern, .. } in lines {
                    let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build()?;
                    let matcher = Matcher { name: name.clone(), category: category.clone(), pattern };
                    places.entry(place).or_default().push(matcher);
                }
            }
        }
        Ok(Self(places))
    }

    pub fn recognise(&self, fingerprint: &Fingerprint) -> Vec<Detection<'_>> {
        let mut detections = Vec::new();
        for matcher in self.0.get(&fingerprint.place).into_iter().flatten() {
            let Some(groups) = matcher.pattern.captures(&fingerprint.text) else { continue };
            let version = groups.iter().skip(1).flatten().next();
            detections.push(Detection {
                name: &matcher.name,
                category: &matcher.category,
                version: version.map(|version| shorten(version.as_str())),
                evidence: format!("{}: {}", fingerprint.place, shorten(&fingerprint.text)),
            });
        }
        detections
    }
}

fn shorten(text: &str) -> String {
    text.chars().take(MAX_EVIDENCE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fingerprint_matches_its_example_and_no_other_does() {
        let detector = TechnologyDetector::load().unwrap();
        let mut technologies = 0;
        for (name, lines) in read_file().unwrap().into_values().flatten() {
            technologies += 1;
            for PatternLine { place, pattern, example } in lines {
                let detections = detector.recognise(&Fingerprint::new(&place, &example));
                let names: Vec<_> = detections.iter().map(|detection| detection.name).collect();
                assert_eq!(names, [&name], "{example}");
                let has_version = Regex::new(&pattern).unwrap().captures_len() > 1;
                assert_eq!(detections[0].version.is_some(), has_version, "{example}");
            }
        }
        assert!(technologies >= 40);
    }
}
