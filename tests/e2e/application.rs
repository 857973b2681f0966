//! One of the real applications of `tests/apps`, running.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use tempfile::TempDir;

pub struct Application {
    pub about: About,
    server: Child,
    pub folder: TempDir,
}

/// What `tests/apps/serve` says when it is ready.
#[derive(Deserialize)]
pub struct About {
    pub url: String,
    /// Every page of content, by the application's own data.
    pub content: BTreeSet<String>,
    pub log: String,
}

impl Application {
    pub fn start(name: &str, address: &str, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/apps/serve"))
            .args([name, folder.path().to_str().unwrap(), address])
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { about: serde_json::from_str(&line).expect(&line), server, folder }
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        // It ends when its standard input is closed, which waiting does.
        self.server.wait().unwrap();
    }
}
