//! Job options as a request gives them: only those that it wants to be different.

use seine_model::job::{Credentials, DEFAULT_MAX_DEPTH, FieldError, JobOptions};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;
use utoipa::openapi::{Object, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

/// By option. `null` stands for the built-in default, which for most limits is none.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Changes(pub Map<String, Value>);

impl Changes {
    /// What turns `base` into `options`.
    pub fn between(base: &JobOptions, options: &JobOptions) -> Self {
        let base = fields(base);
        let mut options = fields(options);
        options.retain(|name, value| name != "seeds" && base.get(name) != Some(value));
        Self(options)
    }

    /// Headers and login fields join those that there are. Any other option is replaced.
    pub fn then(mut self, later: &Self) -> Result<Self, FieldError> {
        for (name, value) in &later.0 {
            if name == "seeds" {
                return Err(FieldError::new("seeds", "cannot be given here").with_prefix("`seeds` "));
            }
            if name != "fields"
                && let Some(Value::Object(earlier)) = self.0.get_mut(name)
                && let Value::Object(more) = value
            {
                earlier.extend(more.clone());
            } else {
                self.0.insert(name.clone(), value.clone());
            }
        }
        Ok(self)
    }

    /// The options with these changes, checked, and without seeds.
    pub fn apply(&self, base: &JobOptions) -> Result<JobOptions, FieldError> {
        let known = Self::schema_of(|_| true).properties;
        let Self(mut options) = Self::between(&JobOptions::default(), base).then(self)?;
        // The default limit, once a user gives it, is one like any other.
        if let Some(depth) = self.0.get("max_depth")
            && !self.0.contains_key("paging_uses_depth")
        {
            options.insert("paging_uses_depth".to_owned(), (*depth == DEFAULT_MAX_DEPTH).into());
        }
        // An unknown name stays, to be refused.
        options.retain(|name, value| !value.is_null() || !known.contains_key(name));
        let options: JobOptions =
            serde_path_to_error::deserialize(Value::Object(options)).map_err(unreadable_option)?;
        options.validate()?;
        seine_extract::Rules::parse(&options.extract_rules())?;
        Ok(options)
    }

    /// Describes the options that `wanted` picks by name.
    pub fn schema_of(wanted: impl Fn(&str) -> bool) -> Object {
        let RefOr::T(Schema::Object(mut options)) = JobOptions::schema() else { return Object::new() };
        options.properties.retain(|name, _| name != "seeds" && wanted(name));
        // An option that is left out stays as it is, so a generated client must not fill in the built-in default.
        for option in options.properties.values_mut() {
            match option {
                RefOr::Ref(option) => option.default = None,
                RefOr::T(Schema::Object(option)) => option.default = None,
                RefOr::T(Schema::Array(option)) => option.default = None,
                RefOr::T(Schema::OneOf(option)) => option.default = None,
                RefOr::T(_) => {}
            }
        }
        options
    }
}

impl PartialSchema for Changes {
    fn schema() -> RefOr<Schema> {
        Self::schema_of(|_| true).into()
    }
}

impl ToSchema for Changes {}

fn unreadable_option(error: serde_path_to_error::Error<serde_json::Error>) -> FieldError {
    let option = match error.path().iter().next() {
        Some(Segment::Map { key }) => key.as_str(),
        _ => "",
    };
    // The error of serde would quote what may be a secret, also under a misspelt name.
    if let Some(name) = Credentials::NAMES.into_iter().find(|name| option.starts_with(name))
        && !option.starts_with("user_")
    {
        let rule = if name.ends_with('s') { "must map each name to a string" } else { "must be a string" };
        return FieldError::new(name, rule).with_prefix(format!("`{name}` "));
    }
    FieldError::new(option, error.inner().to_string()).with_prefix(format!("`{}`: ", error.path()))
}

fn fields(options: &JobOptions) -> Map<String, Value> {
    match serde_json::to_value(options) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn apply(changes: Value, base: &JobOptions) -> Result<JobOptions, FieldError> {
        serde_json::from_value::<Changes>(changes).unwrap().apply(base)
    }

    #[test]
    fn null_removes_and_headers_join() {
        let base = apply(json!({ "max_pages": 5, "max_depth": 2, "headers": { "A": "1" } }), &Default::default());
        let options = apply(json!({ "max_pages": null, "headers": { "B": "2" } }), &base.unwrap()).unwrap();
        assert_eq!((options.max_pages, options.max_depth, options.headers.len()), (None, 2, 2));
    }

    #[test]
    fn a_mistake_is_named_and_a_secret_is_not() {
        for (changes, named) in [
            (json!({ "max_page": null }), "max_page"),
            (json!({ "delay": "soon" }), "`delay`"),
            (json!({ "headers": "Authorization: hush" }), "`headers`"),
        ] {
            let error = apply(changes, &Default::default()).unwrap_err().to_string();
            assert!(error.contains(named) && !error.contains("hush"), "{error}");
        }
    }
}
