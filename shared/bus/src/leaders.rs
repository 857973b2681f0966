//! Spreading the shards' leaders over a cluster. NATS elects each by chance, and a leader does most of its shard's work.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::stream::ClusterInfo;
use bytes::Bytes;
use futures_util::future::try_join_all;
use seine_model::topology::{self, Stage};
use tokio::time::sleep;

use crate::names::Shard;
use crate::streams::consumers_of;
use crate::{Bus, boxed};

/// A leader that steps down cannot choose its successor before NATS 2.11, so it may take several tries.
const MOST_MOVES_A_SHARD: usize = 10;
const ELECTION_TIME: Duration = Duration::from_millis(300);

/// The servers that hold one shard, or one consumer of it.
struct Group {
    leader: String,
    /// Those that are up to date, and so could take over.
    followers: Vec<String>,
}

impl Group {
    /// `None` during an election, and without a cluster.
    fn of(cluster: Option<ClusterInfo>) -> Option<Self> {
        let cluster = cluster?;
        let followers = cluster.replicas.into_iter().filter(|peer| peer.current && !peer.offline);
        Some(Self { leader: cluster.leader?, followers: followers.map(|peer| peer.name).collect() })
    }
}

/// A group whose leader has at least two more to lead than one of its followers, and that follower.
fn next_move(groups: &[Group]) -> Option<(usize, &str)> {
    let mut led: HashMap<&str, usize> = HashMap::new();
    for group in groups {
        *led.entry(&group.leader).or_default() += 1;
    }
    let load = |server: &str| led.get(server).copied().unwrap_or(0);
    let moves = groups.iter().enumerate().filter_map(|(number, group)| {
        let idlest = group.followers.iter().min_by_key(|follower| load(follower))?;
        Some((load(&group.leader).checked_sub(load(idlest) + 2)?, number, idlest.as_str()))
    });
    moves.max().map(|(_, number, follower)| (number, follower))
}

impl Bus {
    /// It changes nothing where they are spread already.
    #[boxed]
    pub async fn spread_leaders(&self) -> Result<()> {
        if self.shard_count() == 1 || self.settings.replicas == 1 {
            return Ok(());
        }
        let mut spreading = Vec::new();
        for stream in topology::streams().into_iter().filter(|stream| topology::is_sharded(stream)) {
            spreading.push(self.spread(stream, None));
            spreading
                .extend(consumers_of(stream).into_iter().map(|consumer| self.spread(stream, Some(consumer.stage))));
        }
        try_join_all(spreading).await?;
        Ok(())
    }

    /// The leaders of the stream's shards, or with a stage, those of its consumers on them.
    async fn spread(&self, stream: &'static str, stage: Option<Stage>) -> Result<()> {
        let shards: Vec<Shard> = self.shards_of(stream).collect();
        for _ in 0..MOST_MOVES_A_SHARD * shards.len() {
            let groups = try_join_all(shards.iter().map(|&shard| self.group_of(shard, stage))).await?;
            if let Some(groups) = groups.into_iter().collect::<Option<Vec<_>>>() {
                let Some((number, follower)) = next_move(&groups) else { break };
                self.step_down(shards[number], stage, follower).await?;
            }
            sleep(ELECTION_TIME).await;
        }
        Ok(())
    }

    async fn group_of(&self, shard: Shard, stage: Option<Stage>) -> Result<Option<Group>> {
        Ok(Group::of(match stage {
            Some(stage) => self.consumer_info(shard, stage).await?.cluster,
            None => self.call(self.stream(shard).await?.get_info()).await?.cluster,
        }))
    }

    /// The answer is not read, since the next look at the leaders shows what has come of it.
    async fn step_down(&self, shard: Shard, stage: Option<Stage>, follower: &str) -> Result<()> {
        let subject = match stage {
            Some(stage) => format!("$JS.API.CONSUMER.LEADER.STEPDOWN.{}.{stage}", shard.in_nats()),
            None => format!("$JS.API.STREAM.LEADER.STEPDOWN.{}", shard.in_nats()),
        };
        let request = if crate::connect::is_at_least(&self.client.server_info().version, (2, 11, 0)) {
            serde_json::json!({ "placement": { "preferred": follower } }).to_string().into()
        } else {
            Bytes::new()
        };
        self.call(self.client.request(subject, request)).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn move_among(leaders: &str, servers: &str) -> Option<(char, String)> {
        let group = |leader: char| Group {
            leader: leader.to_string(),
            followers: servers.chars().filter(|server| *server != leader).map(String::from).collect(),
        };
        let groups: Vec<Group> = leaders.chars().map(group).collect();
        next_move(&groups).map(|(number, follower)| (leaders.as_bytes()[number].into(), follower.to_owned()))
    }

    #[test]
    fn a_leader_moves_only_from_the_busiest_server_and_only_if_that_evens_them_out() {
        assert_eq!(move_among("aabbcc", "abc"), None);
        assert_eq!(move_among("aabc", "abc"), None);
        assert_eq!(move_among("abbbbaa", "abc"), Some(('b', "c".to_owned())));
        assert_eq!(move_among("aaabbb", "ab"), None);
    }
}
