//! `seine crawl`: submit a job or find it again, and follow it to its end.

use std::cell::OnceCell;

use anyhow::{Result, bail};
use seine_control::changes::Changes;
use seine_control::submit::{NO_SEEDS, Submitted};
use seine_model::job::JobOptions;
use seine_model::url::Seed;

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::flags::{AllowPrivate, JobFlags};
use crate::follow::{follow, save_interrupted};
use crate::option_files;
use crate::seeds::SeedFlags;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// Start a new job, even if the same crawl has been run before
    #[arg(long)]
    again: bool,
    /// Submit the job and print its id, without waiting for it. It runs only where `seine serve` or a deployment does
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    job: JobArguments,
}

/// What says which job to start.
#[derive(clap::Args)]
pub struct JobArguments {
    #[command(flatten)]
    seeds: SeedFlags,
    #[command(flatten)]
    allow_private: AllowPrivate,
    #[command(flatten)]
    options: JobFlags,
}

impl JobArguments {
    /// Gives the job's options and seeds, and makes the target ready to take it.
    pub async fn read(&self, target: &mut CommandTarget) -> Result<(Changes, Vec<Seed>)> {
        let built_in = JobOptions::default();
        let mut changes = Changes::between(&built_in, &target.settings.job).then(&self.options.changes()?)?;
        // A server has defaults of its own, and judges the options with those.
        let may_be_named = target.server.is_some() || changes.apply(&built_in)?.name.is_some();
        let seeds = self.seeds.read(&target.settings.job.seeds)?;
        if seeds.is_empty() && !may_be_named {
            bail!(Usage(NO_SEEDS.to_owned()));
        }
        option_files::read_into(&mut changes, &seeds)?;
        target.join_serve();
        self.allow_private.apply(target);
        target.create_archive().await?;
        Ok((changes, seeds))
    }
}

pub async fn run(mut target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    let (changes, seeds) = arguments.job.read(&mut target).await?;
    let followed = OnceCell::new();

    let crawl = async |session: &mut Session, backend: &Backend| {
        let submitted = backend.submit(&changes, &seeds, !arguments.again).await?;
        introduce(&submitted, &changes, &seeds);
        let id = followed.get_or_init(|| submitted.job.id.clone());
        if arguments.detach {
            words::print(id.as_str());
        }
        if arguments.detach && !submitted.job.state.has_ended() {
            if session.is_local() {
                say("Nothing runs in a folder by itself: run `seine serve`, or this command without --detach.");
            }
            return Ok(Exit::Done);
        }
        session.start_stages_for(backend, Some(id)).await?;
        follow(session, backend, id).await
    };
    let after_interrupt = async |session: &Session, backend: &Backend| {
        let Some(id) = followed.get() else { return Ok(()) };
        save_interrupted(session, backend, id).await?;
        let goes_on = if session.is_local() { "resumes the job" } else { "follows the job, which goes on" };
        say(&format!("Interrupted. The same command, without any --again, {goes_on}."));
        Ok(())
    };
    Session::new(target).run(crawl, after_interrupt).await
}

fn introduce(submitted: &Submitted, changes: &Changes, seeds: &[Seed]) {
    let job = &submitted.job;
    let id = &job.id;
    if submitted.is_new {
        say(&format!("Job {id} starts from {}.", words::count(job.seeds, "seed")));
        return;
    }
    if job.state.has_ended() {
        say(&format!("Job {id} has already finished, so nothing is fetched. Add --again for a new one."));
        return;
    }
    say(&format!("Resuming job {id}."));
    let has_options = changes.apply(&job.options).is_ok_and(|wanted| wanted.is_same_as(&job.options));
    if !seeds.is_empty() && (!has_options || job.seeds != seeds.len() as u64) {
        say("It keeps the seeds and options that it has. Add --again for a new job.");
    }
}
