//! What `--archival` fetches besides pages.

use seine_testweb::{Reply, Site};

use crate::harness::*;

fn script(text: &str) -> Reply {
    Reply::bytes("text/javascript", text)
}

#[test]
fn frames_modules_and_every_type_of_file_are_kept() {
    let other = Site::new(|request| match &*request.path {
        "/embed.php" => Reply::redirect("/player"),
        "/player" => Reply::html("<link rel=stylesheet href=p.css><a href=/more></a><iframe src=/ad/></iframe>"),
        "/p.css" => Reply::bytes("text/css", "a { background: url(p.svg) }"),
        "/p.svg" => Reply::bytes("image/svg+xml", "<svg><image href='p.png'/></svg>"),
        path if path.starts_with("/ad/") => Reply::html("<iframe src=ad/></iframe>"),
        // A page in place of a missing asset is no frame.
        _ => Reply::html("<img src=deeper/x>"),
    });
    let embed = other.url("/embed.php");
    let site = Site::new(move |request| match &*request.path {
        "/" => Reply::html(format!(
            "<iframe src={embed}></iframe><iframe src=/own-frame></iframe><link rel=search href=/search.xml>\
             <script type=importmap>{{\"imports\": {{\"lib\": \"/lib.js\"}}}}</script>\
             <script type=module>import '/app.js'; import 'lib'</script>\
             <a href=/a.zip></a><a href=/b.PDF></a><a href=/c.mp4></a><a href=/?add-to-cart=1></a>"
        )),
        "/own-frame" => Reply::links(["/behind-frame"]),
        "/app.js" => script("import {a} from './parts/a.js'; // import './comment.js'"),
        "/parts/a.js" => script("export const a = () => import('../lazy.js')"),
        _ => Reply::bytes("application/octet-stream", "x"),
    });

    assert_eq!(Seine::new().crawl(&site.url("/")).paths(), ["/", "/behind-frame", "/own-frame"]);
    assert_eq!(other.request_count(), 0);

    let rows = Seine::new().crawl(&format!("--archival {}", site.url("/")));
    assert_eq!(rows.paths(), ["/", "/a.zip", "/b.PDF", "/behind-frame", "/c.mp4", "/own-frame", "/search.xml"]);
    for module in ["/lib.js", "/app.js", "/parts/a.js", "/lazy.js"] {
        assert_eq!(rows.row(&site.url(module))["kind"], "asset");
    }
    assert!(site.requests_for("/comment.js").is_empty());
    assert_eq!(other.pages(), ["/ad/", "/ad/ad/", "/embed.php", "/p.css", "/p.png", "/p.svg", "/player"]);
    assert_eq!(rows.row(&other.url("/player"))["kind"], "asset");
    assert_eq!(rows.warnings(), "");
}

#[test]
fn wrong_options_are_refused() {
    let seine = Seine::new();
    seine.run("crawl --max-body big http://127.0.0.1:9/").exits(2).says("500MB");
    seine.run("crawl --max-body 1TB http://127.0.0.1:9/").exits(2).says("from 1KiB to 32GiB");
    seine.run(&format!("crawl --operator {} http://127.0.0.1:9/", "x".repeat(201))).exits(2).says("one line");
}
