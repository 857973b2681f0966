//! What the stages say that they are waiting out.

use std::time::Instant;

use anyhow::Result;
use futures_util::StreamExt;
use seine_bus::{Bus, OutageNotice};
use tokio::sync::watch;

/// An outage is over once it has not been repeated for this many of its turns.
const TURNS: u32 = 3;

#[derive(Clone)]
pub(crate) struct Outages(watch::Receiver<Option<(Instant, OutageNotice)>>);

impl Outages {
    /// Listens for as long as any clone lives.
    pub(crate) async fn listen(bus: &Bus) -> Result<Self> {
        let (outages, (sender, receiver)) = (bus.outage_notices().await?, watch::channel(None));
        tokio::spawn(async move {
            let hear = async |outage| drop(sender.send_replace(Some((Instant::now(), outage))));
            outages.take_until(sender.closed()).for_each(hear).await;
        });
        Ok(Self(receiver))
    }

    pub(crate) fn latest(&self) -> Option<OutageNotice> {
        let (heard_at, outage) = self.0.borrow().clone()?;
        (heard_at.elapsed() < OutageNotice::EVERY * TURNS).then_some(outage)
    }
}
