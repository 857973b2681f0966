//! Named values that a user picks from each page by selector.

use seine_model::row::{FieldValue, Fields};
use url::Url;

use crate::selector::{Searchable, Selector};

/// A row must fit in a message, with its text.
pub const MAX_FIELD_BYTES: usize = 256 << 10;
/// What a value takes besides its text.
const VALUE_BYTES: usize = 8;
const URL_ATTRIBUTES: [&str; 6] = ["href", "src", "action", "poster", "cite", "data-src"];

pub struct FieldRule {
    name: String,
    takes_every_match: bool,
    selector: Selector,
    attribute: Option<String>,
}

impl FieldRule {
    pub fn parse(name: &str, rule: &str) -> Result<Self, String> {
        // An `@` may also stand in a selector, as in `a[href$="@example.com"]`.
        let is_attribute = |name: &str| name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':' | '.'));
        let (selector, attribute) = match rule.rsplit_once('@') {
            Some((_, "")) => return Err(format!("`{rule}` lacks the name of an attribute after its `@`")),
            Some((selector, attribute)) if is_attribute(attribute.trim()) && !selector.ends_with('\\') => {
                (selector, Some(attribute.trim().to_ascii_lowercase()))
            }
            _ => (rule, None),
        };
        let list_name = name.strip_suffix("[]");
        Ok(Self {
            name: list_name.unwrap_or(name).to_owned(),
            takes_every_match: list_name.is_some(),
            selector: Selector::parse(selector)?,
            attribute,
        })
    }

    /// `None` if the element lacks the attribute.
    fn value_of(&self, page: &Searchable, id: usize, base: Option<&Url>, room: usize) -> Option<String> {
        let node = &page.tree.nodes[id];
        let Some(name) = &self.attribute else {
            return Some(match node.tag() {
                "script" => page.tree.raw_text(id).trim().to_owned(),
                "meta" => node.attribute("content").unwrap_or_default().trim().to_owned(),
                _ => page.tree.text_of(id, room + 1),
            });
        };
        let attribute = node.attributes.iter().find(|attribute| (*attribute.name.local).eq_ignore_ascii_case(name))?;
        let url =
            base.filter(|_| URL_ATTRIBUTES.contains(&name.as_str())).and_then(|base| base.join(&attribute.value).ok());
        Some(url.map_or_else(|| attribute.value.trim().to_owned(), String::from))
    }
}

/// Also says whether the limit has left something out.
pub fn read(rules: &[FieldRule], page: &Searchable, base: Option<&Url>) -> (Fields, bool) {
    let mut fields = Fields::new();
    let mut room = MAX_FIELD_BYTES;
    let mut is_cut = false;
    // A long list must not take the room of the single values.
    let (lists, singles): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.takes_every_match);
    for rule in singles.into_iter().chain(lists) {
        let mut values = Vec::new();
        for id in rule.selector.find(page) {
            let Some(mut value) = rule.value_of(page, id, base, room) else { continue };
            is_cut |= value.len() + VALUE_BYTES > room;
            if room < VALUE_BYTES {
                break;
            }
            value.truncate(value.floor_char_boundary(room - VALUE_BYTES));
            room -= value.len() + VALUE_BYTES;
            values.push(value);
            if !rule.takes_every_match {
                break;
            }
        }
        let value =
            if rule.takes_every_match { Some(FieldValue::Every(values)) } else { values.pop().map(FieldValue::First) };
        fields.insert(rule.name.clone(), value);
    }
    (fields, is_cut)
}
