//! The stages as they run, and the dead letters.

use std::collections::BTreeMap;

use askama::Template;
use axum::Extension;
use axum::response::Response;
use seine_bus::{DeadLetterSummary, OutageNotice};
use seine_control::Control;
use seine_control::flow::{self, STEP, StageFlow};
use seine_model::job::{JobId, JobState};
use seine_model::topology::{self, Counted, Stage, Throughput};

use crate::console::chart::Chart;
use crate::console::frame::page;
use crate::console::words::{self, Amount, Prose};
use crate::console::{Console, Hosting};
use crate::problem::Result;

const MAX_LETTERS: usize = 100;
const MAX_CAUSES: usize = 3;
/// A server that has just started has a short history, which should not be stretched.
const LEAST_STEPS: usize = 30;

#[derive(Template)]
#[template(path = "pipeline.html")]
struct Pipeline {
    stages: [StageFlow; Stage::ALL.len()],
    page_rates: Vec<f64>,
    hosting: Hosting,
    bundled_streams: Vec<&'static str>,
    outage: Option<OutageNotice>,
    running_jobs: usize,
    dead: u64,
    dead_letter_groups: BTreeMap<Option<JobId>, DeadLetterGroup>,
}

/// One job's dead letters, among the oldest of all.
#[derive(Default)]
struct DeadLetterGroup {
    letters: usize,
    /// Stages, and what they said.
    causes: Vec<(String, String)>,
}

pub async fn show(Extension(console): Extension<Console>) -> Result<Response> {
    let Console { control, state } = console;
    control.require_operator("the pipeline")?;
    let flow = &state.flow;
    let hosting = state.hosting;
    let Control { bus, frontier, .. } = &control;
    let (jobs, (dead, letters), ()) =
        tokio::try_join!(frontier.active_jobs(), bus.dead_letter_summaries(MAX_LETTERS), flow::sample(bus, flow))?;
    let running_jobs = jobs.iter().filter(|stored| stored.job.state == JobState::Running).count();
    let mut dead_letter_groups = BTreeMap::<_, DeadLetterGroup>::new();
    for DeadLetterSummary { job, stage, cause } in letters {
        let group = dead_letter_groups.entry(job).or_default();
        let cause = (stage, cause);
        group.letters += 1;
        if group.causes.len() < MAX_CAUSES && !group.causes.contains(&cause) {
            group.causes.push(cause);
        }
    }
    let flow = flow::lock(flow);
    let mut stages = flow.stages();
    let page_rates = flow.page_rates();
    let outage = control.outage();
    // No further replica would clear a queue that an outage causes.
    for stage in &mut stages {
        if outage.is_some() && stage.replicas != Some(0) {
            stage.holds_back = false;
        }
    }
    let mut bundled_streams = topology::streams();
    bundled_streams.retain(|stream| bus.may_bundle(stream) && !bus.is_spool_closed());
    page(&Pipeline { stages, page_rates, hosting, bundled_streams, outage, running_jobs, dead, dead_letter_groups })
}

impl Pipeline {
    /// What it does, and what its rate counts.
    fn role(&self, stage: &Stage) -> (&'static str, &'static str) {
        let Throughput { unit, counted } = &stage.row().throughput;
        // The rates come from NATS, which counts a bundle as one message.
        let counts_bundles = matches!(counted, Counted::Sent(stream) if self.bundled_streams.contains(stream));
        (stage.row().role, if counts_bundles { "bundles" } else { unit })
    }

    fn rate(&self, stage: &StageFlow) -> String {
        words::rate(stage.per_second)
    }

    /// Why the stage is marked.
    fn mark(&self, flow: &StageFlow) -> Option<&'static str> {
        if flow.holds_back && flow.replicas == Some(0) {
            Some("not running")
        } else if flow.holds_back {
            Some("holds back")
        } else if self.outage.as_ref().is_some_and(|outage| outage.stage == flow.stage) {
            Some("outage")
        } else {
            None
        }
    }

    fn holders(&self) -> Vec<&StageFlow> {
        self.stages.iter().filter(|stage| stage.holds_back).collect()
    }

    /// It names each stage that has several replicas too, since Compose would set those back.
    fn scaling_command(&self) -> String {
        let mut command = "docker compose up -d".to_owned();
        if self.stages.iter().any(|flow| flow.stage == Stage::Renderer && (flow.holds_back || flow.replicas > Some(0)))
        {
            command = "docker compose --profile render up -d".to_owned();
        }
        for flow in &self.stages {
            let replicas = flow.replicas.unwrap_or(1);
            if flow.holds_back {
                command += &format!(" --scale {}={}", flow.stage, replicas + 1);
            } else if replicas > 1 {
                command += &format!(" --scale {}={replicas}", flow.stage);
            }
        }
        command
    }

    fn chart(&self) -> Chart {
        let steps = self.page_rates.len().max(LEAST_STEPS);
        let ago = |steps: usize| format!("{} ago", (steps * STEP.as_millis() as usize).in_time());
        let mut rates = vec![0.0; steps - self.page_rates.len()];
        rates.extend(&self.page_rates);
        let mut values = Vec::new();
        for (index, rate) in rates.into_iter().enumerate() {
            values.push((rate, format!("{}: {} a second", ago(steps - index), words::rate(rate))));
        }
        Chart::new(values, vec![ago(steps), "now".to_owned()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_adds_a_replica_and_keeps_the_others() {
        let mut stages = flow::Flow::default().stages();
        for flow in &mut stages {
            flow.replicas = Some(if flow.stage == Stage::Fetcher { 3 } else { 1 });
            flow.holds_back = flow.stage == Stage::Parser;
        }
        let pipeline = Pipeline {
            bundled_streams: Vec::new(),
            stages,
            page_rates: Vec::new(),
            hosting: Hosting::Deployment,
            outage: None,
            running_jobs: 1,
            dead: 0,
            dead_letter_groups: BTreeMap::new(),
        };
        let html = pipeline.render().unwrap();
        assert!(html.contains(">docker compose --profile render up -d --scale fetcher=3 --scale parser=2<"), "{html}");
        assert!(html.contains("The parser holds the crawl back"), "{html}");
    }
}
