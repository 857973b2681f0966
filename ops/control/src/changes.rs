//! Job options as a request gives them: only those that it wants to be different.

use seine_model::job::JobOptions;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::openapi::{Object, RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::{Error, Result};

/// By option. `null` stands for the built-in default, which for most limits is none.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Changes(pub Map<String, Value>);

impl Changes {
    /// What turns `base` into `options`.
    pub fn between(base: &JobOptions, options: &JobOptions) -> Self {
        let (base, mut options) = (fields(base), fields(options));
        options.retain(|name, value| name != "seeds" && base.get(name) != Some(value));
        Self(options)
    }

    /// Headers join those that there are. Any other option is replaced.
    pub fn then(mut self, later: &Self) -> Result<Self> {
        for (name, value) in &later.0 {
            match (name.as_str(), self.0.get_mut(name), value) {
                ("seeds", ..) => return Err(Error::BadInput("`seeds` cannot be given here".to_owned())),
                ("headers", Some(Value::Object(headers)), Value::Object(more)) => headers.extend(more.clone()),
                _ => drop(self.0.insert(name.clone(), value.clone())),
            }
        }
        Ok(self)
    }

    /// The options with these changes, checked, and without seeds.
    pub fn apply(&self, base: &JobOptions) -> Result<JobOptions> {
        let known = Self::schema_of(|_| true).properties;
        let Self(mut options) = Self::between(&JobOptions::default(), base).then(self)?;
        // An unknown name stays, to be refused.
        options.retain(|name, value| !value.is_null() || !known.contains_key(name));
        let options: JobOptions = serde_path_to_error::deserialize(Value::Object(options)).map_err(|error| {
            Error::BadInput(match error.path().to_string() {
                // The error would quote what may be a secret.
                path if path.starts_with("headers") => "`headers` must map each header's name to a string".to_owned(),
                path => format!("`{path}`: {}", error.inner()),
            })
        })?;
        options.validate().map_err(Error::BadInput)?;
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

    fn apply(changes: Value, base: &JobOptions) -> Result<JobOptions> {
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
