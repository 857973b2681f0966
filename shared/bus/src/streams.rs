//! Creating the topology's streams and consumers in NATS, and keeping them in line with the settings.

use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::context::{ConsumerInfoErrorKind, GetStreamError, GetStreamErrorKind};
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy};
use futures_util::future::join_all;
use seine_model::failure::TransientError;
use seine_model::topology::{self, Consumer, PAGES, SEEDS};
use tokio::time::{Instant, sleep};

use crate::names::{self, Shard};
use crate::{Bus, boxed};

/// Unacknowledged messages on one consumer. Archivers hold the most: whole segments.
const MAX_ACK_PENDING: i64 = 200_000;
/// How long NATS remembers the ids of visits and reports. Redis refuses a later repeat by its lease, and each id that
/// NATS keeps adds to its memory and to the work of its garbage collector.
const LEASE_DUPLICATE_WINDOW: Duration = Duration::from_secs(10);
/// NATS's default.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(120);
/// A cluster that has just started or lost a server must first elect its leaders.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(20);
const ELECTION_PAUSE: Duration = Duration::from_millis(500);

impl Bus {
    /// Creates what is missing, and changes nothing that exists.
    pub(crate) async fn create_streams(&self) -> Result<()> {
        let started = Instant::now();
        let is_cluster = self.client.server_info().cluster.is_some();
        loop {
            match self.create_all_missing().await.1 {
                Ok(()) => return Ok(()),
                Err(_) if is_cluster && started.elapsed() < ELECTION_TIMEOUT => sleep(ELECTION_PAUSE).await,
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for a sign that NATS may have lost a stream or a consumer. It is for one task of a process.
    pub async fn until_streams_are_in_doubt(&self) {
        self.streams_in_doubt.notified().await;
    }

    /// Makes again what NATS has lost, and names it. Also gives an error, if not all could be checked or made.
    #[boxed]
    pub async fn restore_streams(&self) -> (Vec<String>, Result<()>) {
        let (made, result) = self.create_all_missing().await;
        (made, result.map_err(|error| TransientError::mark(error).context("cannot check the streams in NATS")))
    }

    /// Shards are counted by their streams of pages, up to the first that is missing. So they are made in their order, and
    /// that stream is made last. A shard for which NATS has no room then does not count.
    async fn create_all_missing(&self) -> (Vec<String>, Result<()>) {
        let (count, mut result) = match self.count_shards().await {
            Ok(count) => (count, Ok(())),
            Err(error) => (self.shard_count(), Err(error)),
        };
        let mut made = Vec::new();
        for number in 0..count {
            let streams = names::all_streams().into_iter().filter(|stream| number == 0 || topology::is_sharded(stream));
            let (last, first): (Vec<_>, Vec<_>) = streams.partition(|&stream| number > 0 && stream == PAGES.name);
            for streams in [first, last] {
                let creating = streams.into_iter().map(|stream| self.create_missing(Shard { stream, number }));
                for outcome in join_all(creating).await {
                    match outcome {
                        Ok(names) => made.extend(names),
                        Err(error) => result = Err(error),
                    }
                }
                if result.is_err() {
                    return (made, result);
                }
            }
        }
        self.use_shards(count).await;
        (made, result)
    }

    /// Names what it has made: the stream, or else those of its consumers that were missing.
    async fn create_missing(&self, shard: Shard) -> Result<Vec<String>> {
        let stream = self.stream(shard).await?;
        let mut made = Vec::new();
        let is_new = match self.jetstream.get_stream(shard.in_nats()).await {
            Ok(_) => false,
            Err(error) if is_not_found(&error) => true,
            Err(error) => return Err(error.into()),
        };
        if is_new {
            self.void_checkpoint(shard).await?;
            self.jetstream.create_stream(self.stream_config(shard)).await?;
            made.push(shard.in_nats());
        }
        for consumer in consumers_of(shard.stream) {
            match stream.consumer_info(consumer.stage.name()).await {
                Ok(_) => continue,
                Err(error) if error.kind() == ConsumerInfoErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
            stream.create_consumer(self.consumer_config(consumer)).await?;
            if !is_new {
                made.push(format!("the consumer `{}` of {}", consumer.stage, shard.in_nats()));
            }
        }
        Ok(made)
    }

    /// Brings existing streams in line with the settings. Only schedulers do, so that a command run with
    /// other settings cannot shrink a stream.
    #[boxed]
    pub async fn apply_settings(&self) -> Result<()> {
        for shard in names::all_streams().into_iter().flat_map(|stream| self.shards_of(stream)) {
            let stream::Config { max_bytes, num_replicas, duplicate_window, .. } = self.stream_config(shard);
            let stream = self.stream(shard).await?;
            let present = self.call(stream.get_info()).await?.config;
            let wanted = stream::Config { max_bytes, num_replicas, duplicate_window, ..present.clone() };
            if wanted != present {
                self.call(self.jetstream.update_stream(wanted)).await?;
            }
            for consumer in consumers_of(shard.stream) {
                let wanted = self.consumer_config(consumer);
                let present = self.consumer_info(shard, consumer.stage).await?.config;
                if present.ack_wait != wanted.ack_wait || present.max_ack_pending != wanted.max_ack_pending {
                    self.call(stream.create_consumer(wanted)).await?;
                }
            }
        }
        Ok(())
    }

    fn stream_config(&self, shard: Shard) -> stream::Config {
        let name = shard.stream;
        let size = if name == PAGES.name { self.settings.pages_size } else { self.settings.stream_size };
        let keeps_acknowledged = name == PAGES.name || name == names::DEAD;
        stream::Config {
            name: shard.in_nats(),
            subjects: vec![shard.subject("*")],
            retention: if keeps_acknowledged { RetentionPolicy::Limits } else { RetentionPolicy::WorkQueue },
            // Discarding the old would silently lose messages that nobody has processed.
            discard: DiscardPolicy::New,
            max_bytes: size.as_u64() as i64,
            num_replicas: self.settings.replicas,
            duplicate_window: if names::has_leased_messages(name) { LEASE_DUPLICATE_WINDOW } else { DUPLICATE_WINDOW },
            ..Default::default()
        }
    }

    fn consumer_config(&self, consumer: Consumer) -> pull::Config {
        // Few messages of an import are handled at once, so that it leaves Redis to the running crawls.
        let is_import = consumer.stream == SEEDS.name;
        pull::Config {
            durable_name: Some(consumer.stage.to_string()),
            ack_policy: AckPolicy::Explicit,
            ack_wait: self.settings.ack_wait.duration(),
            max_ack_pending: if is_import { self.settings.max_imports.into() } else { MAX_ACK_PENDING },
            ..Default::default()
        }
    }
}

pub(crate) fn is_not_found(error: &GetStreamError) -> bool {
    matches!(error.kind(), GetStreamErrorKind::JetStream(refusal) if refusal.code() == 404)
}

pub(crate) fn consumers_of(stream: &str) -> Vec<Consumer> {
    topology::consumers().into_iter().filter(|consumer| consumer.stream == stream).collect()
}
