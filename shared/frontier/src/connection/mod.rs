//! One connection to Redis, which is replaced when it breaks, goes silent, or no longer leads to a master.

mod route;
mod sentinel;
mod tls;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use redis::aio::ConnectionLike;
use redis::{Cmd, Pipeline, RedisError, RedisFuture, RedisResult, Value};

use self::route::{Link, Route};
use crate::RedisSettings;
use crate::failure::is_from_replica;

const ASK_SENTINELS_EVERY: Duration = Duration::from_secs(1);

/// Callers wait outages out themselves, and each of their calls connects anew if the last one has failed.
#[derive(Clone)]
pub(crate) struct Connection(Arc<State>);

struct State {
    route: Route,
    current: Mutex<Generation>,
}

#[derive(Clone)]
struct Generation {
    /// How many links have been replaced before this one.
    number: u64,
    /// The first call that needs it connects, and the others wait for that.
    link: Shared<BoxFuture<'static, RedisResult<Link>>>,
}

impl Connection {
    /// Also gives the server's version. Boxed, so that it is compiled here once and not in each binary.
    pub(crate) fn open<'a>(urls: &'a str, settings: &'a RedisSettings) -> BoxFuture<'a, Result<(Self, String)>> {
        Box::pin(async move {
            let (route, link, version) = Route::find(urls, settings).await?;
            let first = Generation { number: 0, link: std::future::ready(Ok(link)).boxed().shared() };
            let state = Arc::new(State { route, current: Mutex::new(first) });
            if let Route::Sentinels(_) = state.route {
                tokio::spawn(follow_sentinels(Arc::downgrade(&state)));
            }
            Ok((Self(state), version))
        })
    }
}

impl State {
    fn current(&self) -> MutexGuard<'_, Generation> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The link to use, and the number of its generation.
    async fn link(&self) -> RedisResult<(Link, u64)> {
        let generation = self.current().clone();
        match generation.link.await {
            Ok(link) => Ok((link, generation.number)),
            Err(error) => {
                self.replace(generation.number, None);
                Err(error)
            }
        }
    }

    /// Many calls fail together, and only the first of them replaces the link.
    fn replace(&self, failed: u64, old: Option<Link>) {
        let mut current = self.current();
        if current.number == failed {
            let link = self.route.clone().reconnect(old).boxed().shared();
            *current = Generation { number: failed + 1, link };
        }
    }

    fn note_error(&self, link: Link, number: u64, error: &RedisError) {
        let must_replace = match link {
            // The cluster's client follows redirects and broken connections, but keeps asking a master that is silent.
            Link::Cluster(_) => error.is_timeout(),
            // Without a code, the server has not answered.
            Link::Server { .. } => error.code().is_none() || is_from_replica(error),
        };
        if must_replace {
            self.replace(number, Some(link));
        }
    }
}

/// A master that Sentinel has replaced can take writes for many more seconds, and all of them are lost.
async fn follow_sentinels(state: Weak<State>) {
    loop {
        tokio::time::sleep(ASK_SENTINELS_EVERY).await;
        let Some(state) = state.upgrade() else { return };
        let Route::Sentinels(sentinels) = &state.route else { return };
        let generation = state.current().clone();
        if let Ok(Link::Server { client, .. }) = generation.link.await
            && let Ok(master) = sentinels.master().await
            && master.get_connection_info().addr() != client.get_connection_info().addr()
        {
            state.replace(generation.number, None);
        }
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async move {
            let (mut link, number) = self.0.link().await?;
            let reply = match &mut link {
                Link::Server { connection, .. } => connection.req_packed_command(command).await,
                Link::Cluster(connection) => connection.req_packed_command(command).await,
            };
            reply.and_then(Value::extract_error).inspect_err(|error| self.0.note_error(link, number, error))
        })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(async move {
            let (mut link, number) = self.0.link().await?;
            let replies = match &mut link {
                Link::Server { connection, .. } => connection.req_packed_commands(commands, offset, count).await,
                Link::Cluster(connection) => connection.req_packed_commands(commands, offset, count).await,
            };
            replies.inspect_err(|error| self.0.note_error(link, number, error))
        })
    }

    /// Each link selects the database of its URL, and nothing here asks which that is.
    fn get_db(&self) -> i64 {
        0
    }
}
