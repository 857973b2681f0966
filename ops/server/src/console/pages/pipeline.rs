//! The six stages as they run, and the dead letters.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use seine_bus::{DeadLetterSummary, OutageNotice};
use seine_control::flow::{self, STEP, StageFlow};
use seine_model::job::{JobId, JobState};
use seine_model::topology::Stage;

use crate::console::chart::Chart;
use crate::console::frame::page;
use crate::console::words::{self, Amount, Prose};
use crate::console::{Console, Hosting};
use crate::problem::Result;

const MAX_LETTERS: usize = 100;
const MAX_CAUSES: usize = 3;
/// A server that has just started has a short past, which should not be stretched.
const LEAST_STEPS: usize = 30;

#[derive(Template)]
#[template(path = "pipeline.html")]
struct Pipeline {
    stages: [StageFlow; Stage::ALL.len()],
    page_rates: Vec<f64>,
    hosting: Hosting,
    trouble: Option<OutageNotice>,
    running_jobs: usize,
    dead: u64,
    graves: BTreeMap<Option<JobId>, Grave>,
}

/// One job's dead letters, among the oldest of all.
#[derive(Default)]
struct Grave {
    letters: usize,
    /// Stages, and what they said.
    causes: Vec<(String, String)>,
}

pub async fn show(State(Console { control, flow, hosting, .. }): State<Console>) -> Result<Response> {
    let (bus, frontier) = (&control.bus, &control.frontier);
    let (jobs, (dead, letters), ()) =
        tokio::try_join!(frontier.active_jobs(), bus.dead_letter_summaries(MAX_LETTERS), flow::sample(bus, &flow))?;
    let running_jobs = jobs.iter().filter(|stored| stored.job.state == JobState::Running).count();
    let mut graves = BTreeMap::<_, Grave>::new();
    for DeadLetterSummary { job, stage, cause } in letters {
        let (grave, cause) = (graves.entry(job).or_default(), (stage, cause));
        grave.letters += 1;
        if grave.causes.len() < MAX_CAUSES && !grave.causes.contains(&cause) {
            grave.causes.push(cause);
        }
    }
    let flow = flow::lock(&flow);
    let (mut stages, page_rates, trouble) = (flow.stages(), flow.page_rates(), control.outage());
    // No further replica would clear a queue that an outage causes.
    stages.iter_mut().for_each(|it| it.holds_back &= trouble.is_none() || it.replicas == Some(0));
    page(&Pipeline { stages, page_rates, hosting, trouble, running_jobs, dead, graves })
}

impl Pipeline {
    /// What it does, and what its rate counts.
    fn role(&self, stage: &Stage) -> (&'static str, &'static str) {
        (stage.row().role, stage.row().throughput.unit)
    }

    fn rate(&self, stage: &StageFlow) -> String {
        words::rate(stage.per_second)
    }

    /// Why the stage is marked.
    fn mark(&self, it: &StageFlow) -> Option<&'static str> {
        match it.holds_back {
            true if it.replicas == Some(0) => Some("not running"),
            true => Some("holds back"),
            false => self.trouble.as_ref().filter(|trouble| trouble.stage == it.stage).map(|_| "outage"),
        }
    }

    fn holders(&self) -> Vec<&StageFlow> {
        self.stages.iter().filter(|stage| stage.holds_back).collect()
    }

    /// It names each stage that has several replicas too, since Compose would set those back.
    fn scaling_command(&self) -> String {
        let wanted = |it: &StageFlow| (it.stage, it.replicas.unwrap_or(1) + usize::from(it.holds_back), it.holds_back);
        let named = self.stages.iter().map(wanted).filter(|(_, replicas, holds_back)| *holds_back || *replicas > 1);
        named.fold("docker compose up -d".to_owned(), |line, (stage, n, _)| format!("{line} --scale {stage}={n}"))
    }

    fn chart(&self) -> Chart {
        let (steps, step_ms) = (self.page_rates.len().max(LEAST_STEPS), STEP.as_millis() as usize);
        let ago = |steps: usize| format!("{} ago", (steps * step_ms).in_time());
        let rates = std::iter::repeat_n(&0.0, steps - self.page_rates.len()).chain(&self.page_rates).enumerate();
        let values = rates.map(|(n, &rate)| (rate, format!("{}: {} a second", ago(steps - n), words::rate(rate))));
        Chart::new(values.collect(), vec![ago(steps), "now".to_owned()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_adds_a_replica_and_keeps_the_others() {
        let mut stages = flow::Flow::default().stages();
        (stages[3].replicas, stages[4].replicas, stages[4].holds_back) = (Some(3), Some(1), true);
        let (page_rates, trouble, dead, graves) = Default::default();
        let pipeline =
            Pipeline { stages, page_rates, hosting: Hosting::Deployment, trouble, running_jobs: 1, dead, graves };
        let html = pipeline.render().unwrap();
        assert!(html.contains(">docker compose up -d --scale fetcher=3 --scale parser=2<"), "{html}");
        assert!(html.contains("The parser holds the crawl back"), "{html}");
    }
}
