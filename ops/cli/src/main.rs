//! The `seine` command.

mod backend;
mod client;
mod commands;
mod exit;
mod flags;
mod follow;
mod local;
mod option_files;
mod output;
mod progress;
mod seeds;
mod session;
mod stage_sections;
mod summary;
mod target;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use seine::ConfigFile;

use crate::commands::{
    check, crawl, export, extract, frontier, get, jobs, nats_url, probe, replay, report, schedules, serve, share,
    status, tokens, verify, why,
};
use crate::exit::Exit;
use crate::target::CommandTarget;

const EXAMPLES: &str = "\
Examples:
  seine crawl https://example.com/         Crawl a site
  seine check https://example.com/         Check all its links, images and scripts
  seine get https://example.com/about      Print one page as Markdown
  seine export -o pages.csv                Write a row for each URL
  seine report broken                      List the broken links
  seine why https://example.com/pricing    Explain what happened to a URL
  seine crawl --help                       Show a command's options";

const CRAWL_EXAMPLES: &str = "\
Examples:
  Crawl the first 500 pages of a site:
    seine crawl https://example.com/ --max-pages 500
  Crawl one folder, and keep each page's text as Markdown:
    seine crawl https://example.com/docs/ --scope prefix --extract markdown
  Crawl a site whose pages are built by scripts:
    seine crawl https://app.example.com/ --render auto
  Fetch only the URLs in a file:
    seine crawl --seeds urls.csv --no-follow-links --no-sitemaps
  Crawl a site on this machine at full speed:
    seine crawl http://localhost:8000/ --allow-private --delay 0 --concurrency 8";

/// Seine crawls websites, stores their pages as WARC files, and records what happened to each URL.
#[derive(Parser)]
#[command(name = "seine", version, after_help = EXAMPLES, next_help_heading = "Global options")]
struct Cli {
    /// The folder that holds the crawls and their results [default: seine-data]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
    /// Send the command to the `seine serve` at this URL. Put its token in SEINE_TOKEN [env: SEINE_SERVER]
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    config: ConfigFile,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Crawl from one or more URLs. If it is interrupted, run the same command to resume
    #[command(after_help = CRAWL_EXAMPLES)]
    Crawl(Box<crawl::Arguments>),
    /// Crawl a site, check every link, image and #fragment on it, and exit with 3 if any is broken
    Check(Box<check::Arguments>),
    /// Fetch one page, and print its main content as Markdown. It leaves nothing on the disk
    Get(Box<get::Arguments>),
    /// Print the main content of a file of HTML, or of a PDF, as Markdown
    Extract(extract::Arguments),
    /// Show how far a job has come, and what it is waiting for. A job is one crawl
    Status(status::Arguments),
    /// List the jobs, or pause, resume, cancel, restart, archive or delete one
    Jobs(jobs::Arguments),
    /// List the crawls that repeat by themselves, or add, edit, run or delete one
    Schedules(schedules::Arguments),
    /// Write a job's results as a table with a row for each URL, or as a web archive
    Export(export::Arguments),
    /// List a job's broken links, redirects, slow pages, changes and more
    Report(report::Arguments),
    /// Explain what happened to one URL, or why it was not crawled
    Why(why::Arguments),
    /// Check that none of a job's stored files is missing or damaged
    Verify(verify::Arguments),
    /// Process a job's stored pages again, to extract their text or follow more links
    Replay(Box<replay::Arguments>),
    /// Show the queues of URLs that wait to be fetched, or stop crawling a domain
    #[command(subcommand)]
    Frontier(frontier::Command),
    /// Start the web console and the HTTP API. With a folder, also run its jobs
    Serve(serve::Arguments),
    /// List the tokens that let owners see only their own jobs, or create or revoke one
    Tokens(tokens::Arguments),
    /// Make a link at which anyone can read one job in the console
    Share(share::Arguments),
    /// Print the address and password of the running pipeline's NATS, for a consumer of your own
    NatsUrl,
    /// Check a running stage or `seine serve`, and exit with 0 if it is ready
    Probe(probe::Arguments),
}

fn main() -> ExitCode {
    seine_renderer::become_browser_if_asked();
    seine_pdf::become_reader_if_asked();
    let parse = || Cli::parse_from(flags::with_render_value(std::env::args_os().collect()));
    let result = local::parent_death::run_if_asked().unwrap_or_else(|| run(parse()));
    let exit = result.unwrap_or_else(|error| {
        words::say(&format!("seine: {error:#}"));
        Exit::of_error(&error)
    });
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    // The variable gives way to a folder that is named, and means nothing to the server itself.
    let by_default = cli.dir.is_none()
        && !matches!(cli.command, Command::Serve(_) | Command::Probe(_) | Command::Get(_) | Command::Extract(_));
    let mut server = cli.server;
    if server.is_none() && by_default {
        server = target::variable("SEINE_SERVER");
    }
    let target = CommandTarget::new(cli.dir, server.as_deref(), cli.config)?;
    // There is one thread, since the kernel kills a child when the thread that started it ends.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match cli.command {
            Command::Crawl(arguments) => crawl::run(target, *arguments).await,
            Command::Check(arguments) => check::run(target, *arguments).await,
            Command::Get(arguments) => get::run(target, *arguments).await,
            Command::Extract(arguments) => extract::run(&target, arguments),
            Command::NatsUrl => nats_url::run(&target).await,
            Command::Status(arguments) => status::run(&target, arguments).await,
            Command::Jobs(arguments) => jobs::run(target, arguments).await,
            Command::Schedules(arguments) => schedules::run(target, arguments).await,
            Command::Export(arguments) => export::run(&target, arguments).await,
            Command::Report(arguments) => report::run(&target, arguments).await,
            Command::Why(arguments) => why::run(&target, arguments).await,
            Command::Verify(arguments) => verify::run(&target, arguments).await,
            Command::Replay(arguments) => replay::run(target, *arguments).await,
            Command::Frontier(command) => frontier::run(target, command).await,
            Command::Serve(arguments) => serve::run(target, arguments).await,
            Command::Tokens(arguments) => tokens::run(target, arguments).await,
            Command::Share(arguments) => share::run(target, arguments).await,
            Command::Probe(arguments) => probe::run(arguments).await,
        }
    })
}
