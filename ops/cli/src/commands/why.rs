//! `seine why`. It needs only the archive, or a server; of a running job, it also asks the frontier.

use anyhow::{Context, Result};
use reqwest::Method;
use seine_export::safe;
use seine_reports::Crawl;
use seine_reports::why::{LiveQueues, Question, Why};

use crate::backend::Backend;
use crate::client::Client;
use crate::exit::Exit;
use crate::target::CommandTarget;
use crate::words::{print, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// The URL to explain. A domain such as example.com means its front page
    url: String,
    /// The job's id or name [default: the newest job]
    #[arg(long)]
    job: Option<String>,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { url, job, json } = arguments;
    let question = Question::parse(&url)?;
    let why = match &target.server {
        Some(client) => from_server(client, &url, job.as_deref()).await?,
        None => from_archive(target, &question, job.as_deref()).await?,
    };
    let text = if json { safe::json_line(&why)? } else { why.to_string() };
    print(text.trim_end());
    Ok(Exit::Done)
}

async fn from_archive(target: &CommandTarget, question: &Question, job: Option<&str>) -> Result<Why> {
    let (archive, job) = target.archived_job(job).await?;
    let running = if job.state.has_ended() { Ok(None) } else { target.running().await };
    let queues: Option<&dyn LiveQueues> = match &running {
        Ok(Some(Backend::Direct(control))) => Some(&**control),
        Ok(_) => None,
        Err(error) => {
            say(&format!("The frontier cannot be asked, so this is only what the archive knows: {error:#}"));
            None
        }
    };
    Ok(Crawl::open(&archive, job, target.stages.limits().max_decoded).await?.why(question, queues).await?)
}

/// Without the deadline of other questions, since the server may have to read every page.
async fn from_server(client: &Client, url: &str, job: Option<&str>) -> Result<Why> {
    let job = client.status(job).await?.job.id;
    let request = client.request(Method::GET, &["jobs", job.as_str(), "why"]).query(&[("url", url)]);
    let body = client.send(request).await?.bytes().await.ok().context("the answer broke off: see the server's log")?;
    serde_json::from_slice(&body).context("the server does not answer as this version of Seine does: check --server")
}
