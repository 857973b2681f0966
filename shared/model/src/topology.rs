//! The pipeline as one table: its streams, its stages, and what each stage reads.
//!
//! Everything that treats the stages alike is derived from here: the streams and consumers that are created, the wait
//! before a job ends, backpressure, the children of `seine crawl` and their order of stopping, and the console's page.

use std::fmt;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::message::{BrowserTask, Links, Page, Records, Replay, Visit, VisitReport};

pub const SEEDS: Stream<Links> = Stream::new("seeds", 1);
pub const LINKS: Stream<Links> = Stream::sharded("links", 2);
pub const VISITS: Stream<Visit> = Stream::sharded("visits", 3);
pub const FETCH: Stream<Visit> = Stream::sharded("fetch", 4);
pub const OUTCOMES: Stream<VisitReport> = Stream::sharded("outcomes", 5);
pub const PAGES: Stream<Page> = Stream::sharded("pages", 6);
pub const REPLAY: Stream<Replay> = Stream::new("replay", 7);
pub const RECORDS: Stream<Records> = Stream::sharded("records", 8);
pub const RENDER: Stream<BrowserTask> = Stream::new("render", 9);
pub const DOMS: Stream<Page> = Stream::new("doms", 10);

/// Makes the enum `Stage` of the table's rows, so that no stage can exist without a row.
macro_rules! stages {
    ($($stage:ident => $row:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "lowercase")]
        pub enum Stage {
            $($stage,)+
        }

        impl Stage {
            /// In the order of the flow.
            pub const ALL: [Self; [$(Self::$stage),+].len()] = [$(Self::$stage),+];

            pub const fn row(self) -> &'static StageRow {
                match self {
                    $(Self::$stage => const { &$row },)+
                }
            }
        }
    };
}

stages! {
    Dedup => StageRow {
        name: "dedup",
        role: "Admits new links",
        inputs: &[
            SEEDS.input(Drain::Discovery(4), Backpressure::Never),
            LINKS.input(Drain::Discovery(5), Backpressure::MaxLag),
        ],
        stop_order: 4,
        is_optional: false,
        throughput: Throughput::taken("batches", &[LINKS.name]),
    },
    Scheduler => StageRow {
        name: "scheduler",
        role: "Picks due domains",
        inputs: &[],
        stop_order: 1,
        is_optional: false,
        throughput: Throughput::sent("visits", VISITS.name),
    },
    Politeness => StageRow {
        name: "politeness",
        role: "Checks robots.txt",
        inputs: &[
            VISITS.input(Drain::UnderLease, Backpressure::MaxOffered),
            OUTCOMES.input(Drain::Discovery(1), Backpressure::MaxLag),
        ],
        stop_order: 3,
        is_optional: false,
        throughput: Throughput::sent("visits", FETCH.name),
    },
    Fetcher => StageRow {
        name: "fetcher",
        role: "Requests pages",
        inputs: &[FETCH.input(Drain::UnderLease, Backpressure::MaxOffered)],
        stop_order: 2,
        is_optional: false,
        throughput: Throughput::sent("pages", PAGES.name),
    },
    Parser => StageRow {
        name: "parser",
        role: "Finds links and text",
        inputs: &[
            PAGES.input(Drain::Discovery(2), Backpressure::MaxLag),
            REPLAY.input(Drain::Discovery(3), Backpressure::Never),
        ],
        stop_order: 3,
        is_optional: false,
        throughput: Throughput::taken("pages", &[PAGES.name, REPLAY.name]),
    },
    Renderer => StageRow {
        name: "renderer",
        role: "Runs pages' scripts",
        inputs: &[RENDER.input(Drain::CountedInFrontier, Backpressure::Never)],
        stop_order: 1,
        is_optional: true,
        throughput: Throughput::sent("pages", DOMS.name),
    },
    Archiver => StageRow {
        name: "archiver",
        role: "Writes WARC files",
        inputs: &[
            PAGES.input(Drain::AfterFlush, Backpressure::MaxLag),
            RECORDS.input(Drain::AfterFlush, Backpressure::MaxLag),
            DOMS.input(Drain::AfterFlush, Backpressure::MaxLag),
        ],
        stop_order: 4,
        is_optional: false,
        throughput: Throughput::taken("pages", &[PAGES.name]),
    },
}

pub struct StageRow {
    /// It names the binary `seine-<name>`, the stage's consumers, and its section of the settings.
    pub name: &'static str,
    /// What the console says that the stage does.
    pub role: &'static str,
    pub inputs: &'static [Input],
    /// Lower numbers stop first, so that a stage can pass on what it holds. Equal numbers stop together.
    pub stop_order: u8,
    /// Only some jobs need it, so a pipeline without it is sound.
    pub is_optional: bool,
    pub throughput: Throughput,
}

/// One stream that a stage reads.
#[derive(Clone, Copy)]
pub struct Input {
    stream: &'static str,
    stream_position: u8,
    is_sharded: bool,
    drain: Drain,
    backpressure: Backpressure,
}

/// How a job that is about to end waits for its messages on an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drain {
    /// Each message belongs to a lease. A job with a lease does not end, so there is nothing more to wait for.
    UnderLease,
    /// A message may need further requests, so it cannot be waited for while a job is paused. The frontier counts each
    /// until it is done, and the job does not end before that.
    CountedInFrontier,
    /// A message can still admit a URL or make a part of a row. These inputs are waited for from the lowest number
    /// up, so an input needs a lower number than any stream that its stage publishes to. Equal numbers are allowed.
    Discovery(u8),
    /// The stage holds messages in open files. It is asked to write them out, and is waited for after all discovery.
    AfterFlush,
}

/// When the messages that wait on an input stop the scheduler from offering visits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backpressure {
    /// Visits do not feed this input, or only those of a few jobs do, which the frontier holds back by itself.
    Never,
    /// It carries visits. More than `scheduler.max_offered` of them means that expired ones are piling up.
    MaxOffered,
    /// It carries the results of visits, of which `scheduler.max_lag` may wait.
    MaxLag,
}

/// What the console counts as a stage's rate.
pub struct Throughput {
    /// A plural, such as `pages`.
    pub unit: &'static str,
    pub counted: Counted,
}

pub enum Counted {
    /// The messages that the stage takes from these streams.
    Taken(&'static [&'static str]),
    /// The messages that arrive on this stream, which the stage publishes to.
    Sent(&'static str),
}

impl Throughput {
    const fn taken(unit: &'static str, streams: &'static [&'static str]) -> Self {
        Self { unit, counted: Counted::Taken(streams) }
    }

    const fn sent(unit: &'static str, stream: &'static str) -> Self {
        Self { unit, counted: Counted::Sent(stream) }
    }
}

/// A stream that carries messages `M` on the subjects `seine.<name>.<job>`. It exists once a stage reads it.
pub struct Stream<M> {
    pub name: &'static str,
    /// Its place in lists such as that of `seine status`.
    position: u8,
    /// Every page of every job adds to it, so `nats.shards` divides it.
    is_sharded: bool,
    message: PhantomData<fn() -> M>,
}

impl<M> Stream<M> {
    const fn new(name: &'static str, position: u8) -> Self {
        Self { name, position, is_sharded: false, message: PhantomData }
    }

    const fn sharded(name: &'static str, position: u8) -> Self {
        Self { is_sharded: true, ..Self::new(name, position) }
    }

    const fn input(&self, drain: Drain, backpressure: Backpressure) -> Input {
        Input { stream: self.name, stream_position: self.position, is_sharded: self.is_sharded, drain, backpressure }
    }

    pub const fn consumer(&self, stage: Stage) -> Consumer {
        Consumer { stream: self.name, stage }
    }
}

/// A stage's durable consumer on a stream, which all its replicas share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consumer {
    pub stream: &'static str,
    pub stage: Stage,
}

impl Consumer {
    pub fn backpressure(self) -> Backpressure {
        let input = self.stage.row().inputs.iter().find(|input| input.stream == self.stream);
        input.map_or(Backpressure::Never, |input| input.backpressure)
    }
}

impl Stage {
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    pub fn consumers(self) -> Vec<Consumer> {
        self.row().inputs.iter().map(|input| Consumer { stream: input.stream, stage: self }).collect()
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

/// Every input with its consumer, in the order of the streams.
fn inputs() -> Vec<(Consumer, Input)> {
    let mut inputs = Vec::new();
    for stage in Stage::ALL {
        for &input in stage.row().inputs {
            inputs.push((Consumer { stream: input.stream, stage }, input));
        }
    }
    inputs.sort_by_key(|(_, input)| input.stream_position);
    inputs
}

/// Every consumer, in the order of the streams.
pub fn consumers() -> Vec<Consumer> {
    inputs().into_iter().map(|(consumer, _)| consumer).collect()
}

/// The name of every stream that a stage reads.
pub fn streams() -> Vec<&'static str> {
    let mut names = Vec::new();
    for consumer in consumers() {
        if !names.contains(&consumer.stream) {
            names.push(consumer.stream);
        }
    }
    names
}

/// Whether `nats.shards` divides the stream of this name.
pub fn is_sharded(stream: &str) -> bool {
    Stage::ALL.iter().flat_map(|stage| stage.row().inputs).any(|input| input.stream == stream && input.is_sharded)
}

/// The consumers whose messages can still admit a URL or make a part of a row, in the order of waiting for them.
pub fn discovery_order() -> Vec<Consumer> {
    let mut numbered = Vec::new();
    for (consumer, input) in inputs() {
        if let Drain::Discovery(number) = input.drain {
            numbered.push((number, consumer));
        }
    }
    numbered.sort_by_key(|(number, _)| *number);
    numbered.into_iter().map(|(_, consumer)| consumer).collect()
}

/// The consumers that are waited for after a flush.
pub fn flushed_consumers() -> Vec<Consumer> {
    inputs().into_iter().filter(|(_, input)| input.drain == Drain::AfterFlush).map(|(consumer, _)| consumer).collect()
}

/// The stages in the order of stopping. Those in one group stop together.
pub fn stop_order() -> Vec<Vec<Stage>> {
    crate::group(Stage::ALL.map(|stage| (stage.row().stop_order, stage))).into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_is_serialised_by_the_name_in_its_row() {
        for stage in Stage::ALL {
            assert_eq!(serde_json::json!(stage), stage.name());
        }
    }

    #[test]
    fn each_input_is_drained_before_the_streams_that_it_leads_to() {
        let order = discovery_order();
        let place = |consumer| order.iter().position(|&other| other == consumer).unwrap();
        let links = LINKS.consumer(Stage::Dedup);
        let seeds = SEEDS.consumer(Stage::Dedup);
        assert!(place(OUTCOMES.consumer(Stage::Politeness)) < place(links));
        for parser in Stage::Parser.consumers() {
            assert!(place(parser) < place(links) && place(parser) < place(seeds));
        }
    }

    #[test]
    fn only_what_the_frontier_counts_is_not_waited_for() {
        let waited_for = [discovery_order(), flushed_consumers()].concat();
        for consumer in consumers() {
            let is_counted = [VISITS.name, FETCH.name, RENDER.name].contains(&consumer.stream);
            assert_eq!(waited_for.contains(&consumer), !is_counted, "{consumer:?}");
        }
    }

    #[test]
    fn a_stage_stops_before_those_that_take_its_results() {
        let groups = stop_order();
        let turn = |stage| groups.iter().position(|group| group.contains(&stage)).unwrap();
        assert!(turn(Stage::Scheduler) < turn(Stage::Fetcher));
        for middle in [Stage::Politeness, Stage::Parser] {
            assert!(turn(Stage::Fetcher) < turn(middle));
            assert!(turn(middle) < turn(Stage::Dedup) && turn(middle) < turn(Stage::Archiver));
        }
    }
}
