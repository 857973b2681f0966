//! Clusters of three nodes, without TLS or a password.

use std::path::Path;

use super::{ONE_GO_THREAD, Process, free_ports, start, wait_for_port, wait_until};

pub struct NatsCluster {
    pub nodes: Vec<Process>,
    pub urls: [String; 3],
    #[allow(dead_code, reason = "only benchmarks read it")]
    pub monitoring_ports: [u16; 3],
}

impl NatsCluster {
    pub fn start(home: &Path) -> Self {
        let [ports, routes, monitoring_ports] = [(); 3].map(|()| free_ports::<3>());
        let peers = routes.map(|port| format!("nats://127.0.0.1:{port}")).join(",");
        let mut nodes = Vec::new();
        for ((port, route), monitoring) in ports.into_iter().zip(routes).zip(monitoring_ports) {
            let line = format!(
                "{ONE_GO_THREAD} nats-server -js -a 127.0.0.1 -p {port} -m {monitoring} -n n{port} -sd nats{port} \
                 --cluster_name test --cluster nats://127.0.0.1:{route} --routes {peers}"
            );
            nodes.push(start(home, &line));
        }
        ports.into_iter().for_each(wait_for_port);
        Self { nodes, urls: ports.map(|port| format!("nats://127.0.0.1:{port}")), monitoring_ports }
    }
}

/// A Redis master's port for clients, and that for the other nodes.
#[derive(Clone, Copy)]
pub struct RedisNode {
    pub port: u16,
    bus: u16,
}

impl RedisNode {
    pub fn new() -> Self {
        let [port, bus] = free_ports();
        Self { port, bus }
    }

    pub fn command_line(self) -> String {
        let Self { port, bus } = self;
        format!(
            "redis-server --bind 127.0.0.1 --port {port} --cluster-enabled yes --cluster-port {bus} \
             --cluster-config-file {port}.conf --appendonly yes --appendfsync always --appendfilename {port}.aof"
        )
    }

    pub fn ask(self, command: &str) -> String {
        start(Path::new("/"), &format!("redis-cli -h 127.0.0.1 -p {} {command}", self.port)).finish().stdout
    }

    /// They must be running. Each gets the third of the slots that `redis-cli --cluster create` would give it.
    pub fn join(nodes: [Self; 3]) {
        nodes.iter().for_each(|node| wait_for_port(node.port));
        for (node, slots) in nodes.iter().zip(["0 5460", "5461 10922", "10923 16383"]) {
            assert_eq!(node.ask(&format!("cluster addslotsrange {slots}")).trim(), "OK");
            assert_eq!(node.ask(&format!("cluster meet 127.0.0.1 {} {}", nodes[0].port, nodes[0].bus)).trim(), "OK");
        }
        let is_up = |node: &Self| node.ask("cluster info").contains("cluster_state:ok");
        wait_until("the cluster is up", || nodes.iter().all(is_up));
    }
}
