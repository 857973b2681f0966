//! The open files of one stream, one for each job, and when each must be stored.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use seine_bus::MessageKey;
use seine_model::job::JobId;

/// Far below the consumer's limit on unacknowledged messages, which all replicas share.
const MAX_MESSAGES: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Limits {
    pub file_bytes: u64,
    pub total_bytes: u64,
    pub age: Duration,
}

pub struct OpenFile<B, A> {
    pub job: JobId,
    pub builder: B,
    /// The handles of its messages.
    pub acks: BTreeMap<MessageKey, A>,
    pub bytes: u64,
    opened_at: Instant,
}

pub struct OpenFiles<B, A> {
    limits: Limits,
    open: HashMap<JobId, OpenFile<B, A>>,
}

impl<B, A> OpenFile<B, A> {
    /// The earliest of its messages from each shard.
    pub fn first_messages(&self) -> Vec<MessageKey> {
        let mut keys: Vec<MessageKey> = self.acks.keys().copied().collect();
        keys.dedup_by_key(|key| key.shard);
        keys
    }
}

impl<B, A> OpenFiles<B, A> {
    pub fn new(limits: Limits) -> Self {
        Self { limits, open: HashMap::new() }
    }

    pub fn open(&mut self, job: &JobId, now: Instant, builder: B) -> &mut OpenFile<B, A> {
        let file = OpenFile { job: job.clone(), builder, acks: BTreeMap::new(), bytes: 0, opened_at: now };
        self.open.entry(job.clone()).or_insert(file)
    }

    pub fn get_mut(&mut self, job: &JobId) -> Option<&mut OpenFile<B, A>> {
        self.open.get_mut(job)
    }

    pub fn builders(&self) -> impl Iterator<Item = &B> {
        self.open.values().map(|open| &open.builder)
    }

    pub fn acks(&self) -> impl Iterator<Item = &A> {
        self.open.values().flat_map(|open| open.acks.values())
    }

    /// Takes the files for which `wanted` holds, given their job and their first messages.
    pub fn take(&mut self, wanted: impl Fn(&JobId, &[MessageKey]) -> bool) -> Vec<OpenFile<B, A>> {
        self.open.extract_if(|job, open| wanted(job, &open.first_messages())).map(|(_, open)| open).collect()
    }

    /// Takes the files that are full or old, and then the largest until the rest are within the limits.
    pub fn take_due(&mut self, now: Instant) -> Vec<OpenFile<B, A>> {
        let Limits { file_bytes, total_bytes, age } = self.limits;
        let is_due = |open: &OpenFile<B, A>| open.bytes >= file_bytes || now.duration_since(open.opened_at) >= age;
        let mut due: Vec<_> = self.open.extract_if(|_, open| is_due(open)).map(|(_, open)| open).collect();
        while self.open.values().map(|open| open.bytes).sum::<u64>() >= total_bytes
            || self.open.values().map(|open| open.acks.len()).sum::<usize>() >= MAX_MESSAGES
        {
            let Some(largest) = self.open.iter().max_by_key(|(_, open)| open.bytes).map(|(job, _)| job.clone()) else {
                break;
            };
            due.extend(self.open.remove(&largest));
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_due_by_size_by_total_and_by_age() {
        let start = Instant::now();
        let mut files: OpenFiles<&str, ()> =
            OpenFiles::new(Limits { file_bytes: 10, total_bytes: 15, age: Duration::from_secs(60) });
        let mut add = |name: &'static str, bytes, seconds| {
            let now = start + Duration::from_secs(seconds);
            files.open(&name.to_owned().try_into().unwrap(), now, name).bytes += bytes;
            files.take_due(now).into_iter().map(|open| open.builder).collect::<Vec<_>>()
        };
        assert_eq!(add("full", 10, 0), ["full"]);
        assert!(add("old", 1, 0).is_empty());
        assert!(add("largest", 9, 1).is_empty());
        assert_eq!(add("young", 5, 1), ["largest"]);
        assert_eq!(add("young", 1, 60), ["old"]);
    }
}
