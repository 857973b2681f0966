//! The faults that make a server lose what it had acknowledged.

use std::time::Duration;

use rustix::process::Signal;

use crate::rig::Rig;
use crate::server::ServerSpec;

pub fn roll_back(rig: &mut Rig, name: &str, time: Duration) {
    copy_files(rig, name);
    rig.tend_for(time);
    rig.stop(rig.named(name)[0], Signal::KILL);
    rig.server(name).put_files_back();
}

pub fn wipe(rig: &mut Rig, name: &str) {
    rig.stop(rig.named(name)[0], Signal::KILL);
    rig.server(name).remove_files();
}

pub fn cut_power(rig: &mut Rig, time: Duration) {
    let servers = ["nats", "redis"];
    for name in servers {
        copy_files(rig, name);
    }
    rig.tend_for(time);
    rig.kill_all();
    for name in servers {
        rig.server(name).put_files_back();
    }
}

/// The replica is promoted first, and the old primary goes on for `time`, as it does on the far side of a partition.
pub fn fail_over(rig: &mut Rig, time: Duration) {
    let replica = ServerSpec::redis(&rig.seine.path(""));
    let process = replica.start();
    let follow = format!("replicaof 127.0.0.1 {}", rig.server("redis").port);
    assert!(rig.tend_until(|_| replica.ask_redis(&follow).starts_with("OK")));
    let is_level = |info: String| info.contains("master_link_status:up") && info.contains("aof_rewrite_in_progress:0");
    assert!(rig.tend_until(|_| is_level(replica.ask_redis("info"))));
    replica.ask_redis("replicaof no one");
    rig.tend_for(time);
    rig.replace_redis(replica, process);
}

fn copy_files(rig: &mut Rig, name: &str) {
    let member = rig.named(name)[0];
    rig.signal(member, Signal::STOP);
    rig.server(name).copy_files();
    rig.signal(member, Signal::CONT);
}
