//! What Seine keeps and sends in NATS: streams, consumers, subjects, headers, and the fields of messages.

use std::sync::{Arc, Mutex};

use async_nats::{Client, Message};
use futures_util::StreamExt;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::shape::{Tree, placeholder};
use super::snapshot::Lines;
use crate::harness::*;

const ENUMS: [&str; 10] =
    ["kind", "source", "clearance", "answer", "cause", "outcome", "wall", "cache_status", "truncated", "extract"];
/// Under `seine.`, so that it reaches the recorder behind all that was sent before it.
const END_MARK: &str = "seine.end_of_test";

/// Hears every message on `seine.>`.
pub struct NatsRecorder {
    client: Client,
    lines: Arc<Mutex<Lines>>,
    runtime: Runtime,
}

impl NatsRecorder {
    pub fn start(url: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(async_nats::connect(url)).unwrap();
        let mut messages = runtime.block_on(client.subscribe("seine.>")).unwrap();
        let lines = Arc::new(Mutex::new(Lines::new()));
        let heard = lines.clone();
        runtime.spawn(async move {
            while let Some(message) = messages.next().await {
                add_message(&message, &mut heard.lock().unwrap());
            }
        });
        let recorder = Self { client, lines, runtime };
        // The server handles a connection in order, so its answer shows that it has the subscription.
        recorder.ask("INFO");
        recorder
    }

    pub fn has_heard(&self, start: &str) -> bool {
        self.lines.lock().unwrap().iter().any(|line| line.starts_with(start))
    }

    pub fn streams(&self) -> Lines {
        let mut lines = Lines::new();
        for stream in self.ask("STREAM.LIST")["streams"].as_array().unwrap() {
            let config = &stream["config"];
            let name = config["name"].as_str().unwrap();
            lines.insert(format!("stream {name} has retention {}", config["retention"]));
            for subject in config["subjects"].as_array().unwrap() {
                lines.insert(format!("stream {name} has subject {subject}"));
            }
            for consumer in self.ask(&format!("CONSUMER.LIST.{name}"))["consumers"].as_array().unwrap() {
                if let Some(durable) = consumer["config"].get("durable_name") {
                    lines.insert(format!("stream {name} has consumer {durable}"));
                }
            }
        }
        lines
    }

    pub fn messages(self) -> Lines {
        self.runtime.block_on(self.client.publish(END_MARK, "".into())).unwrap();
        wait_until("the recorder has heard everything", || self.has_heard(END_MARK));
        let mut lines = self.lines.lock().unwrap().clone();
        lines.retain(|line| !line.starts_with(END_MARK) && !depends_on_timing(line));
        lines
    }

    fn ask(&self, endpoint: &str) -> Value {
        let request = self.client.request(format!("$JS.API.{endpoint}"), "".into());
        serde_json::from_slice(&self.runtime.block_on(request).unwrap().payload).unwrap()
    }
}

fn add_message(message: &Message, lines: &mut Lines) {
    let subject = message.subject.split('.').map(placeholder).collect::<Vec<_>>().join(".");
    if let Some(headers) = &message.headers {
        for (name, _) in headers.iter() {
            lines.insert(format!("{subject} has header {name}"));
        }
    }
    // A dead letter holds whatever could not be read.
    if let Ok((version, body)) = rmp_serde::from_slice::<(u32, Tree)>(&message.payload) {
        lines.insert(format!("{subject} has version {version}"));
        body.describe(&format!("{subject} "), &ENUMS, lines);
    }
    lines.insert(subject);
}

/// Which URLs share a visit depends on the pace, and so does whether a refused or withheld one travels to the fetcher
/// beside a granted one. `outcomes` has the refusals and `visits` the withheld URLs in any case.
fn depends_on_timing(line: &str) -> bool {
    let is_withheld = line.ends_with("clearance = withheld") && !line.starts_with("seine.visits.");
    let is_refused_in_fetch = line.starts_with("seine.fetch.") && line.contains("clearance.denied");
    is_withheld || is_refused_in_fetch || line.ends_with("answer = interrupted")
}
