//! What each domain is built with.

use std::collections::HashMap;

use anyhow::Result;
use seine_content::outline::Outline;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde_json::json;

use crate::crawl::domain_of;
use crate::fingerprints::{Clue, Fingerprints, Sighting};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["domain", "technology", "category", "version", "evidence", "url"];

/// The least is shown: one with a version, on the page that is likeliest to be the home page.
fn rank<'a>(sighting: &Sighting, url: &'a str) -> (bool, usize, &'a str) {
    (sighting.version.is_none(), url.len(), url)
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let fingerprints = Fingerprints::load()?;
    let mut best: HashMap<(String, &str), (Sighting, String)> = HashMap::new();
    let reading = crawl.pages(
        |row: &Row| row.kind == Kind::Page,
        |row, page| {
            let outline = if row.is_content() { Outline::of(&page, crawl.max_decoded) } else { Outline::default() };
            let domain = domain_of(&row.url);
            for sighting in Clue::all(&page, outline).flat_map(|clue| fingerprints.recognise(&clue)) {
                let key = (domain.clone(), sighting.name);
                if best.get(&key).is_none_or(|(kept, url)| rank(&sighting, &row.url) < rank(kept, url)) {
                    best.insert(key, (sighting, row.url.clone()));
                }
            }
            Ok(())
        },
    );
    reading.await?;
    for ((domain, name), (Sighting { category, version, evidence, .. }, url)) in best {
        let key = format!("{domain} {}", name.to_lowercase());
        table.add(key, json!([domain, name, category, version, evidence, url]))?;
    }
    Ok(())
}
