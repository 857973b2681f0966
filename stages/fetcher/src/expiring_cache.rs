//! A cache with a bound on its entries, each of which has a lifetime.

use std::time::{Duration, Instant};

use quick_cache::sync::Cache;

pub struct ExpiringCache<V>(Cache<String, (V, Instant)>);

impl<V: Clone> ExpiringCache<V> {
    pub fn new(capacity: usize) -> Self {
        Self(Cache::new(capacity))
    }

    pub fn get(&self, key: &str) -> Option<V> {
        let (value, expires) = self.0.get(key)?;
        if Instant::now() < expires { Some(value) } else { None }
    }

    pub fn insert(&self, key: &str, value: V, lifetime: Duration) {
        self.0.insert(key.to_owned(), (value, Instant::now() + lifetime));
    }

    pub fn remove(&self, key: &str) {
        self.0.remove(key);
    }

    /// Runs `make` for a value and its lifetime, unless the key has one. Other calls for the key wait meanwhile.
    pub async fn fill(&self, key: &str, make: impl Future<Output = (V, Duration)>) {
        self.0.remove_if(key, |(_, expires)| *expires <= Instant::now());
        if let Err(vacancy) = self.0.get_value_or_guard_async(key).await {
            let (value, lifetime) = make.await;
            // This fails only if the key was removed meanwhile.
            vacancy.insert((value, Instant::now() + lifetime)).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn only_an_entry_that_has_expired_is_filled_again() {
        const HOUR: Duration = Duration::from_secs(3600);
        let cache = ExpiringCache::new(100);
        cache.insert("a", 1, Duration::ZERO);
        assert_eq!(cache.get("a"), None);
        for value in [2, 3] {
            cache.fill("a", async { (value, HOUR) }).now_or_never().unwrap();
            assert_eq!(cache.get("a"), Some(2));
        }
    }
}
