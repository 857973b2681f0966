//! An export that goes on while its job runs.

use anyhow::{Context, anyhow};
use axum::body::Body;
use futures_util::stream;
use seine_archive::{BoxedWork, FeedCursor};
use seine_control::{Control, Error, Result};
use seine_export::{Columns, Follow, Outlet, Selection};
use seine_model::job::{JobId, JobStatus};
use tokio::sync::{Semaphore, mpsc};

use crate::own_thread::on_own_thread;

/// Each has a thread for as long as its job runs, and other requests need threads too.
const MAX_FOLLOWERS: usize = 100;
static FOLLOWERS: Semaphore = Semaphore::const_new(MAX_FOLLOWERS);

struct ToClient {
    control: Control,
    sender: mpsc::Sender<Vec<u8>>,
}

impl Outlet for ToClient {
    fn announce<'a>(&'a mut self, job: &'a JobId) -> BoxedWork<'a, ()> {
        Box::pin(self.control.bus.announce_follower(job))
    }

    fn send(&mut self, lines: Vec<u8>) -> BoxedWork<'_, anyhow::Result<()>> {
        Box::pin(async { self.sender.send(lines).await.context("the client has gone") })
    }
}

/// The body ends when the job has. An error breaks it off, so that a part cannot pass for the whole.
pub fn body(
    control: Control,
    job: JobStatus,
    selection: Selection,
    columns: Columns,
    start: Option<FeedCursor>,
) -> Result<Body> {
    let busy = |_| Error::Unavailable(anyhow!("{MAX_FOLLOWERS} clients follow exports already: try again later"));
    let permit = FOLLOWERS.try_acquire().map_err(busy)?;
    let (sender, receiver) = mpsc::channel(1);
    let following = Box::pin(on_own_thread(async move || {
        let _permit = permit;
        let archive = control.archive().await?.clone();
        let follow = Follow { archive: &archive, job: &job, selection: &selection, columns: &columns, start };
        let followed = follow.run(&mut ToClient { control, sender }).await;
        Ok(followed.inspect_err(|error| tracing::warn!("the export of {} has broken off: {error:#}", job.id))?)
    }));
    Ok(Body::from_stream(stream::try_unfold((receiver, following), async |(mut receiver, following)| {
        match receiver.recv().await {
            Some(lines) => Ok(Some((lines, (receiver, following)))),
            None => following.await.map(|_| None),
        }
    })))
}
