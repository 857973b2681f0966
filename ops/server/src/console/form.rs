//! A form's fields, what has been entered in them, and what is wrong with it.

use std::collections::HashMap;

use axum::http::StatusCode;
use seine_control::{Error, Result};
use seine_model::job::FieldError;

pub struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub kind: FieldKind,
    pub placeholder: &'static str,
    pub hint: &'static str,
}

#[derive(Clone, Copy)]
pub enum FieldKind {
    Text,
    /// It is typed unseen, and never sent back.
    Password,
    Number,
    /// One item a line.
    Lines,
    /// Values and their labels.
    Choice(&'static [(&'static str, &'static str)]),
    Switch,
}

impl Field {
    pub const fn new(name: &'static str, label: &'static str, kind: FieldKind) -> Self {
        Self { name, label, kind, placeholder: "", hint: "" }
    }

    pub const fn placeholder(self, placeholder: &'static str) -> Self {
        Self { placeholder, ..self }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    /// A value as the form shows it.
    pub fn describe(&self, value: &str) -> String {
        let labels = match self.kind {
            FieldKind::Choice(choices) => choices,
            FieldKind::Switch => &[("true", "Yes"), ("false", "No")],
            _ => &[],
        };
        labels.iter().find(|(choice, _)| *choice == value).map_or(value, |(_, label)| label).to_owned()
    }
}

#[derive(Default)]
pub struct Form {
    pub(super) values: HashMap<String, String>,
    errors: HashMap<&'static str, String>,
    /// What is wrong, where no one field is.
    pub general_error: Option<String>,
}

impl Form {
    /// Of two values the later counts, which is how a ticked box overrides the `false` before it.
    pub fn posted(body: &[u8]) -> Self {
        Self { values: url::form_urlencoded::parse(body).into_owned().collect(), ..Self::default() }
    }

    pub fn value(&self, field: &Field) -> &str {
        self.values.get(field.name).map_or("", String::as_str)
    }

    pub fn set_value(&mut self, field: &Field, value: String) {
        self.values.insert(field.name.to_owned(), value);
    }

    pub fn given(&self, field: &Field) -> Option<String> {
        Some(self.value(field).trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn error(&self, field: &Field) -> Option<&str> {
        self.errors.get(field.name).map(String::as_str)
    }

    pub fn has_error_in(&self, fields: &[Field]) -> bool {
        fields.iter().any(|field| self.errors.contains_key(field.name))
    }

    pub fn is_valid(&self) -> bool {
        self.errors.is_empty() && self.general_error.is_none()
    }

    pub fn status(&self) -> StatusCode {
        if self.is_valid() { StatusCode::OK } else { StatusCode::BAD_REQUEST }
    }

    /// A field shows only its first error.
    pub fn set_error(&mut self, field: &Field, cause: impl Into<String>) {
        self.errors.entry(field.name).or_insert(cause.into());
    }

    /// Puts an error beside its field, or above the form if it is none of `fields`.
    /// Gives the field if this is its first error.
    pub fn place_error<'a>(&mut self, fields: &[&'a Field], error: &FieldError) -> Option<&'a Field> {
        let Some(field) = fields.iter().find(|field| field.name == error.field) else {
            self.general_error = Some(error.without_field());
            return None;
        };
        // A switch has no room for an error.
        if matches!(field.kind, FieldKind::Switch) {
            self.general_error = Some(error.without_field());
        }
        if self.error(field).is_some() {
            return None;
        }
        self.set_error(field, error.beside_field());
        Some(field)
    }

    /// Keeps an error that the user can mend for the form, and passes any other on.
    pub fn keep_input_error<T>(&mut self, fields: &[&Field], result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Error::BadField(error) | Error::FieldConflict(error)) => {
                self.place_error(fields, &error);
                Ok(None)
            }
            Err(Error::BadInput(message) | Error::Conflict(message)) => {
                self.general_error = Some(message);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

/// The first value of that name in a query or a posted form.
pub fn parameter(encoded: &[u8], wanted: &str) -> Option<String> {
    url::form_urlencoded::parse(encoded).find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}
