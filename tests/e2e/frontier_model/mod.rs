//! The frontier's scripts on a real Redis, against a model. Calls come late, twice and out of order, as they do
//! when stages crash.
//!
//! For a longer run with other cases: `PROPTEST_RNG_SEED=2 PROPTEST_CASES=2000 ops/test --test e2e -- frontier_model::`

mod driver;
mod model;
mod steps;

use std::io::{Read, Write};
use std::net::TcpStream;

use proptest::test_runner::{Config, RngSeed, TestRunner};
use seine_frontier::{Frontier, RedisSettings};

use self::driver::Driver;
use crate::harness::*;

const CASES: u32 = 24;

#[test]
fn the_scripts_agree_with_the_model() {
    let home = tempfile::tempdir().unwrap();
    let port = free_port();
    let _redis = start(home.path(), &format!("redis-server --bind 127.0.0.1 --port {port}"));
    wait_for_port(port);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let settings =
        RedisSettings { url: Some(format!("redis://127.0.0.1:{port}")), partitions: 2, ..Default::default() };
    let frontier = runtime.block_on(Frontier::connect(&settings, Default::default())).unwrap();

    let mut config = Config { failure_persistence: None, max_shrink_time: 20_000, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        (config.rng_seed, config.cases) = (RngSeed::Fixed(1), CASES);
    }
    let result = TestRunner::new(config).run(&steps::case(), |(jobs, steps)| {
        empty(port);
        runtime.block_on(async {
            let mut driver = Driver::new(&frontier, &jobs).await;
            for step in &steps {
                driver.take(step).await;
            }
            driver.drain().await;
        });
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

fn empty(port: u16) {
    let mut redis = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let mut reply = [0; 5];
    redis.write_all(b"FLUSHALL\r\n").unwrap();
    redis.read_exact(&mut reply).unwrap();
    assert_eq!(&reply, b"+OK\r\n");
}
