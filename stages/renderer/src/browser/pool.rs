//! The browsers that wait for their next page. One starts when it is needed, and is ended before it can grow.
//!
//! A browser has one page at a time, since Chromium crashes when two of its tabs are asked for a frame at once.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use seine_telemetry::{Counter, Metrics};
use tokio::time::{Instant, sleep};

use super::Browser;
use crate::RendererSettings;

const RENDERS_A_BROWSER: u32 = 200;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// A browser may be killed while it starts.
const START_ATTEMPTS: u32 = 3;
const PAUSE_BETWEEN_STARTS: Duration = Duration::from_millis(250);

pub struct BrowserPool<'a> {
    settings: &'a RendererSettings,
    /// Each with the time at which it was given back. The last is used first, so that those which are not needed end.
    idle: RefCell<Vec<(PooledBrowser, Instant)>>,
    started: Counter,
}

/// Unless it is given back, it ends when this is dropped. So no page meets what a failed render has left behind.
pub struct PooledBrowser {
    pub browser: Browser,
    renders: u32,
}

impl<'a> BrowserPool<'a> {
    pub fn new(settings: &'a RendererSettings, metrics: &Metrics) -> Self {
        let started = metrics.single("seine_browsers_started", "Browsers started for renders");
        Self { settings, idle: RefCell::default(), started }
    }

    pub async fn take(&self) -> Result<PooledBrowser> {
        self.idle.borrow_mut().retain(|(pooled, _)| !pooled.browser.session.is_closed());
        if let Some((pooled, _)) = self.idle.borrow_mut().pop() {
            return Ok(pooled);
        }
        Ok(PooledBrowser { browser: self.start().await?, renders: 0 })
    }

    pub fn give_back(&self, mut pooled: PooledBrowser) {
        pooled.renders += 1;
        if pooled.renders < RENDERS_A_BROWSER {
            self.idle.borrow_mut().push((pooled, Instant::now()));
        }
    }

    async fn start(&self) -> Result<Browser> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            self.started.inc();
            let started = Browser::for_renders(self.settings).await;
            if started.is_ok() || attempts == START_ATTEMPTS {
                return started;
            }
            sleep(PAUSE_BETWEEN_STARTS).await;
        }
    }

    pub fn end_idle_browsers(&self) {
        self.idle.borrow_mut().clear();
    }

    pub async fn end_unused_browsers(&self) -> Infallible {
        loop {
            sleep(CHECK_EVERY).await;
            self.idle.borrow_mut().retain(|(_, since)| since.elapsed() < IDLE_TIMEOUT);
        }
    }
}
