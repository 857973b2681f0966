//! `seine nats-url`: where a consumer of one's own reaches the pipeline.

use anyhow::{Result, bail};

use crate::exit::{Exit, Usage};
use crate::target::CommandTarget;
use crate::words;

pub fn run(target: &CommandTarget) -> Result<Exit> {
    if target.server.is_some() {
        bail!(Usage("a server does not give away its NATS: run this on its machine, without --server".to_owned()));
    }
    let Some(url) = target.nats_url() else {
        bail!("no pipeline is running: start `seine serve{}` first", target.flags);
    };
    words::print(&url);
    Ok(Exit::Done)
}
