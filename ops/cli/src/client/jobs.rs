//! The operations on jobs that are more than one short request.

use std::io::Write;

use anyhow::Context;
use reqwest::{Method, Response, StatusCode};
use seine_control::catalog::{JobPage, JobQuery};
use seine_control::changes::Changes;
use seine_control::replay::{ReplayRequest, Replayed};
use seine_control::seeds::request_body;
use seine_control::status::Status;
use seine_control::submit::Submitted;
use seine_control::{Error, Result};
use seine_export::{Filter, Format, Verification};
use seine_model::job::JobId;
use seine_model::url::Seed;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Client;

const SEEDS_A_REQUEST: usize = 20_000;

#[derive(Deserialize)]
struct SeedList {
    id: String,
}

fn to_json(body: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(body).context("cannot write the request")?)
}

impl Client {
    /// The job starts only once the server has all its seeds, so an upload that breaks off leaves no part of one.
    pub async fn submit(&self, options: &Changes, seeds: &[Seed], resume: bool) -> Result<Submitted> {
        if seeds.len() <= SEEDS_A_REQUEST {
            let response = self.post_job(request_body("seeds", seeds, options), resume).await?;
            if response.status() != StatusCode::PAYLOAD_TOO_LARGE {
                return self.read_submitted(response).await;
            }
        }
        let mut job = options.0.clone();
        if !seeds.is_empty() {
            job.insert("seed_lists".to_owned(), json!(self.upload(seeds).await?));
        }
        self.read_submitted(self.post_job(to_json(&job)?, resume).await?).await
    }

    async fn post_job(&self, body: Vec<u8>, resume: bool) -> Result<Response> {
        self.exchange(self.json_request(Method::POST, &["jobs"], body).query(&[("resume", resume)])).await
    }

    async fn read_submitted(&self, response: Response) -> Result<Submitted> {
        let is_new = response.status() == StatusCode::CREATED;
        Ok(Submitted { job: self.read(self.accept(response).await?).await?, is_new })
    }

    /// Sends the seeds in parts that shrink until the server takes them, and gives the ids of their lists.
    async fn upload(&self, mut seeds: &[Seed]) -> Result<Vec<String>> {
        let mut lists = Vec::new();
        let mut most = SEEDS_A_REQUEST;
        while !seeds.is_empty() {
            let (part, rest) = seeds.split_at(most.min(seeds.len()));
            let body = request_body("urls", part, &Changes::default());
            let response = self.exchange(self.json_request(Method::POST, &["seed-lists"], body)).await?;
            if response.status() == StatusCode::PAYLOAD_TOO_LARGE && part.len() > 1 {
                most = part.len() / 2;
            } else {
                lists.push(self.read::<SeedList>(self.accept(response).await?).await?.id);
                seeds = rest;
            }
        }
        Ok(lists)
    }

    /// By id or name. Without either, the newest.
    pub async fn status(&self, wanted: Option<&str>) -> Result<Status> {
        if let Some(wanted) = wanted {
            return self.get(&["jobs", wanted], &()).await;
        }
        let JobPage { jobs, .. } = self.get(&["jobs"], &JobQuery { limit: Some(1), ..Default::default() }).await?;
        let Some(newest) = jobs.first() else {
            return Err(Error::NotFound(format!("{} has no job: start one with `seine crawl URL`", self.server)));
        };
        self.get(&["jobs", newest.id.as_str()], &()).await
    }

    pub async fn replay(&self, id: &JobId, request: &ReplayRequest) -> Result<Replayed> {
        let request = self.json_request(Method::POST, &["jobs", id.as_str(), "replay"], to_json(request)?);
        self.read(self.send(request).await?).await
    }

    /// `more` has the other parameters of the route. Gives the number of bytes.
    pub async fn export(
        &self,
        id: &JobId,
        format: Format,
        filter: &Filter,
        more: &[(&str, Option<&str>)],
        mut out: impl Write,
    ) -> anyhow::Result<u64> {
        let request = self.request(Method::GET, &["jobs", id.as_str(), "export"]);
        let mut response = self.send(request.query(&[("format", format)]).query(filter).query(more)).await?;
        let mut bytes = 0;
        let broken = "the export broke off: see the server's log, or run `seine verify`";
        while let Some(chunk) = response.chunk().await.ok().context(broken)? {
            out.write_all(&chunk).and_then(|()| out.flush()).context("cannot write the export")?;
            bytes += chunk.len() as u64;
        }
        Ok(bytes)
    }

    /// It takes as long as the job is large.
    pub async fn verify(&self, wanted: Option<&str>) -> Result<Verification> {
        let job = match wanted {
            Some(wanted) => wanted.to_owned(),
            None => self.status(None).await?.job.id.to_string(),
        };
        self.read(self.send(self.request(Method::GET, &["jobs", &job, "verify"])).await?).await
    }
}
