//! Turns at an IP address, which all replicas and jobs take from one key.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::script::{Script, script};
use crate::{Frontier, boxed};

static TURN: Script<TurnInput, TurnOutput> = script!("lease/address_turn");

#[derive(Serialize)]
struct TurnInput {
    address: String,
    interval_us: u64,
}

#[derive(Deserialize)]
struct TurnOutput {
    wait_us: u64,
}

impl Frontier {
    /// Says how long it is until the turn. The next one is `interval` later, whether or not this one is used.
    #[boxed]
    pub async fn take_address_turn(&self, address: IpAddr, interval: Duration) -> Result<Duration> {
        let input = TurnInput { address: address.to_string(), interval_us: interval.as_micros() as u64 };
        let partition = self.partition_of_domain(&input.address);
        Ok(Duration::from_micros(self.on_partition(&TURN, partition, &input).await?.wait_us))
    }
}
