//! The limit on requests, by the generic cell rate algorithm.

use std::time::{Duration, Instant};

pub struct RateLimiter {
    cost: Duration,
    /// How far `spent_until` may run ahead of the clock.
    credit: Duration,
    spent_until: Instant,
}

impl RateLimiter {
    pub fn new(rate: u32, burst: u32, now: Instant) -> Self {
        let cost = Duration::from_secs(1) / rate.max(1);
        Self { cost, credit: cost * burst, spent_until: now }
    }

    /// Takes one request's share, or says how long it is until there is one.
    pub fn take(&mut self, now: Instant) -> Result<(), Duration> {
        let spent_until = self.spent_until.max(now) + self.cost;
        if spent_until > now + self.credit {
            return Err(spent_until - (now + self.credit));
        }
        self.spent_until = spent_until;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_the_rate() {
        let start = Instant::now();
        let mut rate_limiter = RateLimiter::new(10, 3, start);
        let mut taken_at = |ms| (0..9).filter(|_| rate_limiter.take(start + Duration::from_millis(ms)).is_ok()).count();
        assert_eq!([0, 99, 100, 300, 60_000].map(&mut taken_at), [3, 0, 1, 2, 3]);
    }
}
