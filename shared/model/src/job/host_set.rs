//! The origins or sites of a job's seeds, of which there may be millions.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A few hosts are part of the job's record. Many are stored beside it in chunks, since the record is read often.
///
/// Only a job from the frontier's `JobCache` has its chunks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct HostSet {
    in_record: BTreeSet<String>,
    /// Each holds sorted lines, which take a third of the memory of a set.
    #[serde(skip)]
    chunks: Vec<Arc<str>>,
}

impl HostSet {
    const MOST_IN_RECORD: usize = 100;
    const HOSTS_A_CHUNK: usize = 50_000;

    pub fn contains(&self, host: &str) -> bool {
        self.in_record.contains(host) || self.chunks.iter().any(|chunk| has_line(chunk.as_bytes(), host.as_bytes()))
    }

    pub fn is_empty(&self) -> bool {
        self.in_record.is_empty() && self.chunks.is_empty()
    }

    pub fn insert(&mut self, host: String) {
        self.in_record.insert(host);
    }

    /// If there are too many hosts for the record, takes them all out of it, as chunks to store.
    pub fn take_overflow(&mut self) -> Vec<String> {
        if self.in_record.len() <= Self::MOST_IN_RECORD {
            return Vec::new();
        }
        let hosts: Vec<String> = std::mem::take(&mut self.in_record).into_iter().collect();
        hosts.chunks(Self::HOSTS_A_CHUNK).map(|chunk| chunk.join("\n")).collect()
    }

    pub fn chunks(&self) -> &[Arc<str>] {
        &self.chunks
    }

    /// Takes chunks that `take_overflow` has made.
    pub fn add_chunks(&mut self, chunks: impl IntoIterator<Item = Arc<str>>) {
        self.chunks.extend(chunks);
    }
}

impl FromIterator<String> for HostSet {
    fn from_iter<I: IntoIterator<Item = String>>(hosts: I) -> Self {
        Self { in_record: hosts.into_iter().collect(), chunks: Vec::new() }
    }
}

/// A binary search in sorted lines.
fn has_line(mut lines: &[u8], wanted: &[u8]) -> bool {
    while !lines.is_empty() {
        let middle = lines.len() / 2;
        let start = lines[..middle].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let end = lines[middle..].iter().position(|&byte| byte == b'\n').map_or(lines.len(), |at| middle + at);
        lines = match wanted.cmp(&lines[start..end]) {
            Ordering::Equal => return true,
            Ordering::Less => &lines[..start.saturating_sub(1)],
            Ordering::Greater => lines.get(end + 1..).unwrap_or_default(),
        };
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_hold_exactly_the_hosts_that_left_the_record() {
        let host = |number: u32| format!("https://{number}.com");
        let mut set: HostSet = (0..1000).step_by(2).map(host).collect();
        let chunks = set.take_overflow();
        assert_eq!(serde_json::to_string(&set).unwrap(), "[]");
        set.add_chunks(chunks.into_iter().map(Arc::from));
        for number in 0..1000 {
            assert_eq!(set.contains(&host(number)), number % 2 == 0, "{number}");
        }
        for other in ["", "https://2.co", "https://2.com.au", "2.com", "https://0.com\nhttps://10.com"] {
            assert!(!set.contains(other), "{other}");
        }
    }
}
