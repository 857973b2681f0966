//! What the frontier does for the renderer.

pub(crate) mod assets;
pub(crate) mod audits;
pub(crate) mod tasks;

use seine_model::url;

use crate::Frontier;

impl Frontier {
    /// A task is counted where its page was queued, since that is where its backlog holds further pages back.
    fn partition_of_url(&self, url: &str) -> u16 {
        url::parse(url).map_or(0, |url| self.partition_of_domain(url::domain(&url)))
    }
}
