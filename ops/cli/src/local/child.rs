//! One child process, started again when it dies.

use std::convert::Infallible;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::process::Command;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::folder::is_disk_full;
use super::parent_death;
use crate::progress::Terminal;

/// A child that has never run, and fails this soon this many times in a row, will not do better.
const SHORT_LIFE: Duration = Duration::from_secs(3);
const MAX_FALSE_STARTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_secs(1);
const STOP_PATIENCE: Duration = Duration::from_secs(10);

pub struct ProcessSpec {
    pub name: &'static str,
    pub program: PathBuf,
    pub arguments: Vec<&'static str>,
    pub variables: Vec<(&'static str, String)>,
    pub home: Option<PathBuf>,
    /// If it does not stay running, the user is told, and the pipeline goes on without it.
    pub is_dispensable: bool,
    /// Words of its log after which it stores nothing more until it is started again.
    pub freezes_with: Option<&'static str>,
}

impl ProcessSpec {
    pub fn new(name: &'static str, program: PathBuf) -> Self {
        Self {
            name,
            program,
            arguments: Vec::new(),
            variables: Vec::new(),
            home: None,
            is_dispensable: false,
            freezes_with: None,
        }
    }
}

/// Starts children, and keeps them running.
#[derive(Clone)]
pub struct Launcher {
    seine: PathBuf,
    lock: Arc<File>,
    logs: PathBuf,
    terminal: Terminal,
    failure: watch::Sender<Option<String>>,
}

/// The fields that are read of a stage's JSON log.
#[derive(serde::Deserialize)]
struct LogLine {
    level: String,
    message: String,
}

pub struct Child {
    stop: CancellationToken,
    supervisor: JoinHandle<()>,
}

impl Child {
    pub fn has_given_up(&self) -> bool {
        self.supervisor.is_finished()
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.supervisor.await.ok();
    }
}

impl Launcher {
    pub fn new(lock: File, logs: PathBuf, terminal: Terminal, failure: watch::Sender<Option<String>>) -> Result<Self> {
        Ok(Self { seine: std::env::current_exe()?, lock: Arc::new(lock), logs, terminal, failure })
    }

    pub fn start(&self, spec: ProcessSpec) -> Child {
        let launcher = self.clone();
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let supervisor = tokio::spawn(async move {
            match launcher.supervise(&spec, &stopped).await {
                Ok(()) => {}
                Err(error) if spec.is_dispensable => launcher.terminal.say(&format!("{error:#}")),
                Err(error) => drop(launcher.failure.send_replace(Some(format!("{error:#}")))),
            }
        });
        Child { stop, supervisor }
    }

    async fn supervise(&self, spec: &ProcessSpec, stop: &CancellationToken) -> Result<()> {
        let name = spec.name;
        let log_path = self.logs.join(format!("{name}.log"));
        let opened = File::options().append(true).create(true).open(&log_path);
        let mut log = opened.with_context(|| format!("cannot write {}", log_path.display()))?;
        let mut false_starts = 0;
        let mut has_run = false;
        while !stop.is_cancelled() {
            let started = Instant::now();
            let (output, process) = self.spawn(spec).with_context(|| format!("cannot start {name}"))?;
            let end = stop.child_token();
            let has_frozen = Notify::new();
            let running = async { tokio::join!(wait(process, &end), self.relay(spec, output, &mut log, &has_frozen)) };
            let (status, last_line) = tokio::select! {
                ended = running => ended,
                never = self.end_once_there_is_room(&has_frozen, &end) => match never {},
            };
            if stop.is_cancelled() {
                break;
            }
            let status = status?;
            // A signal comes from outside, and says nothing of the next start.
            if started.elapsed() < SHORT_LIFE && status.code().is_some() {
                false_starts += 1;
            } else {
                false_starts = 0;
                has_run = true;
            }
            if false_starts == MAX_FALSE_STARTS && has_run {
                self.terminal.say(&format!("{name} cannot start yet, and is tried until it can: {last_line}"));
            } else if false_starts == MAX_FALSE_STARTS {
                bail!("{name} does not stay running ({status}): {last_line}\nIts log is {}", log_path.display());
            } else if false_starts <= 1 {
                self.terminal.say(&format!("{name} stopped ({status}), and is started again."));
            }
            stop.run_until_cancelled(sleep(FIRST_PAUSE * (1 << false_starts.min(MAX_FALSE_STARTS)))).await;
        }
        Ok(())
    }

    /// On a full disk, a new start would only freeze again.
    async fn end_once_there_is_room(&self, has_frozen: &Notify, end: &CancellationToken) -> Infallible {
        has_frozen.notified().await;
        sleep(LOOK_FOR_ROOM_EVERY).await;
        while is_disk_full(&self.logs) {
            sleep(LOOK_FOR_ROOM_EVERY).await;
        }
        end.cancel();
        std::future::pending().await
    }

    fn spawn(&self, spec: &ProcessSpec) -> Result<(Receiver, tokio::process::Child)> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = Command::new(&self.seine);
        command.args(parent_death::arguments(&spec.program)).args(&spec.arguments).envs(spec.variables.clone());
        command.stdin(Stdio::from(self.lock.try_clone()?)).stdout(writer.try_clone()?).stderr(writer);
        // The child gets its own process group, so that Ctrl-C reaches only us, and we can stop the children in order.
        command.process_group(0).kill_on_drop(true);
        if let Some(home) = &spec.home {
            command.current_dir(home);
        }
        Ok((Receiver::from_owned_fd(reader.into())?, command.spawn()?))
    }

    /// Copies the child's output to its log, and a stage's warnings to the screen. Returns the last line.
    async fn relay(&self, spec: &ProcessSpec, output: Receiver, log: &mut File, has_frozen: &Notify) -> String {
        let name = spec.name;
        let mut lines = BufReader::new(output).split(b'\n');
        let mut last = String::new();
        while let Ok(Some(line)) = lines.next_segment().await {
            last = String::from_utf8_lossy(&line).into_owned();
            writeln!(log, "{last}").ok();
            if spec.freezes_with.is_some_and(|words| last.contains(words)) {
                has_frozen.notify_one();
            }
            if let Ok(LogLine { level, message }) = serde_json::from_str(&last)
                && matches!(&*level, "WARN" | "ERROR")
            {
                self.terminal.say(&format!("{name}: {message}"));
            }
        }
        last
    }
}

async fn wait(mut process: tokio::process::Child, stop: &CancellationToken) -> std::io::Result<ExitStatus> {
    if let Some(status) = stop.run_until_cancelled(process.wait()).await {
        return status;
    }
    if let Some(pid) = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        kill_process(pid, Signal::TERM).ok();
    }
    if timeout(STOP_PATIENCE, process.wait()).await.is_err() {
        process.start_kill()?;
    }
    process.wait().await
}
