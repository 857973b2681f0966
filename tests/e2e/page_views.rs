//! `page_views`: what an analytics export does to the order of a crawl, and to its reports.

use seine_testweb::{Reply, Site};
use serde_json::{Value, json};

use crate::harness::*;

const EXPORT: &str =
    "# Pages and screens\n\nPage path,Users,Views\n/,3,50\n/b,1,\"9,999\"\n/gone,1,99\n(not set),1,1\n";

fn site() -> Site {
    Site::new(|request| match &*request.path {
        "/" => Reply::links(["/list"]),
        "/list" => Reply::links(["/a", "/gone", "/b"]),
        "/a" | "/b" => Reply::html("A page"),
        _ => Reply::status(404),
    })
}

fn lines(json_lines: &str) -> Vec<Value> {
    json_lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn views_raise_priorities_and_are_a_column_of_broken_and_slow() {
    let site = site();
    let seine = Seine::new().set("scheduler.visit_urls", "1");
    seine.write("views.csv", EXPORT);
    seine.run(&format!("crawl --allow-private --delay 400ms --page-views views.csv {}", site.url("/"))).exits(0);
    let rows = seine.rows("");
    let priorities = ["/", "/b", "/gone", "/a"].map(|path| rows.row(&site.url(path))["priority"].clone());
    // Views never lower a priority, so the seed and `/gone` keep theirs.
    assert_eq!(priorities, [1.0, 0.99, 0.81, 0.81]);
    assert_eq!(site.requests()[3].path, "/b");

    let broken = lines(&seine.run("report broken --format jsonl").exits(0).stdout);
    assert_eq!((&broken[0]["page_views"], &broken[0]["source_page_views"]), (&json!(99), &Value::Null));
    let slow = lines(&seine.run("report slow --format jsonl").exits(0).stdout);
    assert_eq!(slow.iter().find(|line| line["url"] == site.url("/b")).unwrap()["page_views"], 9999);
}

#[test]
fn a_server_gets_the_files_text_and_a_mistake_in_it_is_named() {
    let site = site();
    let seine = Seine::new().set("job.delay", "0");
    let api = Api::serve(&seine);
    let user = api.user();
    user.write("views.csv", EXPORT);
    user.run(&format!("crawl --page-views views.csv {}", site.url("/"))).exits(0);
    assert_eq!(user.rows("").row(&site.url("/b"))["priority"], 0.99);

    for (file, words) in
        [("page,views\n/a,5\n/b,many", "line 3 has `many`"), ("Title,Views\nHome,5", "no line with both")]
    {
        user.write("views.csv", file);
        user.run("crawl --page-views views.csv a.invalid").exits(2).says("views.csv").says(words);
        api.call_with("POST /v1/jobs", json!({ "seeds": ["a.invalid"], "page_views": file })).is_problem(400, words);
    }
}
