//! A page that misbehaves costs only itself.

use seine_testweb::{Reply, Site};

use super::*;

/// Crawls `pages`, each a path with its script, beside a good one. Each also has a plain link, which must be followed.
fn crawl(seine: Seine, pages: &'static [(&str, &str)]) -> (Site, Rows) {
    let site = Site::new(move |request| match pages.iter().find(|(path, _)| *path == request.path) {
        Some((path, code)) => {
            Reply::html(format!("<title>Plain</title><a href={path}.txt>On</a><script>{code}</script>"))
        }
        None if request.path == "/" => Reply::links(pages.iter().map(|(path, _)| *path).chain(["/good"])),
        None if request.path == "/good" => scripted("show('<p>All is' + ' well')"),
        None if request.path == "/broken" => Reply::status(500),
        None => Reply::text("Text"),
    });
    let rows = seine.crawl(&format!("--render {}", site.url("/")));
    assert!(rows.dom(&site.url("/good")).contains("All is well"));
    for (path, _) in pages {
        assert_eq!(rows.row(&site.url(path))["title"], "Plain");
        assert_eq!(rows.row(&site.url(&format!("{path}.txt")))["status"], 200);
    }
    (site, rows)
}

#[track_caller]
fn has_reason(rows: &Rows, url: &str, start: &str) {
    let row = rows.row(url);
    assert!(text(&row["reason"]).starts_with(start), "{row}");
    assert_eq!(row["rendered"], start.starts_with("render_incomplete"));
}

#[test]
fn a_loop_ends_at_the_deadline() {
    let (site, rows) = crawl(Seine::new().set("renderer.timeout", "15s"), &[("/loop", "for (;;);")]);
    has_reason(&rows, &site.url("/loop"), "render_failed: it was still busy after 15s");
    assert_eq!(rows.warnings(), "render_failed");
}

#[test]
fn dialogs_memory_growth_and_size_are_bounded() {
    const PAGES: &[(&str, &str)] = &[
        ("/dialog", "alert('Hello')"),
        ("/dialogs", "for (;;) confirm('Sure?')"),
        ("/memory", "for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))"),
        ("/reloads", "location.reload()"),
        ("/long", "fetch(`/data?${'x'.repeat(3000)}`)"),
        ("/lacks", "fetch('/broken')"),
        ("/grows", "setInterval(() => document.body.append(document.createElement('hr')), 500)"),
        ("/large", "document.body.append(document.createComment('x'.repeat(9e6)))"),
        ("/requests", "for (let n = 0; n < 1100; n++) fetch('/same', { cache: 'no-store' }).catch(() => {})"),
    ];
    let (site, rows) = crawl(Seine::new().set("renderer.max_memory", "200MiB").set("renderer.timeout", "4m"), PAGES);
    for (path, reason) in [
        ("/dialog", "render_incomplete: it opened a dialog"),
        ("/dialogs", "render_failed: it keeps opening dialogs"),
        ("/memory", "render_failed: it crashes its tab, or takes more than 200"),
        ("/reloads", "render_incomplete: it reloads itself"),
        ("/long", "render_incomplete: its request for http://"),
        ("/lacks", "render_incomplete: it did not get http://"),
        ("/grows", "render_incomplete: it kept growing"),
        ("/large", "render_incomplete: its DOM is cut"),
        ("/requests", "render_incomplete: it makes more than 1000 requests"),
    ] {
        has_reason(&rows, &site.url(path), reason);
    }
    assert_eq!(site.requests_for("/same").len(), 1);
    assert_eq!(rows.warnings(), "render_failed render_incomplete http_errors");
}
