//! URLs that Redis has confirmed, in a table of fixed size. Most links are repeats, and end here.

use seine_frontier::UrlId;

const PRIORITY_BITS: u32 = 20;
const PRIORITY_MASK: u64 = (1 << PRIORITY_BITS) - 1;
/// With one slot for each hash, URLs would evict each other long before the table is full. Each eviction costs a lookup
/// in Redis.
const BUCKET_SLOTS: usize = 8;

/// A slot holds 44 bits of a URL's id, above 20 bits for the best priority that the URL was met with.
pub struct SeenCache {
    buckets: Vec<Bucket>,
}

/// It has its newest URL first, and drops its oldest when it is full. It fills one line of the CPU's cache.
#[derive(Clone)]
#[repr(align(64))]
struct Bucket([u64; BUCKET_SLOTS]);

impl SeenCache {
    pub fn new(slots: usize) -> Self {
        // Empty slots are not zeros, so that all the memory is taken now and the process does not grow with the crawl.
        Self { buckets: vec![Bucket([u64::MAX; BUCKET_SLOTS]); slots.div_ceil(BUCKET_SLOTS).max(1)] }
    }

    /// Whether the URL was met with this priority, or a higher one.
    #[inline]
    pub fn has(&self, id: UrlId, priority: f64) -> bool {
        let lowest = slot_value(id, priority);
        let highest = lowest | PRIORITY_MASK;
        // Without a branch on the slots, the processor can start on the next lookup before this one's have come.
        let slots = &self.buckets[self.bucket_of(id)].0;
        slots.iter().fold(false, |found, slot| found | (slot.wrapping_sub(lowest) <= highest - lowest))
    }

    pub fn insert(&mut self, id: UrlId, priority: f64) {
        let value = slot_value(id, priority);
        let index = self.bucket_of(id);
        let bucket = &mut self.buckets[index].0;
        if let Some(slot) = bucket.iter_mut().find(|slot| **slot >> PRIORITY_BITS == value >> PRIORITY_BITS) {
            *slot = value.max(*slot);
        } else {
            bucket.rotate_right(1);
            bucket[0] = value;
        }
    }

    /// The high half of the id chooses the bucket, and the low half goes into the slot.
    fn bucket_of(&self, id: UrlId) -> usize {
        (id.bits() >> 64) as usize % self.buckets.len()
    }
}

fn slot_value(id: UrlId, priority: f64) -> u64 {
    let fingerprint = id.bits() as u64 & !PRIORITY_MASK;
    let scaled_priority = (priority.clamp(0.0, 1.0) * PRIORITY_MASK as f64) as u64;
    fingerprint | scaled_priority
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
        let mut seen = SeenCache::new(100_000);
        for page in 0..20_000 {
            seen.insert(id(page), 0.5);
        }
        let forgotten = (0..20_000).filter(|&page| !seen.has(id(page), 0.5)).count();
        assert!(forgotten < 20, "{forgotten} were forgotten");
        assert!(!(20_000..40_000).any(|page| seen.has(id(page), 0.0)));
    }

    #[test]
    fn a_url_keeps_one_slot_and_its_best_priority() {
        let mut seen = SeenCache::new(BUCKET_SLOTS);
        for page in 0..BUCKET_SLOTS {
            seen.insert(id(page), 0.5);
        }
        assert!(!seen.has(id(3), 0.9));
        seen.insert(id(3), 0.9);
        seen.insert(id(3), 0.1);
        assert!(seen.has(id(3), 0.9));
        assert!((0..BUCKET_SLOTS).all(|page| seen.has(id(page), 0.5)));
    }

    #[test]
    fn a_full_bucket_drops_its_oldest_url() {
        let mut seen = SeenCache::new(BUCKET_SLOTS);
        for page in 0..=BUCKET_SLOTS {
            seen.insert(id(page), 0.5);
        }
        assert!(!seen.has(id(0), 0.5));
        assert!((1..=BUCKET_SLOTS).all(|page| seen.has(id(page), 0.5)));
    }
}
