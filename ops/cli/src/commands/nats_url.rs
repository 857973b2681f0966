//! `seine nats-url`: where a consumer of one's own reaches the pipeline.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::timeout;

use crate::exit::{Exit, Usage};
use crate::target::CommandTarget;
use crate::words;

/// Far longer than running stages need for the pages that wait.
const SPOOL_PATIENCE: Duration = Duration::from_secs(60);

pub async fn run(target: &CommandTarget) -> Result<Exit> {
    if target.server.is_some() {
        bail!(Usage("a server does not give away its NATS: run this on its machine, without --server".to_owned()));
    }
    let Some(url) = target.nats_url() else {
        bail!("no pipeline is running: start `seine serve{}` first", target.flags);
    };
    // Whoever gets the address may start a consumer, which must not meet a reference to the spool.
    if (target.folder.is_some() || target.settings.nats.spool.is_some())
        && let Some(backend) = target.connect_if_in_use().await?
    {
        match timeout(SPOOL_PATIENCE, backend.direct()?.bus.close_spool()).await {
            Ok(closed) => closed?,
            Err(_) => bail!("earlier pages are still in the spool: see `seine status{}`, and try again", target.flags),
        }
    }
    words::print(&url);
    Ok(Exit::Done)
}
