//! What an owner's token and a share link reach, and what they do not.

use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

/// It is in the name, the URLs and the text of Ann's job. No request of another caller has it.
const MARK: &str = "quince";
/// Below a job's path in the console.
/// The jobs here have no such files, so these are not found even by those who may ask.
const BROWSER_FILES: [&str; 2] = ["/url/screenshot?url=URL", "/url/lighthouse?url=URL"];
const JOB_PAGES: [&str; 12] = [
    "",
    "/rows",
    "/broken",
    "/reports/seo",
    "/reports/changes",
    "/reports/links/download?format=csv",
    "/export?format=jsonl",
    "/url?url=URL",
    "/url/body?url=URL",
    "/replay",
    "/share",
    "/reports/check",
];
const OTHER_PAGES: [&str; 8] =
    ["/", "/jobs", "/jobs?owner=ann", "/pipeline", "/domains", "/domains/DOMAIN", "/schedules", "/tokens"];

/// A server on which Ann has an ended job, a schedule, a seed list and a share link.
struct Agency {
    console: Console,
    site: Site,
    ann: String,
    job_id: String,
    schedule_id: String,
    seed_list: Value,
    link: Value,
    _seine: Seine,
}

/// With a caller's token, and the session that it has opened.
struct Caller<'a> {
    api: &'a Api,
    headers: String,
}

impl<'a> Caller<'a> {
    fn new(api: &'a Api, token: &str) -> Self {
        let signed_in = api.raw(&format!("GET /?token={token}"), "", "");
        let cookie = signed_in.header("set-cookie").unwrap_or_default().split(';').next().unwrap().to_owned();
        Self {
            api,
            headers: format!("Authorization: Bearer {token}\r\nCookie: {cookie}\r\nSec-Fetch-Site: same-origin\r\n"),
        }
    }

    fn call(&self, request: &str) -> Answer {
        self.api.raw(request, &self.headers, "")
    }

    fn send(&self, request: &str, more_headers: &str, body: &str) -> Answer {
        self.api.raw(request, &format!("{}{more_headers}", self.headers), body)
    }

    fn call_with(&self, request: &str, body: Value) -> Answer {
        self.send(request, "Content-Type: application/json\r\n", &body.to_string())
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn new_token(api: &Api, owner: &str, role: &str) -> String {
    api.user().run(&format!("tokens create --owner {owner} --role {role}")).exits(0).stdout.trim().to_owned()
}

impl Agency {
    fn new() -> Self {
        let site = Site::new(|request| match &*request.path {
            "/" => Reply::html(format!("<title>{MARK}</title><a href=/{MARK}>{MARK}</a>")),
            _ => Reply::status(404),
        });
        let seine = Seine::new().set("job.delay", "0").set("server.rate", "100000");
        let console = Console::serve(&seine);
        let api = &console.api;
        let token = new_token(api, "Ann", "write");
        let ann = Caller::new(api, &token);
        let options = json!({ "seeds": [site.url("/")], "name": MARK });
        let job = ann.send("POST /v1/jobs", "Idempotency-Key: first\r\n", &options.to_string()).created();
        let job_id = text(&api.finished(&job)["id"]);
        let schedule = json!({ "job": options, "every": "1d", "enabled": false });
        let schedule_id = text(&ann.call_with("POST /v1/schedules", schedule).is(201)["id"]);
        let urls = json!({ "urls": [site.url(&format!("/{MARK}"))] });
        let seed_list = ann.call_with("POST /v1/seed-lists", urls).is(201)["id"].clone();
        let link = ann.call(&format!("POST {job}/share")).is(201);
        Self { console, site, ann: token, job_id, schedule_id, seed_list, link, _seine: seine }
    }

    fn fill_in(&self, path: &str) -> String {
        path.replace("/schedules/{id}", &format!("/schedules/{}", self.schedule_id))
            .replace("{id}", &self.job_id)
            .replace("{link}", &text(&self.link["id"]))
            .replace("{name}", "links")
            .replace("{domain}", "DOMAIN")
            .replace("DOMAIN", &self.site.address().ip().to_string())
            .replace("URL", &self.site.url("/"))
    }

    /// Every operation of the OpenAPI document and every page of the console, aimed at what is Ann's.
    fn requests(&self) -> Vec<String> {
        let mut requests = Vec::new();
        for (path, item) in self.console.api.get("/v1/openapi.json")["paths"].as_object().unwrap() {
            let is_about_a_url = ["/why", "/screenshot", "/lighthouse"].iter().any(|ending| path.ends_with(ending));
            let query = if is_about_a_url { "?url=URL" } else { "" };
            let methods = item.as_object().unwrap().keys();
            requests.extend(methods.map(|method| format!("{} {path}{query}", method.to_uppercase())));
        }
        requests.extend(["GET /v1/jobs?owner=ann", "GET /v1/usage?owner=ann"].map(String::from));
        let pages: Vec<_> = JOB_PAGES.iter().chain(&BROWSER_FILES).map(|page| format!("/jobs/{{id}}{page}")).collect();
        for page in pages.iter().map(String::as_str).chain(OTHER_PAGES).chain(["/schedules/{id}"]) {
            requests.extend(["GET", "POST"].map(|method| format!("{method} {page}")));
        }
        requests.iter().map(|request| self.fill_in(request)).collect()
    }

    /// All that a request could change.
    fn state(&self) -> Value {
        let paths = ["/v1/jobs/{id}", "/v1/jobs/{id}/share", "/v1/schedules", "/v1/tokens"];
        let mut state = paths.map(|path| self.console.api.get(&self.fill_in(path))).to_vec();
        state.push(self.console.api.get(&self.fill_in("/v1/domains/DOMAIN"))["blocked"].clone());
        state.into()
    }

    /// An answer about Ann's job or schedule must be the one that is given for an id that nobody has.
    #[track_caller]
    fn assert_tells_nothing(&self, request: &str, ask: impl Fn(&str) -> Answer) {
        let answer = ask(request);
        assert!(answer.status < 500 && !answer.text.contains(MARK), "{request}: {answer:?}");
        for id in [&self.job_id, &self.schedule_id] {
            if !request.contains(id) {
                assert!(!answer.text.contains(id), "{request}: {answer:?}");
                continue;
            }
            let unused_id = format!("{}zzzz", &id[..id.len() - 4]);
            let usual = ask(&request.replace(id, &unused_id));
            assert!(answer.status >= 300, "{request}: {answer:?}");
            assert_eq!((answer.status, answer.text.replace(id, &unused_id)), (usual.status, usual.text), "{request}");
        }
    }
}

#[test]
fn another_owner_learns_and_changes_nothing_by_any_route_or_page() {
    let agency = Agency::new();
    let api = &agency.console.api;
    let ann = Caller::new(api, &agency.ann);
    let bob = Caller::new(api, &new_token(api, "bob", "write"));
    let before = agency.state();
    let requests = agency.requests();
    for request in &requests {
        for body in ["", "action=delete", "action=block", r#"{"enabled": true}"#] {
            agency.assert_tells_nothing(request, |request| bob.send(request, "", body));
        }
    }
    assert_eq!(agency.state(), before);

    // The same requests do reach the job for its owner, so they were well formed.
    for request in requests.iter().filter(|it| it.starts_with("GET") && it.contains(&agency.job_id)) {
        let answer = ann.call(request);
        let lacks_file = ["no screenshot", "was not audited"].iter().any(|words| answer.text.contains(words));
        assert!(answer.status == 200 || lacks_file || request.contains("changes"), "{request}: {answer:?}");
    }
    assert!(ann.call("GET /").text.contains(MARK));
    for request in ["GET /v1/pipeline", "GET /v1/tokens", "GET /v1/frontier", "POST /v1/domains/DOMAIN/block"] {
        ann.call(&agency.fill_in(request)).is_problem(403, "only the operator");
    }
}

#[test]
fn names_keys_seed_lists_earlier_jobs_and_secrets_are_each_owners_own() {
    let agency = Agency::new();
    let api = &agency.console.api;
    let ann = Caller::new(api, &agency.ann);
    let bob_token = new_token(api, "bob", "write");
    let bob = Caller::new(api, &bob_token);
    let seed = agency.site.url("/");
    bob.call(&format!("GET /v1/jobs/{MARK}")).is_problem(404, "no job");
    for (options, words) in [
        (json!({ "seed_lists": [agency.seed_list] }), "no seed list"),
        (json!({ "seeds": [seed], "since_job": agency.job_id }), "no job"),
        (json!({ "seeds": [seed], "since_job": MARK }), "no job"),
        (json!({ "seeds": [seed], "owner": "ann" }), "owner must be left out"),
    ] {
        bob.call_with("POST /v1/jobs", options).is_problem(400, words);
    }

    let same = json!({ "seeds": [seed], "name": MARK }).to_string();
    let bobs_job = bob.send("POST /v1/jobs", "Idempotency-Key: first\r\n", &same).created();
    assert!(!bobs_job.contains(&agency.job_id) && api.finished(&bobs_job)["options"]["owner"] == "bob");
    assert_eq!(ann.call(&format!("GET /v1/jobs/{MARK}")).is(200)["id"], agency.job_id);
    for query in [String::new(), format!("?against={}", agency.job_id)] {
        let changes = bob.call(&format!("GET {bobs_job}/reports/changes{query}"));
        assert!((400..500).contains(&changes.status) && changes.text.contains("no job"), "{changes:?}");
    }

    // The same command resumes a job that has not ended, but only one's own.
    let waiting = ann.call_with("POST /v1/jobs", json!({ "seeds": [seed], "delay": "1h" })).created();
    let as_bob = api.user().env("SEINE_TOKEN", &bob_token);
    as_bob.run(&format!("crawl --detach --delay 1h {seed}")).exits(0);
    assert!(!waiting.contains(&text(&as_bob.status("")["id"])));

    let operator = Caller::new(api, TOKEN);
    let [a, b, c] = [&ann, &bob, &operator].map(|caller| caller.call("GET /v1/webhooks/secret").is(200));
    assert!(a != b && b != c && a != c);
    assert_eq!(api.get("/v1/jobs")["jobs"].as_array().unwrap().len(), 4);
}

#[test]
fn an_owner_cannot_lead_the_operators_credentials_to_another_server() {
    let site = Site::on_localhost(|_| Reply::links(["/a"]));
    let seed = format!("http://localhost:{}/", site.address().port());
    let seine = Seine::new().set("job.delay", "0").set("job.user", "operator:hush");
    let api = Api::serve(&seine);
    let ann = Caller::new(&api, &new_token(&api, "ann", "write"));
    api.finished(&ann.call_with("POST /v1/jobs", json!({ "seeds": [seed] })).created());
    assert!(site.requests().iter().all(|request| request.header("authorization").is_none()));

    let options = json!({ "seeds": [seed], "owner": "ann" });
    let job = api.start(options.clone());
    api.finished(&job);
    let schedule = api.call_with("POST /v1/schedules", json!({ "job": options, "every": "1d", "enabled": false }));
    let edit = format!("PATCH {}", schedule.header("location").unwrap());
    let elsewhere = json!({ "resolve": ["localhost:127.0.0.2"] });
    for changes in [json!({ "seeds": ["http://127.0.0.2:1/"] }), elsewhere.clone(), json!({ "insecure": true })] {
        ann.call_with(&edit, json!({ "job": changes })).is_problem(400, "stored credentials");
    }
    let replay = json!({ "what": "links", "options": elsewhere });
    ann.call_with(&format!("POST {job}/replay"), replay).is_problem(400, "stored credentials");
    ann.call_with(&edit, json!({ "job": { "seeds": [format!("{seed}other")] } })).is(200);
    ann.call_with(&edit, json!({ "job": { "seeds": ["http://127.0.0.2:1/"], "user": null } })).is(200);
}

#[test]
fn a_share_link_shows_one_job_until_it_is_revoked_or_expires() {
    let agency = Agency::new();
    let api = &agency.console.api;
    let other_site = Site::tree(2, ms(0));
    let other =
        api.start(json!({ "seeds": [other_site.url("/")], "owner": "ann", "webhook": other_site.url("/hush") }));
    let other_id = text(&api.finished(&other)["id"]);
    let url = api.user().run(&format!("share {other_id}")).exits(0).stdout;
    let path = url.trim().strip_prefix(&api.url()).expect(&url);
    let secret = path.strip_prefix("/share/").unwrap();
    let before = agency.state();

    // It is neither a token nor a session.
    let holder = Caller { api, headers: format!("{}Cookie: seine={secret}\r\n", Caller::new(api, secret).headers) };
    for request in agency.requests() {
        agency.assert_tells_nothing(&request, |request| holder.call(request));
        assert!(holder.call(&request).status >= 300, "{request}");
    }
    for page in JOB_PAGES {
        let page = page.replace("URL", &other_site.url("/"));
        let answer = holder.call(&format!("GET {path}{page}"));
        let is_shared = !["/replay", "/share"].contains(&&*page);
        assert!((answer.status == 200) == is_shared && answer.header("set-cookie").is_none(), "{page}: {answer:?}");
        for hidden in [MARK, &agency.job_id, "hush", "action=\"/jobs", "href=\"/jobs"] {
            assert!(!answer.text.contains(hidden), "{page} has {hidden}: {answer:?}");
        }
        assert!(holder.send(&format!("POST {path}{page}"), "", "action=delete").status >= 400);
        let for_anns_job = format!("GET {}{page}", path.replace(&other_id, &agency.job_id));
        agency.assert_tells_nothing(&for_anns_job, |request| holder.call(request));
    }
    let compared = holder.call(&format!("GET {path}/reports/changes/download?format=csv&against={}", agency.job_id));
    assert!(compared.status >= 400 && !compared.text.contains(MARK));
    assert_eq!(agency.state(), before);

    api.user().run(&format!("share {other_id} --revoke all")).exits(0);
    assert!(holder.call(&format!("GET {path}")).words().contains("has been revoked"));
    assert!(holder.call(&format!("GET {}", text(&agency.link["path"]))).text.contains(MARK));
    let brief = api.call_with(&format!("POST {other}/share"), json!({ "expires_in": "1s" })).is(201);
    wait_until("it has expired", || holder.call(&format!("GET {}", text(&brief["path"]))).status == 404);
    let made = agency.console.post(&format!("/jobs/{other_id}/share"), "expires_in=30d");
    assert!(made.text.contains(&format!("/share/{other_id}.")), "{made:?}");
}

#[test]
fn a_read_token_changes_nothing_and_a_revoked_one_does_nothing() {
    let agency = Agency::new();
    let api = &agency.console.api;
    let token = api.call_with("POST /v1/tokens", json!({ "owner": "ann", "role": "read" })).is(201);
    let reader = Caller::new(api, &text(&token["token"]));
    let before = agency.state();
    for request in agency.requests().iter().filter(|request| !request.starts_with("GET")) {
        let answer = reader.call(request);
        assert!([403, 405].contains(&answer.status), "{request}: {answer:?}");
    }
    assert_eq!(agency.state(), before);
    assert!(["GET /v1/jobs", "GET /"].iter().all(|request| reader.call(request).text.contains(MARK)));
    reader.call("GET /v1/webhooks/secret").is_problem(403, "may only read");

    assert!(api.user().run("tokens").exits(0).stdout.contains(&text(&token["id"])));
    agency.console.submit("/tokens", &format!("action=revoke&id={}", text(&token["id"])));
    reader.call("GET /v1/jobs").is_problem(401, "Bearer");
    assert_eq!(reader.call("GET /").header("location"), Some("/sign-in"));
}

#[test]
fn redis_holds_no_token_and_each_token_has_its_own_rate() {
    let deployment = Deployment::new(Seine::new().set("server.rate", "1").set("server.burst", "5"));
    let api = Api::serve(&deployment.seine);
    let create = || deployment.seine.run("tokens create --owner ann").exits(0).stdout.trim().to_owned();
    let tokens = [create(), create()];
    let key = deployment.redis("keys *tokens");
    let stored = deployment.redis(&format!("hgetall {}", key.trim()));
    assert!(stored.contains("ann") && tokens.iter().all(|token| !stored.contains(&token[10..])), "{stored}");

    for token in &tokens {
        let caller = Caller::new(&api, token);
        let statuses = [(); 50].map(|()| caller.call("GET /v1/jobs").status);
        assert!(statuses[..5] == [200; 5] && statuses.contains(&429), "{statuses:?}");
    }
    api.get("/v1/jobs");
}
