//! Seed files as other programs export them, and seeds that are very long.

use seine_testweb::{Reply, Site};

use crate::harness::*;

#[test]
fn the_urls_cell_is_crawled_whatever_the_heading_and_the_priority() {
    let site = Site::new(|_| Reply::html("page"));
    let seine = Seine::new();
    let files = [
        "uri,type\nSITE/1,html\n",
        "Title;Page URL;Image URL\nHome;SITE/2;SITE/logo\n",
        "Adresse,Typ\nSITE/3,html\n",
        "SITE/4,html\nSITE/5,pdf\n",
        "url,priority\nSITE/6,n/a\nSITE/7,0.5\nSITE/8,80%\n",
        "SITE/map?at=1,2\nSITE/wiki/Paris,_Texas\n",
        "SITE/9\nSITE/a,b\n",
    ];
    let mut line = "crawl --allow-private --delay 0 --no-follow-links".to_owned();
    for (number, file) in files.iter().enumerate() {
        seine.write(&format!("{number}.csv"), file.replace("SITE", &site.url("")));
        line += &format!(" --seeds {number}.csv");
    }
    let crawl = seine.run(&line).exits(0).says("3.csv: the file is read as a table of 2 columns");
    let crawl = crawl.says("4.csv line 2: giving priority 1").says("4.csv line 4: giving priority 1");
    assert!(!crawl.stderr.contains("skipping"), "{}", crawl.stderr);
    assert_eq!(site.pages().join(" "), "/1 /2 /3 /4 /5 /6 /7 /8 /9 /a,b /map?at=1,2 /wiki/Paris,_Texas");
    let rows = seine.rows("");
    assert_eq!(rows.row(&site.url("/6"))["priority"], 1.0);
    assert_eq!(rows.row(&site.url("/7"))["priority"], 0.5);
}

#[test]
fn a_thousand_long_seeds_are_all_crawled() {
    let site = Site::new(|_| Reply::html("page"));
    let seine = Seine::new();
    let mut seeds = String::new();
    for length in [1130, 2000] {
        for number in 0..1000 {
            seeds += &format!("{:x<length$}\n", site.url(&format!("/{number}-")));
        }
    }
    seine.write("seeds.txt", seeds);
    let rows = seine.crawl("--seeds seeds.txt --concurrency 4");
    assert_eq!((site.pages().len(), rows.paths().len()), (2000, 2000));
}
