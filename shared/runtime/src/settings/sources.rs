//! Where settings come from: defaults, then the file, then `SEINE_SECTION__KEY` variables.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use figment::error::Kind;
use figment::providers::{Format, Toml};
use figment::value::{Dict, Map, Value};
use figment::{Figment, Metadata, Profile, Provider};
use seine_rules::text::decode_user_file;
use serde::de::DeserializeOwned;

pub(super) const DEFAULT_FILE: &str = "pipeline.toml";

/// Every key that the file or a variable sets, and where each came from.
#[derive(Clone)]
pub(super) struct Sources(Figment);

impl Sources {
    pub(super) fn read(named_file: Option<&Path>) -> Result<Self> {
        let path = named_file.unwrap_or(Path::new(DEFAULT_FILE));
        let bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound && named_file.is_none() => Vec::new(),
            Err(error) => bail!("cannot read the settings file {}: {error}", path.display()),
        };
        let text = decode_user_file(&bytes);
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::combine(&path.display().to_string(), &text, variables.collect())
    }

    pub(super) fn combine(file_name: &str, file: &str, variables: Vec<(String, String)>) -> Result<Self> {
        // Text that is copied from a web page has no-break spaces, which nobody can see.
        let keys = Toml::from_str(file)
            .or_else(|_| Toml::from_str(&file.replace('\u{a0}', " ")))
            .map_err(|error| anyhow!("{file_name} is not valid TOML: {}", error.to_string().trim_end()))?;
        let mut figment = Figment::from(NamedKeys { name: file_name.to_owned(), keys: in_lower_case(keys, 2) });
        for (name, text) in variables {
            let Some(path) = name.strip_prefix("SEINE_").filter(|path| path.contains("__")) else { continue };
            // Compose passes a variable that is not set as an empty one.
            if text.is_empty() {
                continue;
            }
            // Text stays text, since a password may look like a number. Extraction converts it where needed.
            let value = if text.starts_with(['[', '{']) { text.parse()? } else { Value::from(text) };
            let nested = figment::util::nest(&path.to_ascii_lowercase().replace("__", "."), value);
            figment = figment.merge(NamedKeys { name, keys: nested.into_dict().unwrap_or_default() });
        }
        Ok(Self(figment))
    }

    pub(super) fn refuse_other_sections(&self, known: &[&str]) -> Result<()> {
        for (name, value) in self.0.extract::<Dict>()? {
            let source = self.0.find_metadata(&name).map_or("the settings", |metadata| &metadata.name);
            if !known.contains(&name.as_str()) {
                bail!("{source}: there is no setting `{name}`. Here are: {}", known.join(", "));
            }
            if value.as_dict().is_none() {
                bail!("{source}: bad value for `{name}`: it is a section, so write [{name}] above its keys");
            }
        }
        Ok(())
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains(key)
    }

    /// A section that no source sets is empty, which gives its defaults.
    pub(super) fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.0.focus(name).extract_lossy().map_err(|error| explain(name, &error))
    }
}

/// Sections and their keys may be written in any case. The names below them, such as of headers, are the user's.
fn in_lower_case(keys: Dict, levels: u8) -> Dict {
    let written: Vec<String> = keys.keys().map(|key| key.to_ascii_lowercase()).collect();
    let mut lowered = Dict::new();
    for (key, value) in keys {
        let value = match value {
            Value::Dict(tag, inner) if levels > 1 => Value::Dict(tag, in_lower_case(inner, levels - 1)),
            value => value,
        };
        // Two spellings of one key stay as they are, so that one is refused and neither is lost.
        let spellings = written.iter().filter(|other| other.eq_ignore_ascii_case(&key)).count();
        lowered.insert(if spellings == 1 { key.to_ascii_lowercase() } else { key }, value);
    }
    lowered
}

fn explain(section: &str, error: &figment::Error) -> anyhow::Error {
    let key = format!("{section}.{}", error.path.join("."));
    let source = error.metadata.as_ref().map_or("the settings", |metadata| &metadata.name);
    match &error.kind {
        Kind::UnknownField(_, known) => {
            anyhow!("{source}: there is no setting `{key}`. Here are: {}", known.join(", "))
        }
        kind => anyhow!("{source}: bad value for `{key}`: {kind}"),
    }
}

/// Keys with the name that an error in them should give.
struct NamedKeys {
    name: String,
    keys: Dict,
}

impl Provider for NamedKeys {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.name.clone())
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        Ok(Profile::Default.collect(self.keys.clone()))
    }
}
