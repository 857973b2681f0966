//! Each operation, done directly on Redis, NATS and the archive, or asked of a server.

use std::time::Duration;

use reqwest::Method;
use seine_control::catalog::{JobPage, JobQuery};
use seine_control::changes::Changes;
use seine_control::frontier::{Domain, FrontierStats, LargestQueues};
use seine_control::grants::{NewShareLink, NewToken, ShareLink, ShareLinks, Token, Tokens};
use seine_control::schedules::{ScheduleChanges, SchedulePage, ScheduleQuery, ScheduleView};
use seine_control::status::Status;
use seine_control::submit::Submitted;
use seine_control::{Control, Error, Result};
use seine_frontier::Restriction;
use seine_model::job::{Command, Credentials, JobId, JobStatus};
use seine_model::url::Seed;

use self::Backend::{Direct, Remote};
use crate::client::Client;

pub enum Backend {
    Direct(Box<Control>),
    Remote(Client),
}

impl Backend {
    pub fn direct(&self) -> Result<&Control> {
        match self {
            Direct(control) => Ok(control),
            Remote(_) => Err(Error::BadInput("this command does not work through --server".to_owned())),
        }
    }

    pub async fn submit(&self, changes: &Changes, seeds: &[Seed], resume: bool) -> Result<Submitted> {
        match self {
            Direct(control) => control.submit(changes.apply(&Default::default())?, seeds, resume).await,
            Remote(client) => client.submit(changes, seeds, resume).await,
        }
    }

    pub async fn list(&self, query: &JobQuery) -> Result<JobPage> {
        match self {
            Direct(control) => control.list(query).await,
            Remote(client) => client.get(&["jobs"], query).await,
        }
    }

    pub async fn find(&self, wanted: Option<&str>) -> Result<JobStatus> {
        match self {
            Direct(control) => control.find(wanted).await,
            Remote(client) => Ok(client.status(wanted).await?.job),
        }
    }

    pub async fn status(&self, wanted: Option<&str>, sample: Duration) -> Result<Status> {
        match self {
            Direct(control) => control.status(wanted, sample).await,
            Remote(client) => client.status(wanted).await,
        }
    }

    pub async fn command(&self, id: &JobId, command: Command) -> Result<JobStatus> {
        match (self, command) {
            (Direct(control), _) => control.command(id, command).await,
            (Remote(client), Command::Pause) => client.post(&["jobs", id.as_str(), "pause"]).await,
            (Remote(client), Command::Resume) => client.post(&["jobs", id.as_str(), "resume"]).await,
            (Remote(client), Command::Cancel) => client.post(&["jobs", id.as_str(), "cancel"]).await,
        }
    }

    pub async fn restart(&self, id: &JobId) -> Result<JobStatus> {
        match self {
            Direct(control) => control.restart(id).await,
            Remote(client) => client.post(&["jobs", id.as_str(), "restart"]).await,
        }
    }

    pub async fn retry(&self, id: &JobId, credentials: Credentials) -> Result<JobStatus> {
        match self {
            Direct(control) => control.retry(id, credentials).await,
            Remote(client) => client.send_json(Method::POST, &["jobs", id.as_str(), "retry"], &credentials).await,
        }
    }

    pub async fn recover(&self, id: &JobId, credentials: Credentials) -> Result<JobStatus> {
        match self {
            Direct(control) => control.recover(id, credentials).await,
            Remote(client) => client.send_json(Method::POST, &["jobs", id.as_str(), "recover"], &credentials).await,
        }
    }

    pub async fn archive(&self, id: &JobId) -> Result<JobStatus> {
        match self {
            Direct(control) => control.archive_job(id).await,
            Remote(client) => client.post(&["jobs", id.as_str(), "archive"]).await,
        }
    }

    pub async fn delete(&self, id: &JobId) -> Result<()> {
        match self {
            Direct(control) => control.delete(id).await,
            Remote(client) => client.delete(&["jobs", id.as_str()]).await,
        }
    }

    pub async fn schedules(&self, query: &ScheduleQuery) -> Result<SchedulePage> {
        match self {
            Direct(control) => control.schedules(query).await,
            Remote(client) => client.get(&["schedules"], query).await,
        }
    }

    /// Without an id, makes a new one.
    pub async fn put_schedule(&self, id: Option<&JobId>, changes: &ScheduleChanges) -> Result<ScheduleView> {
        match (self, id) {
            (Direct(control), _) => control.put_schedule(id.map(JobId::as_str), changes).await,
            (Remote(client), None) => client.send_json(Method::POST, &["schedules"], changes).await,
            (Remote(client), Some(id)) => client.send_json(Method::PATCH, &["schedules", id.as_str()], changes).await,
        }
    }

    pub async fn run_schedule(&self, id: &JobId) -> Result<ScheduleView> {
        match self {
            Direct(control) => control.run_schedule(id.as_str()).await,
            Remote(client) => client.post(&["schedules", id.as_str(), "run"]).await,
        }
    }

    pub async fn delete_schedule(&self, id: &JobId) -> Result<()> {
        match self {
            Direct(control) => control.delete_schedule(id.as_str()).await,
            Remote(client) => client.delete(&["schedules", id.as_str()]).await,
        }
    }

    pub async fn tokens(&self) -> Result<Tokens> {
        match self {
            Direct(control) => control.tokens().await,
            Remote(client) => client.get(&["tokens"], &()).await,
        }
    }

    pub async fn create_token(&self, new: &NewToken) -> Result<Token> {
        match self {
            Direct(control) => control.create_token(new).await,
            Remote(client) => client.send_json(Method::POST, &["tokens"], new).await,
        }
    }

    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        match self {
            Direct(control) => control.revoke_token(id).await,
            Remote(client) => client.delete(&["tokens", id]).await,
        }
    }

    pub async fn share(&self, job: &JobId, new: &NewShareLink) -> Result<ShareLink> {
        match self {
            Direct(control) => control.share(job, new).await,
            Remote(client) => client.send_json(Method::POST, &["jobs", job.as_str(), "share"], new).await,
        }
    }

    pub async fn share_links(&self, job: &JobId) -> Result<ShareLinks> {
        match self {
            Direct(control) => control.share_links(job).await,
            Remote(client) => client.get(&["jobs", job.as_str(), "share"], &()).await,
        }
    }

    /// Without an id, revokes them all.
    pub async fn revoke_share_links(&self, job: &JobId, id: Option<&str>) -> Result<()> {
        match (self, id) {
            (Direct(control), _) => control.revoke_share_links(job, id).await,
            (Remote(client), Some(id)) => client.delete(&["jobs", job.as_str(), "share", id]).await,
            (Remote(client), None) => client.delete(&["jobs", job.as_str(), "share"]).await,
        }
    }

    pub async fn frontier_stats(&self) -> Result<FrontierStats> {
        match self {
            Direct(control) => control.frontier_stats().await,
            Remote(client) => client.get(&["frontier"], &()).await,
        }
    }

    pub async fn largest_queues(&self, limit: usize) -> Result<LargestQueues> {
        match self {
            Direct(control) => control.largest_queues(limit).await,
            Remote(client) => client.get(&["frontier", "top"], &[("limit", limit)]).await,
        }
    }

    pub async fn restrict(&self, domain: &str, action: Restriction) -> Result<Domain> {
        match (self, action) {
            (Direct(control), _) => control.restrict(domain, action).await,
            (Remote(client), Restriction::Block) => client.post(&["domains", domain, "block"]).await,
            (Remote(client), Restriction::Unblock) => client.post(&["domains", domain, "unblock"]).await,
            (Remote(client), Restriction::Drop) => client.post(&["domains", domain, "drop"]).await,
            (Remote(client), Restriction::Look) => client.get(&["domains", domain], &()).await,
        }
    }
}
