//! A tab's time, and its frames. Both move only when we say so.
//!
//! Virtual time stands still while a request is unanswered, and skips ahead whenever the page is idle. So a page cannot
//! tell how long a polite request has taken, and its timers cost no waiting. Chromium's own frames would stop for good
//! once virtual time has fallen behind the real one, so we ask for each. That also spares drawing them.

use std::cell::Cell;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::browser::{CallError, Session};

const SLICE_MS: f64 = 1000.0;
/// The time after a frame. An observer is told of each frame by itself, since many look only at their first entry.
const FRAME_MS: f64 = 50.0;
/// Time moves on after so many tasks in a row, although the page is not idle.
const MOST_TASKS_IN_A_ROW: u32 = 100;

pub struct Clock {
    session: Session,
    slice_has_ended: Notify,
    /// In Chromium's own ticks.
    now_ms: Cell<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Started {
    virtual_time_ticks_base: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame {
    screenshot_data: Option<String>,
}

impl Clock {
    pub fn new(session: Session) -> Self {
        Self { session, slice_has_ended: Notify::new(), now_ms: Cell::new(0.0) }
    }

    /// It must come before the page is opened.
    pub async fn stop_real_time(&self) -> Result<(), CallError> {
        let started: Started =
            self.session.call("Emulation.setVirtualTimePolicy", json!({ "policy": "pause" })).await?;
        self.now_ms.set(started.virtual_time_ticks_base);
        Ok(())
    }

    /// Gives the page one second.
    pub async fn run_slice(&self) -> Result<(), CallError> {
        self.run_for(SLICE_MS).await
    }

    async fn run_for(&self, millis: f64) -> Result<(), CallError> {
        let policy = json!({
            "policy": "pauseIfNetworkFetchesPending",
            "budget": millis,
            "maxVirtualTimeTaskStarvationCount": MOST_TASKS_IN_A_ROW,
        });
        self.session.run("Emulation.setVirtualTimePolicy", policy).await?;
        self.slice_has_ended.notified().await;
        self.now_ms.set(self.now_ms.get() + millis);
        Ok(())
    }

    pub fn note_end_of_slice(&self) {
        self.slice_has_ended.notify_one();
    }

    /// Lays the page out, and runs what waits for a frame, such as the observers of what is in view.
    pub async fn run_frame(&self) -> Result<(), CallError> {
        self.begin_frame(json!({ "noDisplayUpdates": true })).await?;
        self.run_for(FRAME_MS).await
    }

    /// Gives a PNG in Base64.
    pub async fn draw_frame(&self) -> Result<Option<String>, CallError> {
        Ok(self.begin_frame(json!({ "screenshot": { "format": "png" } })).await?.screenshot_data)
    }

    async fn begin_frame(&self, mut params: Value) -> Result<Frame, CallError> {
        params["frameTimeTicks"] = self.now_ms.get().into();
        self.session.call("HeadlessExperimental.beginFrame", params).await
    }
}
