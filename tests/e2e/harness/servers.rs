use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use async_nats::jetstream::consumer::PullConsumer;
use futures_util::StreamExt;
use rustix::process::Signal;
use seine_model::topology::Stage;
use tempfile::TempDir;

use super::{Process, Seine, wait_until};

/// The name of each stage in the topology table, but for the renderer, which only some jobs need.
pub const STAGES: [&str; Stage::ALL.len() - 1] = {
    let mut names = [""; Stage::ALL.len() - 1];
    let mut index = 0;
    let mut found = 0;
    while index < Stage::ALL.len() {
        if !Stage::ALL[index].row().is_optional {
            names[found] = Stage::ALL[index].name();
            found += 1;
        }
        index += 1;
    }
    names
};

/// A fresh SeaweedFS that wants several volumes at once holds its first writes back for many seconds.
const SERVER_VARIABLES: [(&str, &str); 2] =
    [("AWS_EC2_METADATA_DISABLED", "true"), ("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1")];

/// With the renderer, which only some jobs need.
pub fn all_stages() -> impl Iterator<Item = &'static str> {
    STAGES.into_iter().chain(["renderer"])
}

pub fn free_port() -> u16 {
    free_ports::<1>()[0]
}

/// Below the range that the kernel hands out, where any other socket could take one before its server has started.
pub fn free_ports<const N: usize>() -> [u16; N] {
    const PORTS: Range<u32> = 10_000..32_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(PORTS).into());
    let next = || (PORTS.start + NEXT.fetch_add(1, Ordering::Relaxed) % (PORTS.end - PORTS.start)) as u16;
    [(); N].map(|()| std::iter::repeat_with(next).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap())
}

/// Sends a request line without its version, and header lines. Gives the status and the body.
pub fn http(port: u16, request: &str, headers: &str) -> Option<(u16, Vec<u8>)> {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).ok()?;
    let mut response = Vec::new();
    write!(socket, "{request} HTTP/1.0\r\n{headers}Content-Length: 0\r\n\r\n").ok()?;
    socket.read_to_end(&mut response).ok()?;
    let body = response.windows(4).position(|window| window == b"\r\n\r\n")? + 4;
    Some((str::from_utf8(&response[9..12]).ok()?.parse().ok()?, response.split_off(body)))
}

pub fn wait_for_port(port: u16) {
    wait_until("a server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
}

/// It goes before the command of a NATS cluster's node. With several threads on a busy machine, about one 2.10.27 server
/// in a hundred starts without ever sending a Raft message, and so stays outside its cluster.
pub const ONE_GO_THREAD: &str = "env GOMAXPROCS=1";

pub fn start(folder: &Path, line: &str) -> Process {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    Process::spawn(command.args(words).current_dir(folder).envs(SERVER_VARIABLES))
}

/// In the order of `Deployment::servers`.
#[derive(Clone, Copy)]
pub enum Server {
    Nats,
    Redis,
}

impl Server {
    fn start(self, seine: &Seine, port: u16) -> Process {
        let line = match self {
            Self::Nats => format!("nats-server -js -a 127.0.0.1 -p {port} -sd nats"),
            Self::Redis => format!("redis-server --bind 127.0.0.1 --port {port} --appendonly yes --appendfsync always"),
        };
        start(&seine.path(""), &line)
    }
}

/// NATS and Redis as an operator runs them. Tests start the stages that they want.
pub struct Deployment {
    pub servers: Vec<Process>,
    pub nats_url: String,
    pub redis_url: String,
    pub seine: Seine,
}

impl Deployment {
    pub fn new(seine: Seine) -> Self {
        let [nats, redis] = free_ports();
        let servers = vec![Server::Nats.start(&seine, nats), Server::Redis.start(&seine, redis)];
        [nats, redis].into_iter().for_each(wait_for_port);
        let nats_url = format!("nats://127.0.0.1:{nats}");
        let redis_url = format!("redis://127.0.0.1:{redis}");
        let seine = seine
            .set("nats.url", &nats_url)
            .set("redis.url", &redis_url)
            .set("archive.url", "seine-data/archive")
            .set("fetcher.allow_private", "true");
        Self { servers, nats_url, redis_url, seine }
    }

    /// Kills the server, hands over the folder of its files, and starts it again.
    pub fn restart(&mut self, server: Server, change_files: impl FnOnce(&Path)) {
        let (url, folder) = match server {
            Server::Nats => (&self.nats_url, "nats"),
            Server::Redis => (&self.redis_url, "appendonlydir"),
        };
        let port = url.rsplit(':').next().unwrap().parse().unwrap();
        self.servers.remove(server as usize).stop(Signal::KILL);
        change_files(&self.seine.path(folder));
        self.servers.insert(server as usize, server.start(&self.seine, port));
        wait_for_port(port);
    }

    pub fn purge(&self, stream: &str) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let nats = async_nats::connect(&self.nats_url).await.unwrap();
            async_nats::jetstream::new(nats).get_stream(stream).await.unwrap().purge().await.unwrap();
        });
    }

    pub fn stage(&self, stage: &str) -> Process {
        self.stage_with(stage, &[])
    }

    pub fn stage_with(&self, stage: &str, variables: &[(&str, &str)]) -> Process {
        let process = Process::spawn(self.seine.command(&format!("seine-{stage}")).envs(variables.iter().copied()));
        wait_until("a stage has started", || !process.stderr().is_empty());
        assert!(process.stderr().contains("has started"), "{}", process.stderr());
        process
    }

    /// Publishes as a user's own program would.
    pub fn publish(&self, subject: &str, payload: &[u8]) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let nats = async_nats::connect(&self.nats_url).await.unwrap();
            nats.request(subject.to_owned(), payload.to_vec().into()).await.unwrap();
        });
    }

    /// Waits until dedup has acknowledged that many messages of the bulk lane. Gives the lane's bound on open ones.
    pub fn wait_for_imports(&self, messages: u64) -> i64 {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let nats = runtime.block_on(async_nats::connect(&self.nats_url)).unwrap();
        let lane =
            runtime.block_on(async { async_nats::jetstream::new(nats).get_stream("SEINE_SEEDS").await }).unwrap();
        let info = || runtime.block_on(lane.consumer_info("dedup")).unwrap();
        wait_until("the imports are written", || info().ack_floor.stream_sequence >= messages);
        info().config.max_ack_pending
    }

    /// Lets the consumer have one message open at a time, and takes one that is never acknowledged.
    pub fn hold_the_only_open_message(&self, stream: &str, consumer: &str) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let nats = async_nats::connect(&self.nats_url).await.unwrap();
            let stream = async_nats::jetstream::new(nats).get_stream(stream).await.unwrap();
            let mut config = stream.consumer_info(consumer).await.unwrap().config;
            config.max_ack_pending = 1;
            stream.create_consumer(config).await.unwrap();
            let puller: PullConsumer = stream.get_consumer(consumer).await.unwrap();
            puller.batch().max_messages(1).messages().await.unwrap().next().await.unwrap().unwrap();
        });
    }

    pub fn redis(&self, command: &str) -> String {
        start(&self.seine.path(""), &format!("redis-cli -u {} {command}", self.redis_url)).finish().stdout
    }

    pub fn stages_but(&self, missing: &str) -> Vec<Process> {
        STAGES.iter().filter(|&&stage| stage != missing).map(|stage| self.stage(stage)).collect()
    }
}

/// SeaweedFS.
pub struct Bucket {
    server: Option<Process>,
    ports: [u16; 8],
    home: TempDir,
}

impl Bucket {
    pub fn new() -> Self {
        let mut bucket = Self { server: None, ports: free_ports(), home: TempDir::new().unwrap() };
        let identity =
            r#"{"name":"test","credentials":[{"accessKey":"key","secretKey":"secret"}],"actions":["Admin"]}"#;
        std::fs::write(bucket.home.path().join("s3.json"), format!(r#"{{"identities":[{identity}]}}"#)).unwrap();
        bucket.start();
        bucket
    }

    pub fn start(&mut self) {
        let services = ["master", "volume", "filer", "s3"].iter().zip(self.ports.chunks(2));
        let ports: String =
            services.map(|(name, it)| format!(" -{name}.port={} -{name}.port.grpc={}", it[0], it[1])).collect();
        let line = format!(
            "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256 \
             -volume.max=64 -s3 -s3.config=s3.json -s3.port.iceberg=0{ports}"
        );
        self.server = Some(start(self.home.path(), &line));
        wait_for_port(self.port());
    }

    pub fn port(&self) -> u16 {
        self.ports[6]
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    pub fn used_by(&self, seine: Seine) -> Seine {
        self.used_without_keys_by(seine).env("AWS_ACCESS_KEY_ID", "key").env("AWS_SECRET_ACCESS_KEY", "secret")
    }

    pub fn used_without_keys_by(&self, seine: Seine) -> Seine {
        seine
            .set("archive.url", "s3://crawls/some/prefix")
            .set("archive.endpoint", &format!("http://127.0.0.1:{}", self.port()))
            .set("archive.create_bucket", "true")
    }

    /// The multipart uploads that are neither complete nor aborted, which SeaweedFS keeps in a folder.
    pub fn open_uploads(&self) -> usize {
        let (_, listing) =
            http(self.ports[4], "GET /buckets/crawls/.uploads/", "Accept: application/json\r\n").unwrap();
        String::from_utf8_lossy(&listing).matches("\"FullPath\"").count()
    }

    /// Reads an object without Seine's code, through SeaweedFS's file interface.
    pub fn read(&self, path: &str) -> Vec<u8> {
        let (status, body) = http(self.ports[4], &format!("GET /buckets/crawls/some/prefix/{path}"), "").unwrap();
        assert_eq!(status, 200);
        body
    }
}
