//! A report's lines, which have named columns and an order.

use anyhow::Result;
use seine_archive::Sorter;
use serde::{Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Error, Name};

pub struct Table {
    pub(crate) name: Name,
    lines: Sorter<Vec<Value>>,
}

/// An object whose fields keep the order of the columns.
pub(crate) struct Line {
    columns: &'static [&'static str],
    pub cells: Vec<Value>,
}

impl Serialize for Line {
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
    rows: Vec<Line>,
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
}

impl Table {
    pub(crate) fn new(name: Name) -> Self {
        Self { name, lines: Sorter::default() }
    }

    /// Lines come out in the order of their keys, and one for each key.
    pub(crate) fn add(&mut self, key: String, cells: Value) -> Result<()> {
        self.lines.push(key, &serde_json::from_value(cells)?)
    }

    pub(crate) fn lines(self) -> Result<impl Iterator<Item = Result<(String, Line)>>> {
        let (columns, mut last) = (self.name.columns(), None);
        let lines = self.lines.sorted()?.filter(move |line| match line {
            Ok((key, _)) => last.replace(key.clone()).as_ref() != Some(key),
            Err(_) => true,
        });
        Ok(lines.map(move |line| line.map(|(key, cells)| (key, Line { columns, cells }))))
    }

    /// Each line's cells, in the order of `Name::columns`.
    pub fn cells(self) -> Result<impl Iterator<Item = Result<Vec<Value>>>> {
        Ok(self.lines()?.map(|line| line.map(|(_, line)| line.cells)))
    }

    pub fn page(self, Cursor(after): &Cursor, limit: usize) -> Result<ReportPage> {
        let report = self.name;
        let rest = self.lines()?.skip_while(|line| line.as_ref().is_ok_and(|(key, _)| key.as_bytes() <= &after[..]));
        let mut lines = rest.take(limit + 1).collect::<Result<Vec<_>>>()?;
        let has_more = lines.len() > limit;
        lines.truncate(limit);
        let next_cursor = lines.last().filter(|_| has_more).map(|(key, _)| hex::encode(key));
        let rows = lines.into_iter().map(|(_, line)| line).collect();
        Ok(ReportPage { report, columns: report.columns(), rows, next_cursor })
    }
}
