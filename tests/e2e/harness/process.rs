use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::{PATIENCE, ms};

/// Killed when dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child =
            command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}; use ops/test", command.get_program()));
        Self { child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn finish(self) -> Finished {
        self.finish_within(PATIENCE)
    }

    #[track_caller]
    pub fn finish_within(mut self, patience: Duration) -> Finished {
        let started = Instant::now();
        while self.is_running() {
            assert!(started.elapsed() < patience, "it hangs, after saying:\n{}", self.stderr());
            std::thread::sleep(ms(10));
        }
        let code = self.child.wait().unwrap().code();
        let stdout = self.stdout();
        let stderr = self.stderr();
        assert!(!stderr.contains("panicked"), "{stderr}");
        Finished { code, stdout, stderr }
    }

    #[track_caller]
    pub fn stop(self, how: Signal) -> Finished {
        signal(self.id(), how);
        self.finish()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "`{words}` is not in:\n{}", self.stderr);
        self
    }
}

pub fn signal(id: u32, signal: Signal) {
    kill_process(Pid::from_raw(id as i32).unwrap(), signal).unwrap();
}

/// A process's name, whether it is a zombie, and its parent.
fn stat(id: u32) -> Option<(String, bool, u32)> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.to_owned(), rest.starts_with('Z'), rest.split(' ').nth(1)?.parse().ok()?))
}

pub fn is_alive(id: u32) -> bool {
    stat(id).is_some_and(|(_, is_zombie, _)| !is_zombie)
}

/// The ids and names of a process's living children.
pub fn children(parent: u32) -> Vec<(u32, String)> {
    let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter_map(|id| stat(id).filter(|stat| !stat.1 && stat.2 == parent).map(|stat| (id, stat.0))).collect()
}

/// Its children, and theirs.
pub fn descendants(parent: u32) -> Vec<(u32, String)> {
    let mut found = children(parent);
    for (child, _) in found.clone() {
        found.extend(descendants(child));
    }
    found
}
