//! The `seine` command.

mod backend;
mod client;
mod commands;
mod exit;
mod flags;
mod follow;
mod local;
mod progress;
mod seeds;
mod session;
mod stage_sections;
mod target;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use seine::ConfigFile;

use crate::commands::{crawl, export, frontier, jobs, probe, replay, report, serve, status, verify, why};
use crate::exit::Exit;
use crate::target::CommandTarget;

/// A polite, distributed web crawler that writes WARC files and accounts for every URL.
#[derive(Parser)]
#[command(name = "seine", version)]
struct Cli {
    /// The folder for the archive and the crawl's state [default: seine-data]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
    /// Act through a `seine serve`, with the token in SEINE_TOKEN [env: SEINE_SERVER]
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    config: ConfigFile,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job and follow it. The same command again resumes it
    Crawl(Box<crawl::Arguments>),
    /// Show a job's progress, each stage's lag, and what the job waits for
    Status(status::Arguments),
    /// List jobs, and pause, resume, cancel, restart, archive or delete one
    Jobs(jobs::Arguments),
    /// Write one row for each of a job's URLs
    Export(export::Arguments),
    /// Report on broken links, redirects, speed, caches, changes and more
    Report(report::Arguments),
    /// Say what happened to a URL, or why nothing did
    Why(why::Arguments),
    /// Check that the archive holds all of a job, undamaged
    Verify(verify::Arguments),
    /// Read stored pages again, apply wider rules to their links, or retry dead letters
    Replay(Box<replay::Arguments>),
    /// Look into the frontier, and block or drop a domain
    #[command(subcommand)]
    Frontier(frontier::Command),
    /// Serve the HTTP API and the console; on a folder, also run its whole pipeline
    Serve(serve::Arguments),
    /// Exit with 0 if a stage or server is ready
    Probe(probe::Arguments),
}

fn main() -> ExitCode {
    let result = local::parent_death::run_if_asked().unwrap_or_else(|| run(Cli::parse()));
    let exit = result.unwrap_or_else(|error| {
        words::say(&format!("seine: {error:#}"));
        Exit::of_error(&error)
    });
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    // The variable gives way to a folder that is named, and means nothing to the server itself.
    let by_default = cli.dir.is_none() && !matches!(cli.command, Command::Serve(_) | Command::Probe(_));
    let mut server = cli.server;
    if server.is_none() && by_default {
        server = target::variable("SEINE_SERVER");
    }
    let target = CommandTarget::new(cli.dir, server.as_deref(), cli.config)?;
    // There is one thread, since the kernel kills a child when the thread that started it ends.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match cli.command {
            Command::Crawl(arguments) => crawl::run(target, *arguments).await,
            Command::Status(arguments) => status::run(&target, arguments).await,
            Command::Jobs(arguments) => jobs::run(target, arguments).await,
            Command::Export(arguments) => export::run(&target, arguments).await,
            Command::Report(arguments) => report::run(&target, arguments).await,
            Command::Why(arguments) => why::run(&target, arguments).await,
            Command::Verify(arguments) => verify::run(&target, arguments).await,
            Command::Replay(arguments) => replay::run(target, *arguments).await,
            Command::Frontier(command) => frontier::run(target, command).await,
            Command::Serve(arguments) => serve::run(target, arguments).await,
            Command::Probe(arguments) => probe::run(arguments).await,
        }
    })
}
