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
    /// The job's id or name [default: the newest job]
    job: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { job, json } = arguments;
    let verification = match &target.server {
        Some(client) => client.verify(job.as_deref()).await?,
        None => verify(&target.open_archive().await?, job.as_deref()).await?,
    };
    print(&if json { json_line(&verification)? } else { plain(&describe(&verification)) });
    Ok(if verification.ok { Exit::Done } else { Exit::Failed })
}

fn describe(verification: &Verification) -> String {
    let Verification { job, ended, flaws, .. } = verification;
    let mut lines: Vec<String> = flaws.iter().map(|flaw| flaw.detail.clone()).collect();
    let verdict = if flaws.is_empty() { "no flaw".to_owned() } else { count(flaws.len() as u64, "flaw") };
    let rows = count(verification.rows, "row");
    let records = count(verification.records, "record");
    let segments = count(verification.segments, "segment");
    lines.push(format!("Job {job} has {verdict}: checked {rows}, and {records} in {segments}."));
    if !ended {
        lines.push("By its manifests it has not ended, so its rows were not compared with its counts.".to_owned());
    }
    lines.join("\n")
}
