//! `seine report changes --by text`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Reply, Site};
use serde_json::json;

use super::report;
use crate::harness::*;

const SENTENCE: &str = "This paragraph is long enough to be taken for the content of its page, and it stays as it is.";

#[test]
fn only_changes_of_text_are_listed_with_their_diff_and_the_newly_broken_links() {
    let is_later = Arc::new(AtomicBool::new(false));
    let clock = is_later.clone();
    let site = Site::new(move |request| {
        let is_later = clock.load(Ordering::Relaxed);
        let either = |before, after| if is_later { after } else { before };
        let page = |title: &str, html: &str| {
            let token = fastrand::u64(..);
            Reply::html(format!("<title>{title}</title><img src=/count?{token}><main><p>{SENTENCE}</p>{html}</main>"))
        };
        match &*request.path {
            "/" => Reply::links(["/same", "/edited", "/renamed", "/notes", "/data", "/removed", "/never"]),
            "/same" => page("Same", "<a href=/removed>A link</a>"),
            "/edited" => page("Edited", either("<p>It costs 5.</p>", "<p>It costs &lt;7&gt;.</p><a href=/never></a>")),
            "/renamed" => page(either("Before", "After"), ""),
            "/notes" => Reply::text(either("one\ntwo", "one\r\n\x1b[2Jthree")),
            "/data" => Reply::bytes("application/json", either("1", "2")),
            "/removed" if !is_later => page("Removed", ""),
            _ => Reply::status(404),
        }
    });
    let seine = Seine::new();
    seine.crawl(&site.url("/"));
    seine.crawl(&format!("--again {}", site.url("/")));
    assert_eq!(report(&seine, &site, "changes", "url").as_array().unwrap().len(), 4);
    seine.run("report changes --by text --fail-on-findings").exits(0);

    is_later.store(true, Ordering::Relaxed);
    seine.crawl(&format!("--name later {}", site.url("/")));
    let expected = json!([
        ["changed", "/data", 200, 200, null, null],
        ["changed", "/edited", 200, 200, null, "- It costs 5.\n+ It costs <7>."],
        ["changed", "/notes", 200, 200, null, "- two\n+ \x1b[2Jthree"],
        ["changed", "/renamed", 200, 200, null, "- Before\n+ After"],
        ["gone", "/removed", 404, 200, null, null],
        ["newly_broken", "/never", 404, 404, "/edited", null],
        ["newly_broken", "/removed", 404, 200, "/", null],
        ["newly_broken", "/removed", 404, 200, "/same", null],
    ]);
    let columns = "change url status previous_status source_url diff";
    assert_eq!(report(&seine, &site, "changes --by text", columns), expected);
    let table = seine.run("report changes --by text").exits(0).stdout;
    assert!(table.contains("\n    - Before\n    + After\n") && !table.contains('\x1b'), "{table}");
    seine.run("report slow --by text").exits(2).says("`by` is only for the report `changes`");

    let console = Console::serve(&seine);
    assert_eq!(report(&console.api.user(), &site, "changes --by text", columns), expected);
    console.shows("/jobs/later/reports/changes?by=text", &["- Before + After", "newly_broken"]);
}
