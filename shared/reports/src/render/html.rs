//! A report as one page that needs no other file, and runs no script.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::{escaped, text};
use crate::table::{Heading, TableLine};
use crate::{Name, words};

const STYLE: &str = include_str!("report.css");

pub fn write(
    name: Name,
    heading: &Heading,
    lines: impl Iterator<Item = Result<TableLine>>,
    out: &mut dyn Write,
) -> Result<()> {
    let title = escaped(&format!("{}: {}", name.title(), heading.subject));
    writeln!(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
    writeln!(
        out,
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    )?;
    writeln!(out, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
    writeln!(out, "<meta name=\"referrer\" content=\"no-referrer\">")?;
    writeln!(out, "<title>{title}</title>\n<style>\n{STYLE}</style>")?;
    writeln!(out, "<h1>{title}</h1>\n<p>{}</p>\n<table>", escaped(&heading.about_job))?;
    let headings: String = name.columns().iter().map(|column| format!("<th>{}", column.replace('_', " "))).collect();
    writeln!(out, "<thead><tr>{headings}<tbody>")?;
    let mut count = 0;
    for line in lines {
        let cells: String = line?.named_cells().map(|(column, value)| cell(column, value)).collect();
        writeln!(out, "<tr>{cells}")?;
        count += 1;
    }
    let total = if count == 0 { "There is nothing to report".to_owned() } else { words::count(count, "line") };
    Ok(writeln!(out, "</table>\n<p>{total}.</p>\n</html>")?)
}

fn cell(column: &str, value: &Value) -> String {
    let shown = escaped(&text(column, value));
    // Only these columns hold URLs in normal form. Any other text is never a link, whatever it looks like.
    if column.ends_with("url") && (shown.starts_with("http://") || shown.starts_with("https://")) {
        format!("<td><a href=\"{shown}\">{shown}</a></td>")
    } else if value.is_number() {
        format!("<td class=\"number\">{shown}</td>")
    } else {
        format!("<td>{shown}</td>")
    }
}
