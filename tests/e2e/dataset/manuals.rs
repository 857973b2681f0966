//! Real manuals keep all their text, and real dataset tools read all their pages.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use seine_testweb::Site;
use serde_json::{Value, json};

use crate::harness::*;

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn python(seine: &Seine, script: &str, arguments: &[&str]) -> Value {
    let mut command = Command::new(variable("DATASET_PYTHON"));
    command.arg(project().join("tests/dataset").join(script)).args(arguments).current_dir(seine.path(""));
    command.envs(["HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "PYTHONDONTWRITEBYTECODE"].map(|name| (name, "1")));
    serde_json::from_str(&Process::spawn(command.env("HF_HOME", seine.path("hf"))).finish().exits(0).stdout).unwrap()
}

/// `content` is an XPath. `least` has the pages, the paragraphs and headings, and the tables that there must be.
fn crawl_and_check(folder: &Path, content: &str, least: [u64; 3]) {
    let site = Site::folder(folder.to_owned());
    let seine = Seine::new();
    let rows = seine.crawl(&format!("{} --concurrency 4 --extract markdown --exclude /_*", site.url("/index.html")));
    seine.run("export --kind page -o rows.jsonl").exits(0);
    let checked = python(&seine, "whole_text.py", &["rows.jsonl", folder.to_str().unwrap(), content]);
    println!("{checked}");
    assert_eq!(checked["lost"], json!([]));
    for (name, least) in ["pages", "blocks", "tables"].into_iter().zip(least) {
        assert!(checked[name].as_u64().unwrap() >= least, "{checked}");
    }

    seine.run("export --kind page --status 200 -o rows.parquet --shard-size 2MB").exits(0);
    let warcs = rows.archive.join(format!("jobs/{}/warc", rows.status["id"].as_str().unwrap()));
    let read = python(&seine, "read_with_tools.py", &["rows-*.parquet", warcs.to_str().unwrap()]);
    let pages = rows.pages().filter(|row| row["status"] == 200).map(|row| row["url"].as_str().unwrap());
    let pages: BTreeSet<&str> = pages.filter(|url| url.ends_with(".html")).collect();
    for tool in ["duckdb", "datasets", "datatrove"] {
        let urls: BTreeSet<&str> = read[tool].as_array().unwrap().iter().map(|url| url.as_str().unwrap()).collect();
        assert_eq!(Vec::from_iter(pages.difference(&urls)), [&""; 0], "{tool}");
    }
}

#[test]
fn postgresqls_manual() {
    crawl_and_check(
        &variable("POSTGRESQL_MANUAL"),
        "/html/body/div[not(starts-with(@class, 'nav'))]",
        [1000, 40_000, 400],
    );
}

#[test]
fn pythons_manual() {
    crawl_and_check(&variable("PYTHON_MANUAL"), "//div[@role = 'main']", [500, 60_000, 250]);
}

/// The book is Seine's own manual.
#[test]
fn an_mdbook() {
    let book = Seine::new();
    fs::create_dir(book.path("src")).unwrap();
    let mut summary = String::new();
    for folder in ["docs", "docs/guides"] {
        for file in fs::read_dir(project().join(folder)).unwrap().map(|file| file.unwrap().path()) {
            let name = file.file_name().unwrap().to_str().unwrap();
            if name.ends_with(".md") {
                fs::copy(&file, book.path("src").join(name)).unwrap();
                summary += &format!("- [{name}]({name})\n");
            }
        }
    }
    book.write("src/SUMMARY.md", summary);
    book.write("book.toml", "[book]\ntitle = 'Seine'\n");
    Process::spawn(Command::new("mdbook").arg("build").arg(book.path(""))).finish().exits(0);
    crawl_and_check(&book.path("book"), "//main", [30, 800, 50]);
}
