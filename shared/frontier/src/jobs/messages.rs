//! What Redis keeps about messages that have failed: dead letters, and attempts that ended in a crash.

use anyhow::Result;
use seine_model::job::JobId;
use serde::{Deserialize, Serialize};

use crate::script::{NoOutput, Script, script};
use crate::{Frontier, boxed};

static COUNT_DEAD_LETTER: Script<DeadLetterInput<'static>, NoOutput> = script!("jobs/count_dead_letter");
static BEGIN_ATTEMPT: Script<BeginAttemptInput<'static>, BeginAttemptOutput> = script!("jobs/begin_attempt");
static CLEAR_ATTEMPTS: Script<ClearAttemptsInput<'static>, NoOutput> = script!("jobs/clear_attempts");

#[derive(Serialize)]
struct DeadLetterInput<'a> {
    job: &'a JobId,
    name: &'a str,
    is_dead: bool,
}

#[derive(Serialize)]
struct BeginAttemptInput<'a> {
    message: &'a str,
    attempt: &'a str,
}

#[derive(Deserialize)]
struct BeginAttemptOutput {
    unfinished: u32,
}

#[derive(Serialize)]
struct ClearAttemptsInput<'a> {
    message: &'a str,
}

impl Frontier {
    /// Counts a dead letter on its job, once, or takes it off.
    #[boxed]
    pub async fn count_dead_letter(&self, job: &JobId, name: &str, is_dead: bool) -> Result<()> {
        self.on_jobs(&COUNT_DEAD_LETTER, &DeadLetterInput { job, name, is_dead }).await?;
        Ok(())
    }

    /// Notes that an attempt on a message begins, and says how many others began and never ended.
    #[boxed]
    pub async fn begin_attempt(&self, message: &str, attempt: &str) -> Result<u32> {
        Ok(self.on_jobs(&BEGIN_ATTEMPT, &BeginAttemptInput { message, attempt }).await?.unfinished)
    }

    #[boxed]
    pub async fn clear_attempts(&self, message: &str) -> Result<()> {
        self.on_jobs(&CLEAR_ATTEMPTS, &ClearAttemptsInput { message }).await?;
        Ok(())
    }
}
