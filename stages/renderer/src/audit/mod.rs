//! Auditing one page. This is the one request that is not paced, since paced timings would mean nothing. So the page
//! loads alone: no job asks its domain anything meanwhile, and the delay holds before and after it.

mod figures;
mod lighthouse;
mod proxy;
mod requests;
mod socks;

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use seine_archive::Archive;
use seine_frontier::AuditLease;
use seine_model::job::{Finding, Job};
use seine_model::message::BrowserTask;
use seine_model::row::{Audit, Band};
use seine_model::url::{self, Url};
use seine_rules::address_guard::AddressGuard;
use seine_runtime::settings::OutboundSettings;
use seine_runtime::{Context, retry_transient};
use seine_telemetry::{Counter, Labelled};
use tokio::time::{Instant, sleep, timeout};

use self::proxy::Proxy;
use crate::RendererSettings;
use crate::browser::available_bytes;

const ATTEMPTS: u32 = 2;
const ASK_FOR_LEASE_EVERY: Duration = Duration::from_millis(200);
const CHECK_MEMORY_EVERY: Duration = Duration::from_secs(1);

pub struct Auditor<'a> {
    context: &'a Context,
    settings: &'a RendererSettings,
    archive: &'a Archive,
    outbound: OutboundSettings,
    results: Labelled<Counter>,
}

impl<'a> Auditor<'a> {
    pub fn new(context: &'a Context, settings: &'a RendererSettings, archive: &'a Archive) -> Result<Self> {
        let results = context.metrics.labelled("seine_audits", "Pages audited", "result", &["done", "failed"]);
        Ok(Self { context, settings, archive, outbound: context.settings.outbound()?, results })
    }

    /// An audit that fails only gives its job a warning.
    pub async fn audit(&self, task: &BrowserTask, job: &Job, band: Band) -> Result<()> {
        // A replica may have died after it had stored this one.
        if retry_transient(|| self.archive.audits(&job.id)).await?.iter().any(|audit| audit.url == task.url) {
            return Ok(());
        }
        let mut result = Err(anyhow!("it was not tried"));
        if let Err(error) = self.check_that_audits_can_run().await {
            result = Err(error);
        } else {
            for _ in 0..ATTEMPTS {
                result = self.attempt(task, job, band).await;
                if result.is_ok() {
                    break;
                }
            }
        }

        match result {
            Ok((audit, report)) => {
                tracing::debug!(job = %job.id, url = task.url, performance = audit.performance, "the page is audited");
                self.results.add("done", 1);
                Ok(retry_transient(|| self.archive.store_audit(&job.id, &audit, report.clone())).await?)
            }
            Err(error) => {
                self.results.add("failed", 1);
                let detail: String = format!("{error:#}").chars().take(500).collect();
                let frontier = &self.context.frontier;
                let count = || frontier.count_finding(&job.id, Finding::AuditFailed, task.url.clone(), detail.clone());
                Ok(retry_transient(count).await?)
            }
        }
    }

    /// Waits while memory is short.
    async fn check_that_audits_can_run(&self) -> Result<()> {
        ensure!(self.outbound.proxy.is_none(), "an audit cannot go through fetcher.proxy, and must not go around it");
        let needed = self.settings.audit_memory;
        let started = Instant::now();
        while let Some(available) = available_bytes().map(ByteSize).filter(|available| *available < needed) {
            let limit = self.settings.max_wait;
            if started.elapsed() > limit.duration() {
                bail!("only {available} of memory was free after {limit}, and renderer.audit_memory is {needed}");
            }
            sleep(CHECK_MEMORY_EVERY).await;
        }
        Ok(())
    }

    /// If this is dropped, the browsers are killed at once, and the lease expires.
    async fn attempt(&self, task: &BrowserTask, job: &Job, band: Band) -> Result<(Audit, Bytes)> {
        let Context { frontier, bus, settings, .. } = self.context;
        let url = url::parse(&task.url).context("its URL is not valid")?;
        let domain = url::domain(&url);
        let holder = format!("{:016x}", fastrand::u64(..));
        let term = settings.scheduling.lease.duration();
        let ask_for_lease = || retry_transient(|| frontier.lease_for_audit(&job.id, domain, &holder, term));

        let under_lease = async {
            loop {
                match ask_for_lease().await? {
                    AuditLease::Granted => break,
                    AuditLease::Waiting => sleep(ASK_FOR_LEASE_EVERY).await,
                    AuditLease::Blocked => bail!("its domain is blocked"),
                }
            }
            // Each renewal must succeed well before the lease would end, or visits could begin beside the audit.
            let renewing = async {
                sleep(term / 4).await;
                while matches!(timeout(term / 2, ask_for_lease()).await, Ok(Ok(AuditLease::Granted))) {
                    sleep(term / 4).await;
                }
            };
            let limit = self.settings.audit_timeout;
            tokio::select! {
                report = self.run_lighthouse(job, &url) => report,
                () = renewing => bail!("its lease on the domain was lost"),
                () = sleep(limit.duration()) => bail!("it took more than {limit}, which is renderer.audit_timeout"),
            }
        };
        let report = under_lease.await;
        let partition = retry_transient(|| frontier.end_audit_lease(&job.id, domain, &holder)).await?;
        bus.wake(&[partition]).await;

        let report = report?;
        Ok((figures::of_report(&report, task, band)?, report.into()))
    }

    async fn run_lighthouse(&self, job: &Job, url: &Url) -> Result<String> {
        let host = lighthouse::Host::start(self.settings).await?;
        let guard = AddressGuard { allow_private: self.outbound.allow_private };
        let proxy = Proxy::listen(guard, job.options.resolved_hosts().collect(), host.port).await?;
        tokio::select! {
            report = host.audit(self.settings, &self.context.frontier, job, url, proxy.port) => report,
            never = proxy.serve() => match never {},
        }
    }
}
