//! Checking that the archive holds all of a job, undamaged.

mod segments;
mod tally;

use anyhow::Result;
use seine_archive::{Archive, Sorter};
use seine_model::job::JobId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::tally::Tally;
use crate::capture::Capture;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub job: JobId,
    /// There is no flaw.
    pub ok: bool,
    /// If not, its rows were not compared with its counts.
    pub ended: bool,
    pub rows: u64,
    /// Those that rows point to, with the originals of revisits.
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
}

/// What is missing or damaged is a flaw. Only an archive that cannot be asked is an error.
pub async fn verify(archive: &Archive, id: &JobId) -> Result<Verification> {
    let (mut flaws, mut job) = (Vec::new(), None);
    for (path, manifest) in archive.manifests(id).await? {
        match manifest {
            Ok(status) if status.id == *id => drop(job.get_or_insert(status)),
            Ok(status) => flaws.push(Flaw::in_file(archive, &path, &format!("is that of job {}", status.id))),
            Err(what) => flaws.push(Flaw::in_file(archive, &path, &what)),
        }
    }

    let (mut tally, mut captures) = (Tally::default(), Sorter::default());
    let (mut ended, mut is_indexed) = (false, true);
    if let Some(job) = &job {
        let reading = archive.read_sound_rows(job, |row| {
            Capture::all_of(&row).try_for_each(|capture| captures.push(capture.record.key(), &capture))?;
            tally.add(&row)
        });
        let (row_files, indexes) = reading.await?;
        flaws.extend(row_files.iter().chain(&indexes).map(|path| Flaw::in_file(archive, path, "is damaged")));
        // What only follows from a damaged file is not told again.
        (ended, is_indexed) = (job.state.has_ended(), indexes.is_empty());
        let details =
            [tally::check_sum(&job.counts), (ended && row_files.is_empty()).then(|| tally.compare(job)).flatten()];
        flaws.extend(details.into_iter().flatten().map(|detail| Flaw { file: None, detail }));
    }

    let (rows, listed) = (tally.rows(), archive.segments(id).await?);
    let details = [tally.unplaced(&listed).filter(|_| is_indexed), tally.repeats()?];
    flaws.extend(details.into_iter().flatten().map(|detail| Flaw { file: None, detail }));
    let (segments, records) = segments::check(archive, id, listed, captures, &mut flaws).await?;
    Ok(Verification { job: id.clone(), ok: flaws.is_empty(), ended, rows, records, segments, flaws })
}
