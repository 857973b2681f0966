//! Ties a child's life to its parent's, even through `kill -9`.
//!
//! The child must ask the kernel for that itself. So each one starts as `seine`, asks, and then becomes
//! the real program. Doing it between fork and exec would need `unsafe`.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::exit::Exit;

/// A hidden first argument. The parent's process id, the real program and its arguments follow it.
const FLAG: &str = "--tethered-to";

/// The arguments that make `seine` become `program`.
pub fn arguments(program: &Path) -> [OsString; 3] {
    [FLAG.into(), std::process::id().to_string().into(), program.into()]
}

/// `None` unless this process was started with those arguments. Then it returns only on failure.
pub fn run_if_asked() -> Option<Result<Exit>> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    match &arguments[..] {
        [mark, parent, program, rest @ ..] if mark == FLAG => Some(become_program(parent, program, rest)),
        _ => None,
    }
}

fn become_program(parent: &OsString, program: &OsString, arguments: &[OsString]) -> Result<Exit> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    #[cfg(target_os = "linux")]
    super::preemption::use_batch_scheduling();
    ensure!(*parent == *parent_id().to_string(), "the parent is gone");
    Err(Command::new(program).args(arguments).exec()).with_context(|| format!("cannot run {}", program.display()))
}
