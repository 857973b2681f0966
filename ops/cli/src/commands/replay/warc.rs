//! `seine replay pages --warc`: other crawlers' WARC files, as a job of their own.

use std::path::PathBuf;

use anyhow::{Result, bail};
use jiff::Timestamp;
use seine_archive::Archive;
use seine_control::changes::Changes;
use seine_control::replay::{Import, Imported, PageFilter, ReplayProgress, check_warc};
use seine_model::job::{Job, JobOptions};

use super::with_progress;
use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::follow::summarise;
use crate::session::Session;
use crate::target::CommandTarget;

pub async fn run(target: CommandTarget, files: &[PathBuf], filter: &PageFilter, changes: &Changes) -> Result<Exit> {
    if target.server.is_some() {
        let mend = "run the command without --server on a machine that has the files and the deployment's settings";
        bail!(Usage(format!("--warc cannot go through the API, which takes no files: {mend}")));
    }
    let options = changes.apply(&JobOptions::default().with_extraction_of(&target.settings.job))?;
    let applicable = JobOptions { name: options.name.clone(), ..Default::default() }.with_extraction_of(&options);
    if !options.is_same_as(&applicable) {
        bail!(Usage("of the job options, only --name and those for text and fields apply to --warc".to_owned()));
    }
    let job = Job::new(options, &[], Timestamp::now());
    for path in files {
        if let Err(error) = check_warc(path, &job) {
            bail!(Usage(format!("cannot read {} as a WARC file: {error:#}", path.display())));
        }
    }
    let archive = Archive::create(&target.settings.archive, Default::default()).await?;

    let import = async |session: &mut Session, backend: &Backend| {
        let control = backend.direct()?;
        session.start_stages_for(backend, None).await?;
        let progress = ReplayProgress::default();
        let import = Import {
            control,
            archive: &archive,
            job: &job,
            filter,
            max_body: session.target.stages.fetcher.max_body.as_u64(),
            progress: &progress,
            warn: &|text| session.terminal.say(text),
        };
        let Imported { job, damaged_files } = with_progress(session, control, &progress, import.run(files)).await?;
        session.terminal.clear();
        summarise(session, backend, &job).await;
        Ok(if damaged_files > 0 || job.counts.dead > 0 { Exit::Failed } else { Exit::Done })
    };
    Session::new(target).run(import, async |_, _| Ok(())).await
}
