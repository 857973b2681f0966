//! Getting the responses that a browser asks for. Each is an asset of the job, and is fetched like any other.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use seine_archive::Archive;
use seine_frontier::{Admission, AssetState, AwaitedAsset, Frontier, UrlId};
use seine_model::job::Job;
use seine_model::url::Kind;
use seine_rules::identity;
use seine_runtime::Context;

use super::request_rules::{AssetRequest, Need};
use super::response::StoredResponse;

const CACHE_BYTES: u64 = 64 << 20;

pub enum Answer {
    NotYet,
    Response(Rc<StoredResponse>),
    /// It has failed or was refused, as its row tells, or it is not needed.
    None,
}

/// All tabs share one. An id is of one job, so no job is given another's response.
pub struct Assets<'a> {
    context: &'a Context,
    archive: &'a Archive,
    cache: RefCell<Cache<UrlId, Rc<StoredResponse>, ByMemory>>,
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<UrlId, Rc<StoredResponse>> for ByMemory {
    fn weight(&self, _: &UrlId, response: &Rc<StoredResponse>) -> u64 {
        1024 + response.bytes() as u64
    }
}

fn id_of(job: &Job, request: &AssetRequest) -> UrlId {
    UrlId::new(&job.id, &identity::name_when_loaded(&request.url))
}

impl<'a> Assets<'a> {
    pub fn new(context: &'a Context, archive: &'a Archive) -> Self {
        Self { context, archive, cache: RefCell::new(Cache::with_weighter(CACHE_BYTES, ByMemory)) }
    }

    pub fn frontier(&self) -> &Frontier {
        &self.context.frontier
    }

    pub fn cached(&self, job: &Job, request: &AssetRequest) -> Option<Rc<StoredResponse>> {
        self.cache.borrow().get(&id_of(job, request)).cloned()
    }

    /// Queues those that the job does not have yet, and says how far each has come.
    pub async fn ask_for(&self, job: &Job, requests: &[&AssetRequest]) -> Result<Vec<AssetState>> {
        let Context { frontier, bus, settings, .. } = self.context;
        let awaited =
            |request: &&AssetRequest| AwaitedAsset { id: id_of(job, request), domain: request.domain.clone() };
        let awaited: Vec<_> = requests.iter().map(awaited).collect();
        let states = frontier.asset_states(&job.id, &awaited).await?;

        let mut admissions = Vec::new();
        for ((request, asset), state) in requests.iter().zip(awaited).zip(&states) {
            if *state == AssetState::Unknown {
                let AwaitedAsset { id, domain } = asset;
                admissions.push(Admission {
                    id,
                    url: &request.url,
                    domain,
                    lineage: &request.lineage,
                    conditions: None,
                });
            }
        }
        if !admissions.is_empty() {
            let admitted = frontier.admit(&job.id, &admissions, &[], settings.scheduling.high_water_mark()).await?;
            bus.wake(&admitted.partitions).await;
        }
        Ok(states)
    }

    pub async fn answer(&self, job: &Job, request: &AssetRequest, state: AssetState) -> Result<Answer> {
        if request.need == Need::Archive {
            return Ok(Answer::None);
        }
        if matches!(state, AssetState::Unknown | AssetState::Waiting) {
            return Ok(Answer::NotYet);
        }
        if let Some(response) = self.cached(job, request) {
            return Ok(Answer::Response(response));
        }
        let Some(page) = self.archive.kept_response(&job.id, &request.url, Kind::Asset).await? else {
            return Ok(if state == AssetState::Over { Answer::None } else { Answer::NotYet });
        };
        let is_usable = page.facts.truncated.is_none() && seine_content::bot_wall(&page).is_none();
        match StoredResponse::of(&page, job.options.has_credentials()) {
            Ok(response) if is_usable => {
                let response = Rc::new(response);
                self.cache.borrow_mut().insert(id_of(job, request), response.clone());
                Ok(Answer::Response(response))
            }
            _ => Ok(Answer::None),
        }
    }
}
