//! One NATS or Redis server of the rig: how it is started, and what can happen to its files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::*;

pub struct ServerSpec {
    pub port: u16,
    line: String,
    /// The server runs in it, and keeps all its files there.
    folder: PathBuf,
}

impl ServerSpec {
    pub fn redis(home: &Path) -> Self {
        let port = free_port();
        let options = "--appendonly yes --appendfsync always --repl-diskless-sync-delay 0";
        Self::new(home, port, format!("redis-server --bind 127.0.0.1 --port {port} {options}"))
    }

    /// Clients are told to reach it at `announced_port`.
    pub fn redis_master(home: &Path, node: RedisNode, announced_port: u16) -> Self {
        Self::new(home, node.port, format!("{} --cluster-announce-port {announced_port}", node.command_line()))
    }

    pub fn nats(home: &Path) -> Self {
        let port = free_port();
        Self::new(home, port, format!("nats-server -js -a 127.0.0.1 -p {port} -sd ."))
    }

    /// The nodes do not tell clients of each other, so that no connection goes past the relay.
    pub fn nats_cluster(home: &Path) -> [Self; 3] {
        let routes = free_ports::<3>().map(|port| format!("nats://127.0.0.1:{port}"));
        routes.each_ref().map(|route| {
            let Self { port, line, folder } = Self::nats(home);
            let peers = routes.join(",");
            let line = format!(
                "{ONE_GO_THREAD} {line} -n n{port} --no_advertise --cluster_name rig --cluster {route} --routes {peers}"
            );
            Self { port, line, folder }
        })
    }

    fn new(home: &Path, port: u16, line: String) -> Self {
        Self { port, line, folder: home.join(format!("server-{port}")) }
    }

    pub fn start(&self) -> Process {
        fs::create_dir_all(&self.folder).unwrap();
        start(&self.folder, &self.line)
    }

    /// The server must be frozen.
    pub fn copy_files(&self) {
        start(&self.folder, &format!("cp -a . {}", self.folder.with_extension("copy").display())).finish().exits(0);
    }

    pub fn put_files_back(&self) {
        self.remove_files();
        fs::rename(self.folder.with_extension("copy"), &self.folder).unwrap();
    }

    pub fn remove_files(&self) {
        fs::remove_dir_all(&self.folder).unwrap();
    }

    pub fn ask_redis(&self, command: &str) -> String {
        start(&self.folder, &format!("redis-cli -h 127.0.0.1 -p {} {command}", self.port)).finish().stdout
    }
}
