//! Rows as JSON Lines and as CSV.

use std::io::Write;

use anyhow::Result;
use seine_model::row::Row;

use crate::columns::{COLUMNS, Cell};
use crate::safe::{csv_cell, json_line};
use crate::selected_rows::SelectedRows;

pub(crate) async fn write_jsonl(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut write_row = |row: Row| {
        let line = json_line(&row)? + "\n";
        Ok(out.write_all(line.as_bytes())?)
    };
    selected.read(&mut write_row).await
}

pub(crate) async fn write_csv(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(COLUMNS.iter().map(|column| column.name))?;
    let rows = selected.read(&mut |row| Ok(write_csv_row(&mut csv, &row)?)).await?;
    csv.flush()?;
    Ok(rows)
}

fn write_csv_row(csv: &mut csv::Writer<impl Write>, row: &Row) -> csv::Result<()> {
    for column in COLUMNS {
        match (column.cell)(row) {
            Cell::Null => csv.write_field("")?,
            Cell::Text(text) => csv.write_field(csv_cell(&text).as_bytes())?,
            Cell::Integer(number) => csv.write_field(number.to_string())?,
            Cell::Double(number) => csv.write_field(number.to_string())?,
            Cell::Boolean(flag) => csv.write_field(flag.to_string())?,
            Cell::Time(time) => csv.write_field(time.to_string())?,
        }
    }
    // An empty record ends the line of the fields above.
    csv.write_record(None::<&str>)
}
