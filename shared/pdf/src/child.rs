//! The process that reads one PDF.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use jiff::civil::Date;
use pdf_extract::{Document, PlainTextOutput, decode_text_string, output_doc_page};
use rustix::process::{Resource, Rlimit, setrlimit};
use seine_content::MAX_TEXT_BYTES;

use crate::{FLAG, Progress, Properties};

/// Every program that reads PDFs calls this first. It returns unless this process is to be a reader.
pub fn become_reader_if_asked() {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    if let [flag, seconds, bytes] = &arguments[..]
        && flag == FLAG
    {
        let result = limit_self(seconds, bytes).and_then(|()| read_input());
        if let Err(error) = &result {
            eprintln!("{error:#}");
        }
        std::process::exit(i32::from(result.is_err()));
    }
}

fn limit_self(seconds: &str, bytes: &str) -> Result<()> {
    let seconds: u64 = seconds.parse()?;
    // At the lower limit the kernel sends SIGXCPU, by which the parent knows the cause.
    setrlimit(Resource::Cpu, Rlimit { current: Some(seconds), maximum: Some(seconds + 1) })?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    setrlimit(Resource::Data, Rlimit { current: Some(bytes.parse()?), maximum: Some(bytes.parse()?) })?;
    Ok(())
}

fn read_input() -> Result<()> {
    // A panic counts as a page that cannot be read, and its message would fill the pipe.
    std::panic::set_hook(Box::new(|_| {}));
    let mut file = Vec::new();
    io::stdin().read_to_end(&mut file)?;
    let document = match catch_unwind(|| Document::load_mem(&file)) {
        // The crate has opened a file that only restricts printing or copying, since its password is empty.
        Ok(Ok(document)) if document.is_encrypted() => return report(&Progress::Locked),
        Ok(Ok(document)) => document,
        Ok(Err(error)) => return report(&Progress::Damaged(error.to_string())),
        Err(_) => return report(&Progress::Damaged("its structure cannot be read".to_owned())),
    };
    let numbers: Vec<u32> = document.get_pages().into_keys().collect();
    report(&Progress::Opened(properties(&document, numbers.len())))?;
    let mut bytes = 0;
    for number in numbers {
        let text = text_of_page(&document, number);
        bytes += text.as_ref().map_or(0, |text| text.split_whitespace().map(str::len).sum());
        report(&Progress::Page(text))?;
        // More would not fit in a row.
        if bytes > MAX_TEXT_BYTES {
            break;
        }
    }
    report(&Progress::Done)
}

fn text_of_page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let reading = AssertUnwindSafe(|| output_doc_page(document, &mut PlainTextOutput::new(&mut text), number));
    catch_unwind(reading).ok()?.ok()?;
    text.truncate(text.floor_char_boundary(2 * MAX_TEXT_BYTES));
    Some(text)
}

fn properties(document: &Document, pages: usize) -> Properties {
    let text = |name: &[u8]| {
        let info = document.trailer.get_deref(b"Info", document).ok()?.as_dict().ok()?;
        let written = decode_text_string(info.get_deref(name, document).ok()?).ok()?;
        let words: Vec<_> = written.split(|letter: char| letter.is_whitespace() || letter.is_control()).collect();
        Some(words.join(" ").trim().chars().take(2000).collect()).filter(|text: &String| !text.is_empty())
    };
    let day = |written: String| Date::strptime("%Y%m%d", written.trim_start_matches("D:").get(..8)?).ok();
    Properties {
        pages,
        title: text(b"Title"),
        author: text(b"Author"),
        subject: text(b"Subject"),
        created_on: text(b"CreationDate").and_then(day).map(|day| day.to_string()),
    }
}

fn report(progress: &Progress) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(progress)?)?)
}
