//! What is read from a rendered page, and what is kept of it.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seine_testweb::{Reply, Site};

use super::*;

#[test]
fn late_lazy_and_shadowed_content_is_read() {
    let site = Site::new(|request| {
        match &*request.path {
        "/" => Reply::links(["/timer", "/lazy", "/shadow", "/moves", "/clock", "/frames"]),
        "/timer" => scripted("setTimeout(() => show('<a href=/after-timer>Late</a>'), 3000)"),
        "/lazy" => scripted(
            "show('<p>The first screen of a long page</p><div style=height:6000px></div><p id=end>The end</p>');
             new IntersectionObserver(async ([entry], observer) => {
               if (!entry.isIntersecting) return;
               observer.disconnect();
               show(await (await fetch('/more')).text());
             }).observe(end);",
        ),
        "/more" => Reply::text("<a href=/after-scrolling>More</a>"),
        // The page's own time falls far behind the real one here, and it must still get its frames.
        "/frames" => scripted(
            "const frame = () => new Promise(requestAnimationFrame);
             fetch('/slow').then(async () => {
               for (let count = 0; count < 15; count++) await frame();
               show('<a href=/after-frames>Drawn</a>');
             });",
        ),
        "/slow" => Reply::text("").after(ms(9000)),
        "/shadow" => scripted(
            "show('<div id=host><b>slotted</b></div>');
             host.attachShadow({ mode: 'open' }).innerHTML = '<p>Shadowed and <slot></slot> <a href=/in-shadow>link</a>';",
        ),
        "/moves" => scripted("location.replace('/after-moving')"),
        "/clock" => scripted("show('<p>The time is <b id=now></b>'); setInterval(() => now.textContent = Date.now(), 50)"),
        "/robots.txt" => Reply::status(404),
        _ => Reply::html("<p>Found"),
    }
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--render auto --extract text {}", site.url("/")));
    for path in ["/after-timer", "/after-scrolling", "/in-shadow", "/after-moving", "/after-frames"] {
        assert_eq!(rows.row(&site.url(path))["text"], "Found");
    }
    assert_eq!(rows.row(&site.url("/shadow"))["text"], "Shadowed and slotted link");
    assert_eq!(rows.verdict(&site.url("/clock")), ("fetched", ""));
    assert!(rows.record(&site.url("/timer")).payload.ends_with(b"3000)</script>"), "the response is not as it came");
}

#[test]
fn a_replay_reads_the_stored_dom_and_asks_no_site() {
    let site = Site::new(|request| chain(&request.path, 1));
    let seine = Seine::new();
    assert!(seine.crawl(&format!("--render {}", site.url("/0"))).row(&site.url("/1"))["text"].is_null());
    let requests = site.request_count();

    // No browser is needed either.
    let seine = seine.set("renderer.browser", "none");
    seine.run("replay pages --extract markdown").exits(0);
    let rows = seine.rows("");
    assert!(text(&rows.row(&site.url("/1"))["text"]).starts_with("This is page 1."), "{:?}", rows.all);
    assert!(rows.dom(&site.url("/1")).contains("This is page 1."));
    assert_eq!(site.request_count(), requests);
}

#[test]
fn a_page_whose_data_has_changed_is_reported_although_its_body_is_the_same() {
    let is_later = Arc::new(AtomicBool::new(false));
    let site = Site::new({
        let is_later = is_later.clone();
        move |request| match &*request.path {
            "/data/1" if is_later.load(Ordering::Relaxed) => Reply::text("<p>Sold out"),
            path => chain(path, 1),
        }
    });
    let seine = Seine::new();
    seine.crawl(&format!("--render --name shop {}", site.url("/0")));
    is_later.store(true, Ordering::Relaxed);
    seine.crawl(&format!("--render --since-job shop {}", site.url("/0")));
    let report = seine.run("report changes --by text --format jsonl").exits(0).stdout;
    let change: serde_json::Value = report.parse().unwrap();
    assert!(change["url"] == site.url("/1") && text(&change["diff"]).contains("Sold out"), "{report}");
}

#[test]
fn screenshots_are_stored_shown_and_verified() {
    let site = Site::new(|request| chain(&request.path, 0));
    let url = site.url("/0");
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--screenshots {url}"));
    let file = rows.archive.join(text(&rows.row(&url)["screenshot_file"]));
    let png = fs::read(&file).unwrap();
    assert_eq!((&png[1..4], &png[16..24]), (&b"PNG"[..], &[0, 0, 5, 0, 0, 0, 3, 32][..]), "it is not 1280 by 800");

    let console = Console::serve(&seine);
    let job = text(&rows.status["id"]);
    let wanted = ["Screenshot", "yes, since the job renders every page", "This is page 0."];
    console.shows(&format!("/jobs/{job}/url?url={url}"), &wanted);
    let shown = console.get(&format!("/jobs/{job}/url/screenshot?url={url}"));
    for answer in [shown, console.api.call(&format!("GET /v1/jobs/{job}/screenshot?url={url}"))] {
        assert_eq!(answer.header("content-type"), Some("image/png"));
        assert_eq!(answer.header("content-length"), Some(&*png.len().to_string()));
    }
    console.api.call(&format!("GET /v1/jobs/{job}/screenshot?url={url}1")).is_problem(404, "no screenshot");
    drop(console);

    seine.run("verify").exits(0);
    fs::remove_file(&file).unwrap();
    let verified = seine.run("verify");
    assert!(verified.code != Some(0) && format!("{verified:?}").contains(".png is missing"), "{verified:?}");
}
