//! The operations and schemas of the OpenAPI document, without its descriptions, examples and defaults.

use std::collections::BTreeSet;

use serde_json::Value;

use super::snapshot::{Lines, REQUIRES_AT_MOST};

/// Which way a schema's values travel, which decides whether a client is hurt by more required fields or by fewer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Direction {
    Request,
    Response,
}

pub fn gather(document: &Value) -> Lines {
    let mut walk = Walk { document, followed: BTreeSet::new(), lines: Lines::new() };
    for (path, methods) in members(&document["paths"]) {
        for (method, operation) in members(methods) {
            walk.add_operation(&format!("{} {path}", method.to_uppercase()), operation);
        }
    }
    // Some schemas are named by no operation, such as that of a webhook's body.
    for (name, _) in members(&document["components"]["schemas"]) {
        if !walk.followed.contains(&(name.clone(), Direction::Request)) {
            walk.follow(name, Direction::Response);
        }
    }
    for (name, scheme) in members(&document["components"]["securitySchemes"]) {
        walk.lines.insert(format!("security {name}: {} {}", text(&scheme["type"]), text(&scheme["scheme"])));
    }
    walk.lines
}

struct Walk<'a> {
    document: &'a Value,
    /// The named schemas that have been added.
    followed: BTreeSet<(String, Direction)>,
    lines: Lines,
}

impl Walk<'_> {
    fn add_operation(&mut self, route: &str, operation: &Value) {
        self.lines.insert(format!("{route} is {}", text(&operation["operationId"])));
        let mut required = Vec::new();
        for parameter in items(&operation["parameters"]) {
            let name = text(&parameter["name"]);
            let place = format!("{route} {} {name}", text(&parameter["in"]));
            self.add_schema(&place, &parameter["schema"], Direction::Request);
            if parameter["required"] == true {
                required.push(name);
            }
        }
        if operation["requestBody"]["required"] == true {
            required.push("body");
        }
        self.add_requirements(route, required);
        self.add_content(&format!("{route} body"), &operation["requestBody"], Direction::Request);

        for (status, response) in members(&operation["responses"]) {
            let place = format!("{route} gives {status}");
            if response["content"].is_null() {
                self.lines.insert(place.clone());
            }
            self.add_content(&place, response, Direction::Response);
            for (name, header) in members(&response["headers"]) {
                self.add_schema(&format!("{place} header {name}"), &header["schema"], Direction::Response);
            }
        }
    }

    fn add_content(&mut self, place: &str, body: &Value, direction: Direction) {
        for (media_type, content) in members(&body["content"]) {
            let place = format!("{place} {media_type}");
            if content["schema"].is_null() {
                self.lines.insert(place);
            } else {
                self.add_schema(&place, &content["schema"], direction);
            }
        }
    }

    fn add_schema(&mut self, place: &str, schema: &Value, direction: Direction) {
        if let Some(reference) = schema["$ref"].as_str() {
            let name = reference.rsplit('/').next().unwrap();
            self.lines.insert(format!("{place}: {name}"));
            self.follow(name, direction);
        }
        self.add_types(place, schema);
        for value in items(&schema["enum"]) {
            self.lines.insert(format!("{place} = {}", text(value)));
        }
        for combination in ["allOf", "anyOf", "oneOf"] {
            for part in items(&schema[combination]) {
                self.add_schema(place, part, direction);
            }
        }
        if schema["items"].is_object() {
            self.add_schema(&format!("{place}[]"), &schema["items"], direction);
        }
        if schema["additionalProperties"].is_object() {
            self.add_schema(&format!("{place}.*"), &schema["additionalProperties"], direction);
        }
        if schema["properties"].is_object() {
            self.add_properties(place, schema, direction);
        }
    }

    fn add_types(&mut self, place: &str, schema: &Value) {
        let types = match &schema["type"] {
            Value::String(name) => vec![name.as_str()],
            several => items(several).map(text).collect(),
        };
        for name in types {
            self.lines.insert(format!("{place}: {name}"));
        }
        if let Some(format) = schema["format"].as_str() {
            self.lines.insert(format!("{place}: format {format}"));
        }
    }

    fn add_properties(&mut self, place: &str, schema: &Value, direction: Direction) {
        for (name, property) in members(&schema["properties"]) {
            self.add_schema(&format!("{place}.{name}"), property, direction);
        }
        let required: Vec<&str> = items(&schema["required"]).map(text).collect();
        match direction {
            Direction::Request => self.add_requirements(place, required),
            Direction::Response => {
                for name in required {
                    self.lines.insert(format!("{place}.{name} is always present"));
                }
            }
        }
    }

    fn add_requirements(&mut self, place: &str, mut required: Vec<&str>) {
        required.sort_unstable();
        let line = format!("{place}{REQUIRES_AT_MOST} {}", required.join(" "));
        self.lines.insert(line.trim_end().to_owned());
    }

    fn follow(&mut self, name: &str, direction: Direction) {
        if self.followed.insert((name.to_owned(), direction)) {
            let schema = &self.document["components"]["schemas"][name];
            self.add_schema(&format!("schema {name}"), schema, direction);
        }
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
