//! A job's states, and which changes between them are allowed.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Job, JobId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Pending,
    Initializing,
    Running,
    Paused,
    Completed,
    Failed,
    Cancelled,
    Blocked,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled | Self::Blocked)
    }

    pub fn can_become(self, next: Self) -> bool {
        use JobState::*;
        if self.has_ended() {
            return false;
        }
        match (self, next) {
            (Pending, Initializing) | (Initializing | Paused, Running) | (Running, Completed | Blocked) => true,
            (_, Paused | Failed | Cancelled) => true,
            _ => self == next,
        }
    }

    /// The state that a user's command asks for. Resuming a job that is not paused asks for nothing new.
    pub fn after(self, command: Command) -> Self {
        match command {
            Command::Pause => Self::Paused,
            Command::Cancel => Self::Cancelled,
            Command::Resume if matches!(self, Self::Pending | Self::Initializing) => self,
            Command::Resume => Self::Running,
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Pause,
    Resume,
    Cancel,
}

#[derive(Debug, thiserror::Error)]
#[error("job {job} is {from}, and cannot become {to}")]
pub struct Forbidden {
    job: JobId,
    from: JobState,
    to: JobState,
}

impl Job {
    /// The job after a change, if its state allows that. Every change to a stored job passes through here.
    pub fn changed(&self, now: Timestamp, change: impl FnOnce(&mut Self)) -> Result<Self, Forbidden> {
        let mut job = self.clone();
        change(&mut job);
        if !self.state.can_become(job.state) {
            return Err(Forbidden { job: job.id, from: self.state, to: job.state });
        }
        if job.state.has_ended() {
            job.ended_at.get_or_insert(now);
        } else {
            job.ended_at = None;
        }
        Ok(job)
    }

    pub fn apply_command(&mut self, command: Command) {
        self.state = self.state.after(command);
        if command == Command::Cancel {
            self.reason = Some("it was cancelled on request".to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::JobState::*;
    use super::*;

    const STATES: [JobState; 8] = [Pending, Initializing, Running, Paused, Completed, Failed, Cancelled, Blocked];

    /// As `docs/jobs.md` lists them.
    const EDGES: [(JobState, &[JobState]); 4] = [
        (Pending, &[Pending, Initializing, Paused, Failed, Cancelled]),
        (Initializing, &[Initializing, Running, Paused, Failed, Cancelled]),
        (Running, &[Running, Paused, Completed, Failed, Cancelled, Blocked]),
        (Paused, &[Paused, Running, Failed, Cancelled]),
    ];

    #[derive(Clone, Debug)]
    enum Event {
        User(Command),
        /// Any state, with or without a time of ending, as a careless stage might write them.
        Stage(JobState, Option<Timestamp>),
    }

    fn event() -> impl Strategy<Value = Event> {
        let user = |commands: Vec<Command>| select(commands).prop_map(Event::User);
        let stage = |states: &'static [JobState]| {
            (select(states), select(vec![None, Some(Timestamp::MAX)])).prop_map(|(state, at)| Event::Stage(state, at))
        };
        // Ends are rare, so that runs are long.
        prop_oneof![
            4 => user(vec![Command::Pause, Command::Resume]),
            8 => stage(&STATES[..3]),
            1 => user(vec![Command::Cancel]),
            2 => stage(&STATES),
        ]
    }

    proptest! {
        #[test]
        fn a_job_takes_only_the_documented_edges(events in prop::collection::vec(event(), 0..40)) {
            let now = Timestamp::UNIX_EPOCH;
            let mut job = Job::new(Default::default(), &[], now);
            for event in events {
                let (wanted, changed) = match event {
                    Event::User(command) => (job.state.after(command), job.changed(now, |job| job.apply_command(command))),
                    Event::Stage(state, at) => {
                        let change = |job: &mut Job| {
                            job.state = state;
                            job.ended_at = at;
                        };
                        (state, job.changed(now, change))
                    }
                };
                let is_documented = EDGES.iter().any(|(from, to)| *from == job.state && to.contains(&wanted));
                prop_assert_eq!(changed.is_ok(), is_documented, "{} to {}", job.state, wanted);
                prop_assert!(!job.state.has_ended() || changed.is_err(), "an end is final");
                if let Event::User(_) = event {
                    prop_assert_eq!(changed.is_ok(), !job.state.has_ended(), "only an end refuses a user");
                }
                job = changed.unwrap_or(job);
                prop_assert_eq!(job.ended_at.is_some(), job.state.has_ended());
            }
        }
    }
}
