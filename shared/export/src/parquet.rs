//! Rows as Parquet.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::columns::{Cell, Column, ColumnType};

/// What a row group may take in memory.
const GROUP_BYTES: usize = 128 << 20;
/// What a string takes beyond its bytes.
const STRING_BYTES: usize = 64;

pub(crate) struct ParquetWriter {
    /// Each row group is taken out of it once it is written.
    file: SerializedFileWriter<Vec<u8>>,
    chunks: Vec<ColumnChunk>,
    group_bytes: usize,
}

impl ParquetWriter {
    pub(crate) fn new(columns: &[Column]) -> Result<Self> {
        let schema =
            parse_message_type(&format!("message row {{ {} }}", columns.iter().map(declare).collect::<String>()))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, chunks: vec![ColumnChunk::default(); columns.len()], group_bytes: 0 })
    }

    /// Gives the size of the row's values.
    pub(crate) fn add<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>, out: &mut dyn Write) -> Result<usize> {
        let mut row_bytes = 0;
        for (chunk, cell) in self.chunks.iter_mut().zip(cells) {
            let texts_before = chunk.texts.len();
            let bytes = chunk.push(cell);
            row_bytes += bytes;
            self.group_bytes += bytes + size_of::<i16>() + (chunk.texts.len() - texts_before) * STRING_BYTES;
        }
        if self.group_bytes >= GROUP_BYTES {
            self.write_group(out)?;
        }
        Ok(row_bytes)
    }

    pub(crate) fn finish(mut self, out: &mut dyn Write) -> Result<()> {
        if self.group_bytes > 0 {
            self.write_group(out)?;
        }
        Ok(out.write_all(&self.file.into_inner()?)?)
    }

    fn write_group(&mut self, out: &mut dyn Write) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for chunk in self.chunks.iter_mut().map(std::mem::take) {
            let mut column = group.next_column()?.context("the Parquet schema lacks a column")?;
            let levels = Some(&chunk.levels[..]);
            let repeats = (!chunk.repeats.is_empty()).then_some(&chunk.repeats[..]);
            match column.untyped() {
                ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&chunk.integers, levels, None),
                ColumnWriter::DoubleColumnWriter(writer) => writer.write_batch(&chunk.doubles, levels, None),
                ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&chunk.flags, levels, None),
                ColumnWriter::ByteArrayColumnWriter(writer) => writer.write_batch(&chunk.texts, levels, repeats),
                _ => anyhow::bail!("the Parquet schema has a type that no cell has"),
            }?;
            column.close()?;
        }
        group.close()?;
        self.group_bytes = 0;
        Ok(out.write_all(&std::mem::take(self.file.inner_mut()))?)
    }
}

fn declare(column: &Column) -> String {
    let name = &column.name;
    match column.column_type {
        ColumnType::Text | ColumnType::Json => format!("optional binary {name} (STRING);"),
        ColumnType::Integer => format!("optional int64 {name};"),
        ColumnType::Double => format!("optional double {name};"),
        ColumnType::Boolean => format!("optional boolean {name};"),
        ColumnType::Time => format!("optional int64 {name} (TIMESTAMP(MICROS,true));"),
        ColumnType::List => {
            format!("required group {name} (LIST) {{ repeated group list {{ required binary element (STRING); }} }}")
        }
    }
}

/// One column of a row group. Only the list of its type is used.
#[derive(Clone, Default)]
struct ColumnChunk {
    /// 0 for a null or an empty list, and 1 for a value.
    levels: Vec<i16>,
    /// In a column of lists, 0 where a row begins, and 1 for each further item.
    repeats: Vec<i16>,
    texts: Vec<ByteArray>,
    integers: Vec<i64>,
    doubles: Vec<f64>,
    flags: Vec<bool>,
}

impl ColumnChunk {
    /// Gives the size of the cell's value.
    fn push(&mut self, cell: Cell) -> usize {
        match cell {
            Cell::Null => {
                self.levels.push(0);
                return 0;
            }
            Cell::Text(text) => return self.push_text(text.into_owned()),
            Cell::Json(value) => return self.push_text(value.to_string()),
            Cell::List(items) => {
                self.repeats.extend((0..items.len().max(1)).map(|index| i16::from(index > 0)));
                if items.is_empty() {
                    self.levels.push(0);
                }
                return items.into_iter().map(|item| self.push_text(item)).sum();
            }
            Cell::Integer(number) => self.integers.push(number),
            Cell::Double(number) => self.doubles.push(number),
            Cell::Boolean(flag) => self.flags.push(flag),
            Cell::Time(time) => self.integers.push(time.as_microsecond()),
        }
        self.levels.push(1);
        size_of::<i64>()
    }

    fn push_text(&mut self, text: String) -> usize {
        let bytes = text.len();
        self.levels.push(1);
        self.texts.push(text.into_bytes().into());
        bytes
    }
}
