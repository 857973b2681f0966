//! `seine check`: crawl with `check_links`, and print the broken links.

use std::cell::OnceCell;

use anyhow::{Result, ensure};

use super::crawl::JobArguments;
use super::report::{self, OutputFlags};
use crate::backend::Backend;
use crate::exit::Exit;
use crate::follow::{follow, save_interrupted};
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    job: JobArguments,
}

/// Every run is a new job, since a check is of the site as it is now.
pub async fn run(mut target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    let (mut changes, seeds) = arguments.job.read(&mut target).await?;
    changes.0.insert("check_links".to_owned(), true.into());
    // A file that cannot be written should not cost a whole crawl.
    let output = arguments.output.open()?;
    let followed = OnceCell::new();

    let check = async |session: &mut Session, backend: &Backend| {
        let job = backend.submit(&changes, &seeds, false).await?.job;
        let id = followed.get_or_init(|| job.id.clone());
        say(&format!("Job {id} checks the links from {}.", words::count(job.seeds, "seed")));
        session.start_stages_for(backend, Some(id)).await?;
        let crawled = follow(session, backend, id).await?;
        say("");
        // After a crawl that has failed, a list without broken links would pass for a good result.
        let counts = backend.find(Some(id.as_str())).await?.counts;
        ensure!(
            crawled == Exit::Done && counts.pages > 0,
            "the check is not whole. `seine report check {id}` shows what it has found"
        );
        if counts.unvisited > 0 {
            say(&format!("The check has stopped at a limit, before {}.\n", words::count(counts.unvisited, "URL")));
        }
        report::of_check(&session.target, id, output).await
    };
    let after_interrupt = async |session: &Session, backend: &Backend| match followed.get() {
        Some(id) => save_interrupted(session, backend, id).await,
        None => Ok(()),
    };
    Session::new(target).run(check, after_interrupt).await
}
