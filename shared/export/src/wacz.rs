//! WACZ 1.1.1: records, their index and a list of pages, in one file that replays alone.

use std::io::Write;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use seine_archive::Sorter;
use seine_content::body::digest;
use seine_model::row::{Row, WarcLocation};
use seine_model::url::Kind;
use seine_model::{AGENT, VERSION};
use serde_json::{Value, json};

use crate::capture::Capture;
use crate::cdxj::Index;
use crate::package::Package;
use crate::safe::json_line;
use crate::source::Source;

const WARC: &str = "data.warc.gz";
const INDEX: &str = "index.cdx.gz";
const LINES_A_BLOCK: usize = 1024;

pub(crate) async fn write(source: &Source<'_>, out: impl Write) -> Result<u64> {
    let (now, mut captures) = (Timestamp::now(), Sorter::default());
    let mut package = Package::new(out, now);

    let mut pages = package.open("pages/pages.jsonl")?;
    pages.write(&line(&json!({ "format": "json-pages-1.0", "id": "pages", "title": "All Pages" }))?)?;
    let listing = source.responses(|row| {
        Capture::all_of(&row).try_for_each(|capture| captures.push(capture.record.key(), &capture))?;
        if row.kind == Kind::Page && row.is_content() {
            pages.write(&line(&page(row))?)?;
        }
        Ok(())
    });
    let rows = listing.await?;
    pages.close();

    let index = copy_records(source, captures, &mut package).await?;
    write_index(index, &mut package)?;
    package.finish(json!({
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": source.job.options.name.as_deref().unwrap_or(source.job.id.as_str()),
        "created": format!("{now:.0}"),
        "software": format!("{AGENT} {VERSION}"),
    }))?;
    Ok(rows)
}

fn line(value: &Value) -> Result<Vec<u8>> {
    Ok((json_line(value)? + "\n").into_bytes())
}

fn page(row: Row) -> Value {
    let mut page = json!({ "id": row.capture, "url": row.url, "ts": row.fetched_at.map(|time| format!("{time:.3}")) });
    for (name, text) in [("title", row.title), ("text", row.text)].into_iter().filter(|(_, text)| text.is_some()) {
        page[name] = text.into();
    }
    page
}

async fn copy_records(source: &Source<'_>, all: Sorter<Capture>, package: &mut Package<impl Write>) -> Result<Index> {
    let (path, mut records, mut index) = (format!("archive/{WARC}"), source.archive.record_reader(), Index::default());
    let mut warc = package.open(&path)?;
    for entry in all.sorted()? {
        let (_, capture) = entry?;
        let (member, WarcLocation { file, offset, length }) = (records.get(&capture.record).await?, &capture.record);
        // The package's new hashes would vouch for a damaged record.
        let damaged = || format!("{} is damaged at offset {offset}", source.archive.locate(file));
        capture.check(&member, &source.job.id).with_context(damaged)?;
        let record = WarcLocation { file: WARC.to_owned(), offset: warc.bytes, length: *length };
        index.add(&Capture { record, ..capture })?;
        warc.write(&member)?;
    }
    warc.close();
    Ok(index)
}

/// In gzipped blocks, with a list of their first keys, so that a browser loads only the blocks that it needs.
fn write_index(index: Index, package: &mut Package<impl Write>) -> Result<()> {
    let (path, mut lines) = (format!("indexes/{INDEX}"), index.lines()?);
    let mut blocks = package.open(&path)?;
    let mut summary = format!("!meta 0 {}\n", json!({ "format": "cdxj-gzip-1.0", "filename": INDEX }));
    loop {
        let text: String = lines.by_ref().take(LINES_A_BLOCK).collect::<Result<_>>()?;
        let Some((key, _)) = text.split_once(" {") else { break };
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(text.as_bytes())?;
        let block = gzip.finish()?;
        let place = json!({ "offset": blocks.bytes, "length": block.len(), "digest": digest(&block) });
        summary += &format!("{key} {place}\n");
        blocks.write(&block)?;
    }
    blocks.close();
    let mut file = package.open("indexes/index.idx")?;
    file.write(summary.as_bytes())?;
    file.close();
    Ok(())
}
