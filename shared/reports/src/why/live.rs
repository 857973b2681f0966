//! What only a running frontier knows of a URL. The caller looks it up, so that this crate needs no server.

use std::pin::Pin;

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::row::FetchError;
use seine_model::url::{Lineage, Url};

use super::{Queue, State};

type Lookup<'a> = Pin<Box<dyn Future<Output = Result<Option<LiveUrl>>> + Send + 'a>>;

pub trait LiveQueues: Sync {
    /// `None` if the job has never admitted the URL, or has ended.
    fn find<'a>(&'a self, job: &'a JobId, url: &'a Url) -> Lookup<'a>;
}

pub struct LiveUrl {
    pub state: State,
    /// This and the fields below are `None` for a URL that has spilled or is settled.
    pub lineage: Option<Lineage>,
    pub queue: Option<Queue>,
    pub domain_block: Option<FetchError>,
}
