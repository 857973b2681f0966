//! Which pages are rendered.

use seine_testweb::{Reply, Site};

use super::*;

fn rendered(rows: &Rows) -> usize {
    rows.pages().filter(|row| row["rendered"] == true).count()
}

#[test]
fn auto_renders_at_most_a_tenth_of_pythons_manual() {
    let site = Site::folder(variable("PYTHON_MANUAL"));
    let rows = Seine::new().crawl(&format!("--render auto {}", site.url("/index.html")));
    let pages = rows.paths().len();
    println!("{} of {pages} pages were rendered", rendered(&rows));
    assert!(pages > 450 && (1..=pages / 10).contains(&rendered(&rows)), "{} of {pages}", rendered(&rows));
    assert!(site.pages().iter().any(|path| path.contains("doctools.js")));
}

#[test]
fn auto_learns_from_samples_and_why_gives_each_reason() {
    const PROSE: &str = "<p>This page has enough text of its own that nobody would take it for an empty shell.</p>";
    let site = Site::new(|request| {
        let page = |code: &str| Reply::html(format!("<!doctype html><body>{}<script>{code}</script>", PROSE.repeat(9)));
        match request.path.split('/').collect::<Vec<_>>()[1..] {
            [""] => {
                Reply::links((0..6).flat_map(|n| [format!("/shop/{n}"), format!("/blog/{n}")]).chain(["/app".into()]))
            }
            ["shop", n] => {
                page(&format!("document.body.insertAdjacentHTML('beforeend', '<a href=/offer/' + '{n}>See</a>')"))
            }
            ["blog", _] => page("document.body.className = 'ready'"),
            ["app"] => scripted("show('<p>Now it has content')"),
            ["offer", _] => Reply::html(PROSE),
            _ => Reply::status(404),
        }
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--render auto {}", site.url("/")));
    assert_eq!(rows.warnings(), "", "{}", rows.status["warnings"]);
    let reasons = |folder: &str| {
        let mut reasons: Vec<_> =
            (0..6).map(|n| text(&rows.row(&site.url(&format!("/{folder}/{n}")))["render_reason"])).collect();
        reasons.sort();
        reasons.dedup();
        reasons
    };
    let sample = "it is a sample of pages like it, and rendering added";
    assert_eq!(reasons("shop"), [&format!("{sample} to it"), "rendering added to a sample of pages like it"]);
    assert_eq!(
        reasons("blog"),
        [&format!("{sample} nothing"), "rendering added nothing to the samples of pages like it"]
    );
    assert_eq!(reasons("offer"), ["it has no script"]);
    assert_eq!(rendered(&rows), 6 + 2 + 1);
    let why = |path: &str| seine.run(&format!("why {}", site.url(path))).exits(0).stdout;
    assert!(why("/app").contains("yes, since it is empty until a script runs"), "{}", why("/app"));
    assert!(why("/offer/1").contains("no, since it has no script"));

    let rows = seine.crawl(&format!("--render-include /blog/1 {}", site.url("/")));
    assert!(rendered(&rows) == 1 && rows.row(&site.url("/blog/1"))["rendered"] == true);
    assert_eq!(rows.warnings(), "needs_javascript");
}

#[test]
fn samples_that_lack_their_data_teach_nothing() {
    let site = Site::new(|request| match request.path.split('/').collect::<Vec<_>>()[1..] {
        [""] => Reply::links((0..6).map(|n| format!("/shop/{n}"))),
        ["shop", _] => Reply::html(format!(
            "<!doctype html><body>{}<script>fetch(`/data${{location.pathname}}`)\
             .then(async (reply) => document.body.insertAdjacentHTML('beforeend', await reply.text()))</script>",
            "<p>This page has enough text of its own that nobody would take it for an empty shell.".repeat(9),
        )),
        ["data", _, "0" | "1"] => Reply::status(500),
        ["data", _, n] => Reply::text(&format!("<a href=/offer/{n}>See</a>")),
        _ => Reply::text("Text"),
    });
    let rows = Seine::new().crawl(&format!("--render auto {}", site.url("/")));
    assert_eq!(rows.paths().iter().filter(|path| path.starts_with("/offer/")).count(), 4);
}

#[test]
fn a_route_is_kept_in_a_seed_a_plain_link_and_a_redirect() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::links(["/app/#/linked", "/app#/moved"]),
        "/app" => Reply::redirect("/app/"),
        "/app/" => scripted("show(`<p>This is the page for the route ${location.hash}`)"),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let seeds = format!("{} {}", site.url("/"), site.url("/app/#/seed"));
    let rows = seine.crawl(&format!("--render auto {seeds}"));
    for route in ["#/seed", "#/linked", "#/moved"] {
        assert!(rows.dom(&site.url(&format!("/app/{route}"))).contains(&format!("the route {route}</p>")));
    }
    assert_eq!(seine.crawl(&seeds).paths(), ["/", "/app", "/app/"]);
    let why = seine.run(&format!("why --json {}", site.url("/app/#/seed"))).exits(0).stdout;
    let why: serde_json::Value = why.parse().unwrap();
    assert_eq!((text(&why["state"]), text(&why["url"])), ("fetched", &*site.url("/app/")));
}
