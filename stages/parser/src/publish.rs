//! Sends parse results to the archiver, and links to dedup.

use anyhow::Result;
use seine_bus::Bus;
use seine_model::job::JobId;
use seine_model::message::{LinkGroup, Links, Records};
use seine_model::row::Part;
use seine_model::topology::{LINKS, RECORDS, SEEDS};
use seine_model::url::Source;

use crate::purpose::PageOutput;

pub async fn outputs(bus: &Bus, job: JobId, outputs: Vec<PageOutput>) -> Result<()> {
    let mut groups = Vec::new();
    let mut parts = Vec::new();
    for output in outputs {
        if let Some(result) = output.result {
            parts.push(Part::ParseResult(result));
        }
        if is_an_import(&output.links) {
            // Each group is a message of its own, so that each write to the frontier is short.
            for one_group in output.links.chunks(1) {
                bus.publish_all(&SEEDS, &job, one_group, |job, groups| Links { job, groups }).await?;
            }
        } else {
            groups.extend(output.links);
        }
    }
    tokio::try_join!(
        bus.publish_all(&LINKS, &job, &groups, |job, groups| Links { job, groups }),
        bus.publish_all(&RECORDS, &job, &parts, |job, parts| Records { job, parts }),
    )?;
    Ok(())
}

/// A large sitemap's URLs take the stream `seeds`, where they cannot hold up the links of running crawls.
fn is_an_import(groups: &[LinkGroup]) -> bool {
    groups.iter().filter(|group| group.lineage.source == Source::Sitemap).count() > 1
}
