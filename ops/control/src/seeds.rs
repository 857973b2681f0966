//! Seeds as JSON, and lists of them that wait for their job.

use std::time::Duration;

use seine_model::url::Seed;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Control, Error, Result, new_secret};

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

/// An error gives the seed's place in `field`, since its text may hold a password.
pub fn read(field: &str, written: &[WrittenSeed]) -> Result<Vec<Seed>> {
    let read = |(index, seed): (usize, &WrittenSeed)| {
        let seed = match seed {
            WrittenSeed::Plain(url) => Seed::parse(url),
            WrittenSeed::Ranked(RankedSeed { url, priority }) => {
                Seed::parse(url).and_then(|seed| seed.with_priority(priority.unwrap_or(1.0)))
            }
        };
        seed.map_err(|cause| Error::BadInput(format!("cannot crawl `{field}[{index}]`: {cause}")))
    };
    written.iter().enumerate().map(read).collect()
}

impl Control {
    /// Keeps a part of the seeds of a job that has too many for one request, and gives its id.
    pub async fn store_seed_list(&self, seeds: &[Seed]) -> Result<String> {
        let (id, lines) = (new_secret()?, seeds.iter().map(|seed| format!("{seed}\n")).collect::<String>());
        self.frontier.write_note(&list_note(&id), &lines, LIST_LIFETIME).await?;
        Ok(id)
    }

    /// A list serves one job, so that a small request cannot name a large list many times over.
    pub async fn take_seed_list(&self, id: &str) -> Result<Vec<Seed>> {
        let gone = || Error::BadInput(format!("there is no seed list `{id}`: a list lasts an hour, and is used once"));
        let lines = self.frontier.read_note(&list_note(id)).await?.ok_or_else(gone)?;
        self.frontier.erase_note(&list_note(id)).await?;
        Ok(lines.lines().filter_map(Seed::from_stored).collect())
    }
}

fn list_note(id: &str) -> String {
    format!("seeds:{id}")
}
