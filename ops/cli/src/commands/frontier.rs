//! `seine frontier`.

use anyhow::Result;
use indicatif::HumanBytes;
use seine_control::frontier::{FrontierStats, Queue, registrable};
use seine_frontier::Restriction;

use crate::backend::Backend;
use crate::exit::Exit;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::words;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show how many domains are ready or waiting, and how full each job's filter of seen URLs is
    Stats {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// List the domains with the most URLs waiting
    Top {
        /// List at most this many
        #[arg(long, short = 'n', default_value_t = 20)]
        limit: usize,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop all requests to a domain, in every job, until it is unblocked
    Block(Change),
    /// Let a blocked domain be crawled again
    Unblock(Change),
    /// Skip a domain's remaining URLs in all unfinished jobs. Later jobs may still crawl it
    Drop(Change),
}

#[derive(clap::Args)]
pub struct Change {
    /// A domain such as example.com, or an IP address. Its subdomains are included
    #[arg(value_parser = registrable)]
    domain: String,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(target: CommandTarget, command: Command) -> Result<Exit> {
    if let Some(backend) = target.running().await? {
        return act(&backend, &command).await;
    }
    // A block may come before the first crawl.
    if !matches!(command, Command::Block(_)) {
        target.require_state("frontier")?;
    }
    Session::new(target).run(async |_, backend| act(backend, &command).await, async |_, _| Ok(())).await
}

async fn act(backend: &Backend, command: &Command) -> Result<Exit> {
    words::print(&match command {
        Command::Stats { json } => stats(&backend.frontier_stats().await?, *json)?,
        Command::Top { limit, json } => top(&backend.largest_queues(*limit).await?.queues, *json)?,
        Command::Block(change) => restrict(backend, Restriction::Block, change).await?,
        Command::Unblock(change) => restrict(backend, Restriction::Unblock, change).await?,
        Command::Drop(change) => restrict(backend, Restriction::Drop, change).await?,
    });
    Ok(Exit::Done)
}

fn stats(stats: &FrontierStats, as_json: bool) -> Result<String> {
    if as_json {
        return Ok(serde_json::to_string_pretty(stats)?);
    }
    let mut lines =
        vec![format!("{:>9}{:>10}{:>10}{:>10}{:>10}", "partition", "ready", "waiting", "leases", "retries")];
    for (number, partition) in stats.partitions.iter().enumerate() {
        lines.push(format!(
            "{number:>9}{:>10}{:>10}{:>10}{:>10}",
            partition.ready, partition.waiting, partition.leases, partition.retries
        ));
    }
    for (job, filter) in &stats.filters {
        let full = filter.entries * 100 / filter.capacity.max(1);
        let size = HumanBytes(filter.bytes);
        lines.push(format!("Bloom filter of {job}: {} entries, {full}% full, {size}", filter.entries));
    }
    Ok(lines.join("\n"))
}

fn top(queues: &[Queue], as_json: bool) -> Result<String> {
    if as_json {
        return Ok(serde_json::to_string_pretty(queues)?);
    }
    let mut lines = vec![format!("{:>10}  {:<23}  domain", "queued", "job")];
    for Queue { queued, domain, job } in queues {
        lines.push(format!("{queued:>10}  {job}  {domain}"));
    }
    Ok(lines.join("\n"))
}

async fn restrict(backend: &Backend, action: Restriction, change: &Change) -> Result<String> {
    let Change { domain, dry_run } = change;
    let before = backend.restrict(domain, Restriction::Look).await?;
    if !dry_run {
        backend.restrict(domain, action).await?;
    }
    let urls = words::count(before.queued, "queued URL");
    let is = if *dry_run { "would be" } else { "is" };
    Ok(match action {
        Restriction::Block => format!("{domain} {is} blocked: {urls} and all later ones to be refused."),
        Restriction::Unblock if before.blocked => format!("{domain} {is} unblocked."),
        Restriction::Unblock => {
            format!("{domain} is not blocked in the frontier. Domains in the blocklist file stay blocked.")
        }
        _ => format!("{domain} {is} dropped from all unended jobs: {urls} and all later ones to be left unvisited."),
    })
}
