//! `seine share`.

use anyhow::Result;
use seine_control::grants::{NewShareLink, ShareLink};
use seine_model::duration::HumanDuration;

use crate::backend::Backend;
use crate::exit::Exit;
use crate::session::with_servers;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// The job's id or name [default: the newest job]
    job: Option<String>,
    /// End the link after this long, such as 30d [default: never]
    #[arg(long, value_name = "DURATION", group = "action")]
    expires_in: Option<HumanDuration>,
    /// Show the job's links, without their secrets
    #[arg(long, group = "action")]
    list: bool,
    /// End the link that has this id, or `all`
    #[arg(long, value_name = "ID", group = "action")]
    revoke: Option<String>,
}

pub async fn run(target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    target.require_state("jobs")?;
    with_servers(target, async |backend| act(backend, arguments).await).await
}

async fn act(backend: &Backend, arguments: Arguments) -> Result<Exit> {
    let job = backend.find(arguments.job.as_deref()).await?.id;
    if let Some(id) = &arguments.revoke {
        let one = Some(id.as_str()).filter(|id| *id != "all");
        backend.revoke_share_links(&job, one).await?;
        say(&if one.is_some() { format!("Link {id} is revoked.") } else { format!("Job {job} is shared no more.") });
    } else if arguments.list {
        words::print(&table(&backend.share_links(&job).await?.links));
    } else {
        let link = backend.share(&job, &NewShareLink { expires_in: arguments.expires_in }).await?;
        let until = link.expires_at.map_or("it is revoked".to_owned(), words::minute);
        say(&format!("Link {} shows job {job} to anyone who has it, until {until}.", link.id));
        if link.url.is_none() {
            say("Put the address of `seine serve` before this path.");
        }
        words::print(&link.url.or(link.path).unwrap_or_default());
    }
    Ok(Exit::Done)
}

fn table(links: &[ShareLink]) -> String {
    let line = |id: &str, made: &str, expires: &str| format!("{id:<18}{made:<22}{expires}");
    let mut lines = vec![line("link", "made", "expires")];
    for link in links {
        let expires = link.expires_at.map_or("never".to_owned(), words::minute);
        lines.push(line(&link.id, &words::minute(link.created_at), &expires));
    }
    lines.join("\n")
}
