//! Each chain of redirects, from the URL by which the crawl entered it.

use anyhow::Result;
use seine_model::url::{Kind, Source};
use serde_json::json;

use crate::chains::{Chain, End};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "hops", "end", "final_status", "final_url", "statuses", "chain"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let add = |chain: Chain, end| {
        let is_guess = (chain.kind, chain.source) == (Kind::Sitemap, Source::Seed);
        if is_guess || chain.source == Source::Redirect {
            return Ok(());
        }
        let (end, status) = match end {
            End::Answer(answer) => (answer.outcome.to_string(), answer.status),
            End::Loop => ("loop".to_owned(), None),
            End::TooLong => ("too_long".to_owned(), None),
            End::NotFollowed => ("not_followed".to_owned(), None),
        };
        let urls = Vec::from_iter([&chain.start].into_iter().chain(&chain.hops));
        let line = json!([chain.start, chain.hops.len(), end, status, chain.last(), chain.statuses, urls]);
        table.add(chain.start, line)
    };
    crawl.chains(|_| Ok(()), add).await
}
