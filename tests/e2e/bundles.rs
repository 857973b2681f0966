//! Visits and reports that travel several to a NATS message.

use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use seine_testweb::{Reply, Site};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::harness::*;

const SITES: usize = 20;
const PAGES: usize = 3;
const STREAMS: [&str; 3] = ["visits", "fetch", "outcomes"];

/// A program of one's own that listens with a plain subscription.
struct Listener {
    messages: Arc<Mutex<Vec<async_nats::Message>>>,
    _runtime: Runtime,
}

impl Listener {
    fn start(url: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let address: async_nats::ServerAddr = url.parse().unwrap();
        let mut options = async_nats::ConnectOptions::new();
        if let Some((user, password)) = address.username().zip(address.password()) {
            options = options.user_and_password(user.to_owned(), password.to_owned());
        }
        let client = runtime.block_on(options.connect(url)).unwrap();
        let mut subscription = runtime.block_on(client.subscribe("seine.>")).unwrap();
        // The server handles a connection in order, so its answer shows that it has the subscription.
        runtime.block_on(client.request("$JS.API.INFO", "".into())).unwrap();
        let messages = Arc::new(Mutex::new(Vec::new()));
        let heard = messages.clone();
        runtime.spawn(async move {
            let _client = client;
            while let Some(message) = subscription.next().await {
                heard.lock().unwrap().push(message);
            }
        });
        Self { messages, _runtime: runtime }
    }

    fn payloads(&self, stream: &str) -> Vec<Vec<u8>> {
        let messages = self.messages.lock().unwrap();
        let on_stream = messages.iter().filter(|message| message.subject.starts_with(&format!("seine.{stream}.")));
        on_stream.map(|message| message.payload.to_vec()).collect()
    }

    fn bundles(&self, stream: &str) -> usize {
        self.payloads(stream).iter().filter(|payload| payload.starts_with(b"bundle")).count()
    }
}

/// With one partition, the seeds become due together and are offered by one call.
fn with_seeds(seine: Seine, site: &Site) -> Seine {
    let port = site.address().port();
    seine.write(
        "seeds",
        (0..SITES).map(|number| format!("http://site{number}.localhost:{port}/\n")).collect::<String>(),
    );
    seine.set("redis.partitions", "1").set("scheduler.visit_urls", "1").set("politeness.address_rate", "0")
}

fn sites_of(pages: usize) -> Site {
    Site::on_localhost(move |request| Reply::tree(&request.path, pages))
}

fn assert_each_page_is_fetched_once(seine: &Seine, site: &Site) {
    assert_eq!(seine.rows("").pages().filter(|row| row["status"] == 200).count(), SITES * PAGES);
    assert_eq!(site.pages().len(), SITES * PAGES);
}

#[test]
fn a_deployment_has_a_message_for_each_visit_unless_it_asks_for_bundles() {
    for bundles in [None, Some("true")] {
        let site = sites_of(PAGES);
        let seine = with_seeds(Seine::new(), &site).set("scheduler.lease", "10m");
        let deployment = Deployment::new(bundles.into_iter().fold(seine, |seine, on| seine.set("nats.bundles", on)));
        let listener = Listener::start(&deployment.nats_url);
        let _stages = deployment.stages_but("");
        deployment.seine.run("crawl --delay 100ms --scope host --seeds seeds").exits(0);
        assert_each_page_is_fetched_once(&deployment.seine, &site);

        let visits = site.request_count();
        if bundles.is_some() {
            for stream in ["visits", "fetch"] {
                assert!(listener.bundles(stream) > 0 && listener.payloads(stream).len() < visits, "{stream}");
            }
        } else {
            wait_until("the listener has every report", || listener.payloads("outcomes").len() >= visits);
            assert_eq!(STREAMS.map(|stream| listener.bundles(stream)), [0; 3]);
        }
    }
}

#[test]
fn a_visit_that_kills_its_stage_becomes_a_dead_letter_without_the_rest_of_its_bundle() {
    let site = sites_of(PAGES);
    let seine = with_seeds(Seine::new(), &site).set("nats.bundles", "true");
    let deployment = Deployment::new(seine.set("scheduler.lease", "10m").set("nats.ack_wait", "1s"));
    let seine = &deployment.seine;
    let listener = Listener::start(&deployment.nats_url);
    let _others = deployment.stages_but("politeness");
    let start = || Process::spawn(seine.command("seine-politeness").env("SEINE_CRASH_ON", "site7.localhost"));
    let mut politeness = start();
    let _crawl = seine.spawn("crawl --delay 100ms --scope host --seeds seeds");
    wait_until("the other sites are crawled, and the visit is a dead letter", || {
        if !politeness.is_running() {
            politeness = start();
        }
        site.pages().len() == (SITES - 1) * PAGES && seine.status("")["counts"]["dead"] == 1
    });
    assert!(listener.bundles("visits") > 0);
    wait_until("the listener has the letter", || !listener.payloads("dead").is_empty());
    for letter in listener.payloads("dead") {
        let (version, visit): (u32, Value) = rmp_serde::from_slice(&letter).unwrap();
        assert_eq!((version, &visit["domain"]), (1, &"site7.localhost".into()));
    }
    let nats = JetStream::at(&deployment.nats_url);
    wait_until("every bundle is acknowledged", || nats.ask("STREAM.INFO.SEINE_VISITS")["state"]["messages"] == 0);
}

#[test]
fn a_folders_pipeline_sends_bundles_until_it_has_given_its_address_away() {
    let site = sites_of(1000);
    let seine = with_seeds(Seine::new(), &site);
    let _crawl = seine.spawn("crawl --allow-private --delay 500ms --scope host --seeds seeds");
    wait_until("the crawl has begun", || site.request_count() > 0);
    let servers: Value = std::fs::read_to_string(seine.path("seine-data/state/servers.json")).unwrap().parse().unwrap();
    let secret = servers["secret"].as_str().unwrap();
    let uninvited = Listener::start(&format!("nats://seine:{secret}@127.0.0.1:{}", servers["nats_port"]));
    wait_until("each stream has had a bundle", || STREAMS.iter().all(|stream| uninvited.bundles(stream) > 0));

    let listener = Listener::start(seine.run("nats-url").exits(0).stdout.trim());
    wait_until("the crawl goes on", || listener.payloads("outcomes").len() >= 3 * SITES);
    assert_eq!(STREAMS.map(|stream| listener.bundles(stream)), [0; 3]);
}
