//! Seeds as requests give them, and lists of them that wait for their job.

use std::time::Duration;

use seine_model::job::FieldError;
use seine_model::url::Seed;
use seine_rules::seed_file::SeedFile;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::changes::Changes;
use crate::{Control, Error, LocalOperation, Result, new_secret};

const LIST_LIFETIME: Duration = Duration::from_secs(3600);

/// A URL or a bare domain, alone or with a priority.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, try_from = "Value")]
#[schema(as = Seed)]
pub enum WrittenSeed {
    Plain(String),
    Ranked(RankedSeed),
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a URL, or an object with `url` and `priority`")]
pub struct RankedSeed {
    url: String,
    #[schema(minimum = 0, maximum = 1, default = 1)]
    priority: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Urls {
    #[serde(alias = "seeds")]
    #[schema(example = json!(["https://example.com/new", { "url": "https://example.com/old", "priority": 0.2 }]))]
    pub urls: Vec<WrittenSeed>,
}

/// An untagged enum by itself would not name the field that is wrong.
impl TryFrom<Value> for WrittenSeed {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(url) => Ok(Self::Plain(url)),
            other => serde_json::from_value(other).map(Self::Ranked),
        }
    }
}

impl From<&Seed> for WrittenSeed {
    fn from(seed: &Seed) -> Self {
        let url = Seed { priority: 1.0, ..seed.clone() }.to_string();
        if seed.priority < 1.0 {
            Self::Ranked(RankedSeed { url, priority: Some(seed.priority) })
        } else {
            Self::Plain(url)
        }
    }
}

impl WrittenSeed {
    fn parse(&self) -> Result<Seed, String> {
        match self {
            Self::Plain(url) => Seed::parse(url),
            Self::Ranked(ranked) => Seed::parse(&ranked.url)?.with_priority(ranked.priority.unwrap_or(1.0)),
        }
    }
}

/// An error gives the seed's place in `field`, since its text may hold a password.
pub fn read(field: &str, written: &[WrittenSeed]) -> Result<Vec<Seed>, FieldError> {
    let mut seeds = Vec::with_capacity(written.len());
    for (index, seed) in written.iter().enumerate() {
        match seed.parse() {
            Ok(seed) => seeds.push(seed),
            Err(cause) => {
                return Err(FieldError::new(field, cause).with_prefix(format!("cannot crawl `{field}[{index}]`: ")));
            }
        }
    }
    Ok(seeds)
}

/// Reads a form's field as a seed file, since people paste those. An error gives the line's number, for the same
/// reason.
pub fn read_lines(field: &str, text: &str) -> Result<Vec<Seed>, FieldError> {
    let file = SeedFile::from_text(text);
    if let Some(line) = file.bad_lines.first() {
        return Err(FieldError::new(field, format!("line {}: {}", line.number, line.cause)));
    }
    if file.seeds.is_empty() {
        return Err(FieldError::new(field, "give a URL or a domain to start from"));
    }
    if let Some(doubt) = &file.doubt {
        tracing::warn!("a form's seeds: {doubt}");
    }
    if let Some(line) = file.bad_priorities.first() {
        tracing::warn!("a form's seed on line {} gets priority 1: {}", line.number, line.cause);
    }
    Ok(file.seeds)
}

/// The JSON of a request that has the seeds in `field`, beside its `other_fields`.
pub fn request_body(field: &str, seeds: &[Seed], other_fields: &Changes) -> Vec<u8> {
    let mut fields = other_fields.0.clone();
    if !seeds.is_empty() {
        let written: Vec<_> = seeds.iter().map(WrittenSeed::from).collect();
        fields.insert(field.to_owned(), json!(written));
    }
    Value::Object(fields).to_string().into_bytes()
}

impl Control {
    /// Keeps a part of the seeds of a job that has too many for one request, and gives its id.
    pub fn store_seed_list<'a>(&'a self, seeds: &'a [Seed]) -> LocalOperation<'a, String> {
        Box::pin(async move {
            let id = new_secret()?;
            let lines: String = seeds.iter().map(|seed| format!("{seed}\n")).collect();
            self.frontier.write_note(&self.list_note(&id), &lines, LIST_LIFETIME).await?;
            Ok(id)
        })
    }

    /// A list serves one job, so that a small request cannot name a large list many times over.
    pub(crate) async fn take_seed_list(&self, id: &str) -> Result<Vec<Seed>> {
        let gone = || Error::BadInput(format!("there is no seed list `{id}`: a list lasts an hour, and is used once"));
        let lines = self.frontier.read_note(&self.list_note(id)).await?.ok_or_else(gone)?;
        self.frontier.erase_note(&self.list_note(id)).await?;
        Ok(lines.lines().filter_map(Seed::from_stored).collect())
    }

    fn list_note(&self, id: &str) -> String {
        self.own_name(&format!("seeds:{id}"))
    }
}
