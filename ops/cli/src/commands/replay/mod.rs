//! `seine replay`: stored pages, their links, or dead letters, through the pipeline once more.

mod warc;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use seine_bus::Lag;
use seine_control::Control;
use seine_control::replay::{PageFilter, Replay, ReplayKind, ReplayProgress, ReplayRequest};
use seine_model::failure::is_transient;
use seine_model::job::Command;
use seine_model::topology::Stage;
use tokio::time::sleep;

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::flags::{AllowPrivate, JobFlags};
use crate::follow::{follow, save_interrupted};
use crate::option_files;
use crate::progress::ProgressDisplay;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words::say;

const SHOW_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Arguments {
    /// What to process again
    #[arg(value_enum)]
    what: ReplayArgument,
    /// The job's id or name [default: the newest job]
    job: Option<String>,
    /// Use only pages that were fetched since this time: 2026-01-31, 2026-01-31T12:00:00Z, or 2h for two hours ago
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Use only pages of this domain or host, and of its subdomains
    #[arg(long)]
    domain: Option<String>,
    /// Import these WARC files as a new job. They may come from any crawler
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "job")]
    warc: Vec<PathBuf>,
    #[command(flatten)]
    allow_private: AllowPrivate,
    #[command(flatten)]
    options: JobFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ReplayArgument {
    /// Parse the stored pages again, for example with --extract. Nothing is fetched
    Pages,
    /// Follow the stored pages' links under new options, such as a wider --scope. Only new URLs are fetched
    Links,
    /// Retry the messages that a stage could not process, called dead letters
    Dead,
}

pub async fn run(mut target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { what, job, since, domain, warc, allow_private, options } = arguments;
    let filter = PageFilter::new(since.as_deref(), domain.as_deref())?;
    let mut options = options.changes()?;
    option_files::read_into(&mut options, &[])?;
    target.join_serve();
    allow_private.apply(&mut target);
    if !warc.is_empty() {
        if what != ReplayArgument::Pages {
            bail!(Usage("--warc goes only with `seine replay pages`".to_owned()));
        }
        return warc::run(target, &warc, &filter, &options).await;
    }
    let what = match what {
        ReplayArgument::Pages => ReplayKind::Pages,
        ReplayArgument::Links => ReplayKind::Links,
        ReplayArgument::Dead => ReplayKind::Dead,
    };
    // So that a mistyped folder is not made.
    if target.folder.is_some() {
        target.archived_job(job.as_deref()).await?;
    }
    let request = ReplayRequest { what, since, domain, options };
    // These tell `after_interrupt` how far the command has come.
    let begun = OnceCell::new();
    let followed = OnceCell::new();

    let replay = async |session: &mut Session, backend: &Backend| {
        let job = backend.find(job.as_deref()).await?;
        let replayed = match backend {
            Backend::Remote(client) => {
                say("The server is replaying. It goes on if this command is interrupted.");
                client.replay(&job.id, &request).await?
            }
            Backend::Direct(control) => {
                if what == ReplayKind::Links
                    && let Some(stored) = control.frontier.job(&job.id).await?
                {
                    session.check_private(&job.id, stored.job.began_private)?;
                }
                session.start_stages_for(backend, None).await?;
                let replay = begun.get_or_init(|| Replay::new(control));
                with_progress(session, control, &replay.progress, replay.run(job, &request)).await?
            }
        };
        session.terminal.say(&replayed.summary.join("\n"));
        if what != ReplayKind::Links {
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
            save_interrupted(session, backend, id).await?;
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
    progress: &ReplayProgress,
    work: impl Future<Output = T>,
) -> T {
    let mut display = ProgressDisplay::new(session.terminal.clone());
    let showing = async {
        loop {
            match control.bus.lags().await {
                Ok(lags) => show_progress(&mut display, progress, &lags),
                Err(error) if is_transient(&error) => show_progress(&mut display, progress, &[]),
                Err(error) => display.show_outage(&format!("{error:#}")),
            }
            sleep(SHOW_EVERY).await;
        }
    };
    tokio::select! {
        result = work => result,
        never = showing => never,
    }
}

fn show_progress(display: &mut ProgressDisplay, progress: &ReplayProgress, lags: &[Lag]) {
    let parser = messages_left(lags, Stage::Parser);
    let archiver = messages_left(lags, Stage::Archiver);
    let sent = progress.sent.get();
    let total = progress.total.get();
    display.fill(sent.saturating_sub(parser), total.unwrap_or(sent));
    let headline = match total {
        Some(total) => format!("{sent} of {total} pages sent"),
        None => format!("{sent} pages sent"),
    };
    display.draw(&headline, format!("the parser has {parser} messages left, and the archiver {archiver}"));
}

fn messages_left(lags: &[Lag], stage: Stage) -> u64 {
    lags.iter().filter(|lag| lag.stage == stage).map(|lag| lag.waiting + lag.working).sum()
}
