//! `seine export`. It needs only the archive, or a server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::HumanBytes;
use seine_control::status::Status;
use seine_export::{Filter, Format, export};

use crate::exit::{Exit, Usage, is_broken_pipe};
use crate::output::{FileName, Output};
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// The job's id or name [default: the newest job]
    job: Option<String>,
    /// The format to write [default: the one that the file's extension names, or else jsonl]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, not to standard output. A name that ends with .gz or .zst is compressed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Export only URLs with one of these outcomes: fetched, failed, refused
    #[arg(long, value_name = "LIST")]
    outcome: Vec<String>,
    /// Export only URLs with one of these HTTP statuses, such as 200 or 404,5xx
    #[arg(long, value_name = "LIST")]
    status: Vec<String>,
    /// Export only URLs of one of these kinds: page, asset, sitemap, robots
    #[arg(long, value_name = "LIST")]
    kind: Vec<String>,
    /// Export only URLs that match this: a URL, a glob such as '/blog/*', or `re:` and a regex
    #[arg(long, value_name = "PATTERN")]
    url: Option<String>,
    /// Include the jobs that this one continues, as after `replay links`. A retry always includes them
    #[arg(long)]
    merged: bool,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { job, format, output, outcome, status, kind, url, merged } = arguments;
    let filter = Filter {
        outcome: join_lists(&outcome),
        status: join_lists(&status),
        kind: join_lists(&kind),
        url,
        merged: merged.then_some(true),
    };
    let selection = filter.parse().map_err(Usage)?;
    let path = output.filter(|path| path != "-");
    let file_name = FileName::of(path.as_deref());
    let format = file_name.format(format)?.unwrap_or_default();
    if format.is_binary() && file_name.compression.is_some() {
        bail!(Usage(format!("{format} is compressed already, and its readers cannot unpack it: use -o FILE.{format}")));
    }
    let unwritable = || format!("cannot write {}", path.as_deref().unwrap_or(Path::new("the export")).display());
    let mut output = Output::open(path.as_deref()).with_context(unwritable)?;
    if format.is_binary() && output.is_terminal {
        bail!(Usage(format!("{format} is not text: write it to a file with -o FILE.{format}")));
    }

    let is_whole;
    let (id, written) = if let Some(client) = &target.server {
        let Status { job, active, .. } = client.status(job.as_deref()).await?;
        let bytes = client.export(&job.id, format, &filter, output.writer()).await;
        is_whole = job.state.has_ended() && !active;
        (job.id, bytes.map(|bytes| HumanBytes(bytes).to_string()))
    } else {
        let (archive, job) = target.archived_job(job.as_deref()).await?;
        let rows = export(&archive, &job, format, &selection, output.writer()).await;
        is_whole = job.state.has_ended();
        (job.id, rows.map(|rows| words::count(rows, "row")))
    };
    let amount = match written {
        Err(error) if is_broken_pipe(&error) => return Ok(Exit::Done),
        result => result?,
    };
    output.keep().with_context(unwritable)?;
    if !is_whole {
        say(&format!("Job {id} has not ended, so these are only the rows that are archived so far."));
    }
    if let Some(path) = path {
        say(&format!("Wrote {amount} to {}", path.display()));
    }
    Ok(Exit::Done)
}

/// A flag may be given several times, each with a list.
fn join_lists(lists: &[String]) -> Option<String> {
    if lists.is_empty() { None } else { Some(lists.join(",")) }
}
