//! How long each step takes of opening a connection.
//!
//! Neither HTTP client tells, but both open a connection within the task of the request that needs it. So the resolver,
//! the connector and TLS each note the time in a variable of that task.

use std::cell::Cell;
use std::time::Instant;

use seine_model::row::ConnectionTimes;

tokio::task_local! {
    static MOMENTS: Cell<Moments>;
}

#[derive(Clone, Copy)]
pub enum Step {
    Began,
    Resolved,
    HandshakeBegan,
    Connected,
}

#[derive(Clone, Copy, Default)]
struct Moments {
    began: Option<Instant>,
    resolved: Option<Instant>,
    handshake_began: Option<Instant>,
    connected: Option<Instant>,
}

/// Also gives the times of the last connection that `request` has opened, if it has opened any.
pub async fn measure<T>(request: impl Future<Output = T>) -> (T, Option<ConnectionTimes>) {
    MOMENTS.scope(Cell::default(), async { (request.await, MOMENTS.with(|moments| moments.get().times())) }).await
}

/// Outside [`measure`] it does nothing, as for a connection that goes on opening after its request has taken another.
pub fn note(step: Step) {
    let now = Some(Instant::now());
    let add = |moments: Moments| match step {
        Step::Began => Moments { began: now, ..Moments::default() },
        Step::Resolved => Moments { resolved: now, ..moments },
        Step::HandshakeBegan => Moments { handshake_began: now, ..moments },
        Step::Connected => Moments { connected: now, ..moments },
    };
    MOMENTS.try_with(|moments| moments.set(add(moments.get()))).ok();
}

impl Moments {
    fn times(self) -> Option<ConnectionTimes> {
        let between = |from: Instant, to: Instant| to.saturating_duration_since(from).as_millis() as u32;
        let (began, connected) = self.began.zip(self.connected)?;
        // An address needs no lookup.
        let resolved = self.resolved.unwrap_or(began);
        Some(ConnectionTimes {
            dns_ms: between(began, resolved),
            connect_ms: between(resolved, self.handshake_began.unwrap_or(connected)),
            tls_ms: self.handshake_began.map(|handshake_began| between(handshake_began, connected)),
        })
    }
}
