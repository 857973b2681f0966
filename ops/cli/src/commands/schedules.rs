//! `seine schedules`.

use std::num::NonZeroU32;

use anyhow::{Result, bail};
use seine_control::catalog::MAX_LIMIT;
use seine_control::changes::Changes;
use seine_control::schedules::{ScheduleChanges, SchedulePage, ScheduleQuery, ScheduleView, ScheduledJob};
use seine_model::duration::HumanDuration;
use seine_model::job::{JobId, JobOptions};

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::flags::JobFlags;
use crate::option_files;
use crate::seeds::SeedFlags;
use crate::session::with_servers;
use crate::target::CommandTarget;
use crate::words::{self, say};

const NEEDS_SERVE: &str = "In a folder, schedules start their jobs only while `seine serve` runs.";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the schedule, or the list, as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the schedules, oldest first. This is the default
    List,
    /// Crawl again and again, at an interval or by a cron expression
    Add(Box<Settings>),
    /// Change a schedule. What is not given stays as it is
    Edit(Box<Edit>),
    /// Start a schedule's job now, and print its id. The schedule's next time stays
    Run(Wanted),
    /// Remove a schedule, and keep its jobs
    Delete(Wanted),
}

#[derive(clap::Args)]
struct Wanted {
    /// The schedule's id, or the name of its jobs
    schedule: String,
}

#[derive(clap::Args)]
struct Edit {
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
struct Settings {
    #[command(flatten)]
    seeds: SeedFlags,
    /// Start a job at once, and then at this interval, such as 6h or 7d
    #[arg(long, value_name = "DURATION", conflicts_with = "cron")]
    every: Option<HumanDuration>,
    /// Start a job at these times, such as '30 2 * * *' for 02:30 each night
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// The time zone of --cron, such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "NAME")]
    timezone: Option<String>,
    /// Have every Nth job fetch all pages in full. The others store only what has changed [default: 30]
    #[arg(long, value_name = "N")]
    full_every: Option<NonZeroU32>,
    /// Switch the schedule on
    #[arg(long, conflicts_with = "off")]
    on: bool,
    /// Switch the schedule off. `run` still starts its job
    #[arg(long)]
    off: bool,
    #[command(flatten)]
    job: JobFlags,
}

impl Settings {
    /// `defaults` are the options and seeds that hold where the command line gives none.
    fn changes(&self, defaults: &JobOptions) -> Result<ScheduleChanges> {
        let seeds = self.seeds.read(&defaults.seeds)?;
        let mut options = Changes::between(&JobOptions::default(), defaults).then(&self.job.changes()?)?;
        option_files::read_into(&mut options, &seeds)?;
        let job = ScheduledJob { seeds: (!seeds.is_empty()).then(|| seeds.iter().map(Into::into).collect()), options };
        Ok(ScheduleChanges {
            every: self.every,
            cron: self.cron.clone(),
            timezone: self.timezone.clone(),
            enabled: (self.on || self.off).then_some(self.on),
            full_every: self.full_every,
            job: Some(job),
        })
    }
}

pub async fn run(target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { command, json } = arguments;
    let command = command.unwrap_or(Command::List);
    let changes = match &command {
        Command::Add(settings) => settings.changes(&target.settings.job)?,
        Command::Edit(edit) => edit.settings.changes(&JobOptions::default())?,
        Command::List | Command::Run(_) | Command::Delete(_) => ScheduleChanges::default(),
    };
    if let Some(backend) = target.running().await? {
        return act(&backend, &command, &changes, json).await;
    }
    if !matches!(command, Command::Add(_)) {
        target.require_state("schedules")?;
    }
    if matches!(command, Command::Run(_)) {
        bail!("nothing runs in this folder: start `seine serve` first");
    }
    let exit = with_servers(target, async |backend| act(backend, &command, &changes, json).await).await?;
    if matches!(command, Command::Add(_) | Command::Edit(_)) {
        say(NEEDS_SERVE);
    }
    Ok(exit)
}

async fn act(backend: &Backend, command: &Command, changes: &ScheduleChanges, json: bool) -> Result<Exit> {
    let (schedule, printed_id) = match command {
        Command::List => {
            let schedules = all(backend).await?;
            let text = if json { serde_json::to_string_pretty(&schedules)? } else { words::plain(&table(&schedules)) };
            words::print(&text);
            return Ok(Exit::Done);
        }
        Command::Add(_) => {
            let added = backend.put_schedule(None, changes).await?;
            say(&format!("Schedule {} is added. {}", added.id, about_next_job(&added)));
            let id = added.id.clone();
            (added, Some(id))
        }
        Command::Edit(edit) => {
            let changed = backend.put_schedule(Some(&find(backend, &edit.wanted).await?.id), changes).await?;
            say(&format!("Schedule {} is changed. {}", changed.id, about_next_job(&changed)));
            (changed, None)
        }
        Command::Run(wanted) => {
            let running = backend.run_schedule(&find(backend, wanted).await?.id).await?;
            say(&match running.requested_job {
                Some(_) => format!("Schedule {} starts a job as soon as a scheduler runs.", running.id),
                None => format!("Schedule {} has started a job.", running.id),
            });
            let job = running.requested_job.clone().or(running.last_job.clone());
            (running, job)
        }
        Command::Delete(wanted) => {
            let found = find(backend, wanted).await?;
            backend.delete_schedule(&found.id).await?;
            say(&format!("Schedule {} is deleted. Its jobs stay.", found.id));
            (found, None)
        }
    };
    if json {
        words::print(&serde_json::to_string_pretty(&schedule)?);
    } else if let Some(id) = printed_id {
        words::print(id.as_str());
    }
    Ok(Exit::Done)
}

async fn all(backend: &Backend) -> Result<Vec<ScheduleView>> {
    let mut all = Vec::new();
    let mut query = ScheduleQuery { cursor: None, limit: Some(MAX_LIMIT) };
    loop {
        let SchedulePage { schedules, next_cursor } = backend.schedules(&query).await?;
        all.extend(schedules);
        let Some(cursor) = next_cursor else { return Ok(all) };
        query.cursor = Some(cursor.to_string());
    }
}

async fn find(backend: &Backend, wanted: &Wanted) -> Result<ScheduleView> {
    let wanted = &wanted.schedule;
    let mut found = all(backend).await?;
    found.retain(|schedule| schedule.id.as_str() == wanted || schedule.job.name.as_ref() == Some(wanted));
    if found.len() > 1 {
        let ids: Vec<&str> = found.iter().map(|schedule| schedule.id.as_str()).collect();
        bail!(Usage(format!("several schedules are named `{wanted}`: give one of the ids {}", ids.join(", "))));
    }
    let Some(schedule) = found.pop() else { bail!("there is no schedule `{wanted}`: `seine schedules` lists them") };
    Ok(schedule)
}

fn next_time(schedule: &ScheduleView) -> Option<String> {
    schedule.next_at.map(words::minute)
}

fn about_next_job(schedule: &ScheduleView) -> String {
    next_time(schedule).map_or("It is off.".to_owned(), |time| format!("Its next job starts at {time}."))
}

fn table(schedules: &[ScheduleView]) -> String {
    let mut lines = vec![table_line(["schedule", "when", "next", "last job", "name or seed"])];
    for schedule in schedules {
        let when = match (&schedule.cron, schedule.every) {
            (Some(cron), _) => format!("{cron} {}", schedule.timezone.as_deref().unwrap_or_default()),
            (None, every) => format!("every {}", every.unwrap_or_default()),
        };
        let next = next_time(schedule).unwrap_or_else(|| "off".to_owned());
        let last_job = schedule.last_job.as_ref().map_or("-", JobId::as_str);
        let name = schedule.job.name.as_ref().or(schedule.job.seeds.first()).map_or("-", String::as_str);
        lines.push(table_line([schedule.id.as_str(), &when, &next, last_job, name]));
    }
    lines.join("\n")
}

fn table_line(cells: [&str; 5]) -> String {
    let [id, when, next, last_job, name] = cells;
    format!("{id:<25}{when:<24}  {next:<22}{last_job:<25}{name}")
}
