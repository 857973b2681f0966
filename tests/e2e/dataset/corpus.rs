//! Choosing rows and columns, leaving out copies, and writing shards or Markdown files.

use std::fs;
use std::io::Read;

use seine_testweb::{Reply, Site};
use serde_json::json;

use super::{json_lines, paths_in, story};
use crate::harness::*;

const GERMAN: &str =
    "Der Zug fährt heute nicht, weil auf der Strecke wie so oft gebaut wird und niemand weiß, wie lange noch.";
const STEERING: &str = "/%2e%2e%2f..%2f.git/con?a=/../b";
const PAGES: [&str; 8] = ["/story", "/story?print", "/updated", "/other", "/de", "/hidden", STEERING, "/missing"];

fn site() -> Site {
    Site::new(|request| {
        let page =
            |text: &str| Reply::html(format!("<html lang=en><nav>{}</nav><p class=a>{text}", request.path.len()));
        match request.path.as_str() {
            "/" => Reply::links(PAGES),
            "/story" | "/story?print" => page(&format!("{} on Monday", story(1, 600))),
            "/updated" => page(&format!("{} on Friday", story(1, 600))),
            "/other" => page(&story(2, 600)),
            "/de" => page(GERMAN),
            "/hidden" => page(&story(3, 600)).header("x-robots-tag", "noindex"),
            STEERING => Reply::html("<title>a\"\n---\nb: c</title><p class=a>=1+1"),
            _ => Reply::status(404),
        }
    })
}

#[test]
fn rows_and_columns_are_chosen_alike_from_the_archive_and_from_a_server() {
    let site = site();
    let host = Seine::new();
    host.crawl(&site.url("/"));
    let near_duplicates = |seine: &Seine| {
        let lines = json_lines(&seine.run("report near-duplicates --format jsonl").exits(0).stdout);
        json!(Vec::from_iter(lines.iter().map(|line| [&line["url"], &line["duplicate_of"]])))
    };
    let pairs = json!(["/story?print", "/updated"].map(|path| [site.url(path), site.url("/story")]));
    assert_eq!(near_duplicates(&host), pairs);
    host.run("export --min-words 5").exits(0).says("crawled without --extract");
    host.run("export --format markdown -o none").exits(1).says("no row of this export has text");

    host.run("replay pages --extract markdown --field a=.a").exits(0);
    host.run("export --unique").exits(0).says("Left out 2 duplicates");
    let api = Api::serve(&host);
    for seine in [&host, &api.user()] {
        let long = |flags: &str| paths_in(seine.run(&format!("export --min-words 100 {flags}")));
        assert_eq!(long(""), ["/hidden", "/other", "/story", "/story?print", "/updated"]);
        assert_eq!(long("--unique=exact"), ["/hidden", "/other", "/story", "/updated"]);
        assert_eq!(long("--unique --indexable"), ["/other", "/story"]);
        assert_eq!(long("--unique --url /updated"), ["/updated"]);
        assert_eq!(near_duplicates(seine), pairs);

        let german = "export --language DE --url /de --columns url,fields.a --columns words";
        let expected = format!("{{\"url\":\"{}\",\"fields.a\":\"{GERMAN}\",\"words\":20}}\n", site.url("/de"));
        assert_eq!(seine.run(german).exits(0).stdout, expected);
        assert_eq!(paths_in(seine.run("export --language en --url /de")), [""; 0]);
        assert_eq!(
            seine.run("export --format csv --url *.git* --columns fields.a,opt_outs").exits(0).stdout,
            "fields.a,opt_outs\n'=1+1,\n"
        );
    }
    for (flags, words) in [
        ("--columns url,txt", "a row has no `txt`"),
        ("--columns url -o a.wacz", "not for wacz"),
        ("--language german", "two letters"),
        ("--shard-size 100 -o a.jsonl", "not a number of rows"),
        ("--format markdown", "-o FOLDER"),
        ("--format markdown -o seine-data", "not an empty folder"),
    ] {
        host.run(&format!("export {flags}")).exits(2).says(words);
    }
}

#[test]
fn shards_and_markdown_files_hold_every_page() {
    let site = site();
    let host = Seine::new();
    let rows = host.crawl(&format!("{} --extract markdown", site.url("/")));
    let api = Api::serve(&host);
    for seine in [&host, &api.user()] {
        seine.run("export -o rows.v1.jsonl.zst --shard-size 10kB").exits(0).says("from rows.v1-00000.jsonl.zst on");
        let shards =
            (0..).map_while(|number| fs::File::open(seine.path(&format!("rows.v1-{number:05}.jsonl.zst"))).ok());
        let shards: Vec<_> = shards.map(|file| String::from_utf8(zstd::decode_all(file).unwrap()).unwrap()).collect();
        assert!(shards.len() >= 3 && shards.iter().all(|shard| shard.len() < 20_000), "{}", shards.len());
        assert_eq!(json_lines(&shards.concat()), rows.all);
        seine.run("export -o rows.v1.jsonl.zst --shard-size 1MB").exits(2).says("remove the old shards");

        seine.run("export --format markdown -o pages").exits(0).says("Wrote 8 files to pages");
        let folder = seine.path("pages").join(site.address().to_string().replace(':', "-"));
        assert_eq!(fs::read_dir(seine.path("pages")).unwrap().count(), 1);
        let files: Vec<_> =
            fs::read_dir(folder).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        assert_eq!(files.len(), 8);
        let start = format!("---\nurl: \"{}\"\ntitle: \"a\\\" --- b: c\"\n", site.url(STEERING));
        assert!(files.iter().any(|file| file.starts_with(&start) && file.ends_with("\n---\n\n=1+1\n")), "{files:?}");
    }

    let zip = format!("{}/v1/jobs/{}/export?format=markdown", api.url(), rows.status["id"].as_str().unwrap());
    let mut wget = std::process::Command::new("wget");
    wget.args(["-q", "--no-proxy", "--header", &format!("Authorization: Bearer {TOKEN}"), "-O"])
        .arg(host.path("a.zip"))
        .arg(zip);
    Process::spawn(&mut wget).finish().exits(0);
    let mut zip = zip::ZipArchive::new(fs::File::open(host.path("a.zip")).unwrap()).unwrap();
    assert_eq!(zip.len(), 8);
    let mut first = zip.by_index(0).unwrap();
    let mut content = String::new();
    first.read_to_string(&mut content).unwrap();
    assert_eq!(content, fs::read_to_string(host.path("pages").join(first.enclosed_name().unwrap())).unwrap());
}
