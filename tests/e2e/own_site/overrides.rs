//! `ignore_robots`, `insecure` and `resolve`, and their bounds.

use seine_testweb::{Authority, Reply, Site};
use serde_json::json;

use crate::harness::*;

fn closed_site(link: String) -> Site {
    Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /"),
        _ => Reply::links(["/a", &link]),
    })
}

#[test]
fn ignore_robots_holds_for_the_seeds_hosts_and_for_one_job() {
    let other = closed_site("/".to_owned());
    let site = closed_site(other.url("/"));
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--ignore-robots --check-links {}", site.url("/")));
    assert_eq!((site.pages(), other.pages()), (vec!["/".to_owned(), "/a".to_owned()], vec![]));
    assert_eq!(rows.verdict(&other.url("/")), ("refused", "robots"));

    seine.run(&format!("crawl --allow-private --delay 0 {}", site.url("/")));
    assert_eq!((seine.rows("").verdict(&site.url("/")), site.pages().len()), (("refused", "robots"), 2));
    seine.run("crawl --ignore-robots --scope any --contact a@a.invalid a.invalid").exits(2).says("not for scope `any`");
}

#[test]
fn insecure_and_resolve_reach_a_staging_server_and_no_other_job_gets_their_connections() {
    let unknown = Authority::named("Nobody trusts it");
    let other = Site::https(&unknown, |_| Reply::status(200));
    let other_url = other.url("/");
    let site = Site::https(&unknown, move |_| Reply::links(["/a", &other_url]));
    let by_name = format!("https://staging.localhost:{}/", site.address().port());
    let resolve = format!("staging.localhost:{}", site.address().ip());

    let seine = Seine::new().set("job.delay", "0");
    let api = Api::serve(&seine);
    let user = api.user();
    user.run(&format!("crawl --check-links --insecure --resolve {resolve} {by_name}")).exits(0);
    let rows = user.rows("");
    assert_eq!((rows.paths(), rows.verdict(&other.url("/")).0), (vec!["/".to_owned(), "/a".to_owned()], "failed"));
    assert_eq!(rows.row(&by_name)["ip"], site.address().ip().to_string());

    let requests = site.request_count();
    user.run(&format!("crawl --resolve {resolve} {by_name}")).exits(1).says("certificate");
    user.run(&format!("crawl --insecure {by_name}")).exits(1);
    assert_eq!((site.request_count(), other.request_count()), (requests, 0));
    user.run(&format!("crawl --resolve other.localhost:127.0.0.1 {by_name}"))
        .exits(2)
        .says("only for the seeds' hosts");
}

#[test]
fn resolve_passes_the_address_guard() {
    let site = Site::tree(1, ms(0));
    let address = site.address();
    let line = format!("crawl --resolve a.invalid:{} http://a.invalid:{}/", address.ip(), address.port());
    Seine::new().run(&line).exits(1).says("private");
    assert_eq!(site.request_count(), 0);
}

#[test]
fn a_deployment_takes_overrides_only_if_its_operator_allows_them() {
    let deployment = Deployment::new(Seine::new());
    let api = Api::serve(&deployment.seine);
    let overrides = [
        ("ignore_robots", json!(true)),
        ("ignore_nofollow", json!(true)),
        ("insecure", json!(true)),
        ("resolve", json!(["a.invalid:127.0.0.1"])),
    ];
    for (name, value) in overrides {
        let job = json!({ "seeds": ["a.invalid"], name: value });
        api.call_with("POST /v1/jobs", job.clone()).is_problem(400, "politeness.allow_overrides");
        api.call_with("POST /v1/schedules", json!({ "job": job, "every": "1d" })).is_problem(400, "allow_overrides");
    }

    // The stages' setting holds, whatever that of the command says.
    let _stages = deployment.stages_but("");
    let site = closed_site("/".to_owned());
    let mut command = deployment.seine.command("seine");
    command.args(["crawl", "--ignore-robots", &site.url("/")]).env("SEINE_POLITENESS__ALLOW_OVERRIDES", "true");
    Process::spawn(&mut command).finish().exits(1);
    assert_eq!((deployment.seine.rows("").verdict(&site.url("/")), site.pages()), (("refused", "overrides"), vec![]));
}
