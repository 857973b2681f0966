//! A mistake in one named field of a request, such as a job's option.

use std::fmt;

/// `Display` gives the text for the command line and the API. A form shows [`Self::beside_field`] instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    /// As the API spells it, such as `max_pages`.
    pub field: String,
    /// The words that name the field, which a form leaves out since the field's label is there.
    prefix: String,
    cause: String,
    /// Takes the place of a `cause` that speaks of flags, which a form does not have.
    cause_in_form: Option<String>,
}

impl FieldError {
    /// The `cause` is the whole message.
    pub fn new(field: &str, cause: impl Into<String>) -> Self {
        Self { field: field.to_owned(), prefix: String::new(), cause: cause.into(), cause_in_form: None }
    }

    /// The message is the field's name and then the rule, as in `max_pages must be at least 1`.
    pub fn breaks_rule(field: &str, rule: impl Into<String>) -> Self {
        Self::new(field, rule).with_prefix(format!("{field} "))
    }

    pub fn with_prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    pub fn with_cause_in_form(self, cause: &str) -> Self {
        Self { cause_in_form: Some(cause.to_owned()), ..self }
    }

    /// The text to show under the field's label.
    pub fn beside_field(&self) -> &str {
        self.cause_in_form.as_deref().unwrap_or(&self.cause)
    }

    /// The text for a form that does not have the field.
    pub fn without_field(&self) -> String {
        format!("{}{}", self.prefix, self.beside_field())
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.prefix, self.cause)
    }
}

impl std::error::Error for FieldError {}
