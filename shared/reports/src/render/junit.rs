//! A report as JUnit XML, which build servers show as failed and passed tests.

use std::io::Write;

use anyhow::Result;

use super::{escaped, text};
use crate::Name;
use crate::table::{Heading, TableLine};

/// Neighbouring lines about one thing, such as all the links to one broken URL.
struct TestCase {
    name: String,
    /// Its lines that are findings.
    failures: Vec<String>,
    /// Why it could not be judged.
    skipped: Option<String>,
}

pub fn write(
    name: Name,
    heading: &Heading,
    lines: impl Iterator<Item = Result<TableLine>>,
    out: &mut dyn Write,
) -> Result<()> {
    let cases = test_cases(name, lines)?;
    let failed = cases.iter().filter(|case| !case.failures.is_empty()).count();
    let mut counts = format!("tests=\"{}\" failures=\"{failed}\" errors=\"0\"", cases.len());
    if name == Name::Check {
        counts += &format!(" skipped=\"{}\"", cases.iter().filter(|case| case.skipped.is_some()).count());
    }
    let suite = escaped(&format!("{}: {}", name.title(), heading.subject));
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>")?;
    writeln!(out, "  <testsuite name=\"{suite}\" {counts}>")?;
    for case in &cases {
        write!(out, "    <testcase classname=\"seine.{name}\" name=\"{}\">", escaped(&case.name))?;
        if let Some(first) = case.failures.first() {
            write!(out, "<failure message=\"{}\">{}</failure>", escaped(first), escaped(&case.failures.join("\n")))?;
        }
        if let Some(why) = &case.skipped {
            write!(out, "<skipped message=\"{}\"/>", escaped(why))?;
        }
        writeln!(out, "</testcase>")?;
    }
    Ok(writeln!(out, "  </testsuite>\n</testsuites>")?)
}

fn test_cases(report: Name, lines: impl Iterator<Item = Result<TableLine>>) -> Result<Vec<TestCase>> {
    let mut cases: Vec<TestCase> = Vec::new();
    for line in lines {
        let line = line?;
        let mut name = Vec::new();
        let mut details = Vec::new();
        for (column, value) in line.named_cells().filter(|(_, value)| !value.is_null()) {
            if report.naming_columns().contains(&column) {
                name.push(text(column, value));
            } else {
                details.push(format!("{column}: {}", text(column, value)));
            }
        }
        let name = name.join(" ");
        let failure = report.is_finding(&line).then(|| details.join(", "));
        let skipped = (report == Name::Check && failure.is_none()).then(|| details.join(", "));
        match cases.last_mut().filter(|last| last.name == name) {
            Some(case) => case.failures.extend(failure),
            None => cases.push(TestCase { name, failures: Vec::from_iter(failure), skipped }),
        }
    }
    // Some build servers fail a file that has no test.
    if cases.is_empty() {
        cases.push(TestCase { name: "nothing to report".to_owned(), failures: Vec::new(), skipped: None });
    }
    Ok(cases)
}
