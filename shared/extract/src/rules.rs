//! A job's rules for extraction, with their selectors parsed.

use seine_model::job::{ExtractMode, ExtractRules, FieldError};

use crate::fields::FieldRule;
use crate::selector::Selector;

pub struct Rules {
    pub(crate) mode: ExtractMode,
    pub(crate) select: Vec<Selector>,
    pub(crate) drop: Vec<Selector>,
    pub(crate) markdown_links: bool,
    pub(crate) fields: Vec<FieldRule>,
}

impl Rules {
    /// The error names the option, and the selector that is wrong.
    pub fn parse(written: &ExtractRules) -> Result<Self, FieldError> {
        let mut fields = Vec::new();
        for (name, rule) in &written.fields {
            let refuse = |cause| FieldError::new("fields", format!("the field `{name}`: {cause}"));
            fields.push(FieldRule::parse(name, rule).map_err(refuse)?);
        }
        Ok(Self {
            mode: written.mode,
            select: parse_all("select", &written.select)?,
            drop: parse_all("drop", &written.drop)?,
            markdown_links: written.markdown_links,
            fields,
        })
    }
}

impl Default for Rules {
    fn default() -> Self {
        let ExtractRules { mode, markdown_links, .. } = ExtractRules::default();
        Self { mode, select: Vec::new(), drop: Vec::new(), markdown_links, fields: Vec::new() }
    }
}

fn parse_all(option: &str, written: &[String]) -> Result<Vec<Selector>, FieldError> {
    let refuse = |cause| FieldError::new(option, cause).with_prefix(format!("{option}: "));
    written.iter().map(|selector| Selector::parse(selector).map_err(refuse)).collect()
}
