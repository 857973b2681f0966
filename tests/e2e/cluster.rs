//! Clusters of Redis and of NATS.

use std::net::Ipv4Addr;
use std::sync::Arc;

use seine_testweb::{Authority, Reply, Site};

use crate::harness::*;

const REDIS_CLI: &str = "redis-cli --tls --cacert ca.pem --cert cert.pem --key key.pem --no-auth-warning -a p@ss";

fn start_nats(seine: &Seine) -> (Vec<Process>, [u16; 3]) {
    let [a, b, c, routes @ ..] = free_ports::<6>();
    let peers = routes.map(|port| format!("\"nats://127.0.0.1:{port}\"")).join(",");
    let nodes = [a, b, c].into_iter().zip(routes).enumerate().map(|(node, (port, route))| {
        let config = format!(
            "server_name: n{node}\nlisten: \"127.0.0.1:{port}\"\njetstream {{ store_dir: nats{node} }}\n\
             authorization {{ user: seine, password: \"p@ss\" }}\n\
             tls {{ cert_file: cert.pem, key_file: key.pem, ca_file: ca.pem, verify: true }}\n\
             cluster {{ name: test, listen: \"127.0.0.1:{route}\", routes: [{peers}] }}\n"
        );
        seine.write(&format!("nats{node}.conf"), config);
        start(&seine.path(""), &format!("{ONE_GO_THREAD} nats-server -c nats{node}.conf"))
    });
    (nodes.collect(), [a, b, c])
}

fn start_redis(seine: &Seine) -> (Vec<Process>, [u16; 3]) {
    let [a, b, c, buses @ ..] = free_ports::<6>();
    let home = seine.path("");
    let nodes = [a, b, c].into_iter().zip(buses).map(|(port, bus)| {
        let line = format!(
            "redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-cluster yes --tls-cert-file cert.pem \
             --tls-key-file key.pem --tls-ca-cert-file ca.pem --requirepass p@ss --cluster-enabled yes \
             --cluster-port {bus} --cluster-config-file {port}.conf --appendonly yes --appendfsync always \
             --appendfilename {port}.aof"
        );
        start(&home, &line)
    });
    let nodes = nodes.collect();
    [a, b, c].into_iter().for_each(wait_for_port);
    let addresses = [a, b, c].map(|port| format!("127.0.0.1:{port}")).join(" ");
    start(&home, &format!("{REDIS_CLI} --cluster create {addresses} --cluster-yes")).finish().exits(0);
    for port in [a, b, c] {
        wait_until("the cluster is up", || ask_redis(seine, port, "cluster info").contains("cluster_state:ok"));
    }
    (nodes, [a, b, c])
}

fn ask_redis(seine: &Seine, port: u16, command: &str) -> String {
    start(&seine.path(""), &format!("{REDIS_CLI} -h 127.0.0.1 -p {port} {command}")).finish().stdout
}

/// Which node leads the stream of pages, once it is known to have two followers.
fn leader_of_pages(seine: &Seine, port: u16) -> usize {
    let options = async_nats::ConnectOptions::with_user_and_password("seine".into(), "p@ss".into())
        .add_root_certificates(seine.path("ca.pem"))
        .add_client_certificate(seine.path("cert.pem"), seine.path("key.pem"));
    let cluster = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let nats = options.connect(format!("tls://127.0.0.1:{port}")).await.unwrap();
        let stream = async_nats::jetstream::new(nats).get_stream("SEINE_PAGES").await.unwrap();
        stream.cached_info().cluster.clone().unwrap()
    });
    assert_eq!(cluster.replicas.len(), 2);
    cluster.leader.unwrap()[1..].parse().unwrap()
}

#[test]
fn a_crawl_outlives_the_nats_node_that_leads_its_pages() {
    let seine = Seine::new();
    let authority = Authority::named("cluster");
    let (certificate, key) = authority.issue_pem(Ipv4Addr::LOCALHOST);
    for (name, pem) in [("ca.pem", authority.pem()), ("cert.pem", certificate), ("key.pem", key)] {
        seine.write(name, pem);
    }
    let (nats_nodes, nats) = start_nats(&seine);
    let (_redis_nodes, redis) = start_redis(&seine);
    let urls = |start: &str, ports: [u16; 3]| ports.map(|port| format!("{start}:p%40ss@127.0.0.1:{port}")).join(",");
    let files = "ca_file = 'ca.pem'\ncert_file = 'cert.pem'\nkey_file = 'key.pem'";
    let nats_url = urls("tls://seine", nats);
    let redis_url = urls("rediss://", redis);
    let settings = format!(
        "[nats]\nurl = '{nats_url}'\nreplicas = 3\n{files}\n[redis]\nurl = '{redis_url}'\n{files}\n\
         [archive]\nurl = 'seine-data/archive'\n[fetcher]\nallow_private = true\n"
    );
    seine.write("pipeline.toml", settings);
    let mut deployment = Deployment { servers: nats_nodes, nats_url, redis_url, seine };
    let _stages: Vec<_> = (0..2).map(|_| deployment.stages_but("")).collect();

    let sites: Vec<Site> = (0..12).map(|_| Site::tree(60, ms(5))).collect();
    let seeds: Vec<String> = sites.iter().map(|site| site.url("/")).collect();
    let requests = || sites.iter().map(|site| site.pages().len()).sum::<usize>();
    let crawl = deployment.seine.spawn(&format!("crawl --delay 100ms --max-pages 100000 {}", seeds.join(" ")));
    wait_until("half is crawled", || requests() >= 300);
    drop(deployment.servers.remove(leader_of_pages(&deployment.seine, nats[0])));
    assert!(requests() < 720);
    crawl.finish().exits(0);

    let rows = deployment.seine.rows("");
    assert_eq!(rows.paths().len(), 720);
    for site in &sites {
        assert!(site.shortest_gap() >= ms(100));
        tree_paths(60).iter().for_each(|path| drop(rows.record(&site.url(path))));
    }
    assert!(redis.iter().all(|&port| ask_redis(&deployment.seine, port, "dbsize").trim().parse::<u32>().unwrap() > 0));

    let mistaken = deployment.redis_url.replace("p%40ss", "wrong");
    let refused = deployment.seine.set("redis.url", &mistaken).run("status").exits(1);
    assert!(!refused.says("Redis at rediss://127.0.0.1").stderr.contains("wrong@"));
}

/// A cluster remembers the id of a message that it has refused, and answers the next attempt as a duplicate.
#[test]
fn a_full_replicated_stream_loses_no_message() {
    let deployment = Deployment::new(Seine::new());
    let NatsCluster { nodes: _nodes, urls: [nats_url, ..], .. } = NatsCluster::start(&deployment.seine.path(""));
    let seine = deployment.seine.set("nats.url", &nats_url).set("nats.replicas", "3");
    let seine = seine.set("nats.pages_size", "8MiB").set("nats.stream_size", "8MiB").set("nats.replay_window", "1MiB");
    let deployment = Deployment { seine, nats_url, ..deployment };
    let _stages = deployment.stages_but("archiver");
    let nats = JetStream::at(&deployment.nats_url);

    // The stream takes 16 of these, and all 24 are under way before it holds the first.
    let all_asked = Arc::new(tokio::sync::Barrier::new(24));
    let start_site = |_| {
        let all_asked = all_asked.clone();
        let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(500_000).collect();
        Site::new(move |request| match &*request.path {
            "/" if request.repeat == 0 => Reply::bytes("application/octet-stream", noise.clone()).together(&all_asked),
            _ => Reply::status(404),
        })
    };
    let sites: Vec<Site> = (0..24).map(start_site).collect();
    let seeds: Vec<String> = sites.iter().map(|site| site.url("/")).collect();
    let crawl = deployment.seine.spawn(&format!("crawl --delay 0 {}", seeds.join(" ")));
    wait_until("the stream is full", || {
        nats.ask("STREAM.INFO.SEINE_PAGES")["state"]["bytes"].as_u64() > Some(8_000_000)
    });
    // Publishers try again every 50 ms.
    std::thread::sleep(ms(1000));
    let _archiver = deployment.stage("archiver");
    crawl.finish().exits(0);

    let rows = deployment.seine.rows("");
    for seed in &seeds {
        assert_eq!(rows.record(seed).payload.len(), 500_000);
    }
}
