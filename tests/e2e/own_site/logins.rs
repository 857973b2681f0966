//! Basic auth, cookie files and login forms, and that their secrets stay secret.

use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use flate2::read::MultiGzDecoder;
use seine_testweb::{Reply, Request, Site};
use serde_json::json;

use crate::harness::*;

const CRAWL: &str = "crawl --allow-private --delay 0";
const PAGES: usize = 12;
const FORM: &str = "<form action=/search><input name=q></form>\
    <form method=post><input type=hidden name=token value=t1><input name=name><input type=password name=pass></form>";

struct Session {
    /// Its cookie's value ends with this.
    number: usize,
    requests_left: usize,
}

/// A tree of pages behind a form. A session is open at the start, and each lasts for this many requests.
fn members_site(requests_a_session: usize) -> Site {
    let session = Mutex::new(Session { number: 0, requests_left: requests_a_session });
    Site::new(move |request| {
        let mut session = session.lock().unwrap();
        let has_session = has_cookie(request, &format!("id=hush{}", session.number)) && session.requests_left > 0;
        match (&*request.method, &*request.path) {
            (_, "/robots.txt") => Reply::status(404),
            ("POST", "/login") if request.body == b"token=t1&name=ann&pass=hush" && has_cookie(request, "form=t1") => {
                *session = Session { number: session.number + 1, requests_left: requests_a_session };
                redirect("/welcome").header("set-cookie", format!("id=hush{}; HttpOnly", session.number))
            }
            (_, "/login") => Reply::html(FORM).header("set-cookie", "form=t1"),
            _ if !has_session => redirect("/login"),
            (_, "/welcome") => Reply::html("Welcome"),
            (_, path) => {
                session.requests_left -= 1;
                let mut page = Reply::tree(path, PAGES).header("set-cookie", format!("id=hush{}", session.number));
                page.body.extend(b"<a href=/logout></a><a href=/1/delete></a><a href=/1?_wpnonce=7></a>");
                page
            }
        }
    })
}

fn redirect(path: &str) -> Reply {
    Reply::redirect(path).with_status(302)
}

fn has_cookie(request: &Request, pair: &str) -> bool {
    request.header("cookie").is_some_and(|cookies| cookies.split("; ").any(|cookie| cookie == pair))
}

fn login_flags(site: &Site, password: &str) -> String {
    format!("--login-url {} --login-field name=ann --login-field pass={password} {}", site.url("/login"), site.url("/"))
}

fn posts(site: &Site) -> usize {
    site.requests().iter().filter(|request| request.method == "POST").count()
}

fn cookie_line(site: &Site, value: &str) -> String {
    format!("#HttpOnly_{}\tFALSE\t/\tFALSE\t0\tid\t{value}\n", site.address().ip())
}

/// In the logs, the archive, or what `status` prints.
#[track_caller]
fn assert_nowhere(secret: &str, seine: &Seine) {
    fn search(folder: &Path, secret: &str) -> usize {
        let search_entry = |path: &Path| {
            if path.is_dir() {
                return search(path, secret);
            }
            let mut bytes = std::fs::read(path).unwrap();
            if path.extension().is_some_and(|extension| extension == "gz") {
                MultiGzDecoder::new(&*std::mem::take(&mut bytes)).read_to_end(&mut bytes).unwrap();
            }
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{} has the secret", path.display());
            1
        };
        std::fs::read_dir(folder).unwrap().map(|entry| search_entry(&entry.unwrap().path())).sum()
    }
    for folder in ["seine-data/logs", "seine-data/archive"] {
        assert!(search(&seine.path(folder), secret) > 1);
    }
    assert!(!seine.status("").to_string().contains(secret));
}

fn assert_whole(rows: &Rows) {
    assert_eq!(rows.paths(), tree_paths(PAGES));
    assert!(rows.pages().all(|row| row["status"] == 200) && rows.warnings().is_empty(), "{:#?}", rows.all);
}

#[test]
fn a_form_is_submitted_once_and_links_that_log_out_or_change_something_are_left() {
    let site = members_site(usize::MAX);
    let seine = Seine::new().set("log.level", "debug");
    let rows = seine.crawl(&login_flags(&site, "hush"));
    assert_whole(&rows);
    assert_eq!((posts(&site), site.pages().len()), (1, PAGES + 3), "{:?}", site.pages());
    assert!(rows.dropped("unsafe") >= 3);
    assert!(seine.run(&format!("why {}", site.url("/logout"))).stdout.contains("unsafe"));
    assert!(rows.record(&site.url("/")).heads.to_lowercase().contains("set-cookie:"));
    assert_nowhere("hush", &seine);

    let rows = seine.crawl(&format!("--follow-unsafe-links {}", login_flags(&site, "hush")));
    assert!(rows.paths().contains(&"/logout".to_owned()));

    // The next job has none of that session.
    seine.run(&format!("{CRAWL} {}", site.url("/2")));
    assert_eq!(seine.rows("").row(&site.url("/2"))["status"], 302);
}

#[test]
fn a_lost_session_logs_in_again_and_no_page_is_the_form() {
    let site = members_site(5);
    assert_whole(&Seine::new().crawl(&login_flags(&site, "hush")));
    assert_eq!(posts(&site), 3);
}

#[test]
fn a_wrong_password_or_field_is_tried_once_and_named() {
    let site = members_site(usize::MAX);
    let seine = Seine::new();
    let refused = seine.run(&format!("{CRAWL} {} {}", login_flags(&site, "hush-not"), site.url("/1"))).exits(1);
    assert!(!refused.says("the name or the password is probably wrong").stderr.contains("hush"));
    assert_eq!((posts(&site), &seine.status("")["state"]), (1, &json!("failed")));
    assert_nowhere("hush", &seine);

    let flags = login_flags(&site, "hush");
    seine
        .run(&format!("{CRAWL} {}", flags.replace("pass=", "pwd=")))
        .exits(1)
        .says("no field `pwd`, only `name`, `pass`");
    seine
        .run(&format!("{CRAWL} {}", flags.replace("/login ", "/robots.txt ")))
        .exits(1)
        .says("answers with status 404");
    seine.run(&format!("{CRAWL} --login-field a=b {}", site.url("/"))).exits(2).says("needs login_url");
}

#[test]
fn a_password_that_is_refused_without_a_sign_is_not_sent_for_every_page() {
    let site = Site::new(|request| match (&*request.method, &*request.path) {
        (_, "/robots.txt") => Reply::status(404),
        ("POST", _) => Reply::html("That was wrong."),
        (_, "/login") => Reply::html(FORM),
        (_, "/") => Reply::links((1..9).map(|number| format!("/{number}"))),
        _ => redirect("/login"),
    });
    let seine = Seine::new();
    let flags = login_flags(&site, "wrong");
    assert_eq!((seine.crawl(&flags).warnings(), posts(&site)), ("login_required".to_owned(), 3));
    // With a seed that is not public.
    seine.run(&format!("{CRAWL} {flags}1")).exits(1).says("still asks for one");
    assert_eq!(posts(&site), 5);
}

#[test]
fn a_form_in_place_of_every_page_ends_a_cookies_session_and_one_on_a_single_page_does_not() {
    let site_for = |session_ends: bool| {
        let has_ended = Mutex::new(false);
        Site::new(move |request| {
            let mut has_ended = has_ended.lock().unwrap();
            *has_ended |= session_ends && request.path == "/3";
            if *has_ended || request.path == "/11" { Reply::html(FORM) } else { Reply::tree(&request.path, PAGES) }
        })
    };
    let seine = Seine::new();
    let site = site_for(false);
    assert_whole(&seine.crawl(&format!("--header Cookie:id=hush {}", site.url("/"))));
    let site = site_for(true);
    seine.run(&format!("{CRAWL} --header Cookie:id=hush {}", site.url("/"))).exits(1).says("the session has ended");
    assert_eq!(seine.rows("").verdict(&site.url("/3")), ("failed", "logged_out"));
}

#[test]
fn a_cookie_files_session_that_ends_stops_the_job_and_a_new_file_finishes_it() {
    let site = members_site(7);
    let seine = Seine::new();
    let other_site = "example.com\tTRUE\t/\tFALSE\t0\tother\thush\n";
    seine.write("cookies.txt", format!("# Netscape HTTP Cookie File\n{other_site}{}", cookie_line(&site, "hush0")));
    seine.run(&format!("{CRAWL} --cookie-file cookies.txt {}", site.url("/"))).exits(1).says("the session has ended");
    let rows = seine.rows("");
    assert_eq!(rows.paths().len(), 7);
    rows.warning("logged_out");
    assert!(site.requests().iter().all(|request| !has_cookie(request, "other=hush")));

    // The user logs in again, as with a browser.
    let mut login = std::process::Command::new("wget");
    login.args(["--no-proxy", "-qO-", "--header", "Cookie: form=t1", "--post-data", "token=t1&name=ann&pass=hush"]);
    login.args(["--max-redirect", "0", "--keep-session-cookies", "--save-cookies", "cookies.txt", &site.url("/login")]);
    login.current_dir(seine.path("")).output().unwrap();
    let job = rows.status["id"].as_str().unwrap();
    seine.run(&format!("jobs retry --allow-private --cookie-file cookies.txt {job}")).exits(0);
    assert_eq!(seine.run("export --kind page --status 200").exits(0).stdout.lines().count(), PAGES);
    assert_nowhere("hush", &seine);
}

#[test]
fn a_cookie_file_that_cannot_be_used_says_why() {
    let seine = Seine::new();
    for (file, words) in [
        ("id=hush", "line 1 is no cookie"),
        ("[{\"name\": \"id\", \"value\": \"hush\"}]", "it is JSON"),
        ("b.invalid\tFALSE\t/\tFALSE\t0\tid\thush", "no cookie for a.invalid"),
        ("a.invalid\tFALSE\t/\tFALSE\t1000\tid\thush", "have all expired"),
    ] {
        seine.write("cookies.txt", file);
        assert!(!seine.run("crawl --cookie-file cookies.txt a.invalid").exits(2).says(words).stderr.contains("hush"));
    }
    seine.run("crawl --cookie-file none.txt a.invalid").exits(2).says("none.txt: No such file");
}

#[test]
fn basic_auth_and_a_user_agent_go_to_the_seeds_and_the_password_to_nobody_else() {
    const ANN_HUSH: &str = "YW5uOmh1c2g=";
    let outside = Site::new(|_| Reply::status(404));
    let outside_url = outside.url("/");
    let site = Site::new(move |request| match (request.header("authorization"), &*request.path) {
        (given, _) if given != Some(&format!("Basic {ANN_HUSH}")) => Reply::status(401),
        (_, "/robots.txt") => Reply::text("User-agent: *\nDisallow: /drafts"),
        (_, "/away") => Reply::redirect(&outside_url),
        _ => Reply::links(["/a", "/away", "/drafts"]),
    });
    let seine = Seine::new().set("log.level", "debug");
    seine.run(&format!("{CRAWL} --user ann:wrong {}", site.url("/"))).says("password");

    // The robots.txt of the first job was a 401, which allows all.
    let rows = seine.crawl(&format!("--check-links --user ann:hush --user-agent Staging/1 {}", site.url("/")));
    assert_eq!(
        (rows.paths(), rows.verdict(&site.url("/drafts")).0),
        (["/", "/a", "/away"].map(String::from).into(), "refused")
    );
    let agent = site.requests_for("/a")[0].header("user-agent").unwrap().to_owned();
    assert!(agent.starts_with("Staging/1 ") && agent.to_lowercase().contains("seine"), "{agent}");
    assert!(!outside.pages().is_empty() && outside.requests().iter().all(|it| it.header("authorization").is_none()));
    for secret in ["hush", ANN_HUSH] {
        assert_nowhere(secret, &seine);
    }
}

#[test]
fn the_api_and_the_console_take_a_login_and_never_show_it() {
    let site = members_site(usize::MAX);
    let seine = Seine::new().set("job.delay", "0");
    let console @ Console { api, .. } = &Console::serve(&seine);
    let by_cookie = api.start(json!({ "seeds": [site.url("/")], "cookie_file": cookie_line(&site, "hush0") }));
    api.finished(&by_cookie);
    let form =
        format!("seeds={}&login_url={}&login_fields=name%3Dann%0Apass%3Dhush", site.url("/"), site.url("/login"));
    let page = console.submit("/jobs", &form);
    for job in [by_cookie, format!("/v1{page}")] {
        let status = api.finished(&job);
        assert_eq!((&status["counts"]["pages"], &status["has_credentials"]), (&json!(PAGES), &json!(true)));
        assert!(!status.to_string().contains("hush"));
    }
    assert!(!console.get(&page).text.contains("hush") && !api.server.stderr().contains("hush"));
}
