//! No page is lost with a browser, a renderer or a server, and no browser outlives its renderer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use seine_testweb::Site;

use super::*;

const LAST: usize = 2;

/// A job whose second page is in a tab, and waits for its data until `finish`.
struct InMidRender {
    deployment: Deployment,
    site: Site,
    is_open: Arc<AtomicBool>,
    crawl: Process,
    _stages: Vec<Process>,
}

impl InMidRender {
    /// Also gives the renderer.
    fn new() -> (Self, Process) {
        let is_open = Arc::new(AtomicBool::new(false));
        let has_asked = Arc::new(AtomicBool::new(false));
        let site = Site::new({
            let (is_open, has_asked) = (is_open.clone(), has_asked.clone());
            move |request| {
                if request.path == "/data/1" {
                    has_asked.store(true, Ordering::Relaxed);
                    wait_until("the test lets the site answer", || is_open.load(Ordering::Relaxed));
                }
                chain(&request.path, LAST)
            }
        });
        let deployment = Deployment::new(Seine::new().with_short_leases().set("fetcher.timeout", "5m"));
        let stages = deployment.stages_but("");
        let renderer = deployment.stage("renderer");
        let crawl = deployment.seine.spawn(&format!("crawl --render --delay 0 {}", site.url("/0")));
        wait_until("the page has asked for its data", || has_asked.load(Ordering::Relaxed));
        (Self { deployment, site, is_open, crawl, _stages: stages }, renderer)
    }

    #[track_caller]
    fn finish(self) {
        self.is_open.store(true, Ordering::Relaxed);
        self.crawl.finish().exits(0);
        assert_is_whole(&self.deployment.seine, &self.site);
    }
}

#[track_caller]
fn assert_is_whole(seine: &Seine, site: &Site) {
    let rows = seine.rows("");
    for page in 0..=LAST {
        let url = site.url(&format!("/{page}"));
        assert!(rows.dom(&url).contains(&format!("This is page {page}.")), "{:?} {}", site.pages(), rows.dom(&url));
    }
    assert_eq!(rows.warnings(), "");
    seine.run("verify").exits(0);
}

#[test]
fn chromium_is_killed() {
    let (job, renderer) = InMidRender::new();
    signal(children(renderer.id())[0].0, Signal::KILL);
    job.finish();
}

#[test]
fn the_renderer_is_killed_and_takes_its_browser_with_it() {
    let (job, renderer) = InMidRender::new();
    let browser = descendants(renderer.id());
    assert!(browser.len() > 2, "{browser:?}");
    renderer.stop(Signal::KILL);
    wait_until("the browser is gone", || !browser.iter().any(|(id, _)| is_alive(*id)));
    let _next = job.deployment.stage("renderer");
    job.finish();
}

#[test]
fn the_stream_of_renders_is_lost() {
    let (mut job, _renderer) = InMidRender::new();
    job.deployment.restart(Server::Nats, |folder| std::fs::remove_dir_all(folder).unwrap());
    job.finish();
}

#[test]
fn redis_loses_everything() {
    let (mut job, _renderer) = InMidRender::new();
    job.deployment.restart(Server::Redis, |folder| std::fs::remove_dir_all(folder).unwrap());
    job.finish();
}

#[test]
fn a_job_is_paused_and_resumed() {
    let (job, _renderer) = InMidRender::new();
    job.deployment.seine.run("jobs pause").exits(0);
    job.deployment.seine.run("jobs resume").exits(0);
    job.finish();
}

#[test]
fn a_job_is_cancelled() {
    let (job, _renderer) = InMidRender::new();
    job.deployment.seine.run("jobs cancel").exits(0);
    job.crawl.finish();
    job.is_open.store(true, Ordering::Relaxed);
    let rows = job.deployment.seine.rows("");
    assert!(rows.status["state"] == "cancelled" && rows.dom(&job.site.url("/0")).contains("This is page 0."));
    assert_eq!(rows.row(&job.site.url("/1"))["rendered"], false);
    assert_eq!(rows.warning("render_failed")["url"], job.site.url("/1"));
}

#[test]
fn the_renderer_dies_on_each_side_of_each_commit() {
    let site = Site::new(|request| chain(&request.path, LAST));
    let deployment = Deployment::new(Seine::new().with_short_leases());
    let _stages = deployment.stages_but("");
    let crawl = deployment.seine.spawn(&format!("crawl --render --delay 0 {}", site.url("/0")));
    for point in ["renderer.rendered", "renderer.published", "renderer.ended"] {
        deployment.stage_with("renderer", &[("SEINE_CRASH_AT", point)]).finish().says("crashing on purpose");
    }
    let _renderer = deployment.stage("renderer");
    crawl.finish().exits(0);
    assert_is_whole(&deployment.seine, &site);
    assert_eq!(site.pages(), ["/0", "/1", "/2", "/chain.js", "/data/0", "/data/1", "/data/2"]);
}
