//! Metrics, health, logs, and `seine serve`.

use std::time::Duration;

use rustix::process::Signal;
use seine_testweb::{Reply, Site};
use serde_json::Value;

use crate::harness::*;

fn get(port: u16, path: &str, headers: &str) -> (u16, String) {
    let (status, body) = http(port, &format!("GET {path}"), headers).unwrap();
    (status, String::from_utf8(body).unwrap())
}

/// The sum of the series that have this name and this text among their labels.
#[track_caller]
fn metric(port: u16, name: &str, label: &str) -> f64 {
    let text = get(port, "/metrics", "").1;
    let series = text.lines().filter(|line| line.starts_with(&format!("{name}{{")) && line.contains(label));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).reduce(|a, b| a + b).expect(&text)
}

#[test]
fn each_stage_counts_its_work_logs_json_and_says_when_it_is_not_ready() {
    let mut deployment = Deployment::new(Seine::new().set("telemetry.summary_every", "1s"));
    let ports: [u16; STAGES.len()] = free_ports();
    let port_of = |name| ports[STAGES.iter().position(|&stage| stage == name).unwrap()];
    let scheduler = port_of("scheduler");
    let politeness = port_of("politeness");
    let fetcher = port_of("fetcher");
    let parser = port_of("parser");
    let dedup = port_of("dedup");
    let archiver = port_of("archiver");
    let listening =
        |(stage, port)| deployment.stage_with(stage, &[("SEINE_TELEMETRY__LISTEN", &format!("127.0.0.1:{port}"))]);
    let stages: Vec<Process> = STAGES.into_iter().zip(ports).map(listening).collect();
    let site = Site::on_localhost(|request| Reply::tree(&request.path, 10));
    deployment.seine.crawl(&format!("http://a.localhost:{}/ http://name.invalid./", site.address().port()));

    for (port, name, label, expected) in [
        (fetcher, "seine_responses_total", "2xx", 10.0),
        (fetcher, "seine_responses_total", "4xx", 1.0),
        (fetcher, "seine_fetch_errors_total", "no_such_host", 1.0),
        (fetcher, "seine_fetch_errors_total", "header_limit", 0.0),
        (fetcher, "seine_first_byte_seconds_count", "", 11.0),
        (fetcher, "seine_connect_seconds_count", "", 1.0),
        (fetcher, "seine_dns_seconds_count", "", 2.0),
        (parser, "seine_parse_seconds_count", "", 11.0),
        (politeness, "seine_verdicts_total", "", 13.0),
        (dedup, "seine_links_total", "passed", 11.0),
        (archiver, "seine_messages_total", "pages", 11.0),
        (scheduler, "seine_lag_messages", "parser", 0.0),
    ] {
        assert_eq!(metric(port, name, label), expected, "{name} {label}");
    }
    assert!(metric(archiver, "seine_wait_seconds_total", "on=\"archive\"") > 0.0);
    for port in ports {
        let names = [
            "seine_work_seconds_total",
            "seine_wait_seconds_total",
            "process_resident_memory_bytes",
            "process_open_fds",
        ];
        assert!(names.iter().all(|name| metric(port, name, "") > 0.0));
        deployment.seine.run(&format!("probe 127.0.0.1:{port}")).exits(0);
    }
    let parser_process = &stages[STAGES.iter().position(|&stage| stage == "parser").unwrap()];
    wait_until("the parser has summarised", || parser_process.stderr().contains("parse p50 "));
    assert!(
        parser_process
            .stderr()
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .all(|line| { serde_json::from_str::<Value>(line).is_ok_and(|line| line["message"].is_string()) })
    );

    drop(deployment.servers.pop());
    deployment.seine.run(&format!("probe 127.0.0.1:{dedup}")).exits(1).says("Redis does not answer");
    assert_eq!(get(dedup, "/healthz", "").0, 200);
}

#[test]
fn a_stage_that_is_stuck_exits_and_its_page_ends_as_a_dead_letter() {
    let deployment = Deployment::new(Seine::new().set("telemetry.stall_timeout", "2s").set("nats.ack_wait", "1s"));
    let seine = &deployment.seine;
    let noise = Vec::from_iter((0..2 << 20).map(|_| fastrand::u8(..)));
    let site =
        Site::new(move |request| if request.path == "/" { Reply::html(noise.clone()) } else { Reply::status(404) });
    let patient = [("SEINE_TELEMETRY__STALL_TIMEOUT", "3m")];
    let _stages = STAGES
        .iter()
        .filter(|&&stage| stage != "parser")
        .map(|stage| deployment.stage_with(stage, &patient))
        .collect::<Vec<_>>();
    let crawl = seine.spawn(&format!("crawl --delay 0 {}", site.url("/")));
    wait_until("the page is fetched", || !site.pages().is_empty() && seine.status("")["counts"]["pages"] == 1);

    // Reading a named pipe never ends, as on a disk that hangs.
    let parked = seine.path(&format!("seine-data/archive/jobs/{}/parked", seine.status("")["id"].as_str().unwrap()));
    let body = std::fs::read_dir(parked).unwrap().next().unwrap().unwrap().path();
    std::fs::remove_file(&body).unwrap();
    start(&seine.path(""), &format!("mkfifo {}", body.display())).finish().exits(0);

    // Twice in a batch, and three times alone.
    for _ in 0..5 {
        deployment.stage("parser").finish().exits(1).says("no progress for 2s");
    }
    let mut parser = deployment.stage("parser");
    crawl.finish().exits(1).says("1 letter");
    assert!(parser.stderr().contains("the parser died 3 times"));
    std::thread::sleep(ms(3000));
    assert!(parser.is_running(), "a stage with nothing to do is not stuck");
}

#[test]
fn serve_runs_a_folders_jobs_and_keeps_its_token() {
    let site = Site::tree(5, Duration::ZERO);
    let seine = Seine::new();
    let port = free_port();
    seine.run(&format!("crawl --detach --allow-private --delay 0 {}", site.url("/"))).exits(0);
    let serve = || {
        let server = seine.spawn(&format!("serve --allow-private --listen 127.0.0.1:{port}"));
        wait_until("it shows its token", || server.stderr().contains("generated token "));
        let token = server.stderr().split("generated token ").nth(1).unwrap()[..48].to_owned();
        (server, token)
    };
    let (server, token) = serve();
    wait_until("the job is done", || seine.status("")["state"] == "completed");
    assert_eq!(site.pages(), tree_paths(5));
    assert!(server.stderr().contains(&format!("http://127.0.0.1:{port}/?token={token}")));

    let pipeline = |token: &str| get(port, "/v1/pipeline", &format!("Authorization: Bearer {token}\r\n"));
    assert_eq!([get(port, "/v1/pipeline", "").0, pipeline("wrong").0, get(port, "/readyz", "").0], [401, 401, 200]);
    assert_eq!(serde_json::from_str::<Value>(&pipeline(&token).1).unwrap()["stages"][0]["stage"], "dedup");
    server.stop(Signal::TERM).exits(0);
    assert_eq!(serve().1, token);
}

#[test]
fn a_fetcher_whose_visits_are_all_slow_is_not_stuck() {
    let sites = [(); 2]
        .map(|()| Site::new(|request| Reply::html("page").after(ms(if request.path == "/" { 5000 } else { 0 }))));
    let seine = Seine::new().set("fetcher.max_visits", "1").set("telemetry.stall_timeout", "3s");
    let crawl = seine.run(&format!("crawl --allow-private --delay 0 {} {}", sites[0].url("/"), sites[1].url("/")));
    assert!(!crawl.exits(0).stderr.contains("fetcher stopped"));
    assert_eq!(sites.map(|site| site.pages().len()), [1, 1]);
}
