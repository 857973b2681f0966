//! Pages whose text is that of a better page, or nearly so. They are those that `export --unique` leaves out.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;

use anyhow::Result;
use seine_export::Likeness;
use seine_export::copies::{CopyFinder, FoundCopy};
use seine_model::row::Row;
use seine_model::url::Kind;
use serde_json::json;

use crate::{Crawl, Table};

pub const COLUMNS: &[&str] = &["url", "duplicate_of", "distance"];

/// A label is where a URL lies in the temporary file, and in its last bits how long that is.
const LENGTH_BITS: u32 = 16;

pub async fn fill(crawl: &Crawl<'_>, table: &mut Table) -> Result<()> {
    let mut finder = CopyFinder::new(Likeness::Near)?;
    let mut urls = BufWriter::new(tempfile::tempfile()?);
    let mut offset = 0;
    let mut add_row = |row: &Row| {
        let url = &row.url[..row.url.floor_char_boundary((1 << LENGTH_BITS) - 1)];
        finder.add(row, offset << LENGTH_BITS | url.len() as u64)?;
        offset += url.len() as u64;
        Ok(urls.write_all(url.as_bytes())?)
    };
    let is_page = |row: &Row| row.kind == Kind::Page && row.is_content();
    let mut lacks_text = false;
    let mut add_if_extracted = |row: Row| {
        lacks_text |= is_page(&row) && row.words.is_none();
        if is_page(&row) && row.words.is_some() { add_row(&row) } else { Ok(()) }
    };
    crawl.rows(&mut add_if_extracted).await?;
    if lacks_text {
        let mut extract_and_add = |row: Row, page| {
            let text =
                seine_content::main_text(&page, crawl.max_decoded).map(|text| seine_extract::describe_text(&text));
            let text = text.unwrap_or_default();
            add_row(&Row { words: text.words, text_digest: text.text_digest, simhash: text.simhash, ..row })
        };
        crawl.pages(&|row| is_page(row) && row.words.is_none(), &mut extract_and_add).await?;
    }

    let urls = urls.into_inner()?;
    finder.find(&mut |FoundCopy { label, original_label, distance }| {
        let (url, original) = (url_at(&urls, label)?, url_at(&urls, original_label)?);
        table.add(format!("{original} {url}"), json!([url, original, distance]))
    })?;
    Ok(())
}

fn url_at(urls: &File, label: u64) -> Result<String> {
    let mut url = vec![0; (label % (1 << LENGTH_BITS)) as usize];
    urls.read_exact_at(&mut url, label >> LENGTH_BITS)?;
    Ok(String::from_utf8(url)?)
}
