//! What a page that is being rendered needs of the frontier: its assets, and its cookies.

use anyhow::Result;
use seine_model::job::JobId;
use seine_model::url::CookieJar;
use serde::{Deserialize, Serialize};

use crate::lease::cookies::{StoredCookie, jar_of};
use crate::script::{Results, Script, script};
use crate::{Frontier, UrlId, boxed};

static ASSET_STATES: Script<StatesInput<'static>, Results<AssetState>> = script!("browser/asset_states");
static READ_COOKIES: Script<CookiesInput<'static>, Results<StoredCookie>> = script!("browser/read_cookies");

#[derive(Clone, Serialize)]
pub struct AwaitedAsset {
    pub id: UrlId,
    pub domain: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssetState {
    /// It was never admitted.
    Unknown,
    Waiting,
    /// It is over, unless it waits in a part of its queue that has spilled.
    PerhapsSpilled,
    /// It has its verdict.
    Over,
}

#[derive(Serialize)]
struct StatesInput<'a> {
    job: &'a JobId,
    items: Vec<&'a AwaitedAsset>,
}

#[derive(Serialize)]
struct CookiesInput<'a> {
    job: &'a JobId,
    domain: &'a str,
}

impl Frontier {
    /// Those that are queued also move before the job's other assets.
    #[boxed]
    pub async fn asset_states(&self, job: &JobId, assets: &[AwaitedAsset]) -> Result<Vec<AssetState>> {
        let items: Vec<_> = assets.iter().map(|asset| (self.partition_of_domain(&asset.domain), asset)).collect();
        self.scatter(&ASSET_STATES, items, |items| StatesInput { job, items }).await
    }

    #[boxed]
    pub async fn cookies(&self, job: &JobId, domain: &str) -> Result<CookieJar> {
        let input = CookiesInput { job, domain };
        Ok(jar_of(&self.on_partition(&READ_COOKIES, self.partition_of_domain(domain), &input).await?.results))
    }
}
