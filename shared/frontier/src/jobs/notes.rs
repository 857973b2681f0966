//! The notes that replicas of the API leave for each other.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::script::{Script, script};
use crate::{Frontier, boxed};

static NOTE: Script<NoteInput<'static>, NoteOutput> = script!("jobs/note");

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum NoteInput<'a> {
    Read { name: &'a str },
    Write { name: &'a str, text: &'a str, lifetime_ms: u64 },
    Claim { name: &'a str, text: &'a str, lifetime_ms: u64 },
    Erase { name: &'a str },
}

#[derive(Deserialize)]
struct NoteOutput {
    #[serde(default)]
    before: Option<String>,
}

impl Frontier {
    #[boxed]
    pub async fn read_note(&self, name: &str) -> Result<Option<String>> {
        Ok(self.on_jobs(&NOTE, &NoteInput::Read { name }).await?.before)
    }

    #[boxed]
    pub async fn write_note(&self, name: &str, text: &str, lifetime: Duration) -> Result<()> {
        self.on_jobs(&NOTE, &NoteInput::Write { name, text, lifetime_ms: lifetime.as_millis() as u64 }).await?;
        Ok(())
    }

    /// Writes the note unless there is one, which it then gives.
    #[boxed]
    pub async fn claim_note(&self, name: &str, text: &str, lifetime: Duration) -> Result<Option<String>> {
        let input = NoteInput::Claim { name, text, lifetime_ms: lifetime.as_millis() as u64 };
        Ok(self.on_jobs(&NOTE, &input).await?.before)
    }

    #[boxed]
    pub async fn erase_note(&self, name: &str) -> Result<()> {
        self.on_jobs(&NOTE, &NoteInput::Erase { name }).await?;
        Ok(())
    }
}
