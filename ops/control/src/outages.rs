//! What the stages say that they are waiting out.

use std::pin::pin;
use std::time::Instant;

use anyhow::Result;
use futures_util::StreamExt;
use seine_bus::{Bus, OutageNotice};
use tokio::sync::watch;

/// A stage repeats its notice while an outage lasts. The outage is over once this many repeats have not come.
const MISSED_REPEATS: u32 = 3;

#[derive(Clone)]
pub(crate) struct Outages(watch::Receiver<Option<(Instant, OutageNotice)>>);

impl Outages {
    /// Listens for as long as any clone lives.
    pub(crate) async fn listen(bus: &Bus) -> Result<Self> {
        let notices = bus.outage_notices().await?;
        let (sender, receiver) = watch::channel(None);
        tokio::spawn(async move {
            let mut notices = pin!(notices.take_until(sender.closed()));
            while let Some(notice) = notices.next().await {
                sender.send_replace(Some((Instant::now(), notice)));
            }
        });
        Ok(Self(receiver))
    }

    pub(crate) fn latest(&self) -> Option<OutageNotice> {
        let (heard_at, outage) = self.0.borrow().clone()?;
        if heard_at.elapsed() < OutageNotice::EVERY * MISSED_REPEATS { Some(outage) } else { None }
    }
}
