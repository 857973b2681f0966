//! The options that say what to take from each page: its text, and named fields.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::{FieldError, JobOptions};

/// The rules go along with every page's message.
const MAX_RULE_BYTES: usize = 16 << 10;
const MAX_SELECTORS: usize = 100;
const MAX_NAME_BYTES: usize = 64;
const MAX_ROBOTS_TOKENS: usize = 20;

/// The form of a row's `text`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Extract {
    Text,
    Markdown,
}

/// How much of a page counts as its content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum ExtractMode {
    /// Leaves out whatever is in doubt.
    Precision,
    #[default]
    Balanced,
    /// Keeps whatever is in doubt, and comments too.
    Recall,
    /// All that the page shows.
    All,
}

/// The options of a job that the parser needs for a page's text and fields, besides their form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtractRules {
    pub mode: ExtractMode,
    pub select: Vec<String>,
    pub drop: Vec<String>,
    pub markdown_links: bool,
    pub fields: BTreeMap<String, String>,
}

/// What is to be taken from a page. The default is nothing.
#[derive(Clone, Default)]
pub struct Extraction {
    pub form: Option<Extract>,
    /// `None` for the default rules.
    pub rules: Option<Box<ExtractRules>>,
}

impl Default for ExtractRules {
    fn default() -> Self {
        Self {
            mode: ExtractMode::Balanced,
            select: Vec::new(),
            drop: Vec::new(),
            markdown_links: true,
            fields: BTreeMap::new(),
        }
    }
}

impl FromStr for Extract {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "markdown" => Ok(Self::Markdown),
            _ => Err(format!("`{text}` cannot be extracted: choose text or markdown")),
        }
    }
}

impl TryFrom<String> for Extract {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FromStr for ExtractMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "precision" => Ok(Self::Precision),
            "balanced" => Ok(Self::Balanced),
            "recall" => Ok(Self::Recall),
            "all" => Ok(Self::All),
            _ => Err(format!("`{text}` is no mode of extraction: choose precision, balanced, recall or all")),
        }
    }
}

impl TryFrom<String> for ExtractMode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl JobOptions {
    /// The options that shape the text would mean nothing without it, so they turn it on.
    pub fn text_form(&self) -> Option<Extract> {
        let shapes_text = self.extract_mode != ExtractMode::Balanced
            || !self.select.is_empty()
            || !self.drop.is_empty()
            || !self.markdown_links;
        self.extract.or(shapes_text.then_some(Extract::Markdown))
    }

    /// Whether the job takes text or fields from its pages.
    pub fn extracts(&self) -> bool {
        self.text_form().is_some() || !self.fields.is_empty()
    }

    pub fn extract_rules(&self) -> ExtractRules {
        ExtractRules {
            mode: self.extract_mode,
            select: self.select.clone(),
            drop: self.drop.clone(),
            markdown_links: self.markdown_links,
            fields: self.fields.clone(),
        }
    }

    pub fn extraction(&self) -> Extraction {
        let rules = self.extract_rules();
        Extraction { form: self.text_form(), rules: (rules != ExtractRules::default()).then(|| rules.into()) }
    }

    /// These options, but that text and fields are taken as `other` says.
    pub fn with_extraction_of(self, other: &Self) -> Self {
        let ExtractRules { mode, select, drop, markdown_links, fields } = other.extract_rules();
        Self { extract: other.extract, extract_mode: mode, select, drop, markdown_links, fields, ..self }
    }

    /// It checks names and sizes. `seine_extract` checks the selectors themselves.
    pub(super) fn validate_extraction(&self) -> Result<(), FieldError> {
        let lists: [(&str, Vec<&String>); 3] = [
            ("select", self.select.iter().collect()),
            ("drop", self.drop.iter().collect()),
            ("fields", self.fields.values().collect()),
        ];
        let mut bytes = 0;
        for (option, selectors) in lists {
            bytes += selectors.iter().map(|selector| selector.len()).sum::<usize>();
            if selectors.len() > MAX_SELECTORS || bytes > MAX_RULE_BYTES {
                let rule = format!("can have at most {MAX_SELECTORS} selectors, and a job's selectors at most 16 KiB");
                return Err(FieldError::breaks_rule(option, rule));
            }
        }
        for written in self.fields.keys() {
            let name = written.strip_suffix("[]").unwrap_or(written);
            if !is_field_name(name) {
                let name: String = name.chars().take(MAX_NAME_BYTES).collect();
                let cause = format!("`{name}` is no name for a field: use up to 64 letters, digits, `_` and `-`");
                return Err(FieldError::new("fields", cause));
            }
            if name != written && self.fields.contains_key(name) {
                return Err(FieldError::new("fields", format!("the field `{name}` is given with and without `[]`")));
            }
        }
        if self.robots_tokens.len() > MAX_ROBOTS_TOKENS || !self.robots_tokens.iter().all(|token| is_field_name(token))
        {
            let rule = format!("takes up to {MAX_ROBOTS_TOKENS} names of crawlers without a version, such as GPTBot");
            return Err(FieldError::breaks_rule("robots_tokens", rule));
        }
        Ok(())
    }
}

/// A crawler's name in robots.txt has the same form.
pub fn is_field_name(text: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&text.len())
        && text.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'))
}
