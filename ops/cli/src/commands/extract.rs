//! `seine extract`: the text of HTML or a PDF that is on this machine.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use seine_content::{ParseOptions, UNKNOWN_URL};
use seine_control::changes::Changes;
use seine_model::job::{Extract, Extraction, JobId, JobOptions};
use seine_model::message::{Body, Page};
use seine_model::row::{Extracted, Fields, OptOut, ParseResult, Reason, ReasonCode, ResponseFacts};
use seine_model::url::{Lineage, Seed};
use serde::Serialize;

use crate::exit::{Exit, Usage};
use crate::flags::TextFlags;
use crate::target::CommandTarget;
use crate::words::{self, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of HTML or PDF [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The page's address, against which its links are resolved. Give one for each file, or none
    #[arg(long, visible_alias = "base-url")]
    url: Vec<String>,
    /// Print a line of JSON for each file, with its text, metadata and fields
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    text: TextFlags,
}

/// The fields of a row that come from the page itself.
#[derive(Serialize)]
struct FileRow<'a> {
    file: &'a str,
    reason: Option<Reason>,
    title: Option<String>,
    language: Option<String>,
    text: Option<String>,
    #[serde(flatten)]
    extracted: Extracted,
    opt_outs: Vec<OptOut>,
}

pub fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let in_settings = JobOptions::default().with_extraction_of(&target.settings.job);
    let extraction = Changes(arguments.text.changes()?).apply(&in_settings)?.extraction();
    let extraction = Extraction { form: extraction.form.or(Some(Extract::Markdown)), ..extraction };
    let files = if arguments.files.is_empty() { vec![PathBuf::from("-")] } else { arguments.files };
    if !arguments.url.is_empty() && arguments.url.len() != files.len() {
        bail!(Usage("give one --url for each file, or none".to_owned()));
    }
    let mut exit = Exit::Done;
    for (number, path) in files.iter().enumerate() {
        let url = match arguments.url.get(number) {
            Some(url) => Seed::parse(url).map_err(|cause| Usage(format!("--url `{url}`: {cause}")))?.url.into(),
            None => UNKNOWN_URL.to_owned(),
        };
        let name = if path == "-" { "standard input".to_owned() } else { path.display().to_string() };
        let bytes = read(path, target.stages.limits().max_decoded)?;
        let page = page_of(content_type_of(path, &bytes), bytes, url).with_extraction(extraction.clone());
        let ParseResult { reason, title, language, text, extracted, opt_outs, .. } = parse(target, &page)?;
        let extracted = extracted.map(|extracted| *extracted).unwrap_or_default();
        if arguments.json {
            let row = FileRow { file: &name, reason, title, language, text, extracted, opt_outs };
            words::print(&seine_export::safe::json_line(&row)?);
        } else if print_text(&name, text.as_deref(), extracted.fields.as_ref(), reason.as_ref())? != Exit::Done {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

/// It reads a byte more than the limit, so that the parser knows that there is more.
fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let unreadable = |error: io::Error| Usage(format!("cannot read {}: {error}", path.display()));
    if path.to_string_lossy().contains("://") && !path.exists() {
        bail!(Usage(format!("{} is no file: use `seine get` for a URL", path.display())));
    }
    if path == "-" && io::stdin().is_terminal() {
        bail!(Usage("name a file of HTML or a PDF, or pipe one in".to_owned()));
    }
    let file: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    let mut bytes = Vec::new();
    file.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// What a server would send the file as. A PDF is known by its first bytes, under any type.
fn content_type_of(path: &Path, bytes: &[u8]) -> String {
    let is_plain = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt") || extension == "md");
    // A tool that saves a page as UTF-8 leaves its old meta tag in it.
    let charset = if str::from_utf8(bytes).is_ok() { "; charset=utf-8" } else { "" };
    format!("text/{}{charset}", if is_plain { "plain" } else { "html" })
}

fn page_of(content_type: String, bytes: Vec<u8>, url: String) -> Page {
    let facts = ResponseFacts {
        status: 200,
        protocol: String::new(),
        ip: None,
        content_type: Some(content_type),
        bytes: bytes.len() as u64,
        digest: String::new(),
        truncated: None,
        ttfb_ms: None,
        connection: None,
        validators: Default::default(),
        original: None,
    };
    let now = jiff::Timestamp::now();
    Page {
        job: JobId::generate(now),
        capture: String::new(),
        url,
        lineage: Lineage::seed(false),
        fetched_at: now,
        facts,
        headers: Vec::new(),
        extract: None,
        extract_rules: None,
        cookies_hash: None,
        has_secret_cookies: false,
        request_head: None,
        whole_body: None,
        rendering: None,
        body: Body { packed: bytes.starts_with(&[0x1f, 0x8b]), offloaded: false, data: bytes.into() },
    }
}

fn parse(target: &CommandTarget, page: &Page) -> Result<ParseResult> {
    let pdf_error = Cell::new(None);
    let limits = target.stages.parser.pdf_limits();
    let read_pdf =
        |file: &[u8]| seine_pdf::read(file, limits).map_err(|error| pdf_error.set(Some(error))).unwrap_or_default();
    let options = ParseOptions::new(None, target.stages.limits().max_decoded);
    let (mut result, _links) = seine_content::read_with_pdfs(page, options, Some(&read_pdf));
    // No link is followed here anyway.
    result.reason.take_if(|reason| reason.is(ReasonCode::Nofollow) || reason.is(ReasonCode::LinkLimit));
    pdf_error.take().map_or(Ok(result), Err)
}

/// Prints the text, after any fields as front matter. Whatever is missing is said on standard error.
pub fn print_text(name: &str, text: Option<&str>, fields: Option<&Fields>, reason: Option<&Reason>) -> Result<Exit> {
    if let Some(fields) = fields {
        words::print(&format!("---\nfields: {}\n---\n", seine_export::safe::json_line(fields)?));
    }
    let reason = reason.filter(|reason| !reason.is(ReasonCode::Nofollow));
    if let Some(reason) = reason {
        let advice = if reason.is(ReasonCode::NeedsJavascript) { ". Try `seine get URL --render`" } else { "" };
        say(&format!("{name}: {reason}{advice}"));
    }
    let Some(text) = text.filter(|text| !text.is_empty()) else {
        if reason.is_none() {
            say(&format!("{name} has no text: Seine reads HTML, plain text and PDFs"));
        }
        return Ok(Exit::Failed);
    };
    // A page's own escape sequences must not reach a terminal.
    words::print(&text.replace(|letter: char| letter.is_control() && letter != '\n' && letter != '\t', ""));
    Ok(Exit::Done)
}
