//! Checking that the archive holds all of a job, undamaged.

mod rows;
mod segments;

use anyhow::Result;
use seine_archive::{Archive, BoxedWork, MissingOrDamaged, Sorter};
use seine_model::job::{JobId, JobStatus};
use seine_model::row::Row;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::rows::RowCheck;
use crate::expected_record::ExpectedRecord;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub job: JobId,
    /// There is no flaw.
    pub ok: bool,
    /// If not, its rows were not compared with its counts.
    pub ended: bool,
    pub rows: u64,
    /// Those that rows point to, with the originals of revisits and the DOMs of rendered pages.
    pub records: u64,
    pub segments: u64,
    pub flaws: Vec<Flaw>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Flaw {
    /// Relative to the archive's root, if one file is known to be at fault.
    pub file: Option<String>,
    pub detail: String,
}

impl Flaw {
    fn in_file(archive: &Archive, path: &str, what: &str) -> Self {
        Self { detail: format!("{} {what}", archive.locate(path)), file: Some(path.to_owned()) }
    }

    fn in_job(detail: String) -> Self {
        Self { file: None, detail }
    }
}

/// What is missing or damaged is a flaw. Only an archive that cannot be asked is an error.
pub fn verify<'a>(archive: &'a Archive, id: &'a JobId) -> BoxedWork<'a, Result<Verification>> {
    Box::pin(verify_job(archive, id))
}

async fn verify_job(archive: &Archive, id: &JobId) -> Result<Verification> {
    let mut flaws = Vec::new();
    let job = check_manifests(archive, id, &mut flaws).await?;
    let ended = job.as_ref().is_some_and(|job| job.state.has_ended());

    let mut row_check = RowCheck::default();
    let mut records = Sorter::default();
    let mut screenshots = Sorter::default();
    let mut has_damaged_index = false;
    if let Some(job) = &job {
        let mut add_row = |row: Row| {
            ExpectedRecord::push_all_of(&row, &mut records)?;
            if let Some(dom) = ExpectedRecord::dom_of(&row) {
                records.push(dom.location.key(), &dom)?;
            }
            if let Some(path) = &row.screenshot_file {
                screenshots.push(path.clone(), &())?;
            }
            row_check.add(&row)
        };
        let damaged = archive.read_sound_rows(job, &mut add_row).await?;
        for path in damaged.row_files.iter().chain(&damaged.indexes) {
            flaws.push(Flaw::in_file(archive, path, "is damaged"));
        }
        flaws.extend(rows::check_sum(&job.counts));
        // What only follows from a damaged file is not reported again, here or below.
        if ended && damaged.row_files.is_empty() {
            flaws.extend(row_check.check_counts(job));
        }
        has_damaged_index = !damaged.indexes.is_empty();
    }

    let rows = row_check.rows();
    let listed = archive.segments(id).await?;
    if !has_damaged_index {
        flaws.extend(row_check.check_indexed(&listed));
    }
    flaws.extend(row_check.check_unique()?);
    let checked = segments::check(archive, listed, records, &mut flaws).await?;
    check_screenshots(archive, screenshots, &mut flaws).await?;
    Ok(Verification {
        job: id.clone(),
        ok: flaws.is_empty(),
        ended,
        rows,
        records: checked.records,
        segments: checked.segments,
        flaws,
    })
}

async fn check_screenshots(archive: &Archive, paths: Sorter<()>, flaws: &mut Vec<Flaw>) -> Result<()> {
    /// The chunk that ends every PNG file.
    const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";
    for sorted in paths.sorted()? {
        let (path, ()) = sorted?;
        match archive.screenshot(&path).await {
            Ok(png) if png.ends_with(PNG_END) => {}
            Ok(_) => flaws.push(Flaw::in_file(archive, &path, "is cut short")),
            Err(error) if error.is::<MissingOrDamaged>() => flaws.push(Flaw::in_file(archive, &path, "is missing")),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Gives the job as its latest sound manifest has it.
async fn check_manifests(archive: &Archive, id: &JobId, flaws: &mut Vec<Flaw>) -> Result<Option<JobStatus>> {
    let mut latest = None;
    for (path, manifest) in archive.manifests(id).await? {
        match manifest {
            Ok(status) if status.id == *id => latest = latest.or(Some(status)),
            Ok(status) => flaws.push(Flaw::in_file(archive, &path, &format!("is that of job {}", status.id))),
            Err(what) => flaws.push(Flaw::in_file(archive, &path, &what)),
        }
    }
    Ok(latest)
}
