//! What Seine keeps in Redis: key patterns with their types, the fields of hashes, and the shapes of stored records.
//!
//! Many keys last only a moment, so they are taken from `MONITOR`, which also shows the commands of scripts.
//! A key or field counts when it is read as well as when it is written, which covers those that are seldom written.

use std::io::Cursor;

use super::shape::{Tree, placeholder};
use super::snapshot::Lines;
use crate::harness::*;

const ENUMS: [&str; 4] = ["phase", "cause", "state", "intake"];
/// Hash fields whose value is an enum's tag.
const ENUM_FIELDS: [&str; 1] = ["mode"];
const END_MARK: &str = "end-of-test";
/// These show only when a job runs for long, when a periodic check happens to meet a lease, and when a job has an
/// event before its last page.
const TIMING_DEPENDENT: [&str; 3] = ["new_mark_pages", ":lost:", "events:<job> member .state = running"];

pub struct RedisRecorder {
    monitor: Process,
}

impl RedisRecorder {
    pub fn start(deployment: &Deployment) -> Self {
        wait_until("Redis answers", || deployment.redis("ping").contains("PONG"));
        let monitor = start(&deployment.seine.path(""), &format!("redis-cli -u {} monitor", deployment.redis_url));
        wait_until("Redis is monitored", || monitor.stdout().starts_with("OK"));
        Self { monitor }
    }

    pub fn finish(self, deployment: &Deployment) -> Lines {
        deployment.redis(&format!("echo {END_MARK}"));
        wait_until("the monitor has shown everything", || self.monitor.stdout().contains(END_MARK));
        let log = self.monitor.stdout();
        let (log, _) = log.split_once(END_MARK).unwrap();

        // A line is such as `1767225600.123456 [0 lua] "HGET" "key" "field"`. Most repeat, since stages poll.
        let mut commands: Vec<&str> = log.lines().filter_map(|line| Some(line.split_once("] ")?.1)).collect();
        commands.retain(|command| !command.starts_with("\"EVAL") && !command.starts_with("\"SCRIPT"));
        commands.sort_unstable();
        commands.dedup();

        let mut lines = Lines::new();
        for command in commands {
            add_command(&unquote(command), &mut lines);
        }
        lines.retain(|line| !TIMING_DEPENDENT.iter().any(|part| line.contains(part)));
        lines
    }
}

fn add_command(words: &[Vec<u8>], lines: &mut Lines) {
    let [command, key, arguments @ ..] = words else { return };
    let command = String::from_utf8_lossy(command).to_uppercase();
    let Some(key_type) = type_of_key(&command) else { return };
    let key = pattern(&String::from_utf8_lossy(key));
    // A command tries a job's name as an id first, but nothing is ever stored under that key.
    if key.contains(":job:") && !key.ends_with("<job>") {
        return;
    }
    lines.insert(format!("{key} is a {key_type}"));
    match command.as_str() {
        "HSET" | "HSETNX" => {
            for pair in arguments.chunks(2) {
                let field = add_field(&key, &pair[0], lines);
                if ENUM_FIELDS.iter().any(|name| name.as_bytes() == pair[0]) {
                    lines.insert(format!("{field} = {}", String::from_utf8_lossy(&pair[1])));
                }
                add_record(&field, &pair[1], lines);
            }
        }
        "HGET" | "HINCRBY" => {
            add_field(&key, &arguments[0], lines);
        }
        "HMGET" | "HDEL" => {
            for field in arguments {
                add_field(&key, field, lines);
            }
        }
        "SET" => add_record(&format!("{key} value"), &arguments[0], lines),
        "MSET" => {
            for pair in words[1..].chunks(2) {
                add_record(&format!("{} value", pattern(&String::from_utf8_lossy(&pair[0]))), &pair[1], lines);
            }
        }
        "ZADD" | "RPUSH" => {
            for member in arguments {
                add_record(&format!("{key} member"), member, lines);
            }
        }
        _ => {}
    }
}

/// `None` for a command that works on any type, or on no key.
fn type_of_key(command: &str) -> Option<&'static str> {
    match command {
        "GET" | "SET" | "MGET" | "MSET" | "GETRANGE" | "SETRANGE" => Some("string"),
        "RPUSH" | "LRANGE" | "LLEN" => Some("list"),
        "SADD" | "SREM" | "SPOP" | "SCARD" | "SISMEMBER" | "SMEMBERS" | "SRANDMEMBER" => Some("set"),
        "HELLO" => None,
        other if other.starts_with('H') => Some("hash"),
        other if other.starts_with('Z') => Some("sorted set"),
        _ => None,
    }
}

/// Gives the line that it has added. A field that is no name, such as a URL's id, is shown as `*`.
fn add_field(key: &str, field: &[u8], lines: &mut Lines) -> String {
    let field = pattern(&String::from_utf8_lossy(field));
    let is_name = field.chars().all(|letter| letter.is_ascii_lowercase() || "_:<>".contains(letter));
    let line = format!("{key} field {}", if is_name { &field } else { "*" });
    lines.insert(line.clone());
    line
}

/// Adds the shape of a value that is JSON, or a MessagePack array or map. Any other value has none.
fn add_record(path: &str, value: &[u8], lines: &mut Lines) {
    let record = match value.first() {
        Some(b'{' | b'[') => serde_json::from_slice::<Tree>(value).ok(),
        Some(0x80..=0x9f | 0xdc..=0xdf) => whole_message_pack(value),
        _ => None,
    };
    if let Some(record) = record {
        record.describe(&format!("{path} "), &ENUMS, lines);
    }
}

/// A hash may start as MessagePack does, but it will hardly end there too.
fn whole_message_pack(value: &[u8]) -> Option<Tree> {
    let mut reader = Cursor::new(value);
    let record = rmp_serde::from_read(&mut reader).ok()?;
    (reader.position() == value.len() as u64).then_some(record)
}

/// Gives `robots:<origin>:<job>` for `robots:http://127.1.0.1:8080:20260131-120000-000abcd`.
fn pattern(key: &str) -> String {
    let mut parts = Vec::new();
    let mut words = key.split(':');
    while let Some(word) = words.next() {
        if word == "http" || word == "https" {
            // The host and the port follow.
            words.nth(1);
            parts.push("<origin>");
        } else if parts.last() == Some(&"suspect") {
            parts.push("<message>");
        } else {
            parts.push(placeholder(word));
        }
    }
    parts.join(":")
}

/// Splits a command into its words, which `MONITOR` quotes and escapes as C does.
fn unquote(command: &str) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    let mut is_in_quotes = false;
    let mut bytes = command.bytes();
    while let Some(byte) = bytes.next() {
        if byte == b'"' {
            if is_in_quotes {
                words.push(std::mem::take(&mut word));
            }
            is_in_quotes = !is_in_quotes;
        } else if byte == b'\\' {
            word.push(unescape(&mut bytes));
        } else if is_in_quotes {
            word.push(byte);
        }
    }
    words
}

/// Reads what follows a backslash.
fn unescape(bytes: &mut impl Iterator<Item = u8>) -> u8 {
    match bytes.next().unwrap() {
        b'x' => {
            let digits: String = bytes.take(2).map(char::from).collect();
            u8::from_str_radix(&digits, 16).unwrap()
        }
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'a' => 0x07,
        b'b' => 0x08,
        other => other,
    }
}
