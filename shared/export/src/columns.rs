//! A row as typed cells, for the formats that have columns.

use std::borrow::Cow;
use std::net::IpAddr;

use anyhow::Result;
use jiff::Timestamp;
use seine_model::job::{JobId, is_field_name};
use seine_model::row::{CacheStatus, FieldValue, Fields, OptOut, Outcome, Reason, Row, SimHash};
use seine_model::url::{Kind, Source};
use serde::{Serialize, Serializer};

use crate::safe::json_line;

/// A column whose name begins so holds one of the job's `fields`.
const FIELD_PREFIX: &str = "fields.";

#[derive(Clone, Copy)]
pub(crate) enum ColumnType {
    Text,
    Integer,
    Double,
    Boolean,
    Time,
    /// Of texts.
    List,
    /// JSON, which the formats other than JSON Lines have as text.
    Json,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Cell<'a> {
    Null,
    Text(Cow<'a, str>),
    Integer(i64),
    Double(f64),
    Boolean(bool),
    Time(Timestamp),
    List(Vec<String>),
    Json(serde_json::Value),
}

#[derive(Clone)]
pub(crate) struct Column {
    pub name: Cow<'static, str>,
    pub column_type: ColumnType,
    /// `None` for one of the job's `fields`.
    read: Option<fn(&Row) -> Cell<'_>>,
}

/// The columns of an export, in their order.
#[derive(Clone, Default)]
pub struct Columns {
    /// `None` for all.
    chosen: Option<Vec<Column>>,
}

impl Column {
    pub(crate) fn cell<'a>(&self, row: &'a Row) -> Cell<'a> {
        if let Some(read) = self.read {
            return read(row);
        }
        match row.fields.as_ref().and_then(|fields| fields.get(&self.name[FIELD_PREFIX.len()..])) {
            Some(Some(FieldValue::First(value))) => Cell::Text(value.into()),
            Some(Some(FieldValue::Every(values))) => Cell::Json(values.clone().into()),
            Some(None) | None => Cell::Null,
        }
    }
}

impl Columns {
    /// From their names, with commas between them.
    pub fn parse(written: Option<&str>) -> Result<Self, String> {
        let Some(written) = written else { return Ok(Self::default()) };
        let mut chosen: Vec<Column> = Vec::new();
        for name in written.split(',').map(str::trim) {
            let is_field = name.strip_prefix(FIELD_PREFIX).is_some_and(is_field_name);
            let field =
                is_field.then(|| Column { name: name.to_owned().into(), column_type: ColumnType::Json, read: None });
            let Some(column) = COLUMNS.iter().find(|column| column.name.eq_ignore_ascii_case(name)).cloned().or(field)
            else {
                let names: Vec<&str> = COLUMNS.iter().map(|column| &*column.name).collect();
                return Err(format!("`columns`: a row has no `{name}`. It has {}, and fields.NAME", names.join(", ")));
            };
            if chosen.iter().all(|earlier| earlier.name != column.name) {
                chosen.push(column);
            }
        }
        Ok(Self { chosen: Some(chosen) })
    }

    /// Why the format cannot have these columns, if it cannot.
    pub fn check(&self, format: crate::Format) -> Result<(), String> {
        if self.chosen.is_some() && !format.is_table() {
            return Err(format!("`columns` is for jsonl, csv and parquet, and not for {format}"));
        }
        Ok(())
    }

    pub(crate) fn list(&self) -> &[Column] {
        self.chosen.as_deref().unwrap_or(COLUMNS)
    }

    /// Without its line break.
    pub fn json_line(&self, row: &Row) -> Result<String> {
        match &self.chosen {
            Some(columns) => json_line(&ChosenCells { columns, row }),
            None => json_line(row),
        }
    }
}

struct ChosenCells<'a> {
    columns: &'a [Column],
    row: &'a Row,
}

impl Serialize for ChosenCells<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().map(|column| (&column.name, column.cell(self.row))))
    }
}

/// Makes a column of each named field of a row, with that field's name and type.
macro_rules! columns {
    ($($field:ident)*) => {
        &[$(Column {
            name: Cow::Borrowed(stringify!($field)),
            column_type: type_of(|row| &row.$field),
            read: Some(|row| row.$field.cell()),
        }),*]
    };
}

const COLUMNS: &[Column] = columns! {
    job url kind outcome reason status redirect_to source source_url depth priority attempts fetched_at content_type
    bytes truncated digest ip protocol ttfb_ms total_ms cache_status second_cache_status second_total_ms title language
    canonical noindex text parse_run capture warc_file warc_offset warc_length etag last_modified original_fetched_at
    original_warc_file original_warc_offset original_warc_length dns_ms connect_ms tls_ms rendered render_reason
    dom_warc_file dom_warc_offset dom_warc_length screenshot_file headline description author published license json_ld
    fields detected_language words text_digest simhash opt_outs
};

/// A type that a row's field can have.
trait Field {
    const TYPE: ColumnType;

    fn cell(&self) -> Cell<'_>;
}

const fn type_of<T: Field>(_: fn(&Row) -> &T) -> ColumnType {
    T::TYPE
}

impl<T: Field> Field for Option<T> {
    const TYPE: ColumnType = T::TYPE;

    fn cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, T::cell)
    }
}

/// Implements `Field`. Each line has Rust types, their column type, and how a value becomes a cell.
macro_rules! fields {
    ($($($field:ty),+ => $column_type:ident(|$this:ident| $value:expr);)*) => {$($(
        impl Field for $field {
            const TYPE: ColumnType = ColumnType::$column_type;

            fn cell(&self) -> Cell<'_> {
                let $this = self;
                Cell::$column_type($value)
            }
        }
    )+)*};
}

fields! {
    String, JobId => Text(|text| text.as_str().into());
    Vec<OptOut> => List(|opt_outs| opt_outs.iter().map(name_of).collect());
    Fields => Json(|fields| serde_json::json!(fields));
    IpAddr, Reason, SimHash => Text(|value| value.to_string().into());
    Kind, Outcome, Source, CacheStatus => Text(|variant| name_of(variant).into());
    u16, u32 => Integer(|number| (*number).into());
    u64 => Integer(|number| (*number).try_into().unwrap_or(i64::MAX));
    f64 => Double(|number| *number);
    bool => Boolean(|flag| *flag);
    Timestamp => Time(|time| *time);
}

/// As JSON has it.
fn name_of(variant: &impl serde::Serialize) -> String {
    std::fmt::from_fn(|out| variant.serialize(out)).to_string()
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    pub(crate) fn row() -> Row {
        let row = json!({
            "job": "j", "url": "u", "kind": "page", "outcome": "fetched", "source": "link", "depth": 1, "priority": 0.5,
            "attempts": 2, "truncated": false, "noindex": true, "fetched_at": "2026-01-02T03:04:05.6Z", "ip": "::1",
            "fields": { "a": "1", "b": ["2"], "c": null }, "opt_outs": ["noai"], "simhash": "00000000000000ff",
        });
        serde_json::from_value(row).unwrap()
    }

    #[test]
    fn every_field_of_a_row_is_a_column() {
        assert_eq!(json!(ChosenCells { columns: COLUMNS, row: &row() }), json!(row()), "add the new field to COLUMNS");
    }
}
