//! Work that would hold up the server's one thread, which also looks after a folder's pipeline.

use anyhow::anyhow;
use seine_control::Result;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// Starts `work` on a thread of its own. Dropping the future stops it at its next wait.
pub fn on_own_thread<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> + Send {
    let (mut sender, receiver) = oneshot::channel();
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || {
        let result = runtime.block_on(async {
            tokio::select! {
                biased;
                () = sender.closed() => None,
                result = work() => Some(result),
            }
        });
        if let Some(result) = result {
            // It fails only if nobody waits for the result any more.
            sender.send(result).ok();
        }
    });
    async { receiver.await.map_err(|_| anyhow!("the work on this request broke off: see the server's log"))? }
}
