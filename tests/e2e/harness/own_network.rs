//! Running a test in namespaces of its own, whose network has nothing but loopback.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use tempfile::TempDir;

const IS_INSIDE: &str = "TEST_IS_IN_OWN_NETWORK";
const RESOLV_CONF: &str = "nameserver 127.0.0.1\nsearch corp.test lab.test\noptions timeout:1 attempts:1 ndots:5\n";

pub fn is_inside() -> bool {
    env::var_os(IS_INSIDE).is_some()
}

/// Starts the current test again within the namespaces, where this runs `test`. The test must be marked as ignored.
pub fn run(hosts_file: &str, test: impl FnOnce()) {
    if is_inside() {
        return test();
    }
    let (mut command, _files) = this_program_inside(hosts_file);
    command.args(["--ignored", "--nocapture", "--exact", thread::current().name().unwrap()]);
    let mut inside = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut has_passed = false;
    for line in BufReader::new(inside.stdout.take().unwrap()).lines() {
        let line = line.unwrap();
        has_passed |= line.contains("ok. 1 passed");
        println!("{line}");
    }
    assert!(inside.wait().unwrap().success() && has_passed);
}

/// The folder must be kept until the command has ended.
pub fn this_program_inside(hosts_file: &str) -> (Command, TempDir) {
    let files = TempDir::new().unwrap();
    fs::write(files.path().join("resolv.conf"), RESOLV_CONF).unwrap();
    fs::write(files.path().join("hosts"), hosts_file).unwrap();
    let script = "ip link set lo up && mount --bind resolv.conf /etc/resolv.conf && mount --bind hosts /etc/hosts && \
                  exec \"$@\" 2>&1";
    let mut command = Command::new("unshare");
    command.args(["-rmn", "sh", "-c", script, "sh"]).arg(env::current_exe().unwrap());
    command.current_dir(&files).env(IS_INSIDE, "1");
    (command, files)
}

pub fn ip(arguments: &str) {
    assert!(is_inside(), "this would change the machine's own network");
    assert!(Command::new("ip").args(arguments.split(' ')).status().unwrap().success(), "ip {arguments}");
}
