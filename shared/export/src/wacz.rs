//! WACZ 1.1.1: records, their index and a list of pages, in one file that replays alone.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use seine_archive::Sorter;
use seine_content::body::digest;
use seine_model::job::JobStatus;
use seine_model::row::{Row, WarcLocation};
use seine_model::{AGENT, VERSION};
use serde_json::{Value, json};

use crate::cdxj::CdxjIndex;
use crate::expected_record::ExpectedRecord;
use crate::package::Package;
use crate::page_list::{self, IndexableOrigins, Listing};
use crate::safe::json_line;
use crate::selected_rows::SelectedRows;
use crate::warc;

const WARC: &str = "data.warc.gz";
const INDEX: &str = "index.cdx.gz";
const LINES_A_BLOCK: usize = 1024;

pub(crate) async fn write(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let now = Timestamp::now();
    let mut records = Sorter::default();
    let mut package = Package::new(out, now);

    let mut first_seed = None;
    let rows = write_pages(selected, &mut records, &mut first_seed, &mut package).await?;
    let index = copy_records(selected, records, &mut package).await?;
    write_index(index, &mut package)?;
    let (title, description) = labels(&selected.jobs, first_seed);
    package.finish(json!({
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": title,
        "description": description,
        "created": format!("{now:.0}"),
        "software": format!("{AGENT} {VERSION}"),
    }))?;
    Ok(rows)
}

/// The title is the oldest job's, since later ones only patch it. The description is the newest that a job was given.
fn labels(jobs: &[JobStatus], first_seed: Option<String>) -> (String, String) {
    let Some(oldest) = jobs.last() else { return Default::default() };
    let subject = first_seed.unwrap_or_else(|| format!("job {}", oldest.id));
    let given = jobs.iter().find_map(|job| job.options.description.clone());
    let description =
        given.unwrap_or_else(|| format!("A crawl of {subject}, begun on {}.", oldest.created_at.strftime("%F")));
    (oldest.options.name.clone().unwrap_or(subject), description)
}

/// Writes the list of pages, and notes every row's `records` and the oldest job's first seed on the way. Gives the number
/// of rows.
async fn write_pages(
    selected: &SelectedRows<'_>,
    records: &mut Sorter<ExpectedRecord>,
    first_seed: &mut Option<String>,
    package: &mut Package<impl Write>,
) -> Result<u64> {
    let mut pages = package.open("pages/pages.jsonl")?;
    pages.write(&json_bytes(&json!({ "format": "json-pages-1.0", "id": "pages", "title": "All Pages" }))?)?;
    let mut indexable = IndexableOrigins::default();
    let mut undecided: Sorter<Value> = Sorter::default();
    let mut add_row = |row: Row| {
        ExpectedRecord::push_all_of(&row, records)?;
        if first_seed.is_none() && row.lineage().is_seed() && selected.jobs.last().is_some_and(|job| job.id == row.job)
        {
            *first_seed = Some(row.url.clone());
        }
        match page_list::listing(&row) {
            Listing::Listed => {
                if !row.noindex {
                    indexable.add(&row.url);
                }
                pages.write(&json_bytes(&page_fields(row))?)?;
            }
            Listing::IfNothingIsIndexable => undecided.push(row.url.clone(), &page_fields(row))?,
            Listing::Unlisted => {}
        }
        Ok(())
    };
    let rows = selected.read_responses(&mut add_row).await?;
    for sorted in undecided.sorted()? {
        let (url, page) = sorted?;
        if !indexable.contains(&url) {
            pages.write(&json_bytes(&page)?)?;
        }
    }
    pages.close();
    Ok(rows)
}

fn json_bytes(value: &Value) -> Result<Vec<u8>> {
    Ok((json_line(value)? + "\n").into_bytes())
}

/// A line of the list of pages.
fn page_fields(row: Row) -> Value {
    let mut page = json!({ "id": row.capture, "url": row.url, "ts": row.fetched_at.map(|time| format!("{time:.3}")) });
    if let Some(title) = row.title {
        page["title"] = title.into();
    }
    if let Some(text) = row.text {
        page["text"] = text.into();
    }
    page
}

/// Copies the records into one WARC file, and gives the index of that file.
async fn copy_records(
    selected: &SelectedRows<'_>,
    records: Sorter<ExpectedRecord>,
    package: &mut Package<impl Write>,
) -> Result<CdxjIndex> {
    let path = format!("archive/{WARC}");
    let mut file = package.open(&path)?;
    let mut index = CdxjIndex::default();
    let mut add_to_index = |record: ExpectedRecord, offset| {
        let location = WarcLocation { file: WARC.to_owned(), offset, length: record.location.length };
        index.add(&ExpectedRecord { location, ..record })
    };
    warc::copy_records(selected.archive, records, &mut |bytes| Ok(file.write(bytes)?), &mut add_to_index).await?;
    file.close();
    Ok(index)
}

/// In gzipped blocks, with a list of their first keys, so that a browser loads only the blocks that it needs.
fn write_index(index: CdxjIndex, package: &mut Package<impl Write>) -> Result<()> {
    let path = format!("indexes/{INDEX}");
    let mut lines = index.lines()?;
    let mut blocks = package.open(&path)?;
    let mut summary = format!("!meta 0 {}\n", json!({ "format": "cdxj-gzip-1.0", "filename": INDEX }));
    loop {
        let text: String = lines.by_ref().take(LINES_A_BLOCK).collect::<Result<_>>()?;
        let Some((key, _)) = text.split_once(" {") else { break };
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(text.as_bytes())?;
        let block = gzip.finish()?;
        let block_location = json!({ "offset": blocks.bytes, "length": block.len(), "digest": digest(&block) });
        summary += &format!("{key} {block_location}\n");
        blocks.write(&block)?;
    }
    blocks.close();
    let mut file = package.open("indexes/index.idx")?;
    file.write(summary.as_bytes())?;
    file.close();
    Ok(())
}
