//! Real applications that nobody here wrote, crawled beside `wget -r` and linkchecker.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;
use std::time::Instant;

use seine_model::url::split_origin;
use seine_testweb::{Reply, Site};
use serde_json::Value;
use tempfile::TempDir;

use crate::application::Application;
use crate::harness::*;

impl Application {
    /// Every URL that `wget -r` gets.
    fn found_by_wget(&self) -> BTreeSet<String> {
        let folder = TempDir::new().unwrap();
        let options = ["--recursive", "--level=inf", "--no-verbose", "--no-proxy", "--delete-after", &self.about.url];
        let log = Command::new("wget").args(options).current_dir(&folder).output().unwrap().stderr;
        let words = String::from_utf8(log).unwrap();
        words.split_whitespace().filter_map(|word| word.strip_prefix("URL:")).map(str::to_owned).collect()
    }

    /// The links that linkchecker finds broken, or lacking their anchors. It does not wait between its requests.
    fn broken_by_linkchecker(&self, requests_at_once: u32) -> BTreeSet<String> {
        let settings = "[checking]\nmaxrequestspersecond=100000\n[AnchorCheck]\n";
        std::fs::write(self.folder.path().join("linkcheckerrc"), settings).unwrap();
        // Started by root, it would become `nobody`, who may not be able to read its plugins.
        let as_a_user = if rustix::process::geteuid().is_root() { "unshare --map-user=1 --map-group=1" } else { "" };
        let mut command = Command::new("env");
        command.args(as_a_user.split_whitespace()).arg("linkchecker");
        command.args(["--config", "linkcheckerrc", "--check-extern", "--no-status", "--output", "csv"]);
        command.args(["--threads", &requests_at_once.to_string(), &self.about.url]);
        command.current_dir(&self.folder).env("HOME", self.folder.path()).env("no_proxy", "*");
        let table = Process::spawn(&mut command).finish().exits(1).stdout;
        // The line of a link to `#part` starts like a comment, but for the space.
        let table: String = table.split_inclusive('\n').filter(|line| !line.starts_with("# ")).collect();
        let mut reader = csv::ReaderBuilder::new().delimiter(b';').from_reader(table.as_bytes());
        let lines = reader.deserialize::<HashMap<String, String>>().map(Result::unwrap);
        let broken = lines.filter(|line| line["valid"] == "False" || line["warningstring"].contains("Anchor"));
        // For a link that redirects, `url` is where it ends.
        let page = |line: &HashMap<String, String>| seine_model::url::parse(&line["parentname"]).unwrap();
        broken.map(|line| page(&line).join(&line["urlname"]).unwrap().into()).collect()
    }

    /// The records of these Django applications.
    fn django_data(&self, applications: &str) -> Vec<Value> {
        let mut command = Command::new(std::env::var("TEST_PYTHON").unwrap());
        command.args(["-B", "manage.py", "dumpdata"]).args(applications.split(' ')).current_dir(&self.folder);
        serde_json::from_str(&Process::spawn(&mut command).finish().exits(0).stdout).unwrap()
    }
}

fn fetched(rows: &Rows) -> BTreeSet<String> {
    let with_content = rows.pages().filter(|row| row["status"] == 200);
    with_content.map(|row| row["url"].as_str().unwrap().to_owned()).collect()
}

fn as_a_new_user() -> Seine {
    Seine::new().set("job.sitemaps", "true")
}

#[test]
fn wordpress_is_crawled_whole_with_little_else() {
    let site = Application::start("wordpress", "127.2.0.1", &[]);
    let content = &site.about.content;
    assert!(content.len() > 90 && site.found_by_wget().is_superset(content));

    let seine = as_a_new_user();
    let rows = seine.crawl(&site.about.url);
    let pages = fetched(&rows);
    assert_eq!((Vec::from_iter(content.difference(&pages)), rows.warnings()), (vec![], String::new()));
    let others: Vec<_> = pages.difference(content).map(|url| split_origin(url).1).collect();
    assert_eq!(others, ["/comments/feed/", "/feed/"]);

    seine.run("export -o site.wacz").exits(0);
    let mut wacz = zip::ZipArchive::new(std::fs::File::open(seine.path("site.wacz")).unwrap()).unwrap();
    let lines = std::io::read_to_string(wacz.by_name("pages/pages.jsonl").unwrap()).unwrap();
    let url_in = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["url"].as_str().map(str::to_owned);
    let listed: BTreeSet<_> = lines.lines().filter_map(url_in).collect();
    assert_eq!(Vec::from_iter(listed.symmetric_difference(content)), [""; 0]);
}

#[test]
fn a_staging_site_warns_of_nofollow_and_the_advice_mends_it() {
    let site = Application::start("wordpress", "127.2.0.2", &["--staging"]);
    let seine = as_a_new_user();
    let rows = seine.crawl(&site.about.url);
    assert_eq!(
        (rows.warnings(), &rows.warning("nofollow")["url"]),
        ("nofollow".to_owned(), &site.about.url.as_str().into())
    );

    let rows = seine.crawl(&format!("--ignore-nofollow {}", site.about.url));
    assert!(fetched(&rows).is_superset(&site.about.content) && rows.warnings().is_empty(), "{}", rows.status);
}

#[test]
fn a_check_of_wordpress_finds_all_that_linkchecker_does_and_nothing_false() {
    let outside = Site::new(|request| {
        let reply = match (&*request.method, &*request.path) {
            ("HEAD", "/no-head") => Reply::status(405),
            (_, "/sound" | "/no-head") => Reply::html("<title>Sound</title>"),
            (_, "/to-sound") => Reply::redirect("/sound"),
            (_, "/to-gone") => Reply::redirect("/gone-too"),
            (_, "/error") => Reply::status(500),
            _ => Reply::status(404),
        };
        reply.header("linkchecker", "welcome")
    });
    let site = Application::start("wordpress", "127.2.0.5", &["--faults", &outside.url("")]);
    let own = |path: &str| format!("{}{path}", site.about.url);
    let planted = BTreeSet::from([
        (own("vanished-page/"), "link"),
        (own("wp-content/uploads/plan.pdf"), "link"),
        (own("about/#nowhere"), "fragment"),
        (own("links/#here"), "fragment"),
        (own("wp-content/uploads/shed.png"), "image"),
        (own("wp-content/uploads/map.js"), "script"),
        (own("wp-content/uploads/map.html"), "frame"),
        (own("wp-content/uploads/print.css"), "style"),
        (own("de/verweise/"), "hreflang"),
        (own("old-canonical/"), "canonical"),
        (outside.url("/gone"), "link"),
        (outside.url("/error"), "link"),
        (outside.url("/to-gone"), "link"),
        (outside.url("/gone.png"), "image"),
        ("http://127.2.0.250:1/".to_owned(), "link"),
    ]);

    // The retries wait as long as they do for a user, since the times are compared in docs/performance.md.
    let seine = as_a_new_user().set("politeness.backoff", "1s");
    let started = Instant::now();
    let line = format!("check --allow-private --delay 0 --concurrency 4 --format jsonl {}", site.about.url);
    let report = seine.run(&line).exits(3).stdout;
    let seines_time = started.elapsed();
    let lines: Vec<Value> = report.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let broken = lines.iter().filter(|line| line["result"] == "broken");
    let found = broken.map(|line| (line["linked_url"].as_str().unwrap().to_owned(), line["kind"].as_str().unwrap()));
    assert_eq!(found.collect::<BTreeSet<_>>(), planted);

    let started = Instant::now();
    let by_linkchecker = site.broken_by_linkchecker(4);
    println!("Seine took {seines_time:.1?}. linkchecker took {:.1?}.", started.elapsed());
    // It also takes the address for pingbacks for a link. That is sound, but answers only a POST.
    let expected = planted.into_iter().map(|(url, _)| url).chain([own("xmlrpc.php")]);
    assert_eq!(by_linkchecker, expected.collect());
}

#[test]
fn djangos_admin_is_crawled_whole_in_one_session_and_nothing_changes() {
    let site = Application::start("django", "127.2.0.6", &[]);
    let data = || {
        let mut records = site.django_data("auth admin");
        for record in &mut records {
            record["fields"].as_object_mut().unwrap().remove("last_login");
        }
        records
    };
    let before = data();
    let seine = as_a_new_user();
    let login = format!("--login-url {0}login/ --login-field username=ben {0} --login-field password=", site.about.url);
    let rows = seine.crawl(&format!("--ignore-nofollow --concurrency 2 {login}leeks-and-kale"));
    assert_eq!(Vec::from_iter(site.about.content.difference(&fetched(&rows))), [""; 0], "{}", rows.status);
    assert!(rows.warnings().is_empty() && rows.dropped("unsafe") >= 15, "{}", rows.status);
    assert_eq!(data(), before);
    let log = std::fs::read_to_string(&site.about.log).unwrap();
    assert!(log.matches("\"POST ").count() == 1 && !log.contains("/delete/") && !log.contains("/logout/"), "{log}");

    let [session] = &site.django_data("sessions")[..] else { panic!("there is not one session") };
    let cookie = format!("Cookie: sessionid={}", session["pk"].as_str().unwrap());
    let mut request = Command::new("wget");
    request.args(["--no-proxy", "-qO-", "--max-redirect", "0", "--header", &cookie, &site.about.url]);
    assert!(Process::spawn(&mut request).finish().exits(0).stdout.contains("Site administration"));

    seine
        .run(&format!("crawl --allow-private --delay 0 --again {login}wrong"))
        .exits(1)
        .says("password is probably wrong");
}

#[test]
fn cgit_warns_of_nofollow_and_without_that_gives_all_that_wget_finds() {
    let seine = as_a_new_user();
    let stock = Application::start("cgit", "127.2.0.3", &[]);
    assert_eq!(seine.crawl(&stock.about.url).warnings(), "nofollow");

    let open = Application::start("cgit", "127.2.0.4", &["--follow"]);
    let rows = seine.crawl(&format!("--assets --concurrency 2 {}", open.about.url));
    let got: BTreeSet<_> = rows.all.iter().map(|row| row["url"].as_str().unwrap().to_owned()).collect();
    assert!(got.is_superset(&open.about.content));
    // Only the images themselves, and their patches and feeds, are left out. Those count as dropped by `extension`.
    let is_no_page = |url: &String| {
        ["/plain/", "/patch/", "/atom/"].iter().any(|view| url.contains(view))
            && (url.contains(".jpg") || url.contains(".png"))
    };
    let missed: Vec<_> =
        open.found_by_wget().into_iter().filter(|url| !got.contains(url) && !is_no_page(url)).collect();
    assert_eq!(missed, [""; 0], "{}", rows.status);
}
