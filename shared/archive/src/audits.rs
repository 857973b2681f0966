//! Audits: Lighthouse's whole report on a page, and beside it the main figures. A job has 30 at most.

use anyhow::{Context, Result};
use bytes::Bytes;
use seine_model::job::JobId;
use seine_model::row::Audit;

use crate::{Archive, MissingOrDamaged, boxed, paths};

impl Archive {
    /// The figures go last, so that every audit that is listed has its report.
    #[boxed]
    pub async fn store_audit(&self, job: &JobId, audit: &Audit, report: Bytes) -> Result<()> {
        self.store.put(&paths::lighthouse_report(job, &audit.capture), report).await?;
        self.store.put(&paths::audit(job, &audit.capture), serde_json::to_vec_pretty(audit)?.into()).await
    }

    #[boxed]
    pub async fn audits(&self, job: &JobId) -> Result<Vec<Audit>> {
        let mut audits = Vec::new();
        for path in self.store.files_in(&paths::in_job(job, paths::AUDITS)).await? {
            let damaged = || MissingOrDamaged(format!("{} is damaged", self.locate(&path)));
            audits.push(serde_json::from_slice(&self.read_file(&path).await?).with_context(damaged)?);
        }
        Ok(audits)
    }

    /// Its path in the archive.
    pub fn lighthouse_report_file(job: &JobId, audit: &Audit) -> String {
        paths::lighthouse_report(job, &audit.capture)
    }

    #[boxed]
    pub async fn lighthouse_report(&self, job: &JobId, audit: &Audit) -> Result<Bytes> {
        self.read_file(&Self::lighthouse_report_file(job, audit)).await
    }
}
