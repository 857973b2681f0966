//! `seine jobs retry` and `seine jobs recover`: go on from the archive, and follow the job to its end.

use std::cell::OnceCell;

use anyhow::Result;
use seine_model::job::JobOptions;

use crate::backend::Backend;
use crate::exit::Exit;
use crate::flags::{AllowPrivate, CredentialFlags};
use crate::follow::{follow, save_interrupted};
use crate::option_files;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
#[command(next_help_heading = "For retry and recover")]
pub struct Flags {
    /// Print the job's id, without waiting for it. It runs only where `seine serve` or a deployment does
    #[arg(long)]
    detach: bool,
    // They must be given again if Redis has lost them, and they replace those of a job that is retried.
    #[command(flatten)]
    credentials: CredentialFlags,
    #[command(flatten)]
    allow_private: AllowPrivate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    Retry,
    Recover,
}

pub async fn run(mut target: CommandTarget, how: How, job: Option<&str>, flags: &Flags, as_json: bool) -> Result<Exit> {
    let mut changes = flags.credentials.changes()?;
    option_files::read_into(&mut changes, &[])?;
    let credentials = changes.apply(&JobOptions::default())?.credentials();
    target.join_serve();
    flags.allow_private.apply(&mut target);
    // So that a mistyped folder is not made.
    if target.folder.is_some() {
        target.archived_job(job).await?;
    }
    let followed = OnceCell::new();

    let go_on = async |session: &mut Session, backend: &Backend| {
        let old = backend.find(job).await?;
        session.check_private(&old.id, old.began_private)?;
        let job = match how {
            How::Retry => backend.retry(&old.id, credentials).await?,
            How::Recover => backend.recover(&old.id, credentials).await?,
        };
        let id = followed.get_or_init(|| job.id.clone());
        say(&match (how, &job.continues) {
            (How::Retry, Some(earlier)) => format!("Job {id} fetches what job {earlier} has missed."),
            _ => format!("Job {id} goes on from what the archive has of it."),
        });
        let mut exit = Exit::Done;
        if !flags.detach {
            session.start_stages_for(backend, Some(id)).await?;
            exit = follow(session, backend, id).await?;
        }
        if as_json {
            words::print(&serde_json::to_string_pretty(&backend.find(Some(id.as_str())).await?)?);
        } else if how == How::Retry || flags.detach {
            words::print(id.as_str());
        }
        Ok(exit)
    };
    let after_interrupt = async |session: &Session, backend: &Backend| {
        let Some(id) = followed.get() else { return Ok(()) };
        save_interrupted(session, backend, id).await?;
        say("Interrupted. The same command goes on with the job.");
        Ok(())
    };
    Session::new(target).run(go_on, after_interrupt).await
}
