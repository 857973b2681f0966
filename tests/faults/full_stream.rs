//! Making the stream of pages refuse messages.

use std::time::Duration;

use serde_json::Value;

use crate::harness::{JetStream, wait_for_port};
use crate::rig::Rig;

const TIME_TO_REACH_REPLICAS: Duration = Duration::from_millis(250);

/// Limits the stream to the number of messages that it holds, for that time. A limit on its bytes would be undone by a
/// scheduler, at a moment when stages publish.
pub fn fill(rig: &mut Rig, time: Duration) {
    let port = rig.server("nats").port;
    wait_for_port(port);
    let nats = JetStream::at(&format!("nats://127.0.0.1:{port}"));
    let mut before = Value::Null;
    // The cluster may still be choosing its leaders after the last fault.
    assert!(rig.tend_until(|_| {
        before = nats.ask("STREAM.INFO.SEINE_PAGES")["config"].clone();
        before.is_object()
    }));
    let resize = |messages: Value| {
        let mut config = before.clone();
        config["max_msgs"] = messages;
        nats.ask_with("STREAM.UPDATE.SEINE_PAGES", config.to_string())["config"].is_object()
    };
    while_no_stage_publishes(rig, || {
        let messages = nats.ask("STREAM.INFO.SEINE_PAGES")["state"]["messages"].as_u64();
        // A limit of 0 would be none.
        messages.is_some_and(|messages| resize((messages + 1).into()))
    });
    rig.tend_for(time);
    while_no_stage_publishes(rig, || resize(before["max_msgs"].clone()));
}

/// Each replica takes a new size at a moment of its own. A message that came in between would be stored by some
/// replicas and refused by others. That would be lost state, which is another fault than a full stream.
fn while_no_stage_publishes(rig: &mut Rig, mut try_to_resize: impl FnMut() -> bool) {
    rig.relay("nats").change(|line| line.is_stalled = true);
    rig.tend_for(TIME_TO_REACH_REPLICAS);
    assert!(rig.tend_until(|_| try_to_resize()));
    rig.tend_for(TIME_TO_REACH_REPLICAS);
    rig.relay("nats").change(|line| line.is_stalled = false);
}
