//! What each domain is built with.

use std::collections::HashMap;

use anyhow::Result;
use seine_content::outline::Outline;
use seine_model::message::Page;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde_json::json;

use crate::crawl::domain_of;
use crate::fingerprints::{Detection, Fingerprint, TechnologyDetector};
use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["domain", "technology", "category", "version", "evidence", "url"];

/// Less is better: a detection with a version, and then one on the page that is likeliest to be the home page.
fn rank<'a>(detection: &Detection, url: &'a str) -> impl Ord + use<'a> {
    (detection.version.is_none(), url.len(), url)
}

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let detector = TechnologyDetector::load()?;
    // For each domain and technology, the best detection and the URL of its page.
    let mut best: HashMap<(String, &str), (Detection, String)> = HashMap::new();
    let mut add_page = |row: Row, page: Page| {
        let outline = if row.is_content() { Outline::of(&page, crawl.max_decoded) } else { None };
        let outline = outline.unwrap_or_default();
        let domain = domain_of(&row.url);
        for detection in Fingerprint::all(&page, outline).flat_map(|fingerprint| detector.recognise(&fingerprint)) {
            let key = (domain.clone(), detection.name);
            if best.get(&key).is_none_or(|(kept, url)| rank(&detection, &row.url) < rank(kept, url)) {
                best.insert(key, (detection, row.url.clone()));
            }
        }
        Ok(())
    };
    crawl.pages(&|row| row.kind == Kind::Page, &mut add_page).await?;

    for ((domain, name), (Detection { category, version, evidence, .. }, url)) in best {
        let key = format!("{domain} {}", name.to_lowercase());
        table.add(key, json!([domain, name, category, version, evidence, url]))?;
    }
    Ok(())
}
