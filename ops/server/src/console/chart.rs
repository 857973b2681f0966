//! The geometry of charts, on a canvas of 100 by 100 that the page stretches. Their text is HTML, and so stays sharp.

use super::words;

pub struct Chart {
    pub columns: Vec<Column>,
    /// The value at the top edge.
    pub top: String,
    /// Spread evenly from the left edge to the right.
    pub ticks: Vec<String>,
}

pub struct Column {
    pub x: f64,
    pub width: f64,
    pub height: f64,
    /// Shown under the pointer.
    pub label: String,
}

impl Chart {
    pub fn new(values: Vec<(f64, String)>, ticks: Vec<String>) -> Self {
        let top = round_up(values.iter().map(|(value, _)| *value).fold(0.0, f64::max));
        let width = 100.0 / values.len().max(1) as f64;
        let mut columns = Vec::new();
        for (index, (value, label)) in values.into_iter().enumerate() {
            // A value that is not zero must show.
            let height = if value > 0.0 { (value / top * 100.0).max(1.0) } else { 0.0 };
            columns.push(Column {
                x: two_decimals(index as f64 * width),
                width: two_decimals(width),
                height: two_decimals(height),
                label,
            });
        }
        Self { columns, top: words::rate(top).trim_end_matches(".0").to_owned(), ticks }
    }

    /// The points of a line through the columns' tops, from edge to edge.
    pub fn line(&self) -> String {
        let Some(first) = self.columns.first() else { return String::new() };
        let last = self.columns.last().unwrap_or(first);
        let mut points = point(0.0, first);
        for column in &self.columns {
            points += &point(column.x + column.width / 2.0, column);
        }
        points + &point(100.0, last)
    }
}

fn point(x: f64, column: &Column) -> String {
    format!("{x:.2},{:.2} ", 100.0 - column.height)
}

fn two_decimals(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

/// To the next round number.
fn round_up(value: f64) -> f64 {
    if value <= 0.0 {
        return 1.0;
    }
    let unit = 10f64.powf(value.log10().floor());
    for factor in [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0] {
        if factor * unit >= value {
            return factor * unit;
        }
    }
    10.0 * unit
}

pub fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64 * 1000.0).floor().min(1000.0) / 10.0
}
