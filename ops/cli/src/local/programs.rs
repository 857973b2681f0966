//! Finding the programs that a local pipeline is made of.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use seine_model::topology::Stage;

pub fn nats_server() -> Result<PathBuf> {
    find("nats-server").context(
        "nats-server is not installed. Put version 2.10.23 or later on PATH: `apt install nats-server` on Debian 13, \
         `brew install nats-server`, or `ops/install` in Seine's source",
    )
}

pub fn redis_server() -> Result<PathBuf> {
    find("redis-server").or_else(|| find("valkey-server")).context(
        "redis-server is not installed. Put version 6.2 or later on PATH: `apt install redis-server`, \
         `brew install redis`, or `ops/install` in Seine's source",
    )
}

pub fn stage(stage: Stage) -> Result<PathBuf> {
    find(&format!("seine-{stage}")).with_context(|| format!("seine-{stage} is missing: install it beside `seine`"))
}

/// Looks beside this program, then where `ops/install` puts servers, then on PATH, then in the system's `sbin`.
fn find(name: &str) -> Option<PathBuf> {
    let beside = env::current_exe().ok().and_then(|exe| exe.parent().map(Path::to_owned));
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = beside.into_iter().chain(data.map(|data| data.join("seine/bin"))).chain(env::split_paths(&path));
    let found = folders.chain(["/usr/sbin".into()]).map(|folder| folder.join(name)).find(|file| file.is_file())?;
    std::path::absolute(found).ok()
}
