//! A report's lines, which have named columns and an order.

use anyhow::{Result, bail};
use seine_archive::{SortedFile, Sorter};
use seine_model::job::JobStatus;
use serde::{Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Error, Name, words};

pub struct Table {
    pub(crate) name: Name,
    pub(crate) heading: Heading,
    lines: Sorter<Vec<Value>>,
    has_findings: bool,
}

/// What a report says of its job, in the formats that have room for it.
#[derive(Clone)]
pub(crate) struct Heading {
    /// The job's name, or else its id.
    pub subject: String,
    pub about_job: String,
}

impl Heading {
    pub fn of(job: &JobStatus) -> Self {
        let began = job.created_at.strftime("%Y-%m-%d at %H:%M UTC");
        let pages = words::count(job.counts.pages, "page");
        Self {
            subject: job.options.name.clone().unwrap_or_else(|| job.id.to_string()),
            about_job: format!("Job {} began on {began}, is {}, and has {pages}.", job.id, job.state),
        }
    }
}

/// A finished report, of which any page is cheap to read.
pub struct PagedTable {
    name: Name,
    lines: SortedFile,
}

/// An object whose fields keep the order of the columns.
pub(crate) struct TableLine {
    columns: &'static [&'static str],
    pub cells: Vec<Value>,
}

impl TableLine {
    pub fn named_cells(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.columns.iter().copied().zip(&self.cells)
    }

    pub fn cell(&self, column: &str) -> &Value {
        self.named_cells().find(|(name, _)| *name == column).map_or(&Value::Null, |(_, cell)| cell)
    }

    /// 0 if the cell is empty.
    pub fn number(&self, column: &str) -> u64 {
        self.cell(column).as_u64().unwrap_or_default()
    }
}

impl Serialize for TableLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.named_cells())
    }
}

#[derive(Serialize, ToSchema)]
pub struct ReportPage {
    #[schema(inline)]
    report: Name,
    /// The fields of each row, in the order in which to show them.
    #[schema(value_type = Vec<String>)]
    columns: &'static [&'static str],
    #[schema(value_type = Vec<Object>)]
    rows: Vec<TableLine>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// A line's own key, so that lines which appear between two pages make no other repeat or go missing.
pub struct Cursor(Vec<u8>);

impl Cursor {
    pub fn parse(text: Option<&str>) -> Result<Self, Error> {
        let bad = |_| Error::BadInput("`cursor` must be the `next_cursor` of an earlier page".to_owned());
        hex::decode(text.unwrap_or_default()).map(Self).map_err(bad)
    }

    /// Empty for the first page.
    pub fn key(&self) -> &[u8] {
        &self.0
    }
}

impl Table {
    pub(crate) fn new(name: Name, heading: Heading) -> Self {
        Self { name, heading, lines: Sorter::default(), has_findings: false }
    }

    /// Whether any line tells of a fault or a change.
    pub fn has_findings(&self) -> bool {
        self.has_findings
    }

    /// Lines come out in the order of their keys, and one for each key.
    pub(crate) fn add(&mut self, key: String, cells: Value) -> Result<()> {
        let Value::Array(cells) = cells else { bail!("a line of `{}` is no list of cells", self.name) };
        let line = TableLine { columns: self.name.columns(), cells };
        self.has_findings |= self.name.is_finding(&line);
        self.lines.push(key, &line.cells)
    }

    pub(crate) fn lines(self) -> Result<impl Iterator<Item = Result<(String, TableLine)>>> {
        let columns = self.name.columns();
        let mut last_key = None;
        let lines = self.lines.sorted()?.filter(move |line| {
            let Ok((key, _)) = line else { return true };
            let is_repeat = last_key.as_ref() == Some(key);
            last_key = Some(key.clone());
            !is_repeat
        });
        Ok(lines.map(move |line| line.map(|(key, cells)| (key, TableLine { columns, cells }))))
    }

    /// Each line's cells, in the order of `Name::columns`. It is boxed so that the merge is compiled in this crate.
    pub fn cells(self) -> Result<Box<dyn Iterator<Item = Result<Vec<Value>>> + Send>> {
        Ok(Box::new(self.lines()?.map(|line| line.map(|(_, line)| line.cells))))
    }

    pub fn into_pages(self) -> Result<PagedTable> {
        Ok(PagedTable { name: self.name, lines: self.lines.into_file()? })
    }
}

impl PagedTable {
    /// Up to `limit` lines that come after the cursor.
    pub fn page(&self, after: &Cursor, limit: usize) -> Result<ReportPage> {
        let columns = self.name.columns();
        let page = self.lines.page(after.key(), limit)?;
        let mut rows = Vec::new();
        for cells in &page.values {
            rows.push(TableLine { columns, cells: serde_json::from_str(cells)? });
        }
        Ok(ReportPage { report: self.name, columns, rows, next_cursor: page.continues_after.map(hex::encode) })
    }
}
