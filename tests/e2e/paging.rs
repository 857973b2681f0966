//! Only the first page of rows or of a report reads the job.

use std::fs;

use seine_testweb::Site;
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn later_pages_do_not_read_the_job_again() {
    let site = Site::tree(30, ms(0));
    let seine = Seine::new();
    let api = Api::serve(&seine);
    let job = api.start(json!({"seeds": [site.url("/")], "delay": "0s"}));
    api.finished(&job);
    let lists = [("rows?limit=7", 31), ("rows?limit=7&kind=page", 30), ("reports/slow?limit=7", 30)];
    let first_pages = lists.map(|(list, _)| api.get(&format!("{job}/{list}")));

    // Whoever reads these files from now on fails.
    let folder = seine.path(&format!("seine-data/archive/{}/rows", job.strip_prefix("/v1/").unwrap()));
    for file in fs::read_dir(&folder).unwrap() {
        fs::write(file.unwrap().path(), "damaged").unwrap();
    }
    for ((list, count), mut page) in lists.into_iter().zip(first_pages) {
        let mut rows: Vec<Value> = page["rows"].as_array().unwrap().clone();
        while let Some(cursor) = page["next_cursor"].as_str() {
            page = api.get(&format!("{job}/{list}&cursor={cursor}"));
            rows.extend(page["rows"].as_array().unwrap().clone());
        }
        rows.dedup();
        assert_eq!(rows.len(), count, "{list}");
    }

    // A new file, such as a replay's, is noticed.
    fs::write(folder.join("new.jsonl.gz"), "damaged").unwrap();
    assert!(api.call(&format!("GET {job}/rows?limit=7")).text.contains("is damaged"));
}
