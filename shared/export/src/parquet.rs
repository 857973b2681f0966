//! Rows as Parquet.

use std::io::Write;

use anyhow::{Context, Result};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use seine_model::row::Row;

use crate::columns::{COLUMNS, Cell, Column, ColumnType};
use crate::selected_rows::SelectedRows;

/// What a row group may take in memory.
const GROUP_BYTES: usize = 128 << 20;
/// What a string takes beyond its bytes.
const STRING_BYTES: usize = 64;

pub(crate) async fn write(selected: &SelectedRows<'_>, out: &mut (dyn Write + Send)) -> Result<u64> {
    let schema = parse_message_type(&format!("message row {{ {} }}", COLUMNS.iter().map(declare).collect::<String>()))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, schema.into(), properties.into())?;
    let mut chunks = vec![ColumnChunk::default(); COLUMNS.len()];
    let mut bytes = 0;
    let mut add_row = |row: Row| {
        for (chunk, column) in chunks.iter_mut().zip(COLUMNS) {
            bytes += chunk.push((column.cell)(&row));
        }
        if bytes >= GROUP_BYTES {
            write_group(&mut file, &mut chunks)?;
            bytes = 0;
        }
        Ok(())
    };
    let rows = selected.read(&mut add_row).await?;
    if bytes > 0 {
        write_group(&mut file, &mut chunks)?;
    }
    file.close()?;
    Ok(rows)
}

fn declare(column: &Column) -> String {
    let name = column.name;
    match column.column_type {
        ColumnType::Text => format!("optional binary {name} (STRING);"),
        ColumnType::Integer => format!("optional int64 {name};"),
        ColumnType::Double => format!("optional double {name};"),
        ColumnType::Boolean => format!("optional boolean {name};"),
        ColumnType::Time => format!("optional int64 {name} (TIMESTAMP(MICROS,true));"),
    }
}

fn write_group(file: &mut SerializedFileWriter<impl Write + Send>, chunks: &mut [ColumnChunk]) -> Result<()> {
    let mut group = file.next_row_group()?;
    for chunk in chunks.iter_mut().map(std::mem::take) {
        let mut column = group.next_column()?.context("the Parquet schema lacks a column")?;
        let levels = Some(&chunk.levels[..]);
        match column.untyped() {
            ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&chunk.integers, levels, None),
            ColumnWriter::DoubleColumnWriter(writer) => writer.write_batch(&chunk.doubles, levels, None),
            ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&chunk.flags, levels, None),
            ColumnWriter::ByteArrayColumnWriter(writer) => writer.write_batch(&chunk.texts, levels, None),
            _ => anyhow::bail!("the Parquet schema has a type that no cell has"),
        }?;
        column.close()?;
    }
    group.close()?;
    Ok(())
}

/// One column of a row group. Only the list of its type is used.
#[derive(Clone, Default)]
struct ColumnChunk {
    /// 0 for a null, and 1 for a value.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    doubles: Vec<f64>,
    flags: Vec<bool>,
}

impl ColumnChunk {
    /// Gives the bytes that the cell takes.
    fn push(&mut self, cell: Cell) -> usize {
        let bytes = if let Cell::Text(text) = &cell { text.len() + STRING_BYTES } else { size_of::<i64>() };
        self.levels.push(if matches!(cell, Cell::Null) { 0 } else { 1 });
        match cell {
            Cell::Null => {}
            Cell::Text(text) => self.texts.push(text.into_owned().into_bytes().into()),
            Cell::Integer(number) => self.integers.push(number),
            Cell::Double(number) => self.doubles.push(number),
            Cell::Boolean(flag) => self.flags.push(flag),
            Cell::Time(time) => self.integers.push(time.as_microsecond()),
        }
        bytes
    }
}
