//! Where settings come from: defaults, then the file, then `SEINE_SECTION__KEY` variables.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use figment::error::Kind;
use figment::providers::{Format, Toml};
use figment::value::{Dict, Map, Value};
use figment::{Figment, Metadata, Profile, Provider};
use seine_model::seeds::decode_text;

use crate::Settings;

const DEFAULT_FILE: &str = "pipeline.toml";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ConfigFile {
    /// The settings file [default: ./pipeline.toml, if there is one] [env: SEINE_CONFIG]
    #[arg(long = "config", value_name = "FILE", global = true)]
    pub path: Option<PathBuf>,
}

impl ConfigFile {
    pub fn named(&self) -> Option<PathBuf> {
        // Not left to clap, which refuses an empty variable.
        self.path
            .clone()
            .or_else(|| std::env::var_os("SEINE_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from))
    }

    pub fn load(&self) -> Result<Settings> {
        let named = self.named();
        let path = named.clone().unwrap_or_else(|| DEFAULT_FILE.into());
        let file = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => Vec::new(),
            Err(error) => bail!("cannot read the settings file {}: {error}", path.display()),
            Ok(bytes) => bytes,
        };
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        combine(&path.display().to_string(), &decode_text(&file).replace("\r\n", "\n").replace('\r', "\n"), variables)
    }
}

fn combine(file_name: &str, file: &str, variables: impl Iterator<Item = (String, String)>) -> Result<Settings> {
    // Text that is copied from a web page has no-break spaces, which nobody can see.
    let keys = Toml::from_str(file)
        .or_else(|_| Toml::from_str(&file.replace('\u{a0}', " ")))
        .map_err(|error| anyhow!("{file_name} is not valid TOML: {}", error.to_string().trim_end()))?;
    let mut figment = Figment::from(Source { name: file_name.to_owned(), keys: in_lower_case(keys, 2) });
    for (name, text) in variables {
        // Compose passes a variable that is not set as an empty one.
        let Some(path) = name.strip_prefix("SEINE_").filter(|path| path.contains("__") && !text.is_empty()) else {
            continue;
        };
        // Text stays text, since a password may look like a number. Extraction converts it where needed.
        let value = if text.starts_with(['[', '{']) { text.parse()? } else { Value::from(text) };
        let keys =
            figment::util::nest(&path.to_ascii_lowercase().replace("__", "."), value).into_dict().unwrap_or_default();
        figment = figment.merge(Source { name, keys });
    }
    let settings: Settings = figment.extract_lossy().map_err(|error| explain(&error))?;
    settings.validate()?;
    Ok(settings)
}

/// Sections and their keys may be written in any case. The names below them, such as of headers, are the user's.
fn in_lower_case(keys: Dict, levels: u8) -> Dict {
    let written: Vec<String> = keys.keys().map(|key| key.to_ascii_lowercase()).collect();
    let lower = |(key, value): (String, Value)| {
        let value = match value {
            Value::Dict(tag, inner) if levels > 1 => Value::Dict(tag, in_lower_case(inner, levels - 1)),
            value => value,
        };
        // Two spellings of one key stay as they are, so that one is refused and neither is lost.
        let is_alone = written.iter().filter(|other| other.eq_ignore_ascii_case(&key)).count() == 1;
        (if is_alone { key.to_ascii_lowercase() } else { key }, value)
    };
    keys.into_iter().map(lower).collect()
}

fn explain(error: &figment::Error) -> anyhow::Error {
    let key = error.path.join(".");
    let source = error.metadata.as_ref().map_or("the settings", |metadata| &metadata.name);
    match &error.kind {
        Kind::UnknownField(_, known) => {
            anyhow!("{source}: there is no setting `{key}`. Here are: {}", known.join(", "))
        }
        kind => anyhow!("{source}: bad value for `{key}`: {kind}"),
    }
}

/// Keys with the name that an error in them should give.
struct Source {
    name: String,
    keys: Dict,
}

impl Provider for Source {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.name.clone())
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        Ok(Profile::Default.collect(self.keys.clone()))
    }
}

#[cfg(test)]
mod tests {
    use figment::providers::Serialized;

    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        combine("pipeline.toml", file, variables.iter().map(|(name, value)| (name.to_string(), value.to_string())))
    }

    #[test]
    fn variables_override_the_file() {
        let variables = [
            ("SEINE_FETCHER__MAX_VISITS", "7"),
            ("SEINE_FETCHER__ALLOW_PRIVATE", "true"),
            ("SEINE_JOB__DELAY", "0"),
            ("SEINE_JOB__MAX_PAGES", "9"),
            ("SEINE_JOB__EXCLUDE", r#"["/a/*", "/b/*"]"#),
            ("SEINE_ARCHIVE__SECRET_ACCESS_KEY", "007"),
            ("SEINE_TOKEN", "not a setting"),
        ];
        let settings = load("[Fetcher]\nmax_visits\u{a0}= 5\nTIMEOUT = '2s'\nmax_body = '1MiB'", &variables).unwrap();
        let Settings { fetcher, job, archive, .. } = settings;
        assert_eq!((fetcher.max_visits, fetcher.timeout.millis(), fetcher.max_body.as_u64()), (7, 2000, 1 << 20));
        assert!(fetcher.allow_private);
        assert_eq!((job.delay.millis(), job.max_pages, job.exclude.len()), (0, Some(9), 2));
        assert_eq!(archive.secret_access_key.as_deref(), Some("007"));
    }

    #[test]
    fn an_error_names_the_key_and_its_source() {
        for (file, variables, words) in [
            ("[fetcher]\ntimeot = '1s'", &[][..], ["pipeline.toml", "`fetcher.timeot`"]),
            ("[fetchers]\na = 1", &[], ["pipeline.toml", "`fetchers`"]),
            ("[job]\ndelay = 5", &[], ["job.delay", "500ms"]),
            ("[fetcher]\nproxy = 'host:3128'", &[], ["fetcher.proxy", "socks5://"]),
            ("[job]\nDelay = '1s'\ndelay = '2s'", &[], ["pipeline.toml", "`job.Delay`"]),
            ("[job\n", &[], ["pipeline.toml", "line 1"]),
            ("[redis]\npartitions = 0", &[], ["redis.partitions", "1 to 1024"]),
            ("", &[("SEINE_NATS__ULR", "x")], ["SEINE_NATS__ULR", "`nats.ulr`"]),
            ("", &[("SEINE_FETCHER__THREADS", "many")], ["SEINE_FETCHER__THREADS", "many"]),
        ] {
            let message = load(file, variables).err().unwrap().to_string();
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
    }

    /// In `pipeline.toml`, `#key = …` shows a default and `## key = …` an example.
    #[test]
    fn the_sample_file_shows_every_setting_and_its_default() {
        let sample = include_str!("../../../pipeline.toml");
        let uncomment = |mark: &str| {
            let is_key = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_lowercase());
            sample
                .lines()
                .map(|line| line.strip_prefix(mark).filter(is_key).unwrap_or(line))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let keys = |settings| Serialized::defaults(settings).data().unwrap().remove(&Profile::Default).unwrap();
        let defaults = keys(Settings::default());
        assert_eq!(keys(load(&uncomment("#"), &[]).unwrap()), defaults);
        assert!(load(&uncomment("## "), &[]).is_ok());

        for (section, values) in &defaults {
            let text = sample.split(&format!("\n[{section}]\n")).nth(1).unwrap().split("\n[").next().unwrap();
            for key in values.as_dict().unwrap().keys() {
                assert!(
                    text.contains(&format!("#{key} = ")) || text.contains(&format!("## {key} = ")),
                    "{section}.{key}"
                );
            }
        }
    }
}
