//! Starts the reader of one PDF, and makes sense of how it has ended.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use anyhow::{Context, Result, bail};
use rustix::process::Signal;
use seine_content::PdfContent;
use seine_model::row::{Reason, ReasonCode};

use crate::{FLAG, Limits, Progress, Properties, paragraphs};

/// A child that hangs without using a processor is killed after so many times its limit.
const WAITS_A_LIMIT: u32 = 6;
const PANIC_STATUS: i32 = 101;

/// It blocks until the child has ended. An error is this machine's, and says nothing of the file.
pub fn read(file: &[u8], limits: Limits) -> Result<PdfContent> {
    let (progress, status) = run_child(file, limits).context("cannot run the reader of PDFs")?;
    let mut properties = Properties::default();
    let mut pages = Vec::new();
    let mut is_done = false;
    for step in progress {
        match step {
            Progress::Locked => return Ok(without_text(ReasonCode::PdfLocked, "the PDF needs a password".to_owned())),
            Progress::Damaged(cause) => {
                let cause: String = cause.chars().filter(|letter| !letter.is_control()).take(200).collect();
                return Ok(without_text(
                    ReasonCode::PdfDamaged,
                    format!("the file cannot be opened as a PDF: {cause}"),
                ));
            }
            Progress::Opened(opened) => properties = opened,
            Progress::Page(text) => pages.push(text),
            Progress::Done => is_done = true,
        }
    }
    let text = paragraphs::of(pages.iter().flatten().map(String::as_str));
    let unread = pages.iter().filter(|page| page.is_none()).count();
    let reason = if !is_done {
        Some(why_ended(status, limits, pages.len(), properties.pages)?)
    } else if pages.is_empty() {
        Some(Reason::new(ReasonCode::PdfDamaged, "no page was found in the PDF"))
    } else if unread > 0 {
        Some(Reason::new(
            ReasonCode::PdfDamaged,
            format!("{unread} of the PDF's {} pages cannot be read", properties.pages),
        ))
    } else if text.is_empty() {
        Some(Reason::new(ReasonCode::NoText, "the PDF has no text: it may be scanned, and Seine does no OCR"))
    } else {
        None
    };
    let Properties { title, author, subject, created_on, .. } = properties;
    Ok(PdfContent { text, title, author, description: subject, published: created_on, reason })
}

fn without_text(code: ReasonCode, detail: String) -> PdfContent {
    PdfContent { reason: Some(Reason::new(code, detail)), ..PdfContent::default() }
}

fn why_ended(status: ExitStatus, limits: Limits, pages_read: usize, pages: usize) -> Result<Reason> {
    let limit = match status.signal().and_then(Signal::from_named_raw) {
        Some(Signal::XCPU | Signal::KILL) => format!("{} s", limits.cpu_time.as_secs()),
        // Rust aborts when it gets no more memory, and when a stack is full.
        Some(Signal::ABORT | Signal::SEGV) => format!("{} MiB of memory", limits.memory_bytes >> 20),
        None if status.code() == Some(PANIC_STATUS) => {
            return Ok(Reason::new(ReasonCode::PdfDamaged, "the PDF's pages cannot be found"));
        }
        _ => bail!("the reader of PDFs has ended with {status}"),
    };
    let kept =
        if pages == 0 { String::new() } else { format!(", and only {pages_read} of its {pages} pages give text") };
    Ok(Reason::new(ReasonCode::PdfLimit, format!("reading the PDF takes more than {limit}{kept}")))
}

fn run_child(file: &[u8], limits: Limits) -> Result<(Vec<Progress>, ExitStatus)> {
    let mut command = Command::new(own_program()?);
    command.args([FLAG, &limits.cpu_time.as_secs().to_string(), &limits.memory_bytes.to_string()]);
    // Our variables hold the keys to NATS, Redis and the archive. The allocator would reserve more than the limit.
    command.env_clear().env("MIMALLOC_ARENA_RESERVE", "32MiB");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;

    let (sender, receiver) = mpsc::channel();
    let progress = thread::scope(|scope| {
        scope.spawn(move || {
            // If the child dies before it has all of the file, its status says why.
            input.write_all(file).ok();
            drop(input);
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            sender.send(lines.filter_map(|line| serde_json::from_str(&line).ok()).collect()).ok();
        });
        match receiver.recv_timeout(limits.cpu_time * WAITS_A_LIMIT) {
            Err(RecvTimeoutError::Timeout) => {
                child.kill().ok();
                receiver.recv().ok()
            }
            ended => ended.ok(),
        }
    });
    Ok((progress.unwrap_or_default(), child.wait()?))
}

fn own_program() -> std::io::Result<PathBuf> {
    // This path still leads to the running program after an upgrade has replaced its file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
