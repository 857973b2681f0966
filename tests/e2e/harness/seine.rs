use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Finished, Process, Rows};

/// A user with an empty working folder. Command lines are split at spaces.
pub struct Seine {
    home: TempDir,
    variables: BTreeMap<String, String>,
    /// Words before each command.
    prefix: Vec<String>,
}

impl Seine {
    pub fn new() -> Self {
        let seine = Self { home: TempDir::new().unwrap(), variables: BTreeMap::new(), prefix: Vec::new() };
        // Tests count requests, so only those about sitemaps look for them.
        seine.set("politeness.backoff", "20ms").set("politeness.patience", "0s").set("job.sitemaps", "false")
    }

    pub fn set(self, key: &str, value: &str) -> Self {
        self.env(&format!("SEINE_{}", key.replace('.', "__").to_uppercase()), value)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn behind(self, prefix: Vec<String>) -> Self {
        Self { prefix, ..self }
    }

    /// So that a test of recovery need not wait ten seconds for each.
    pub fn with_short_leases(self) -> Self {
        self.set("scheduler.lease", "3s").set("nats.ack_wait", "3s")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, binary: &str) -> Command {
        let binary = binaries_folder().join(binary);
        let mut words = self.prefix.iter().map(PathBuf::from).chain([binary]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("SEINE_") || name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        // Neither the machine's role nor the developer's own profile may be used.
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        command
            .env("AWS_CONFIG_FILE", self.path("aws-config"))
            .env("AWS_SHARED_CREDENTIALS_FILE", self.path("aws-keys"));
        command.current_dir(&self.home).envs(&self.variables);
        command
    }

    pub fn spawn(&self, line: &str) -> Process {
        Process::spawn(self.command("seine").args(line.split_whitespace()))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        self.spawn(line).finish()
    }

    /// Crawls loopback with no delay, and expects success.
    #[track_caller]
    pub fn crawl(&self, line: &str) -> Rows {
        self.run(&format!("crawl --allow-private --delay 0 {line}")).exits(0);
        self.rows("")
    }

    #[track_caller]
    pub fn status(&self, job: &str) -> Value {
        serde_json::from_str(&self.run(&format!("status --json {job}")).exits(0).stdout).unwrap()
    }

    /// The rows of an ended job, checked against its counts.
    #[track_caller]
    pub fn rows(&self, job: &str) -> Rows {
        let export = self.run(&format!("export {job}")).exits(0).stdout;
        let rows = export.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Rows::checked(rows, self.status(job), self.path("seine-data/archive"))
    }
}

/// That of this build, unless `SEINE_TEST_BINARIES` gives the absolute path of another, such as a release's.
fn binaries_folder() -> PathBuf {
    match std::env::var_os("SEINE_TEST_BINARIES") {
        Some(folder) => PathBuf::from(folder),
        None => Path::new(env!("CARGO_BIN_EXE_seine")).parent().unwrap().to_owned(),
    }
}
