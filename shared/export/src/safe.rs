//! Text from sites, made harmless to spreadsheets and terminals.

use std::borrow::Cow;

use anyhow::Result;
use serde::Serialize;

/// Some spreadsheets also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A cell that is no formula and has no control character but line feeds and tabs. It is not yet quoted.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    let cell = if text.contains(is_unsafe) { Cow::Owned(text.replace(is_unsafe, " ")) } else { Cow::Borrowed(text) };
    let is_number = || cell.parse::<f64>().is_ok_and(f64::is_finite);
    if cell.trim_start().starts_with(FORMULA_STARTS) && !is_number() { format!("'{cell}").into() } else { cell }
}

/// JSON on one line, without its line break. DEL and the C1 controls are escaped too, which JSON does not ask for.
pub fn json_line(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    // The first bytes of those characters in UTF-8.
    if !json.as_bytes().contains(&0x7f) && !json.as_bytes().contains(&0xc2) {
        return Ok(json);
    }
    let mut line = String::with_capacity(json.len());
    for c in json.chars() {
        if c.is_control() { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        for formula in ["=1+1", "+A1", "-1+1", "@SUM(A1)", " \t=1", "\n=1", "＝1", "-inf"] {
            assert_eq!(csv_cell(formula), format!("'{formula}"));
        }
        assert_eq!(csv_cell("\r\0=1\x1b[2J\u{9b}"), "'  =1 [2J ");
        for harmless in ["", "-1.5", "+3", "a=b", "two\n\tlines"] {
            assert_eq!(csv_cell(harmless), harmless);
        }
    }

    #[test]
    fn json_keeps_controls_as_escapes() {
        assert_eq!(json_line(&"\x1b\x7f\u{9b}©").unwrap(), r#""\u001b\u007f\u009b©""#);
    }
}
