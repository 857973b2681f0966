//! A row as typed cells, for the formats that have columns.

use std::borrow::Cow;
use std::net::IpAddr;

use jiff::Timestamp;
use seine_model::job::JobId;
use seine_model::row::{CacheStatus, Outcome, Reason, Row};
use seine_model::url::{Kind, Source};

#[derive(Clone, Copy)]
pub(crate) enum ColumnType {
    Text,
    Integer,
    Double,
    Boolean,
    Time,
}

pub(crate) enum Cell<'a> {
    Null,
    Text(Cow<'a, str>),
    Integer(i64),
    Double(f64),
    Boolean(bool),
    Time(Timestamp),
}

pub(crate) struct Column {
    pub name: &'static str,
    pub column_type: ColumnType,
    pub cell: fn(&Row) -> Cell<'_>,
}

/// Makes a column of each named field of a row, with that field's name and type.
macro_rules! columns {
    ($($field:ident)*) => {
        &[$(Column { name: stringify!($field), column_type: type_of(|row| &row.$field), cell: |row| row.$field.cell() }),*]
    };
}

pub(crate) const COLUMNS: &[Column] = columns! {
    job url kind outcome reason status redirect_to source source_url depth priority attempts fetched_at content_type
    bytes truncated digest ip protocol ttfb_ms total_ms cache_status second_cache_status second_total_ms title language
    canonical noindex text parse_run capture warc_file warc_offset warc_length etag last_modified original_fetched_at
    original_warc_file original_warc_offset original_warc_length dns_ms connect_ms tls_ms rendered render_reason
    dom_warc_file dom_warc_offset dom_warc_length screenshot_file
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
    IpAddr, Reason => Text(|value| value.to_string().into());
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
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;

    #[test]
    fn every_field_of_a_row_is_a_column() {
        let row = json!({
            "job": "j", "url": "u", "kind": "page", "outcome": "fetched", "source": "link", "depth": 1, "priority": 0.5,
            "attempts": 2, "truncated": false, "noindex": true, "fetched_at": "2026-01-02T03:04:05.6Z", "ip": "::1",
        });
        let row: Row = serde_json::from_value(row).unwrap();
        let value = |cell| match cell {
            Cell::Null => Value::Null,
            Cell::Text(text) => json!(text),
            Cell::Integer(number) => json!(number),
            Cell::Double(number) => json!(number),
            Cell::Boolean(flag) => json!(flag),
            Cell::Time(time) => json!(time),
        };
        let cells: Map<_, _> =
            COLUMNS.iter().map(|column| (column.name.to_owned(), value((column.cell)(&row)))).collect();
        assert_eq!(Value::Object(cells), json!(row), "add the new field to COLUMNS");
    }
}
