//! `seine jobs`.

use anyhow::{Result, bail};
use seine_control::catalog::{JobPage, JobQuery, MAX_LIMIT};
use seine_model::job::{Access, Command, JobId, JobState, JobStatus};
use seine_model::topology::Stage;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::go_on::{self, How};
use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::session::Session;
use crate::summary::headline;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// What to do
    #[arg(value_enum, default_value_t = Action::List)]
    action: Action,
    /// The job's id or name [default: the newest job, or all jobs for `list`]
    job: Option<String>,
    /// Print the job, or the list, as JSON
    #[arg(long)]
    json: bool,
    /// List only jobs in this state, such as running or completed
    #[arg(long, value_parser = state)]
    state: Option<JobState>,
    /// List only this owner's jobs
    #[arg(long)]
    owner: Option<String>,
    #[command(flatten)]
    go_on: go_on::Flags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    /// Show the jobs, newest first
    List,
    /// Stop a job's requests until it is resumed
    Pause,
    /// Continue a paused job
    Resume,
    /// End a job, and keep what it has fetched
    Cancel,
    /// Run an ended job again as a new job, and print the new id
    Restart,
    /// Fetch an ended job's failed and unvisited URLs, and what they lead to, in a job that continues it
    Retry,
    /// Go on with an unfinished job from the archive alone, as on a new machine
    Recover,
    /// Remove an ended job from Redis and NATS, and keep its files
    Archive,
    /// Remove an ended job and all its files
    Delete,
}

fn state(text: &str) -> Result<JobState, Error> {
    JobState::deserialize(StrDeserializer::new(&text.to_ascii_lowercase()))
}

pub async fn run(target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    if arguments.action == Action::List {
        return list(&target, arguments).await;
    }
    // They would not narrow down which job is the newest.
    if arguments.state.is_some() || arguments.owner.is_some() {
        bail!(Usage("--state and --owner go only with `seine jobs list`".to_owned()));
    }
    if matches!(arguments.action, Action::Retry | Action::Recover) {
        let how = if arguments.action == Action::Retry { How::Retry } else { How::Recover };
        return go_on::run(target, how, arguments.job.as_deref(), &arguments.go_on, arguments.json).await;
    }
    if let Some(backend) = target.running().await? {
        return act(&backend, None, &arguments).await;
    }
    // So that a mistyped folder is not made.
    target.archived_job(arguments.job.as_deref()).await?;
    let act = async |session: &mut Session, backend: &Backend| act(backend, Some(session), &arguments).await;
    Session::new(target).run(act, async |_, _| Ok(())).await
}

/// `idle` is the session of a folder in which nothing else runs.
async fn act(backend: &Backend, mut idle: Option<&mut Session>, arguments: &Arguments) -> Result<Exit> {
    let action = arguments.action;
    let found = backend.find(arguments.job.as_deref()).await?;
    let id = &found.id;
    if found.state.has_ended() && matches!(action, Action::Archive | Action::Delete) {
        start_winding_up(idle.as_deref_mut(), backend, id).await?;
    }
    let mut job = match action {
        Action::List | Action::Retry | Action::Recover => found.clone(),
        Action::Pause => backend.command(id, Command::Pause).await?,
        Action::Resume => backend.command(id, Command::Resume).await?,
        Action::Cancel => backend.command(id, Command::Cancel).await?,
        Action::Restart => backend.restart(id).await?,
        Action::Archive => backend.archive(id).await?,
        Action::Delete => {
            backend.delete(id).await?;
            found.clone()
        }
    };
    if action == Action::Cancel {
        start_winding_up(idle.as_deref_mut(), backend, id).await?;
        if idle.is_some() {
            job = backend.direct()?.retired(id, "wound up").await?;
        }
    }

    say(&match action {
        Action::Restart => format!("Job {} starts again from the seeds of job {id}.", job.id),
        Action::Archive => format!("Job {id} is archived. Its files stay."),
        Action::Delete => format!("Job {id} is deleted, with its files."),
        _ => headline(&job),
    });
    if idle.is_some() && matches!(action, Action::Resume | Action::Restart) {
        say("Nothing runs in a folder by itself: run `seine serve`, or the job's `seine crawl` command.");
    }
    if arguments.json {
        words::print(&serde_json::to_string_pretty(&job)?);
    } else if action == Action::Restart {
        words::print(job.id.as_str());
    }
    Ok(Exit::Done)
}

/// In an idle folder, starts the stages that store an ended job's last pages. Without a fetcher, no request is made.
async fn start_winding_up(idle: Option<&mut Session>, backend: &Backend, id: &JobId) -> Result<()> {
    if let Some(session) = idle
        && backend.direct()?.is_active(id).await?
    {
        session.start_stages(Some(Stage::Fetcher))?;
    }
    Ok(())
}

async fn list(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { job: wanted, json, state, owner, .. } = arguments;
    let backend = target.running().await?;
    let mut jobs = Vec::new();
    let mut query = JobQuery { state, owner, limit: Some(MAX_LIMIT), ..Default::default() };
    loop {
        let JobPage { jobs: page, next_cursor } = match &backend {
            Some(backend) => backend.list(&query).await?,
            None => query.run(&target.open_archive().await?, Vec::new(), &Access::Operator).await?,
        };
        for job in page {
            if wanted.is_none() || wanted == job.options.name || wanted.as_deref() == Some(job.id.as_str()) {
                jobs.push(job);
            }
        }
        query.cursor = next_cursor;
        if query.cursor.is_none() {
            break;
        }
    }
    words::print(&if json { serde_json::to_string_pretty(&jobs)? } else { words::plain(&table(&jobs)) });
    Ok(Exit::Done)
}

fn table(jobs: &[JobStatus]) -> String {
    let mut lines = vec![table_line(["job", "state", "pages", "queued", "owner", "name"])];
    for job in jobs {
        let state = format!("{}{}", job.state, if job.archived_at.is_some() { ", archived" } else { "" });
        let pages = job.counts.pages.to_string();
        let queued = job.counts.queued.to_string();
        let owner = job.options.owner.as_deref().unwrap_or("-");
        let name = job.options.name.as_deref().unwrap_or("-");
        lines.push(table_line([job.id.as_str(), &state, &pages, &queued, owner, name]));
    }
    lines.join("\n")
}

fn table_line(cells: [&str; 6]) -> String {
    let [id, state, pages, queued, owner, name] = cells;
    format!("{id:<25}{state:<21}{pages:>9}{queued:>10}  {owner:<12}  {name}").trim_end().to_owned()
}
