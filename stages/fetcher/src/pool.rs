//! Kept-alive connections, with a bound on the idle ones.
//!
//! reqwest's pool has no overall cap. So each origin gets a client of its own, and dropping that closes
//! its connections.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// An idle connection is closed after this long.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Pool<C> {
    max_idle: usize,
    state: Mutex<State<C>>,
}

struct State<C> {
    origins: HashMap<String, Slot<C>>,
    /// Origins that nobody uses, by when that began.
    idle: BTreeMap<u64, (String, Instant)>,
    idle_connections: usize,
    clock: u64,
}

struct Slot<C> {
    client: C,
    users: usize,
    most_users: usize,
    is_multiplexed: bool,
    idle_since: u64,
}

impl<C> Slot<C> {
    /// The most that the client can have.
    fn connections(&self) -> usize {
        if self.is_multiplexed { 1 } else { self.most_users }
    }
}

/// One user's share in an origin's client.
pub struct Loan<'a, C> {
    pub client: C,
    pub origin: String,
    /// If not, it pushes no live connection out of a full pool. Many slow sites would each push out the one that is due next.
    pub is_wanted_soon: bool,
    pool: &'a Pool<C>,
}

impl<C> Pool<C> {
    pub fn new(max_idle: usize) -> Self {
        let state = State { origins: HashMap::new(), idle: BTreeMap::new(), idle_connections: 0, clock: 0 };
        Self { max_idle, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State<C>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<C: Clone> Pool<C> {
    pub fn borrow<E>(&self, origin: &str, build: impl FnOnce() -> Result<C, E>) -> Result<Loan<'_, C>, E> {
        let state = &mut *self.state();
        let slot = match state.origins.get_mut(origin) {
            Some(slot) => slot,
            None => {
                let slot = Slot { client: build()?, users: 0, most_users: 0, is_multiplexed: false, idle_since: 0 };
                state.origins.entry(origin.to_owned()).or_insert(slot)
            }
        };
        if slot.users == 0 && state.idle.remove(&slot.idle_since).is_some() {
            state.idle_connections -= slot.connections();
        }
        slot.users += 1;
        slot.most_users = slot.most_users.max(slot.users);
        Ok(Loan { client: slot.client.clone(), origin: origin.to_owned(), is_wanted_soon: true, pool: self })
    }
}

impl<C> Loan<'_, C> {
    /// Says whether the origin's users share one connection, as they do over HTTP/2.
    pub fn set_multiplexed(&self, is_multiplexed: bool) {
        if let Some(slot) = self.pool.state().origins.get_mut(&self.origin) {
            slot.is_multiplexed = is_multiplexed;
        }
    }
}

impl<C> Drop for Loan<'_, C> {
    fn drop(&mut self) {
        let state = &mut *self.pool.state();
        let Some(slot) = state.origins.get_mut(&self.origin) else { return };
        slot.users -= 1;
        if slot.users == 0 {
            state.clock += 1;
            slot.idle_since = state.clock;
            state.idle.insert(state.clock, (std::mem::take(&mut self.origin), Instant::now()));
            state.idle_connections += slot.connections();
        }
        while state.idle_connections > self.pool.max_idle {
            let is_oldest_dead = state.idle.values().next().is_some_and(|(_, since)| since.elapsed() >= IDLE_TIMEOUT);
            let evicted =
                if self.is_wanted_soon || is_oldest_dead { state.idle.pop_first() } else { state.idle.pop_last() };
            let Some((_, (origin, _))) = evicted else { break };
            state.idle_connections -= state.origins.remove(&origin).map_or(0, |slot| slot.connections());
        }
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
        let loans = ["busy", "a", "b", "c"].map(|origin| borrow(origin, 2));
        assert_eq!(loans.each_ref().map(|loan| loan.client), [1, 1, 2, 1]);
    }

    #[test]
    fn of_more_slow_sites_than_fit_some_keep_their_connections() {
        let pool = Pool::new(2);
        let round = |new: u32| {
            ["a", "b", "c"].map(|origin| {
                let mut loan = pool.borrow(origin, || Ok::<_, ()>(new)).unwrap();
                loan.is_wanted_soon = false;
                loan.client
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
