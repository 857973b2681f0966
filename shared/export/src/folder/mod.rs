//! A copy of a site that opens from the disk: a file for each response with content, whose links lead to the others.

mod contents;
mod layout;
mod names;

use std::io::Write;

use anyhow::{Context, Result, ensure};
use quick_xml::escape::escape;
use seine_model::row::Row;

use self::contents::{Contents, Written};
use self::layout::{Layout, MissingAssets, PathsFrom, Responses};
pub(crate) use self::names::is_a_device;
use crate::files::{Files, ZippedFiles};
use crate::gaps::NothingToExport;
use crate::selected_rows::SelectedRows;

const MAX_LISTED_PAGES: usize = 1000;

pub(crate) async fn write_zip(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut zip = ZippedFiles::new(out);
    let rows = write(selected, &mut zip).await?;
    zip.finish()?;
    Ok(rows)
}

/// Gives the number of rows.
pub(crate) async fn write(selected: &SelectedRows<'_>, files: &mut dyn Files) -> Result<u64> {
    let job = selected.jobs.first().context("no job is named")?;
    let mut responses = Responses::default();
    let mut add_row = |row: Row| {
        responses.add(&row);
        Ok(())
    };
    let rows = selected.read_responses(&mut add_row).await?;
    let layout = responses.into_layout(job.options.ignore_params.clone());
    ensure!(!layout.files.is_empty(), NothingToExport("content"));

    let mut contents = Contents::new(selected.archive, &job.id);
    let mut missing = MissingAssets::default();
    for (path, record) in &layout.files {
        let paths = PathsFrom { layout: &layout, file: path, missing: &mut missing };
        let written = contents.write(record, paths, files.create(path)?).await;
        if written.with_context(|| format!("cannot copy {}", record.url))? == Written::Start {
            selected.gaps.borrow_mut().cut.add(&record.url);
        }
    }
    for (path, target) in &layout.redirect_pages {
        files.create(path)?.write_all(redirect_page(&names::href(path, target)).as_bytes())?;
    }
    files.create(&layout.start_page)?.write_all(start_page(&layout).as_bytes())?;
    selected.gaps.borrow_mut().missing_assets = missing.urls;
    Ok(rows)
}

/// An href of ours has no sign that HTML would need escaped.
fn redirect_page(href: &str) -> String {
    format!("<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url={href}\">\n<a href=\"{href}\">{href}</a>\n")
}

/// It leads to the seeds, or if a filter has left those out, to the files.
fn start_page(layout: &Layout) -> String {
    let href = |path| names::href(&layout.start_page, path);
    let listed: Vec<(&String, &String)> = match &layout.entrances[..] {
        [(_, path)] => return redirect_page(&href(path)),
        [] => layout.files.iter().map(|(path, record)| (&record.url, path)).collect(),
        entrances => entrances.iter().map(|(url, path)| (url, path)).collect(),
    };
    let mut page = "<!doctype html>\n<title>Archived pages</title>\n<ul>\n".to_owned();
    for (url, path) in listed.into_iter().take(MAX_LISTED_PAGES) {
        page += &format!("<li><a href=\"{}\">{}</a></li>\n", href(path), escape(url));
    }
    page + "</ul>\n"
}
