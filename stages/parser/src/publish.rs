//! Sends parse results to the archiver, and links to dedup.

use anyhow::Result;
use seine_bus::Bus;
use seine_model::job::JobId;
use seine_model::message::{LinkGroup, Links, Records};
use seine_model::row::Part;
use seine_model::topology::{LINKS, RECORDS, SEEDS};
use seine_model::url::Source;

use crate::purpose::PageOutput;

/// That is 10,000 links of one page, unless they are very long.
const GROUPS_AT_ONCE: usize = 25;

pub async fn outputs(bus: &Bus, job: JobId, outputs: Vec<PageOutput>) -> Result<()> {
    let mut groups = Vec::new();
    let mut imports = Vec::new();
    let mut parts = Vec::new();
    for output in outputs {
        if let Some(result) = output.result {
            parts.push(Part::ParseResult(result));
        }
        let (at_once, later) = split_off_import(output.links);
        groups.extend(at_once);
        imports.extend(later);
    }
    tokio::try_join!(
        bus.publish_all(&LINKS, &job, &groups, |job, groups| Links { job, groups }),
        bus.publish_all(&RECORDS, &job, &parts, |job, parts| Records { job, parts }),
    )?;
    // Each group is a message of its own, so that each write to the frontier is short.
    for one_group in imports.chunks(1) {
        bus.publish_all(&SEEDS, &job, one_group, |job, groups| Links { job, groups }).await?;
    }
    Ok(())
}

/// A large sitemap's URLs and a huge page's later links take the stream `seeds`, where they cannot hold up the links of
/// other sites. They are given second.
fn split_off_import(groups: Vec<LinkGroup>) -> (Vec<LinkGroup>, Vec<LinkGroup>) {
    if groups.iter().filter(|group| group.lineage.source == Source::Sitemap).count() > 1 {
        return (Vec::new(), groups);
    }
    if groups.len() <= GROUPS_AT_ONCE {
        return (groups, Vec::new());
    }
    let mut at_once = groups;
    let later = at_once.split_off(GROUPS_AT_ONCE);
    (at_once, later)
}
