//! The blocks of JSON-LD in a page.

use serde_json::Value;

use super::one_line;

/// A row must fit in a message, with its text. Blocks that do not fit are left out of the row, and are read all the same.
const MAX_WRITTEN_BYTES: usize = 64 << 10;
const MAX_READ_BYTES: usize = 1 << 20;
/// The endings of the types that describe the page's own work, and not its site, publisher or menus.
const WORKS: [&str; 7] = ["Article", "Posting", "Recipe", "Report", "Question", "CreativeWork", "Dataset"];

pub struct JsonLd {
    blocks: Vec<Value>,
}

impl JsonLd {
    /// A block that is not JSON is left out.
    pub fn parse(scripts: impl Iterator<Item = String>) -> Self {
        let mut blocks = Vec::new();
        let mut bytes = 0;
        for script in scripts {
            bytes += script.len();
            if bytes > MAX_READ_BYTES {
                break;
            }
            // Templates leave line breaks in strings, and wrap the whole in comments or CDATA.
            let script = script.replace(char::is_control, " ");
            let start =
                script.find('{').into_iter().chain(script.find('[').filter(|_| !script.contains("CDATA"))).min();
            let mut values = serde_json::Deserializer::from_str(&script[start.unwrap_or(0)..]).into_iter();
            match values.next() {
                Some(Ok(Value::Array(items))) => blocks.extend(items),
                Some(Ok(block @ Value::Object(_))) => blocks.push(block),
                _ => {}
            }
        }
        Self { blocks }
    }

    /// The blocks as one JSON array.
    pub fn written(&self) -> Option<String> {
        let mut room = MAX_WRITTEN_BYTES;
        let mut kept = Vec::new();
        for block in self.blocks.iter().map(Value::to_string) {
            if block.len() < room {
                room -= block.len() + 1;
                kept.push(block);
            }
        }
        (!kept.is_empty()).then(|| format!("[{}]", kept.join(",")))
    }

    /// The things that the blocks describe, without those that they only refer to.
    fn things(&self) -> impl Iterator<Item = &Value> {
        let outer = self.blocks.iter().flat_map(|block| items(block.get("@graph").unwrap_or(block)));
        outer.flat_map(|thing| std::iter::once(thing).chain(thing.get("mainEntity").filter(|main| main.is_object())))
    }

    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.things().flat_map(types_of)
    }

    /// The property of the page's own work, or else of the page.
    fn property(&self, name: &str) -> Option<&Value> {
        let of_kind = |endings: &[&str]| {
            let is_wanted = |thing: &&Value| types_of(thing).any(|kind| endings.iter().any(|end| kind.ends_with(end)));
            self.things().filter(is_wanted).find_map(|thing| thing.get(name).filter(|value| !value.is_null()))
        };
        of_kind(&WORKS).or_else(|| of_kind(&["Page", "Product", "Review"]))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let value = items(self.property(name)?).first()?;
        clean(value.as_str().or_else(|| value.get("url").or(value.get("@id"))?.as_str())?)
    }

    /// The names of the people or bodies that a property holds, or refers to by their `@id`.
    pub fn names(&self, property: &str) -> Vec<String> {
        const MAX_NAMES: usize = 20;
        let named =
            |id: &Value| self.things().filter(|thing| thing.get("@id") == Some(id)).find_map(|thing| thing.get("name"));
        let name_of = |value: &Value| {
            let name = value.as_str().or_else(|| value.get("name").or_else(|| named(value.get("@id")?))?.as_str());
            clean(name?)
        };
        self.property(property).map(items).unwrap_or_default().iter().take(MAX_NAMES).filter_map(name_of).collect()
    }
}

/// One value may stand wherever a list may.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn types_of(thing: &Value) -> impl Iterator<Item = &str> {
    thing.get("@type").map(items).unwrap_or_default().iter().filter_map(Value::as_str)
}

/// Templates escape JSON's strings as if they were HTML.
fn clean(text: &str) -> Option<String> {
    one_line(&htmlize::unescape(text))
}
