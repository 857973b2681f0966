//! Kept-alive connections, with a bound on the idle ones.
//!
//! reqwest's pool has no overall cap. So each origin gets a client of its own, and dropping that closes
//! its connections.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// An idle connection is closed after this long.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// `C` is the client. It is a parameter so that tests need no real one.
pub struct Pool<C> {
    max_idle: usize,
    state: Mutex<PoolState<C>>,
}

struct PoolState<C> {
    origins: HashMap<String, OriginClient<C>>,
    /// The origins that nobody uses, numbered in the order in which they became idle.
    idle: BTreeMap<u64, IdleOrigin>,
    last_idle_number: u64,
    idle_connections: usize,
}

struct OriginClient<C> {
    client: C,
    users: usize,
    most_users: usize,
    is_multiplexed: bool,
    /// Its key in `idle`, while it has no users.
    idle_number: u64,
}

struct IdleOrigin {
    origin: String,
    since: Instant,
}

/// One user's hold on an origin's client. The origin is idle once all of these are dropped.
pub struct PooledClient<'a, C> {
    pub client: C,
    pub origin: String,
    /// If it is not, it pushes no live connection out of a full pool. Otherwise, among many slow sites, each would push
    /// out the one that is due next.
    pub is_wanted_soon: bool,
    pool: &'a Pool<C>,
}

impl<C> Pool<C> {
    pub fn new(max_idle: usize) -> Self {
        let state =
            PoolState { origins: HashMap::new(), idle: BTreeMap::new(), last_idle_number: 0, idle_connections: 0 };
        Self { max_idle, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, PoolState<C>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<C: Clone> Pool<C> {
    /// Calls `build` if the origin has no client.
    pub fn borrow<E>(&self, origin: &str, build: impl FnOnce() -> Result<C, E>) -> Result<PooledClient<'_, C>, E> {
        let state = &mut *self.state();
        let shared = match state.origins.get_mut(origin) {
            Some(shared) => shared,
            None => {
                let client = build()?;
                let new = OriginClient { client, users: 0, most_users: 0, is_multiplexed: false, idle_number: 0 };
                state.origins.entry(origin.to_owned()).or_insert(new)
            }
        };
        if shared.users == 0 && state.idle.remove(&shared.idle_number).is_some() {
            state.idle_connections -= shared.connections();
        }
        shared.users += 1;
        shared.most_users = shared.most_users.max(shared.users);
        Ok(PooledClient { client: shared.client.clone(), origin: origin.to_owned(), is_wanted_soon: true, pool: self })
    }
}

impl<C> PoolState<C> {
    fn release(&mut self, origin: String) {
        let Some(shared) = self.origins.get_mut(&origin) else { return };
        shared.users -= 1;
        if shared.users == 0 {
            self.last_idle_number += 1;
            shared.idle_number = self.last_idle_number;
            self.idle.insert(shared.idle_number, IdleOrigin { origin, since: Instant::now() });
            self.idle_connections += shared.connections();
        }
    }

    /// Drops the clients that have been idle longest, or else the newest if that is not wanted soon.
    fn evict_down_to(&mut self, max_idle: usize, is_newest_wanted_soon: bool) {
        while self.idle_connections > max_idle {
            let has_oldest_closed = self.idle.values().next().is_some_and(|idle| idle.since.elapsed() >= IDLE_TIMEOUT);
            let evicted =
                if is_newest_wanted_soon || has_oldest_closed { self.idle.pop_first() } else { self.idle.pop_last() };
            let Some((_, evicted)) = evicted else { break };
            if let Some(shared) = self.origins.remove(&evicted.origin) {
                self.idle_connections -= shared.connections();
            }
        }
    }
}

impl<C> OriginClient<C> {
    /// The most connections that the client can have. reqwest does not tell the real number.
    fn connections(&self) -> usize {
        if self.is_multiplexed { 1 } else { self.most_users }
    }
}

impl<C> PooledClient<'_, C> {
    /// Closes the origin's connections, unless it has another user.
    pub fn close(mut self) {
        let origin = std::mem::take(&mut self.origin);
        let mut state = self.pool.state();
        if state.origins.get(&origin).is_some_and(|shared| shared.users == 1) {
            state.origins.remove(&origin);
        } else {
            state.release(origin);
        }
    }

    /// Says whether the origin's users share one connection, as they do over HTTP/2.
    pub fn set_multiplexed(&self, is_multiplexed: bool) {
        if let Some(shared) = self.pool.state().origins.get_mut(&self.origin) {
            shared.is_multiplexed = is_multiplexed;
        }
    }
}

impl<C> Drop for PooledClient<'_, C> {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        state.release(std::mem::take(&mut self.origin));
        state.evict_down_to(self.pool.max_idle, self.is_wanted_soon);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_idle_origin_goes_and_one_in_use_stays() {
        let pool = Pool::new(2);
        let borrow = |origin, new: u32| pool.borrow(origin, || Ok::<_, ()>(new)).unwrap();
        let _busy = borrow("busy", 1);
        for origin in ["a", "b", "a", "c"] {
            borrow(origin, 1);
        }
        let clients = ["busy", "a", "b", "c"].map(|origin| borrow(origin, 2));
        assert_eq!(clients.each_ref().map(|pooled| pooled.client), [1, 1, 2, 1]);
    }

    #[test]
    fn of_more_slow_sites_than_fit_some_keep_their_connections() {
        let pool = Pool::new(2);
        let round = |new: u32| {
            ["a", "b", "c"].map(|origin| {
                let mut pooled = pool.borrow(origin, || Ok::<_, ()>(new)).unwrap();
                pooled.is_wanted_soon = false;
                pooled.client
            })
        };
        assert_eq!([round(1), round(2), round(3)], [[1, 1, 1], [1, 1, 2], [1, 1, 3]]);
    }

    #[test]
    fn users_who_share_a_connection_count_as_one() {
        for (is_multiplexed, expected) in [(true, 1), (false, 2)] {
            let pool = Pool::new(2);
            let borrow = |new: u32| pool.borrow("a", || Ok::<_, ()>(new)).unwrap();
            [borrow(1), borrow(1), borrow(1)][0].set_multiplexed(is_multiplexed);
            assert_eq!(borrow(2).client, expected);
        }
    }
}
