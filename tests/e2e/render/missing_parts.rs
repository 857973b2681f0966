//! Without a browser, its sandbox or a renderer, a job says what to mend, and does not hang.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use seine_testweb::Site;

use super::*;

#[test]
fn without_a_browser_nothing_is_requested() {
    let site = Site::new(|request| chain(&request.path, 0));
    let seine = Seine::new().set("renderer.browser", "/nowhere/chromium");
    for flag in ["--render", "--audit"] {
        let refused = seine.run(&format!("crawl --allow-private {flag} {}", site.url("/0")));
        assert_ne!(refused.says("no browser at /nowhere/chromium").says("apt install").code, Some(0));
    }
    assert_eq!(site.request_count(), 0);
    assert_eq!(seine.crawl(&site.url("/0")).warnings(), "needs_javascript");
}

#[test]
fn without_its_sandbox_the_browser_is_refused_unless_the_setting_is_off() {
    let site = Site::new(|request| chain(&request.path, 0));
    // Any user must be able to run it, which the test's own folder does not allow.
    let folder = tempfile::tempdir().unwrap();
    let browser = folder.path().join("chromium");
    let flags = "--disable-namespace-sandbox --disable-setuid-sandbox";
    fs::write(&browser, format!("#!/bin/sh\nexec chromium-headless-shell {flags} \"$@\"")).unwrap();
    for path in [folder.path(), &browser] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    let seine = Seine::new().set("renderer.browser", browser.to_str().unwrap());
    let refused = seine.run(&format!("crawl --allow-private --render {}", site.url("/0")));
    assert_ne!(refused.says("cannot use its sandbox").says("renderer.sandbox").code, Some(0));
    let seine = seine.set("renderer.sandbox", "false");
    let rows = seine.crawl(&format!("--render {}", site.url("/0")));
    assert!(rows.dom(&site.url("/0")).contains("This is page 0."));
}

#[test]
fn without_a_renderer_the_job_fails_a_plain_one_goes_on_and_a_retry_mends_it() {
    let site = Site::new(|request| chain(&request.path, 1));
    let plain = Site::tree(20, ms(0));
    let deployment = Deployment::new(Seine::new());
    let _stages = deployment.stages_but("");
    let Deployment { seine, .. } = &deployment;
    let rendering = seine.spawn(&format!("crawl --render --name app --delay 0 {}", site.url("/0")));
    let auditing = seine.spawn(&format!("crawl --audit --name audited --delay 0 {}", plain.url("/")));
    wait_until("the plain pages are fetched", || plain.pages().len() == 20);

    assert_ne!(rendering.finish().says("--profile render").code, Some(0));
    let rows = seine.rows("app");
    assert!(rows.status["state"] == "failed" && rows.warnings().contains("no_renderer"), "{}", rows.status);
    auditing.finish().exits(0);
    assert_eq!(seine.rows("audited").warnings(), "audit_failed");

    let _renderer = deployment.stage("renderer");
    seine.run("jobs retry app").exits(0);
    assert!(seine.rows("").dom(&site.url("/1")).contains("This is page 1."));
}
