//! Rows as JSON Lines and as CSV.

use std::io::Write;

use anyhow::Result;

use crate::columns::{COLUMNS, Cell};
use crate::safe::{csv_cell, json_line};
use crate::source::Source;

pub(crate) async fn write_jsonl(source: &Source<'_>, mut out: impl Write) -> Result<u64> {
    source.rows(|row| Ok(out.write_all((json_line(&row)? + "\n").as_bytes())?)).await
}

pub(crate) async fn write_csv(source: &Source<'_>, out: impl Write) -> Result<u64> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(COLUMNS.iter().map(|column| column.name))?;
    let writing = source.rows(|row| {
        for column in COLUMNS {
            match (column.cell)(&row) {
                Cell::Null => csv.write_field(""),
                Cell::Text(text) => csv.write_field(csv_cell(&text).as_bytes()),
                Cell::Integer(number) => csv.write_field(number.to_string()),
                Cell::Double(number) => csv.write_field(number.to_string()),
                Cell::Boolean(flag) => csv.write_field(flag.to_string()),
                Cell::Time(time) => csv.write_field(time.to_string()),
            }?;
        }
        Ok(csv.write_record(None::<&str>)?)
    });
    let rows = writing.await?;
    Ok(csv.flush().map(|()| rows)?)
}
