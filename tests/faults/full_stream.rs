//! Making the stream of pages refuse messages.

use std::time::Duration;

use serde_json::Value;

use crate::harness::{JetStream, wait_for_port};
use crate::rig::Rig;

/// Less than the visits that are under way bring, which no backpressure can hold back.
const ROOM_LEFT: u64 = 2000;

/// Lowers the stream's size to what it holds, for that time.
pub fn fill(rig: &mut Rig, time: Duration) {
    let port = rig.server("nats").port;
    wait_for_port(port);
    let nats = JetStream::at(&format!("nats://127.0.0.1:{port}"));
    let mut before = Value::Null;
    let resize = |mut config: Value, bytes: Value| {
        config["max_bytes"] = bytes;
        nats.ask_with("STREAM.UPDATE.SEINE_PAGES", config.to_string())["config"].is_object()
    };
    // The cluster may still be choosing its leaders after the last fault.
    assert!(rig.tend_until(|_| {
        let info = nats.ask("STREAM.INFO.SEINE_PAGES");
        let Some(bytes) = info["state"]["bytes"].as_u64() else { return false };
        if before.is_null() {
            before = info["config"].clone();
        }
        resize(before.clone(), (bytes + ROOM_LEFT).into())
    }));
    rig.tend_for(time);
    assert!(rig.tend_until(|_| resize(before.clone(), before["max_bytes"].clone())));
}
