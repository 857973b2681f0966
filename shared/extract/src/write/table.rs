//! Tells data tables from layout, and puts their cells on a grid.

use crate::content::Element;
use seine_html::dom::tags;

const MAX_COLUMNS: usize = 128;
/// Spans and short rows may not make a grid much larger than the markup.
const MAX_SQUARES_PER_CELL: usize = 16;
const MAX_SQUARES: usize = 1 << 20;
/// Without a header, a cell with more text than this is a column of the page.
const MAX_CELL_SIZE: usize = 600;

pub type Grid<'a> = Vec<Vec<Option<&'a Element>>>;

pub fn is_data(table: &Element) -> bool {
    if table.tag() != "table" || matches!(table.role(), "presentation" | "none") {
        return false;
    }
    if has_header_row(table) && !table.has_h1 {
        return true;
    }
    let is_structure =
        |inner: &Element| matches!(inner.tag(), "table" | "h1" | "h2") || tags::is_preformatted(inner.tag());
    if table.find(&is_structure).is_some() || rows(table).all(|row| cells(row).count() < 2) {
        return false;
    }
    if rows(table).flat_map(cells).any(|cell| cell.tag() == "th") {
        return true;
    }
    rows(table).count() > 1
        && rows(table).flat_map(cells).all(|cell| cell.size <= MAX_CELL_SIZE)
        && table.find(&|inner| tags::is_prose(inner.tag()) && inner.tag() != "p").is_none()
}

/// A title across the top of a box is none, unless it is in a `thead`.
fn has_header_row(table: &Element) -> bool {
    let Some(first) = rows(table).next() else { return false };
    let has_head = table.elements().any(|part| part.tag() == "thead" && part.size > 0);
    let is_named = |cell: &Element| cell.tag() == "th" || cell.size == 0;
    let is_title = cells(first).count() == 1 && cells(first).all(|cell| span(cell, "colspan") > 1);
    has_head || (first.size > 0 && cells(first).all(is_named) && !is_title && rows(table).nth(1).is_some())
}

/// A cell that spans is in the first of its squares, and the others are empty. `None` if the grid is too large.
pub fn grid(table: &Element) -> Option<Grid<'_>> {
    let mut grid = Vec::new();
    let mut all_squares = 0;
    let mut taken_until = [0; MAX_COLUMNS];
    for (number, row) in rows(table).enumerate() {
        let mut squares = Vec::new();
        for cell in cells(row) {
            while *taken_until.get(squares.len())? > number {
                squares.push(None);
            }
            let columns = squares.len()..(squares.len() + span(cell, "colspan")).min(MAX_COLUMNS);
            taken_until[columns.clone()].fill(number + span(cell, "rowspan"));
            squares.resize(columns.start, None);
            squares.push(Some(cell));
            squares.resize(columns.end, None);
        }
        all_squares += squares.len();
        if all_squares > MAX_SQUARES {
            return None;
        }
        while squares.pop_if(|square| square.is_none()).is_some() {}
        grid.push(squares);
    }
    let width = grid.iter().map(Vec::len).max()?;
    (width * grid.len() <= MAX_SQUARES_PER_CELL * rows(table).flat_map(cells).count()).then_some(grid)
}

fn rows(table: &Element) -> impl Iterator<Item = &Element> {
    table.elements().flat_map(Element::elements).filter(|row| row.tag() == "tr")
}

fn cells(row: &Element) -> impl Iterator<Item = &Element> {
    row.elements().filter(|cell| matches!(cell.tag(), "td" | "th"))
}

fn span(cell: &Element, name: &str) -> usize {
    cell.attribute(name).and_then(|value| value.trim().parse::<u16>().ok()).map_or(1, |span| usize::from(span.max(1)))
}
