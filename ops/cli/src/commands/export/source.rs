//! Where an export's rows come from: the archive, or a server.

use std::fmt;
use std::io::Write;

use anyhow::Result;
use indicatif::HumanBytes;
use seine_archive::Archive;
use seine_control::status::Status;
use seine_export::{Exported, Format};
use seine_model::job::JobStatus;
use seine_model::row::Row;

use super::Request;
use crate::client::Client;
use crate::output::EachLine;
use crate::target::CommandTarget;
use crate::words::{self, say};

pub struct Source<'a> {
    pub place: Place<'a>,
    pub job: JobStatus,
    is_whole: bool,
}

pub enum Place<'a> {
    Archive(Archive),
    Server(&'a Client),
}

/// How much was exported. A server does not say how many rows its file has.
pub enum Amount {
    Rows(Exported),
    Bytes(u64),
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rows(exported) => out.write_str(&words::count(exported.rows, "row")),
            Self::Bytes(bytes) => HumanBytes(*bytes).fmt(out),
        }
    }
}

impl<'a> Source<'a> {
    pub async fn find(target: &'a CommandTarget, wanted: Option<&str>) -> Result<Self> {
        if let Some(client) = &target.server {
            let Status { job, active, .. } = client.status(wanted).await?;
            return Ok(Self { place: Place::Server(client), is_whole: job.state.has_ended() && !active, job });
        }
        let (archive, job) = target.archived_job(wanted).await?;
        Ok(Self { place: Place::Archive(archive), is_whole: job.state.has_ended(), job })
    }

    pub async fn write(&self, request: &Request, format: Format, out: &mut (dyn Write + Send)) -> Result<Amount> {
        let Request { filter, selection, written_columns, columns } = request;
        Ok(match &self.place {
            Place::Archive(archive) => {
                Amount::Rows(seine_export::export(archive, &self.job, format, selection, columns, out).await?)
            }
            Place::Server(client) => {
                let columns = [("columns", written_columns.as_deref())];
                Amount::Bytes(client.export(&self.job.id, format, filter, &columns, out).await?)
            }
        })
    }

    pub async fn read_rows(&self, request: &Request, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<Amount> {
        let client = match &self.place {
            Place::Archive(archive) => {
                return Ok(Amount::Rows(seine_export::read_rows(archive, &self.job, &request.selection, each).await?));
            }
            Place::Server(client) => client,
        };
        let mut rows = 0;
        let mut read_line = |line: &[u8]| {
            rows += 1;
            each(serde_json::from_slice(line)?)
        };
        let mut lines = EachLine::new(&mut read_line);
        let sent = client.export(&self.job.id, Format::Jsonl, &request.filter, &[], &mut lines).await;
        lines.error.map_or(sent, Err)?;
        Ok(Amount::Rows(Exported { rows, copies: 0 }))
    }

    pub fn say_what_is_missing(&self, request: &Request, amount: &Amount) {
        let id = &self.job.id;
        if !self.is_whole {
            say(&format!("Job {id} has not ended, so these are only the rows that are archived so far."));
        }
        if let Amount::Rows(Exported { copies: copies @ 1.., .. }) = amount {
            say(&format!(
                "Left out {}. `seine report near-duplicates` lists such pages.",
                words::count(*copies, "duplicate")
            ));
        }
        if request.filter.respect.is_some() && !self.job.options.extracts() {
            say(&format!(
                "Job {id} was crawled without --extract, so it has not asked for TDMRep files, which may reserve more."
            ));
        }
        let is_empty = matches!(amount, Amount::Rows(Exported { rows: 0, .. }) | Amount::Bytes(0));
        if is_empty && request.filter.min_words.is_some() && self.job.options.text_form().is_none() {
            say(&format!(
                "Job {id} was crawled without --extract. `seine replay pages --extract markdown` adds the text."
            ));
        }
    }
}
