//! `seine get` and `seine extract`.

use std::fs::{self, File};

use seine_testweb::{Reply, Site};
use serde_json::json;

use super::json_lines;
use crate::harness::*;

const PAGE: &str = "<title>T</title><nav>Menu</nav><h1>Café</h1><p>See <a href=other>this</a>.";

#[test]
fn get_prints_one_page_and_leaves_nothing() {
    let site = Site::new(|request| match request.path.as_str() {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/old" => Reply::redirect("/dir/page"),
        "/dir/page" => Reply::html(PAGE),
        "/shell" => Reply::html("<div id=app></div><script src=app.js></script>"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let temporary = seine.path("tmp");
    fs::create_dir(&temporary).unwrap();
    let seine = seine.env("TMPDIR", temporary.to_str().unwrap());
    let get = |rest: &str| seine.run(&format!("get --allow-private {}", site.url(rest)));

    let got = get("/old").exits(0);
    assert_eq!(
        (got.stdout, got.stderr),
        (format!("# Café\n\nSee [this]({}).\n", site.url("/dir/other")), String::new())
    );
    assert_eq!(site.pages(), ["/.well-known/tdmrep.json", "/dir/page", "/old"]);
    assert_eq!(get("/dir/page --extract text --select p").exits(0).stdout, "See this.\n");
    let with_field = get("/dir/page --field name=h1").exits(0).stdout;
    assert!(with_field.starts_with("---\nfields: {\"name\":\"Café\"}\n---\n\n# Café"), "{with_field}");
    assert_eq!(json_lines(&get("/dir/page --json").exits(0).stdout)[0]["words"], 3);
    get("/missing").exits(1).says("status 404");
    get("/private").exits(1).says("Disallow: /private");
    get("/shell").exits(1).says("--render");
    seine.run(&format!("get {}", site.url("/dir/page"))).exits(1).says("--allow-private");
    assert_eq!((fs::read_dir(seine.path("")).unwrap().count(), fs::read_dir(temporary).unwrap().count()), (1, 0));
}

#[test]
fn extract_reads_files_as_people_save_them_and_standard_input() {
    let seine = Seine::new();
    let expected = "# Café\n\nSee [this](other).\n";
    let utf_16: Vec<u8> = format!("\u{feff}{PAGE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1: Vec<u8> = format!("<meta charset=iso-8859-1>{PAGE}").chars().map(|letter| letter as u8).collect();
    let saved_as_utf_8 = format!("<meta charset=iso-8859-1>\r\n{PAGE}\r\n").into_bytes();
    for file in [PAGE.into(), format!("\u{feff}{PAGE}").into_bytes(), utf_16, latin_1, saved_as_utf_8] {
        seine.write("page.html", file);
        assert_eq!(seine.run("extract page.html").exits(0).stdout, expected);
    }
    let piped =
        seine.command("seine").arg("extract").stdin(File::open(seine.path("page.html")).unwrap()).output().unwrap();
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), expected);

    seine.write("empty.html", "");
    let rows =
        json_lines(&seine.run("extract page.html empty.html --json --url a.test/b/ --url a.test").exits(0).stdout);
    assert_eq!(
        json!([rows[0]["text"], rows[0]["title"]]),
        json!(["# Café\n\nSee [this](https://a.test/b/other).", "T"])
    );
    assert_eq!(rows[1]["reason"], "no_text: no main content was found in the page");
    seine.run("extract empty.html").exits(1).says("no_text");
    seine.run("extract missing.html").exits(2).says("cannot read missing.html");
    seine.run("extract https://a.test/").exits(2).says("seine get");
    seine.run("extract page.html --drop a[").exits(2).says("drop: `a[`");
    assert!(!seine.path("seine-data").exists());
}

#[test]
fn a_text_file_is_not_read_as_html() {
    let seine = Seine::new();
    seine.write("notes.txt", "one\n\na<b two");
    assert_eq!(seine.run("extract notes.txt").exits(0).stdout, "one\n\na<b two\n");
}
