//! The cases: a few jobs on a few origins, and what the stages do to them.

use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use seine_frontier::Disposition;
use seine_model::row::Outcome;

pub const JOBS: usize = 2;
/// Each with its Crawl-delay, and whether its robots.txt is known from the start.
pub const ORIGINS: [(&str, u64, bool); 5] = [
    ("http://a.example", 0, true),
    ("http://www.a.example", 0, false),
    ("http://b.example", 0, true),
    ("http://slow.b.example", 4, true),
    ("http://c.example", 3, false),
];

#[derive(Clone, Copy, Debug)]
pub struct JobTerms {
    pub delay_ms: u64,
    pub concurrency: u32,
    pub domain_cap: Option<u64>,
}

/// An origin, a page on it, and a priority in quarters.
pub type Link = (usize, u32, u8);

/// A `pick` counts back from the newest lease, block or request for one, whatever has become of it.
/// A `brief` lease expires at the next `Lease`, and any other never does, so no step depends on the clock.
#[derive(Clone, Debug)]
pub enum Operation {
    Admit {
        job: usize,
        links: Vec<Link>,
    },
    /// Enough URLs to spill.
    Flood {
        job: usize,
        origin: usize,
        from: u32,
    },
    Lease {
        brief: bool,
        max_offered: u64,
        urls: u32,
    },
    Claim {
        pick: usize,
        holder: u8,
        brief: bool,
    },
    Renew {
        pick: usize,
        brief: bool,
    },
    Report {
        pick: usize,
        claimed: bool,
    },
    /// Takes the lease through whatever steps it has left. The dispositions are used in turn.
    Settle {
        pick: usize,
        dispositions: Vec<Disposition>,
    },
    Forfeit {
        pick: usize,
    },
    /// Finishes every visit and offers large ones, so that queues run low.
    Work,
    Pause {
        job: usize,
        paused: bool,
    },
    Seal {
        job: usize,
    },
    Store {
        pick: usize,
    },
    Want {
        job: usize,
    },
    Refill {
        pick: usize,
    },
}

pub fn case() -> impl Strategy<Value = (Vec<JobTerms>, Vec<Operation>)> {
    let paces = select(vec![(0, 1), (0, 3), (0, 3), (5, 1)]);
    let terms = (paces, select(vec![None, None, None, Some(7)]))
        .prop_map(|((delay_ms, concurrency), domain_cap)| JobTerms { delay_ms, concurrency, domain_cap });
    (vec(terms, JOBS), vec(step(), 0..160))
}

fn step() -> impl Strategy<Value = Operation> {
    let job = || 0..JOBS;
    let pick = || 0..5_usize;
    let origin = || 0..ORIGINS.len();
    let brief = || prop::bool::weighted(0.3);
    let retry = |spent| Disposition::Retry { after: Duration::ZERO, spent };
    let done = [Outcome::Fetched, Outcome::Fetched, Outcome::Failed, Outcome::Refused].map(Disposition::Done);
    let disposition = select([&done[..], &[Disposition::Back, retry(true), retry(false)]].concat());
    prop_oneof![
        6 => (job(), vec((origin(), 0..12_u32, 0..5_u8), 1..8)).prop_map(|(job, links)| Operation::Admit { job, links }),
        2 => (job(), origin(), 0..60_u32).prop_map(|(job, origin, from)| Operation::Flood { job, origin, from }),
        12 => (brief(), select(vec![0, 2, 9, 9]), select(vec![1, 3, 3, 40]))
            .prop_map(|(brief, max_offered, urls)| Operation::Lease { brief, max_offered, urls }),
        6 => (pick(), 0..2_u8, brief()).prop_map(|(pick, holder, brief)| Operation::Claim { pick, holder, brief }),
        3 => (pick(), brief()).prop_map(|(pick, brief)| Operation::Renew { pick, brief }),
        4 => (pick(), prop::bool::weighted(0.7)).prop_map(|(pick, claimed)| Operation::Report { pick, claimed }),
        12 => (pick(), vec(disposition, 1..4)).prop_map(|(pick, dispositions)| Operation::Settle { pick, dispositions }),
        1 => pick().prop_map(|pick| Operation::Forfeit { pick }),
        2 => Just(Operation::Work),
        2 => (job(), brief()).prop_map(|(job, paused)| Operation::Pause { job, paused }),
        3 => job().prop_map(|job| Operation::Seal { job }),
        3 => pick().prop_map(|pick| Operation::Store { pick }),
        3 => job().prop_map(|job| Operation::Want { job }),
        3 => pick().prop_map(|pick| Operation::Refill { pick }),
    ]
}
