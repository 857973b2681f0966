//! The operations on jobs that are more than one short request.

use std::io::Write;

use anyhow::Context;
use reqwest::{Method, StatusCode};
use seine_control::catalog::{JobPage, JobQuery};
use seine_control::changes::Changes;
use seine_control::replay::{ReplayRequest, Replayed};
use seine_control::seeds::WrittenSeed;
use seine_control::status::Status;
use seine_control::submit::Submitted;
use seine_control::{Error, Result};
use seine_export::{Filter, Format, Verification};
use seine_model::job::JobId;
use seine_model::url::Seed;
use serde::Deserialize;
use serde_json::json;

use super::Client;

const SEEDS_A_REQUEST: usize = 20_000;

#[derive(Deserialize)]
struct SeedList {
    id: String,
}

impl Client {
    /// The job starts only once the server has all its seeds, so an upload that breaks off leaves no part of one.
    pub async fn submit(&self, Changes(options): &Changes, seeds: &[Seed], resume: bool) -> Result<Submitted> {
        let seeds: Vec<WrittenSeed> = seeds.iter().map(WrittenSeed::from).collect();
        let create = async |field: &str, value| {
            let mut job = options.clone();
            job.extend((!seeds.is_empty()).then(|| (field.to_owned(), value)));
            self.exchange(self.posting(&["jobs"], &job)?.query(&[("resume", resume)])).await
        };
        let at_once = if seeds.len() <= SEEDS_A_REQUEST { Some(create("seeds", json!(seeds)).await?) } else { None };
        let response = match at_once.filter(|response| response.status() != StatusCode::PAYLOAD_TOO_LARGE) {
            Some(response) => response,
            None => create("seed_lists", json!(self.upload(&seeds).await?)).await?,
        };
        let is_new = response.status() == StatusCode::CREATED;
        Ok(Submitted { job: self.read(self.accept(response).await?).await?, is_new })
    }

    /// In parts that shrink until the server takes them.
    async fn upload(&self, mut seeds: &[WrittenSeed]) -> Result<Vec<String>> {
        let (mut lists, mut most) = (Vec::new(), SEEDS_A_REQUEST);
        while !seeds.is_empty() {
            let (part, rest) = seeds.split_at(most.min(seeds.len()));
            let response = self.exchange(self.posting(&["seed-lists"], &json!({ "urls": part }))?).await?;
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
        let none = || Error::NotFound(format!("{} has no job: start one with `seine crawl URL`", self.server));
        self.get(&["jobs", jobs.first().ok_or_else(none)?.id.as_str()], &()).await
    }

    pub async fn replay(&self, id: &JobId, request: &ReplayRequest) -> Result<Replayed> {
        self.read(self.send(self.posting(&["jobs", id.as_str(), "replay"], request)?).await?).await
    }

    /// Gives the number of bytes.
    pub async fn export(
        &self,
        id: &JobId,
        format: Format,
        filter: &Filter,
        mut out: impl Write,
    ) -> anyhow::Result<u64> {
        let request = self.request(Method::GET, &["jobs", id.as_str(), "export"]);
        let (mut response, mut bytes) = (self.send(request.query(&[("format", format)]).query(filter)).await?, 0);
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
