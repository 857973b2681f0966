//! How the private NATS and Redis are set up: on loopback, behind a new secret, and durable.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use seine_control::new_secret;
use seine_frontier::Frontier;
use seine_runtime::Settings;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

use super::Folder;
use super::child::ProcessSpec;

const READY_POLL: Duration = Duration::from_millis(10);
/// For each shard. With less, collecting garbage takes much of NATS's time.
const LEAST_NATS_MEMORY: u64 = 160 << 20;
/// Go collects once the heap has grown by this share.
const NATS_GARBAGE_PERCENT: u64 = 30;

#[derive(Serialize, Deserialize)]
pub struct Addresses {
    nats_port: u16,
    redis_port: u16,
    secret: String,
    /// They belong to `seine serve`, whose pipeline takes any job.
    #[serde(default)]
    pub is_served: bool,
}

impl Addresses {
    pub fn nats_url(&self) -> String {
        format!("nats://seine:{}@127.0.0.1:{}", self.secret, self.nats_port)
    }

    fn redis_url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}", self.secret, self.redis_port)
    }

    pub fn apply(&self, folder: &Folder, settings: &mut Settings) {
        settings.nats.url = Some(self.nats_url());
        settings.redis.url = Some(self.redis_url());
        settings.nats.spool = Some(folder.spool());
    }

    /// Each server first reads its state, which takes as long as that is large.
    pub async fn ready(&self) {
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.nats_port)).await.is_err()
            || !Frontier::is_ready(&self.redis_url()).await
        {
            tokio::time::sleep(READY_POLL).await;
        }
    }
}

/// Writes the servers' configuration. It holds the secret, which a command line would show to every user.
pub fn prepare(
    folder: &Folder,
    nats: PathBuf,
    redis: PathBuf,
    settings: &Settings,
) -> Result<(Addresses, [ProcessSpec; 2])> {
    let [nats_port, redis_port] = free_ports().context("cannot listen on 127.0.0.1")?;
    let secret = new_secret()?;

    // The streams have their own limits, and a store limit would refuse them on a small disk.
    let nats_config = format!(
        "listen: \"127.0.0.1:{nats_port}\"\n\
         authorization {{ user: seine, password: \"{secret}\" }}\n\
         jetstream {{ store_dir: \".\", max_file_store: 1000TB }}\n"
    );
    let redis_config = format!(
        "bind 127.0.0.1\nport {redis_port}\nrequirepass {secret}\n\
         dir .\nsave \"\"\nappendonly yes\nappendfsync always\nmaxmemory-policy noeviction\n"
    );
    let specs = [
        ProcessSpec {
            arguments: vec!["-c", "server.conf"],
            variables: nats_variables(settings),
            home: Some(write_config(folder, "nats", &nats_config)?),
            // After a failed write, as on a full disk, NATS 2.15 freezes the stream. It logs this with either "c" or "C".
            freezes_with: Some("ritical write error"),
            ..ProcessSpec::new("nats", nats)
        },
        ProcessSpec {
            arguments: vec!["./server.conf"],
            home: Some(write_config(folder, "redis", &redis_config)?),
            ..ProcessSpec::new("redis", redis)
        },
    ];
    Ok((Addresses { nats_port, redis_port, secret, is_served: false }, specs))
}

/// Gives the server's own folder, which then holds `server.conf`.
fn write_config(folder: &Folder, server: &str, config: &str) -> Result<PathBuf> {
    let home = folder.state().join(server);
    let written = fs::create_dir_all(&home).and_then(|()| fs::write(home.join("server.conf"), config));
    written.with_context(|| format!("cannot write in {}", home.display()))?;
    Ok(home)
}

/// NATS caches whatever it stores until Go collects it, and Go is in no hurry unless it is told otherwise. Most of that memory
/// is buffers without pointers, so collecting it sooner costs little.
fn nats_variables(settings: &Settings) -> Vec<(&'static str, String)> {
    let soft_limit = (settings.nats.pages_size.as_u64() / 4).max(LEAST_NATS_MEMORY) * u64::from(settings.nats.shards);
    let defaults = [("GOMEMLIMIT", soft_limit), ("GOGC", NATS_GARBAGE_PERCENT)];
    defaults.map(|(name, value)| (name, std::env::var(name).unwrap_or_else(|_| value.to_string()))).into()
}

fn free_ports() -> std::io::Result<[u16; 2]> {
    // Both are open at once, so that the ports differ.
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let second = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    Ok([first.local_addr()?.port(), second.local_addr()?.port()])
}
