//! The servers and stages of a broad crawl, and the load that each server has carried.

use serde_json::Value;

use crate::harness::*;
use crate::usage::all_cpu_seconds;

/// Three masters get 8, 7 and 7 of them.
const PARTITIONS_FOR_THREE: &str = "22";

pub struct Pipeline {
    pub seine: Seine,
    stages: Vec<(&'static str, Process)>,
    /// Each with its monitoring port.
    nats: Vec<(Process, u16)>,
    /// Each with its port.
    redis: Vec<(Process, u16)>,
}

/// Both directions together.
pub struct NodeLoad {
    pub bytes: u64,
    /// Messages for NATS, and commands for Redis.
    pub operations: u64,
    pub cpu_seconds: f64,
}

impl Pipeline {
    pub fn on_one_server(seine: Seine) -> Self {
        let home = seine.path("");
        let [nats_port, monitoring, redis_port] = free_ports();
        let nats = start(&home, &format!("nats-server -js -a 127.0.0.1 -p {nats_port} -m {monitoring} -sd nats"));
        let durable = "--appendonly yes --appendfsync always";
        let redis = start(&home, &format!("redis-server --bind 127.0.0.1 --port {redis_port} {durable}"));
        [nats_port, redis_port].into_iter().for_each(wait_for_port);
        let urls = [format!("nats://127.0.0.1:{nats_port}")];
        Self::with_stages(seine, &urls, vec![(nats, monitoring)], vec![(redis, redis_port)])
    }

    /// As on three machines, of which each has a NATS node, a Redis master, and one replica of each stage.
    pub fn on_clusters(seine: Seine) -> Self {
        let home = seine.path("");
        let nats = NatsCluster::start(&home);
        let masters = [(); 3].map(|()| RedisNode::new());
        let redis = masters.map(|master| (start(&home, &master.command_line()), master.port));
        RedisNode::join(masters);
        let seine = seine.set("nats.replicas", "3").set("nats.shards", "6");
        let seine = seine.set("redis.partitions", PARTITIONS_FOR_THREE);
        Self::with_stages(seine, &nats.urls, nats.nodes.into_iter().zip(nats.monitoring_ports).collect(), redis.into())
    }

    fn with_stages(seine: Seine, nats_urls: &[String], nats: Vec<(Process, u16)>, redis: Vec<(Process, u16)>) -> Self {
        let redis_url = format!("redis://127.0.0.1:{}", redis[0].1);
        let seine = seine.set("nats.url", &nats_urls[0]).set("redis.url", &redis_url);
        let seine = seine.set("archive.url", "seine-data/archive").set("fetcher.allow_private", "true");
        let deployment = Deployment { servers: Vec::new(), nats_url: nats_urls[0].clone(), redis_url, seine };
        let mut stages = Vec::new();
        for url in nats_urls {
            stages.extend(STAGES.map(|stage| (stage, deployment.stage_with(stage, &[("SEINE_NATS__URL", url)]))));
        }
        Self { seine: deployment.seine, stages, nats, redis }
    }

    pub fn nats_loads(&self) -> Vec<NodeLoad> {
        let load = |(process, monitoring): &(Process, u16)| {
            let figures: Value = serde_json::from_slice(&http(*monitoring, "GET /varz", "").unwrap().1).unwrap();
            let both_ways = |of| ["in", "out"].map(|way| figures[format!("{way}_{of}")].as_u64().unwrap()).iter().sum();
            let cpu_seconds = all_cpu_seconds(process.id());
            NodeLoad { bytes: both_ways("bytes"), operations: both_ways("msgs"), cpu_seconds }
        };
        self.nats.iter().map(load).collect()
    }

    pub fn redis_loads(&self) -> Vec<NodeLoad> {
        let load = |(process, port): &(Process, u16)| {
            let info = start(&self.seine.path(""), &format!("redis-cli -h 127.0.0.1 -p {port} info")).finish().stdout;
            let figure = |name| info.lines().find_map(|line| line.strip_prefix(name)?.parse::<u64>().ok()).unwrap();
            NodeLoad {
                bytes: figure("total_net_input_bytes:") + figure("total_net_output_bytes:"),
                operations: figure("total_commands_processed:"),
                cpu_seconds: all_cpu_seconds(process.id()),
            }
        };
        self.redis.iter().map(load).collect()
    }

    /// Of all its replicas.
    pub fn cpu_seconds_of(&self, stage: &str) -> f64 {
        self.stages.iter().filter(|(name, _)| *name == stage).map(|(_, process)| all_cpu_seconds(process.id())).sum()
    }
}
