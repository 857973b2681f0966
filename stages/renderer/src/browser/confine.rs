//! Confining a browser: it is not root, it dies with its parent, and for renders it can open no network socket.
//!
//! A process must ask the kernel for that itself. So the browser starts as this program, asks, and then becomes
//! Chromium. Doing it between fork and exec would need `unsafe`.

use std::convert::Infallible;
use std::env;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

/// A hidden first argument. The parent's process id, the network, the browser and its arguments follow it.
const FLAG: &str = "--confine-browser";
pub const NO_SANDBOX: &str = "--no-sandbox";
/// Chromium reads commands from descriptor 3 and answers on 4. A shell can move our pipes there.
const MOVE_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 0</dev/null 1>&2"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    None,
    /// Only Chromium's own flags keep it to its proxy.
    ByFlags,
}

impl Network {
    fn name(self) -> &'static str {
        match self {
            Self::None => "no-network",
            Self::ByFlags => "network",
        }
    }
}

/// The command that becomes `browser`, and that takes its arguments.
pub fn command(browser: &Path, network: Network) -> Command {
    // This path still leads to the running program after an upgrade has replaced its file.
    let mut command = Command::new("/proc/self/exe");
    command.args([FLAG, &std::process::id().to_string(), network.name()]).arg(browser);
    // Ours hold the keys to NATS, Redis and the archive.
    command.env_clear().envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "TZ"));
    command
}

/// Every program that starts a browser calls this first. It returns unless this process is to become one.
pub fn become_browser_if_asked() {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    if let [flag, parent, network, browser_and_arguments @ ..] = &arguments[..]
        && flag == FLAG
    {
        let Err(error) = become_browser(parent, network == Network::None.name(), browser_and_arguments);
        eprintln!("{error:#}");
        std::process::exit(1);
    }
}

fn become_browser(parent: &OsString, has_no_network: bool, command_line: &[OsString]) -> Result<Infallible> {
    confine(has_no_network, command_line.iter().any(|argument| argument == NO_SANDBOX))?;
    ensure!(*parent == *parent_id().to_string(), "the parent is gone");
    let error = Command::new("/bin/sh").args(["-c", MOVE_PIPES]).args(command_line).current_dir("/").exec();
    bail!("cannot run /bin/sh: {error}")
}

#[cfg(target_os = "linux")]
fn confine(has_no_network: bool, may_stay_root: bool) -> Result<()> {
    use rustix::process::{Signal, geteuid, set_parent_process_death_signal};

    if geteuid().is_root()
        && let Err(error) = become_nobody()
        && !may_stay_root
    {
        bail!("its sandbox does not work as root, and it cannot become another user: {error}");
    }
    // A change of user clears this, so it comes afterwards.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if has_no_network {
        forbid_network_sockets().context("cannot take its network away")?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn confine(_has_no_network: bool, _may_stay_root: bool) -> Result<()> {
    None.context("Seine can confine a browser only on Linux")
}

/// These calls are for one thread, and this process has no other yet.
#[cfg(target_os = "linux")]
fn become_nobody() -> rustix::io::Result<()> {
    use rustix::thread::{Gid, Uid, set_thread_groups, set_thread_res_gid, set_thread_res_uid};

    const NOBODY: u32 = 65534;
    let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    set_thread_groups(&[])?;
    set_thread_res_gid(group, group, group)?;
    set_thread_res_uid(user, user, user)
}

/// Chromium needs Unix sockets between its processes, and netlink to list interfaces. io_uring could open any socket.
#[cfg(target_os = "linux")]
fn forbid_network_sockets() -> Result<()> {
    use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition};
    use seccompiler::{SeccompFilter, SeccompRule};

    let is_not = |family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64);
    let other_families = SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?;
    let forbidden = [(libc::SYS_socket, vec![other_families]), (libc::SYS_io_uring_setup, Vec::new())];
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(forbidden.into(), SeccompAction::Allow, refusal, env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
