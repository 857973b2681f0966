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
    let mut folders = Vec::new();
    if let Ok(this_program) = env::current_exe()
        && let Some(beside) = this_program.parent()
    {
        folders.push(beside.to_owned());
    }
    if let Some(data) = env::var_os("XDG_DATA_HOME") {
        folders.push(Path::new(&data).join("seine/bin"));
    } else if let Some(home) = env::home_dir() {
        folders.push(home.join(".local/share/seine/bin"));
    }
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.push("/usr/sbin".into());
    let found = folders.iter().map(|folder| folder.join(name)).find(|file| file.is_file())?;
    std::path::absolute(found).ok()
}
