//! Each chain of redirects, from the URL by which the crawl entered it.

use anyhow::Result;
use seine_model::url::{Kind, Source};
use serde_json::json;

use crate::redirect_paths::{PathEnd, RedirectPath};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "hops", "end", "final_status", "final_url", "statuses", "chain"];

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut add_path = |path: RedirectPath, end: PathEnd| {
        let is_guess = path.kind == Kind::Sitemap && path.source == Source::Seed;
        if is_guess || path.source == Source::Redirect {
            return Ok(());
        }
        let (end, status) = match end {
            PathEnd::Reached(last) => (last.outcome.to_string(), last.status),
            PathEnd::Loop => ("loop".to_owned(), None),
            PathEnd::TooLong => ("too_long".to_owned(), None),
            PathEnd::NotFollowed => ("not_followed".to_owned(), None),
        };
        let mut urls = vec![&path.start];
        urls.extend(&path.hops);
        let line = json!([path.start, path.hops.len(), end, status, path.last(), path.statuses, urls]);
        table.add(path.start, line)
    };
    crawl.redirect_paths(&mut |_| Ok(()), &mut add_path).await
}
