//! URLs that Redis has confirmed, in a table of fixed size. Most links are repeats, and end here.

use seine_frontier::UrlId;

const PRIORITY_BITS: u32 = 20;
const PRIORITY_MASK: u64 = (1 << PRIORITY_BITS) - 1;
/// With one slot for each hash, URLs would evict each other long before the table is full, and each costs a Redis lookup.
const BUCKET_SLOTS: usize = 8;

/// A slot holds 44 bits of an id, above the best priority that its URL was met with. A full bucket drops its oldest URL.
pub struct Seen(Vec<[u64; BUCKET_SLOTS]>);

impl Seen {
    pub fn new(slots: usize) -> Self {
        // Not zeros, so that all the memory is taken now and the process does not grow with the crawl.
        Self(vec![[u64::MAX; BUCKET_SLOTS]; slots.div_ceil(BUCKET_SLOTS).max(1)])
    }

    fn locate(&self, id: UrlId, priority: f64) -> (usize, u64) {
        let (bucket, print) = ((id.bits() >> 64) as usize % self.0.len(), id.bits() as u64 & !PRIORITY_MASK);
        (bucket, print | (priority.clamp(0.0, 1.0) * PRIORITY_MASK as f64) as u64)
    }

    /// With this priority, or a higher one.
    pub fn has(&self, id: UrlId, priority: f64) -> bool {
        let (bucket, value) = self.locate(id, priority);
        self.0[bucket].iter().any(|slot| (value..=value | PRIORITY_MASK).contains(slot))
    }

    pub fn insert(&mut self, id: UrlId, priority: f64) {
        let (bucket, value) = self.locate(id, priority);
        let bucket = &mut self.0[bucket];
        if let Some(slot) = bucket.iter_mut().find(|slot| **slot >> PRIORITY_BITS == value >> PRIORITY_BITS) {
            *slot = value.max(*slot);
        } else {
            bucket.rotate_right(1);
            bucket[0] = value;
        }
    }
}

#[cfg(test)]
mod tests {
    use seine_model::job::JobId;

    use super::*;

    fn id(page: usize) -> UrlId {
        UrlId::new(&JobId::try_from("20260101-000000-0000000".to_owned()).unwrap(), &format!("https://a.com/{page}"))
    }

    #[test]
    fn a_table_that_is_a_fifth_full_keeps_its_urls_and_invents_none() {
        let mut seen = Seen::new(100_000);
        (0..20_000).for_each(|page| seen.insert(id(page), 0.5));
        let forgotten = (0..20_000).filter(|&page| !seen.has(id(page), 0.5)).count();
        assert!(forgotten < 20, "{forgotten} were forgotten");
        assert!(!(20_000..40_000).any(|page| seen.has(id(page), 0.0)));
    }

    #[test]
    fn a_url_keeps_one_slot_and_its_best_priority() {
        let mut seen = Seen::new(BUCKET_SLOTS);
        (0..BUCKET_SLOTS).for_each(|page| seen.insert(id(page), 0.5));
        assert!(!seen.has(id(3), 0.9));
        seen.insert(id(3), 0.9);
        seen.insert(id(3), 0.1);
        assert!(seen.has(id(3), 0.9));
        assert!((0..BUCKET_SLOTS).all(|page| seen.has(id(page), 0.5)));
    }

    #[test]
    fn a_full_bucket_drops_its_oldest_url() {
        let mut seen = Seen::new(BUCKET_SLOTS);
        (0..=BUCKET_SLOTS).for_each(|page| seen.insert(id(page), 0.5));
        assert!(!seen.has(id(0), 0.5));
        assert!((1..=BUCKET_SLOTS).all(|page| seen.has(id(page), 0.5)));
    }
}
