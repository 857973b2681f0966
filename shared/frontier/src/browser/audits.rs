//! Choosing the pages to audit, and the exclusive lease under which one is loaded.

use std::time::Duration;

use anyhow::Result;
use seine_model::job::{Job, JobId};
use seine_model::row::{Audit, Band, Verdict};
use seine_rules::audits::{self, MOST_A_BAND};
use serde::{Deserialize, Serialize};

use crate::queue::admit::URLS_A_CALL;
use crate::script::{NoOutput, Script, script};
use crate::{Frontier, boxed};

static NOTE_TIMES: Script<NoteInput<'static>, NoOutput> = script!("browser/note_times");
static CHOOSE_AUDITS: Script<ChooseInput<'static>, ChosenAudits> = script!("browser/choose_audits");
static RESTORE_AUDITS: Script<RestoreInput<'static>, NoOutput> = script!("rebuild/restore_audits");
static AUDIT_LEASE: Script<LeaseInput<'static>, LeaseOutput> = script!("browser/audit_lease");

#[derive(Serialize)]
pub struct TimedPage {
    url: String,
    capture: String,
    total_ms: u64,
}

#[derive(Deserialize)]
pub struct ChosenAudits {
    /// In the whole job so far.
    pub chosen: u64,
    pub unsent: Vec<ChosenAudit>,
}

#[derive(Serialize, Deserialize)]
pub struct ChosenAudit {
    pub url: String,
    pub capture: String,
    pub band: Band,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AuditLease {
    Waiting,
    Granted,
    /// No job may ask the domain anything.
    Blocked,
}

#[derive(Serialize)]
struct NoteInput<'a> {
    job: &'a JobId,
    keep: u64,
    pages: &'a [TimedPage],
}

#[derive(Serialize)]
struct ChooseInput<'a> {
    job: &'a JobId,
    wanted: u64,
    sent: &'a [String],
}

#[derive(Serialize)]
struct RestoreInput<'a> {
    job: &'a JobId,
    audits: Vec<ChosenAudit>,
}

#[derive(Serialize)]
struct LeaseInput<'a> {
    job: &'a JobId,
    domain: &'a str,
    holder: &'a str,
    term_ms: u64,
}

#[derive(Deserialize)]
struct LeaseOutput {
    state: AuditLease,
}

impl TimedPage {
    /// `None` unless the job may audit the page.
    pub fn of(job: &Job, verdict: &Verdict) -> Option<Self> {
        let total_ms = if job.options.audit { audits::response_time(job, verdict)? } else { return None };
        Some(Self { url: verdict.url.clone(), capture: verdict.capture.clone(), total_ms })
    }
}

impl Frontier {
    #[boxed]
    pub async fn note_response_times(&self, job: &JobId, pages: &[TimedPage]) -> Result<()> {
        // After a rebuild, some of those that are kept may have their audit already.
        let keep = 3 * MOST_A_BAND;
        for pages in pages.chunks(URLS_A_CALL) {
            self.on_jobs(&NOTE_TIMES, &NoteInput { job, keep, pages }).await?;
        }
        Ok(())
    }

    /// Tops each band up to `wanted`. An audit is given again until [`Self::mark_audits_sent`] has had its URL.
    #[boxed]
    pub async fn choose_audits(&self, job: &JobId, wanted: u64) -> Result<ChosenAudits> {
        self.on_jobs(&CHOOSE_AUDITS, &ChooseInput { job, wanted, sent: &[] }).await
    }

    #[boxed]
    pub async fn mark_audits_sent(&self, job: &JobId, urls: &[String]) -> Result<()> {
        self.on_jobs(&CHOOSE_AUDITS, &ChooseInput { job, wanted: 0, sent: urls }).await?;
        Ok(())
    }

    /// For a rebuild: the audits that are `done`, and all `pages` that could have one.
    #[boxed]
    pub async fn restore_audits(&self, job: &JobId, done: Vec<Audit>, pages: &[TimedPage]) -> Result<()> {
        let chosen = done.into_iter().map(|Audit { url, capture, band, .. }| ChosenAudit { url, capture, band });
        self.on_jobs(&RESTORE_AUDITS, &RestoreInput { job, audits: chosen.collect() }).await?;
        self.note_response_times(job, pages).await
    }

    /// Asks for the lease or renews it, for `term`. The domain is offered no visit meanwhile.
    #[boxed]
    pub async fn lease_for_audit(&self, job: &JobId, domain: &str, holder: &str, term: Duration) -> Result<AuditLease> {
        let input = LeaseInput { job, domain, holder, term_ms: term.as_millis() as u64 };
        Ok(self.on_partition(&AUDIT_LEASE, self.partition_of_domain(domain), &input).await?.state)
    }

    /// Gives the domain's partition, which may now have work.
    #[boxed]
    pub async fn end_audit_lease(&self, job: &JobId, domain: &str, holder: &str) -> Result<u16> {
        self.lease_for_audit(job, domain, holder, Duration::ZERO).await?;
        Ok(self.partition_of_domain(domain))
    }
}
