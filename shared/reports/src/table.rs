//! A report's lines, which have named columns and an order.

use anyhow::Result;
use seine_archive::{SortedFile, Sorter};
use serde::{Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Error, Name};

pub struct Table {
    pub(crate) name: Name,
    lines: Sorter<Vec<Value>>,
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

impl Serialize for TableLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().zip(&self.cells))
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
    pub(crate) fn new(name: Name) -> Self {
        Self { name, lines: Sorter::default() }
    }

    /// Lines come out in the order of their keys, and one for each key.
    pub(crate) fn add(&mut self, key: String, cells: Value) -> Result<()> {
        self.lines.push(key, &serde_json::from_value(cells)?)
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
