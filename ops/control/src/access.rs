//! The scope of a [`Control`]: whose jobs it reaches, and what it may do.
//!
//! Every job is found through this module or through `catalog`, so another owner's job is simply not found.

use std::collections::BTreeMap;

use seine_model::job::{Access, FieldError, JobOptions, JobStatus};
use seine_reports::Crawl;

use crate::{Control, Error, Result};

impl Control {
    /// The same deployment, as this caller may see it.
    pub fn scoped_to(&self, access: Access) -> Self {
        Self { access, ..self.clone() }
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    /// `what` is the subject of the refusal, such as "the pipeline".
    pub fn require_operator(&self, what: &str) -> Result<()> {
        if self.access.is_operator() {
            return Ok(());
        }
        Err(Error::Forbidden(format!("only the operator, with the server's SEINE_TOKEN, has access to {what}")))
    }

    pub fn require_writer(&self) -> Result<()> {
        if self.access.may_write() { Ok(()) } else { Err(Error::Forbidden("this token may only read".to_owned())) }
    }

    /// The `[job]` settings. An owner gets none that are secret, or that belong to the operator's own jobs.
    pub fn job_defaults(&self) -> JobOptions {
        if self.access.is_operator() {
            return self.settings.job.clone();
        }
        JobOptions {
            owner: self.access.account().map(str::to_owned),
            seeds: Vec::new(),
            since_job: None,
            name: None,
            webhook: None,
            login_url: None,
            resolve: Vec::new(),
            ..self.settings.job.public()
        }
    }

    /// A job of the archive, for reports that compare it only with what the caller sees.
    pub async fn crawl(&self, job: JobStatus) -> Result<Crawl<'_>> {
        Ok(Crawl::open(self.archive().await?, job, self.limits.max_decoded).await?.seen_by(self.access.clone()))
    }

    /// Puts a new job or schedule under the caller's name.
    pub(crate) fn claim(&self, options: &mut JobOptions) -> Result<()> {
        self.require_writer()?;
        let Some(account) = self.access.account() else { return Ok(()) };
        if options.owner.is_some() && options.account() != account {
            let rule = format!("must be left out, or be `{account}`, whose token this is");
            return Err(FieldError::breaks_rule("owner", rule).into());
        }
        options.owner = Some(account.to_owned());
        Ok(())
    }

    /// An owner may use credentials that the operator has put in their job, but may not lead them to another server.
    pub(crate) fn check_kept_credentials(&self, new: &JobOptions, old: &JobOptions) -> Result<(), FieldError> {
        let keeps_one = |new: &BTreeMap<String, String>, old: &BTreeMap<String, String>| {
            old.iter().any(|(name, value)| new.get(name) == Some(value))
        };
        let keeps_any = keeps_one(&new.headers, &old.headers)
            || keeps_one(&new.login_fields, &old.login_fields)
            || (new.user.is_some() && new.user == old.user)
            || (new.cookie_file.is_some() && new.cookie_file == old.cookie_file);
        let Some(name) = new.new_way_for_credentials(old).filter(|_| keeps_any && !self.access.is_operator()) else {
            return Ok(());
        };
        let rule = "would lead the stored credentials to another server: start a new job or schedule for that";
        Err(FieldError::breaks_rule(name, rule))
    }

    /// A name in Redis that no other owner's request can reach.
    pub fn own_name(&self, name: &str) -> String {
        match self.access.account() {
            // The length keeps one owner's name from passing for the start of another's.
            Some(account) => format!("{}:{account}:{name}", account.len()),
            None => name.to_owned(),
        }
    }

    /// Whoever has a share link is given its job, whichever they ask for.
    pub(crate) fn job_for<'a>(&'a self, wanted: Option<&'a str>) -> Option<&'a str> {
        match &self.access {
            Access::Shared(job) => Some(job.as_str()),
            Access::Operator | Access::Owner { .. } => wanted,
        }
    }

    pub(crate) fn shown(&self, job: JobStatus) -> JobStatus {
        JobStatus { options: self.access.shown(job.options), ..job }
    }

    /// The secret with which the caller can check their webhooks' events.
    pub async fn webhook_secret(&self) -> Result<String> {
        self.require_writer()?;
        Ok(match self.access.account() {
            Some(account) => self.frontier.open_account(account).await?,
            None => self.frontier.webhook_secret(self.settings.webhooks.secret.as_deref()).await?,
        })
    }
}
