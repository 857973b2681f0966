//! `seine export`. It needs only the archive, or a server.

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::HumanBytes;
use seine_control::status::Status;
use seine_export::{Filter, Format, export};
use tempfile::NamedTempFile;

use crate::exit::{Exit, Usage, is_broken_pipe};
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// A job's id or name [default: the newest]
    job: Option<String>,
    /// [default: by the file's extension, or else jsonl]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only rows with one of these outcomes: fetched, failed, refused
    #[arg(long, value_name = "LIST")]
    outcome: Vec<String>,
    /// Only rows with one of these statuses, such as 200 or 404,5xx
    #[arg(long, value_name = "LIST")]
    status: Vec<String>,
    /// Only rows of one of these kinds: page, asset, sitemap, robots
    #[arg(long, value_name = "LIST")]
    kind: Vec<String>,
    /// Only rows that match this: a URL, a glob such as '/blog/*', or `re:` and a regex
    #[arg(long, value_name = "PATTERN")]
    url: Option<String>,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { job, format, output, outcome, status, kind, url } = arguments;
    let filter = Filter { outcome: join_lists(&outcome), status: join_lists(&status), kind: join_lists(&kind), url };
    let selection = filter.parse().map_err(Usage)?;
    let path = output.filter(|path| path != "-");
    let format = format.or_else(|| Format::of_file(path.as_ref()?)).unwrap_or_default();
    let unwritable = || format!("cannot write {}", path.as_deref().unwrap_or(Path::new("the export")).display());
    let mut output = Output::open(path.as_deref()).with_context(unwritable)?;
    if format.is_binary() && output.is_terminal() {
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

enum Output {
    Standard(io::Stdout),
    /// Such as a named pipe.
    Device(File),
    /// It gets the file's name only once it is whole.
    Partial(NamedTempFile, PathBuf),
}

impl Output {
    fn open(path: Option<&Path>) -> io::Result<Self> {
        let Some(path) = path else { return Ok(Self::Standard(io::stdout())) };
        let permissions = match fs::metadata(path) {
            Ok(file) if file.is_file() => file.permissions(),
            Ok(_) => return File::create(path).map(Self::Device),
            Err(_) => Permissions::from_mode(0o666),
        };
        // A symbolic link stays one.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut partial = tempfile::Builder::new();
        partial.prefix("seine-export-").suffix(".partial").permissions(permissions);
        Ok(Self::Partial(partial.tempfile_in(path.parent().unwrap_or(&path))?, path))
    }

    fn is_terminal(&self) -> bool {
        match self {
            Self::Standard(out) => out.is_terminal(),
            Self::Device(file) => file.is_terminal(),
            Self::Partial(..) => false,
        }
    }

    fn writer(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Self::Standard(out) => out,
            Self::Device(file) => file,
            Self::Partial(partial, _) => partial.as_file_mut(),
        }
    }

    fn keep(self) -> io::Result<()> {
        if let Self::Partial(partial, path) = self {
            partial.as_file().sync_all()?;
            partial.persist(path)?;
        }
        Ok(())
    }
}
