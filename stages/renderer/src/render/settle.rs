//! Letting a page's scripts finish. The page gets its time in slices, and is scrolled between them.

use serde::Deserialize;
use serde_json::json;

use super::clock::Clock;
use crate::browser::{CallError, Session};

const LEAST_SLICES: u32 = 5;
/// For a page that has shown nothing yet.
const SLICES_WHILE_BLANK: u32 = 15;
const MOST_SLICES: u32 = 30;
/// Scripts often wait for two frames, to be sure that one was drawn.
const FRAMES_A_SLICE: u32 = 2;
const SCREENS_A_SLICE: u32 = 8;

pub struct Settled {
    /// Our scripts run there, where the page cannot change what they call.
    pub world: u64,
    pub is_still_growing: bool,
    pub is_blank: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct World {
    execution_context_id: u64,
}

/// What `measurePage` in `scroll.js` gives.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Size {
    elements: u64,
    is_blank: bool,
}

pub async fn run(session: &Session, frame: &str, clock: &Clock) -> Result<Settled, CallError> {
    clock.run_slice().await?;
    let World { execution_context_id: world } =
        session.call("Page.createIsolatedWorld", json!({ "frameId": frame })).await?;
    session.evaluate::<Option<()>>(include_str!("scroll.js"), Some(world)).await?;

    let mut most_elements = 0;
    let mut grew_at = 0;
    let mut slices = 1;
    loop {
        for _ in 0..FRAMES_A_SLICE {
            clock.run_frame().await?;
        }
        let Size { elements, is_blank } = session.evaluate("measurePage()", Some(world)).await?;
        // A clock or a carousel changes for ever, so only growth counts.
        if elements > most_elements {
            most_elements = elements;
            grew_at = slices;
        }
        let has_scrolled = scroll_on(session, world, clock).await?;

        let least_slices = if is_blank { SLICES_WHILE_BLANK } else { LEAST_SLICES };
        // What was scrolled into view may wait for a timer before it loads.
        let is_quiet = slices > grew_at + 1 && !has_scrolled;
        if (is_quiet && slices >= least_slices) || slices == MOST_SLICES {
            return Ok(Settled { world, is_still_growing: slices <= grew_at + 1, is_blank });
        }
        clock.run_slice().await?;
        slices += 1;
    }
}

/// Says whether the page has moved.
async fn scroll_on(session: &Session, world: u64, clock: &Clock) -> Result<bool, CallError> {
    let mut screens = 0;
    while screens < SCREENS_A_SLICE && session.evaluate("scrollOneScreen()", Some(world)).await? {
        screens += 1;
        clock.run_frame().await?;
    }
    Ok(screens > 0)
}

/// A page may change its header when it is back at the top, so it gets one more slice.
pub async fn scroll_to_top(session: &Session, world: u64, clock: &Clock) -> Result<(), CallError> {
    session.evaluate::<Option<()>>("scrollToTop()", Some(world)).await?;
    clock.run_frame().await?;
    clock.run_slice().await
}
