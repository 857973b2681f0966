//! What pages need to display.

use seine_testweb::{Reply, Site};

use crate::harness::*;

const PAGE: &str = "<link rel=stylesheet href=/css/site.css><link rel=preconnect href=/no><script src=/app.js></script>\
    <style>@import '/css/print.css'; p { background: url(/block.png) }</style><p style=\"background: url('/inline.png')\">\
    <a href=/a.png><img src=/a.png srcset='/w_1,h_1/b.png 1x, /c.png 2x'></a><img src=''><img src=/private.png>\
    <img src=/moved.png><img src=/gone.png><img src=/out.png><video poster=/poster.jpg></video><a href=/next></a><a href=/linked.png></a>";

#[test]
fn a_page_gets_its_assets_from_anywhere_even_at_the_limit() {
    let cdn = Site::new(|_| Reply::bytes("font/woff2", "font"));
    let font = cdn.url("/a.woff2");
    let site = Site::new(move |request| match &*request.path {
        "/robots.txt" => Reply::text("User-agent: *\nDisallow: /private"),
        "/" => Reply::html(PAGE),
        "/css/site.css" => Reply::bytes("text/css", "@import url(fonts.css); a { cursor: url(../d.png) }").gzip(),
        "/css/fonts.css" => Reply::bytes("text/css", format!("@font-face {{ src: url({font}) }}")).after(ms(500)),
        "/gone.png" => Reply::redirect("/next"),
        "/moved.png" => Reply::redirect("/e.png"),
        _ => Reply::bytes("image/png", "bytes"),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--assets --max-pages 1 --include /next --exclude /out.png {}", site.url("/")));

    let expected = "/ /a.png /app.js /block.png /c.png /css/fonts.css /css/print.css /css/site.css /d.png /e.png \
                    /gone.png /inline.png /moved.png /poster.jpg /w_1,h_1/b.png";
    assert_eq!((site.pages().join(" "), cdn.pages()), (expected.to_owned(), vec!["/a.woff2".to_owned()]));
    assert_eq!((rows.paths(), &rows.status["counts"]["unvisited"]), (vec!["/".to_owned()], &1.into()));
    assert_eq!(rows.verdict(&site.url("/private.png")), ("refused", "robots"));
    let row = rows.row(&cdn.url("/a.woff2"));
    assert_eq!([&row["kind"], &row["source_url"]], ["asset", &site.url("/css/fonts.css")]);

    assert!(seine.crawl(&site.url("/")).all.iter().all(|row| row["kind"] != "asset"));
}
