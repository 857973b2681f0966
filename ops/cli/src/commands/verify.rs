//! `seine verify`. It needs only the archive, or a server.

use anyhow::Result;
use seine_control::rows::verify;
use seine_export::Verification;
use seine_export::safe::json_line;

use crate::exit::Exit;
use crate::target::CommandTarget;
use crate::words::{count, plain, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// A job's id or name [default: the newest]
    job: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(target: &CommandTarget, Arguments { job, json }: Arguments) -> Result<Exit> {
    let verification = match &target.server {
        Some(client) => client.verify(job.as_deref()).await?,
        None => verify(&target.open_archive().await?, job.as_deref()).await?,
    };
    print(&if json { json_line(&verification)? } else { plain(&describe(&verification)) });
    Ok(if verification.ok { Exit::Done } else { Exit::Failed })
}

fn describe(Verification { job, ended, rows, records, segments, flaws, .. }: &Verification) -> String {
    let mut lines: Vec<String> = flaws.iter().map(|flaw| flaw.detail.clone()).collect();
    let verdict = if flaws.is_empty() { "no flaw".to_owned() } else { count(flaws.len() as u64, "flaw") };
    let (rows, records, segments) = (count(*rows, "row"), count(*records, "record"), count(*segments, "segment"));
    lines.push(format!("Job {job} has {verdict}: checked {rows}, and {records} in {segments}."));
    if !ended {
        lines.push("By its manifests it has not ended, so its rows were not compared with its counts.".to_owned());
    }
    lines.join("\n")
}
