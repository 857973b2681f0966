//! `seine replay`: stored pages, their links, or dead letters, through the pipeline once more.

mod import;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use seine_control::Control;
use seine_control::replay::{self, Filter, Replay, ReplayRequest, What};
use seine_model::job::Command;
use seine_model::topology::Stage;
use tokio::time::sleep;

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::flags::{AllowPrivate, JobFlags};
use crate::follow::{follow, leave};
use crate::progress::Progress;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words::say;

const SHOW_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum)]
    what: Stored,
    /// A job's id or name [default: the newest]
    job: Option<String>,
    /// Only pages fetched since: 2026-01-31, 2026-01-31T12:00:00Z, or a duration such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only pages of this domain or host, and of those below it
    #[arg(long)]
    domain: Option<String>,
    /// Read these WARC files, which any crawler may have written, into a new job
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "job")]
    warc: Vec<PathBuf>,
    #[command(flatten)]
    allow_private: AllowPrivate,
    #[command(flatten)]
    options: JobFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Stored {
    /// Parse the job's pages again, for instance with --extract; no request is made
    Pages,
    /// Apply wider job options to the links on its pages, and crawl only what is new
    Links,
    /// Retry its dead letters
    Dead,
}

pub async fn run(mut target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { what, job, since, domain, warc, allow_private, options } = arguments;
    let (filter, options) = (Filter::new(since.as_deref(), domain.as_deref())?, options.changes()?);
    target.join_serve();
    allow_private.apply(&mut target);
    let what = match (what, warc.is_empty()) {
        (Stored::Pages, false) => return import::run(target, &warc, &filter, &options).await,
        (_, false) => bail!(Usage("--warc goes only with `seine replay pages`".to_owned())),
        (Stored::Pages, _) => What::Pages,
        (Stored::Links, _) => What::Links,
        (Stored::Dead, _) => What::Dead,
    };
    // So that a mistyped folder is not made.
    if target.folder.is_some() {
        target.archived_job(job.as_deref()).await?;
    }
    let request = ReplayRequest { what, since, domain, options };
    let (begun, followed) = (OnceCell::new(), OnceCell::new());

    let replay = async |session: &mut Session, backend: &Backend| {
        let job = backend.find(job.as_deref()).await?;
        let replayed = match backend {
            Backend::Remote(client) => {
                say("The server is replaying. It goes on if this command is interrupted.");
                client.replay(&job.id, &request).await?
            }
            Backend::Direct(control) => {
                if let Some(stored) = control.frontier.job(&job.id).await?.filter(|_| what == What::Links) {
                    session.check_private(&stored.job)?;
                }
                session.start_stages_for(backend, None).await?;
                let replay = begun.get_or_init(|| Replay::new(control));
                with_progress(session, control, &replay.progress, replay.run(job, &request)).await?
            }
        };
        session.terminal.say(&replayed.summary.join("\n"));
        if what != What::Links {
            return Ok(if replayed.complete { Exit::Done } else { Exit::Failed });
        }
        let id = followed.get_or_init(|| replayed.job);
        // It may have been paused before, or have ended since.
        match backend.command(id, Command::Resume).await {
            Ok(_) | Err(seine_control::Error::Conflict(_)) => follow(session, backend, id).await,
            Err(error) => Err(error.into()),
        }
    };
    let after_interrupt = async |session: &Session, backend: &Backend| {
        if let Some(id) = followed.get() {
            leave(session, backend, id).await?;
            say("`seine crawl --name NAME`, or the job's first command, goes on with it.");
        } else if let Some(replay) = begun.get() {
            replay.release().await?;
        }
        Ok(())
    };
    Session::new(target).run(replay, after_interrupt).await
}

/// Shows how many pages have been sent, and what they wait for, until `work` is done.
async fn with_progress<T>(
    session: &Session,
    control: &Control,
    replay::Progress { sent, total }: &replay::Progress,
    work: impl Future<Output = T>,
) -> T {
    let mut progress = Progress::new(session.terminal.clone());
    let showing = async {
        loop {
            let lags = control.bus.lags().await.unwrap_or_default();
            let left = |stage| lags.iter().filter(|lag| lag.stage == stage).map(|lag| lag.waiting + lag.working).sum();
            let (parser, archiver): (u64, u64) = (left(Stage::Parser), left(Stage::Archiver));
            progress.fill(sent.get().saturating_sub(parser), total.get().unwrap_or(sent.get()));
            let of = total.get().map(|total| format!(" of {total}")).unwrap_or_default();
            let headline = format!("{}{of} pages sent", sent.get());
            progress.draw(&headline, format!("the parser has {parser} messages left, and the archiver {archiver}"));
            sleep(SHOW_EVERY).await;
        }
    };
    tokio::select! {
        result = work => result,
        never = showing => never,
    }
}
