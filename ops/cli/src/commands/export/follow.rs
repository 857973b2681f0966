//! `seine export --follow`: rows as they come, until the job has ended.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use seine_archive::{BoxedWork, FeedCursor};
use seine_control::Error;
use seine_export::{Follow, Format, Outlet};
use seine_model::job::JobId;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::source::{Place, Source};
use super::{Request, unwritable};
use crate::backend::Backend;
use crate::client::Client;
use crate::exit::Usage;
use crate::output::{EachLine, FileName};
use crate::target::CommandTarget;
use crate::words::{self, say};

/// The crawl may have been started a moment ago, by the command before this one.
const WAIT_FOR_JOB: Duration = Duration::from_secs(5);
const TRY_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// A server that has given nothing in so many tries, a second apart, is not coming back soon.
const MAX_FRUITLESS_TRIES: u32 = 60;
/// A try that has lasted this long was answered, even if it gave no row.
const ANSWERED_AFTER: Duration = Duration::from_secs(20);
/// More than any row takes as JSON.
const MAX_LINE_BYTES: u64 = 8 << 20;

#[derive(Deserialize)]
struct Followed {
    cursor: String,
    job: Option<JobId>,
}

struct ToOutput<'a> {
    target: &'a CommandTarget,
    out: &'a mut dyn Write,
    /// With the address of the folder's NATS, which changes when its crawl is resumed.
    pipeline: Option<(Backend, Option<String>)>,
    idle_seconds: u32,
}

pub async fn run(
    target: &CommandTarget,
    jobs: &[String],
    request: &Request,
    path: Option<&Path>,
    cursor: Option<FeedCursor>,
) -> Result<()> {
    if FileName::of(path).compression.is_some() {
        bail!(Usage("--follow does not compress, since that would hold rows back: pipe it to gzip or zstd".to_owned()));
    }
    let source = wait_for_job(target, jobs).await?;
    let (mut out, cursor): (Box<dyn Write>, _) = match path {
        None => (Box::new(io::stdout()), cursor),
        Some(path) => {
            let (file, last) = reopen(path, &source.job.id).with_context(|| unwritable(Some(path)))?;
            (Box::new(file), cursor.or(last))
        }
    };
    let rows = match &source.place {
        Place::Server(client) => from_server(client, &source.job.id, request, cursor, &mut out).await?,
        Place::Archive(archive) => {
            let Request { selection, columns, .. } = request;
            let follow = Follow { archive, job: &source.job, selection, columns, start: cursor };
            follow.run(&mut ToOutput { target, out: &mut out, pipeline: None, idle_seconds: 0 }).await?
        }
    };
    if let Some(path) = path {
        say(&format!("Job {} has ended. Added {} to {}", source.job.id, words::count(rows, "row"), path.display()));
    }
    Ok(())
}

async fn wait_for_job<'a>(target: &'a CommandTarget, jobs: &[String]) -> Result<Source<'a>> {
    let deadline = Instant::now() + WAIT_FOR_JOB;
    loop {
        match Source::find(target, jobs).await {
            Err(error) if matches!(error.downcast_ref(), Some(Error::NotFound(_))) && Instant::now() < deadline => {
                sleep(TRY_AGAIN_AFTER).await;
            }
            found => return found,
        }
    }
}

/// Opens the file to add to it, and gives the cursor of its last row. A line that was cut off is removed.
fn reopen(path: &Path, job: &JobId) -> Result<(File, Option<FeedCursor>)> {
    let file = File::options().read(path.is_file()).append(true).create(true).open(path)?;
    let length = file.metadata()?.len();
    if length == 0 {
        return Ok((file, None));
    }
    let mut end = vec![0; length.min(2 * MAX_LINE_BYTES) as usize];
    let offset = length - end.len() as u64;
    file.read_exact_at(&mut end, offset)?;
    let whole = end.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let last_line = end[..whole].trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let last = serde_json::from_slice::<Followed>(last_line).ok();
    let Some(last) = last.filter(|last| last.job.as_ref().is_none_or(|of| of == job)) else {
        bail!(Usage(format!(
            "it does not end with a row that was followed from job {job}: remove it, or choose another name"
        )));
    };
    file.set_len(offset + whole as u64)?;
    Ok((file, Some(last.cursor.parse().map_err(Usage)?)))
}

/// If the response breaks off, it asks again from the last row.
async fn from_server(
    client: &Client,
    job: &JobId,
    request: &Request,
    cursor: Option<FeedCursor>,
    out: &mut dyn Write,
) -> Result<u64> {
    let mut cursor = cursor.map(|cursor| cursor.to_string());
    let mut rows = 0;
    let mut fruitless_tries = 0;
    loop {
        let start = cursor.clone();
        let mut write_line = |line: &[u8]| {
            cursor =
                Some(serde_json::from_slice::<Followed>(line).context("this server cannot follow an export")?.cursor);
            rows += 1;
            Ok(out.write_all(line)?)
        };
        let mut lines = EachLine::new(&mut write_line);
        let query =
            [("follow", Some("true")), ("cursor", start.as_deref()), ("columns", request.written_columns.as_deref())];
        let asked_at = Instant::now();
        let sent = client.export(job, Format::Jsonl, &request.filter, &query, &mut lines).await;
        if let Some(error) = lines.error {
            return Err(error);
        }
        let Err(error) = sent else { return Ok(rows) };
        // A proxy may close a response that has been silent for long.
        fruitless_tries = if cursor == start && asked_at.elapsed() < ANSWERED_AFTER { fruitless_tries + 1 } else { 1 };
        let is_refusal = error.downcast_ref().is_some_and(|error| !matches!(error, Error::Unavailable(_)));
        if is_refusal || fruitless_tries > MAX_FRUITLESS_TRIES {
            return Err(error);
        }
        if fruitless_tries == 1 {
            say(&format!("Going on from the last row, since {error:#}"));
        }
        sleep(Duration::from_secs(1)).await;
    }
}

impl Outlet for ToOutput<'_> {
    fn announce<'a>(&'a mut self, job: &'a JobId) -> BoxedWork<'a, ()> {
        Box::pin(async move {
            let address = self.target.nats_url();
            if self.pipeline.as_ref().is_none_or(|(_, connected_to)| *connected_to != address) {
                self.pipeline = self.target.running().await.ok().flatten().map(|backend| (backend, address));
            }
            if let Some((Backend::Direct(control), _)) = &self.pipeline {
                self.idle_seconds = 0;
                return control.bus.announce_follower(job).await;
            }
            self.idle_seconds += 1;
            if self.idle_seconds == 3 {
                say(&format!("Job {job} has not ended, and no pipeline answers. Waiting for it to be resumed."));
            }
        })
    }

    fn send(&mut self, lines: Vec<u8>) -> BoxedWork<'_, Result<()>> {
        Box::pin(async move { Ok(self.out.write_all(&lines).and_then(|()| self.out.flush())?) })
    }
}
