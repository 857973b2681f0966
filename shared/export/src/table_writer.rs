//! Rows as JSON Lines, CSV or Parquet, one by one.

use std::io::Write;

use anyhow::{Result, bail};
use seine_model::row::Row;

use crate::columns::Cell;
use crate::parquet::ParquetWriter;
use crate::safe::csv_cell;
use crate::{Columns, Format};

/// It does not own its output, so that a caller can go on in another file. One file's calls all get the same.
pub struct TableWriter {
    columns: Columns,
    encoder: Encoder,
    bytes: u64,
}

enum Encoder {
    Jsonl,
    Csv,
    Parquet(Box<ParquetWriter>),
}

impl TableWriter {
    pub fn begin(format: Format, columns: &Columns, out: &mut dyn Write) -> Result<Self> {
        let encoder = match format {
            Format::Jsonl => Encoder::Jsonl,
            Format::Csv => {
                out.write_all(&csv_line(columns.list().iter().map(|column| Cell::Text(column.name.clone())))?)?;
                Encoder::Csv
            }
            Format::Parquet => Encoder::Parquet(ParquetWriter::new(columns.list())?.into()),
            other => bail!("{other} is no format of rows"),
        };
        Ok(Self { columns: columns.clone(), encoder, bytes: 0 })
    }

    pub fn add(&mut self, row: &Row, out: &mut dyn Write) -> Result<()> {
        let cells = self.columns.list().iter().map(|column| column.cell(row));
        let line = match &mut self.encoder {
            Encoder::Jsonl => (self.columns.json_line(row)? + "\n").into_bytes(),
            Encoder::Csv => csv_line(cells)?,
            Encoder::Parquet(parquet) => {
                self.bytes += parquet.add(cells, out)? as u64;
                return Ok(());
            }
        };
        self.bytes += line.len() as u64;
        Ok(out.write_all(&line)?)
    }

    /// The size of the rows so far, before any compression.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn finish(self, out: &mut dyn Write) -> Result<()> {
        match self.encoder {
            Encoder::Jsonl | Encoder::Csv => Ok(()),
            Encoder::Parquet(parquet) => parquet.finish(out),
        }
    }
}

fn csv_line<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().buffer_capacity(1024).from_writer(Vec::new());
    for cell in cells {
        match cell {
            Cell::Null => csv.write_field("")?,
            Cell::Text(text) => csv.write_field(csv_cell(&text).as_bytes())?,
            Cell::Integer(number) => csv.write_field(number.to_string())?,
            Cell::Double(number) => csv.write_field(number.to_string())?,
            Cell::Boolean(flag) => csv.write_field(flag.to_string())?,
            Cell::Time(time) => csv.write_field(time.to_string())?,
            Cell::List(items) => csv.write_field(items.join(" "))?,
            Cell::Json(value) => csv.write_field(csv_cell(&value.to_string()).as_bytes())?,
        }
    }
    // An empty record ends the line of the fields above.
    csv.write_record(None::<&str>)?;
    Ok(csv.into_inner()?)
}
