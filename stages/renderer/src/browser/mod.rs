//! One Chromium, from its start to its end.

pub mod confine;
mod connection;
mod memory;
mod pool;
mod program;

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use self::confine::{NO_SANDBOX, Network};
pub use self::connection::{CallError, Event, Session};
pub use self::memory::available_bytes;
pub use self::pool::BrowserPool;
use crate::RendererSettings;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const KEPT_OUTPUT_BYTES: usize = 16 << 10;
const FLAGS: [&str; 16] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    // Docker gives /dev/shm only 64 MB.
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-quic",
    "--no-pings",
    "--no-first-run",
    "--mute-audio",
    "--block-new-web-contents",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // Only a page's own messages have a lower level.
    "--log-level=2",
    "--lang=en-US",
];
const RENDER_FLAGS: [&str; 13] = [
    // With these a frame is made when we ask for one, and is whole.
    "--enable-begin-frame-control",
    "--run-all-compositor-stages-before-draw",
    "--disable-new-content-rendering-timeout",
    "--disable-threaded-animation",
    "--disable-checker-imaging",
    "--disable-image-animation-resync",
    // A name could else be looked up through a Unix socket.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--disable-smooth-scrolling",
    "--disable-software-rasterizer",
    // It has nothing to do, and no sandbox of its own.
    "--enable-features=NetworkServiceInProcess2",
    // A context has one page, so these would only start processes that nothing uses.
    "--disable-features=SpareRendererForSitePerProcess,BackForwardCache,Prerender2,RenderDocument",
];

/// It is killed, with all its processes, when this is dropped.
pub struct Browser {
    pub session: Session,
    process: Child,
    /// The start of what it has written to its standard error.
    output: watch::Receiver<String>,
}

impl Browser {
    pub async fn for_renders(settings: &RendererSettings) -> Result<Self> {
        Self::start(settings, Network::None, &RENDER_FLAGS.map(str::to_owned)).await
    }

    /// Its `flags` must keep it from every address that it is not to reach.
    pub async fn with_network(settings: &RendererSettings, flags: &[String]) -> Result<Self> {
        Self::start(settings, Network::ByFlags, flags).await
    }

    async fn start(settings: &RendererSettings, network: Network, flags: &[String]) -> Result<Self> {
        let program = program::find(settings)?;
        let mut command = Command::from(confine::command(&program, network));
        command.args(FLAGS).args(flags).args((!settings.sandbox).then_some(NO_SANDBOX));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut process = command.spawn().context("cannot start a browser")?;

        let pipes = process.stdin.take().zip(process.stdout.take()).zip(process.stderr.take());
        let ((input, output), errors) = pipes.context("the browser has no pipes")?;
        let (sender, receiver) = watch::channel(String::new());
        let reading = tokio::spawn(keep_output(errors, sender));
        let browser = Self { session: Session::of_browser(input, output), process, output: receiver };
        if !browser.answers_within(START_TIMEOUT).await {
            browser.kill();
            timeout(ANSWER_TIMEOUT, reading).await.ok();
            bail!(program::explain_failed_start(&program, &browser.output.borrow(), settings.sandbox));
        }
        Ok(browser)
    }

    /// False if it has ended, or is frozen.
    pub async fn answers(&self) -> bool {
        self.answers_within(ANSWER_TIMEOUT).await
    }

    async fn answers_within(&self, patience: Duration) -> bool {
        matches!(timeout(patience, self.session.run("Browser.getVersion", json!({}))).await, Ok(Ok(())))
    }

    /// The rest of the first line of its output that starts with `start`. `None` if it ends without one.
    pub async fn output_after(&self, start: &str) -> Option<String> {
        let find = |output: &str| output.lines().find_map(|line| line.strip_prefix(start)).map(str::to_owned);
        find(&self.output.clone().wait_for(|output| find(output).is_some()).await.ok()?)
    }

    fn kill(&self) {
        if let Some(group) = self.process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.kill();
    }
}

/// It reads to the end, since a browser whose output is not read stands still.
async fn keep_output(errors: ChildStderr, kept: watch::Sender<String>) {
    let mut errors = BufReader::new(errors);
    let mut line = Vec::new();
    while let Ok(1..) = (&mut errors).take(KEPT_OUTPUT_BYTES as u64).read_until(b'\n', &mut line).await {
        if kept.borrow().len() < KEPT_OUTPUT_BYTES {
            kept.send_modify(|output| output.push_str(&String::from_utf8_lossy(&line)));
        }
        line.clear();
    }
}
