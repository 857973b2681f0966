//! Pacing by IP address, so that the many domains of one server do not overload it together.
//!
//! It is done here since only a fetcher knows an address before the domain's first request. A turn comes from Redis, and
//! so holds across replicas and jobs. A slow domain that is alone on its address takes none, and costs nothing.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use quick_cache::sync::Cache;
use seine_frontier::Frontier;
use seine_model::failure::PermanentError;
use seine_rules::address_pace::AddressPace;
use seine_runtime::retry_transient;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep};

use crate::pool::IDLE_TIMEOUT;

const REMEMBERED_ADDRESSES: usize = 65_536;
/// An address counts as shared for this long after two domains have asked it in a row.
const SHARED_FOR: Duration = Duration::from_secs(600);
/// So many times the requests that may be under way can wait for them. More would take the visits of other addresses.
const WAITING_FOR_EACH: usize = 2;
/// An address has so many places even while the requests that wait for other addresses take their share of all visits.
const SURE_PLACES: usize = 4;

pub struct AddressTurns {
    frontier: Frontier,
    addresses: Cache<IpAddr, Arc<Address>>,
    /// For the requests that wait at all busy addresses together.
    waiting: Semaphore,
}

struct Address {
    pace: AddressPace,
    /// For the requests that are under way, or have been given their turn.
    connections: Arc<Semaphore>,
    /// For those, and for the requests that wait for a connection.
    places: Arc<Semaphore>,
    history: Mutex<History>,
}

struct History {
    last_domain: String,
    shared_until: Instant,
    /// When the last domain that was turned away comes back.
    last_return: Instant,
    /// The origins whose idle connections are kept, each with its last use.
    kept_origins: HashMap<String, Instant>,
}

/// What a request wants of its address.
pub struct Wanted<'a> {
    pub address: IpAddr,
    pub pace: AddressPace,
    pub domain: &'a str,
    pub origin: &'a str,
    pub delay: Duration,
}

pub enum Answer {
    Go(Turn),
    /// Too many wait already.
    ComeBackAfter(Duration),
}

/// It must be held until the response has ended.
#[derive(Default)]
pub struct Turn {
    /// The address has enough idle connections.
    pub must_close: bool,
    _permits: Option<[OwnedSemaphorePermit; 2]>,
}

impl AddressTurns {
    pub fn new(frontier: Frontier, max_visits: usize) -> Self {
        Self { frontier, addresses: Cache::new(REMEMBERED_ADDRESSES), waiting: Semaphore::new(max_visits / 2) }
    }

    /// Safe to cancel.
    pub async fn wait(&self, wanted: Wanted<'_>) -> Result<Answer, PermanentError> {
        let address = self.address(&wanted);
        let is_shared = address.note_request(wanted.domain);
        if !is_shared && wanted.pace.is_negligible_at(wanted.delay) {
            return Ok(Answer::Go(Turn::default()));
        }
        let Ok(place) = address.places.clone().try_acquire_owned() else {
            return Ok(Answer::ComeBackAfter(address.next_return()));
        };
        let waiting = (address.places_taken() > SURE_PLACES).then(|| self.waiting.try_acquire());
        if matches!(waiting, Some(Err(_))) {
            return Ok(Answer::ComeBackAfter(address.next_return()));
        }
        // The connection comes first. A request that waited for one after its turn would bunch with the next.
        let connection = address.connections.clone().acquire_owned().await;
        let connection = connection.map_err(|error| PermanentError(error.to_string()))?;
        sleep(retry_transient(|| self.frontier.take_address_turn(wanted.address, wanted.pace.interval())).await?).await;
        Ok(Answer::Go(Turn { must_close: !address.may_keep(wanted.origin), _permits: Some([place, connection]) }))
    }

    fn address(&self, wanted: &Wanted) -> Arc<Address> {
        // The rate is another after politeness has been restarted with a new setting.
        if let Some(known) = self.addresses.get(&wanted.address).filter(|known| known.pace == wanted.pace) {
            return known;
        }
        let address = Arc::new(Address::new(wanted.pace, wanted.domain));
        self.addresses.insert(wanted.address, address.clone());
        address
    }
}

fn places_at(pace: AddressPace) -> usize {
    pace.requests_at_once() * (1 + WAITING_FOR_EACH)
}

impl Address {
    fn new(pace: AddressPace, domain: &str) -> Self {
        let now = Instant::now();
        let history = History {
            last_domain: domain.to_owned(),
            shared_until: now,
            last_return: now,
            kept_origins: HashMap::new(),
        };
        Self {
            pace,
            connections: Arc::new(Semaphore::new(pace.requests_at_once())),
            places: Arc::new(Semaphore::new(places_at(pace))),
            history: Mutex::new(history),
        }
    }

    fn places_taken(&self) -> usize {
        places_at(self.pace) - self.places.available_permits()
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether other domains are being asked here too.
    fn note_request(&self, domain: &str) -> bool {
        let mut history = self.history();
        let now = Instant::now();
        if history.last_domain != domain {
            domain.clone_into(&mut history.last_domain);
            history.shared_until = now + SHARED_FOR;
        }
        now < history.shared_until
    }

    /// Domains come back one at a time, at the pace at which the address takes requests.
    fn next_return(&self) -> Duration {
        let mut history = self.history();
        let now = Instant::now();
        history.last_return = history.last_return.max(now + Duration::from_secs(1)) + self.pace.interval();
        history.last_return - now
    }

    fn may_keep(&self, origin: &str) -> bool {
        let kept = &mut self.history().kept_origins;
        let now = Instant::now();
        if !kept.contains_key(origin) && kept.len() >= self.pace.requests_at_once() {
            kept.retain(|_, last_use| now - *last_use < IDLE_TIMEOUT);
            if kept.len() >= self.pace.requests_at_once() {
                return false;
            }
        }
        kept.insert(origin.to_owned(), now);
        true
    }
}
