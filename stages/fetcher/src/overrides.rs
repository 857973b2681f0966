//! How a job's `insecure` and `resolve` change the way to one of its own hosts.

use std::borrow::Cow;
use std::net::IpAddr;

use seine_model::job::Job;
use seine_model::url;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overrides {
    pub is_insecure: bool,
    pub address: Option<IpAddr>,
}

impl Overrides {
    pub fn of(job: &Job, url: &str) -> Self {
        let options = &job.options;
        if (!options.insecure && options.resolve.is_empty()) || !job.is_own_site(url) {
            return Self::default();
        }
        let url = url::parse(url);
        let host = url.as_ref().and_then(|url| url.host_str());
        let resolved = options.resolved_hosts().find(|resolved| Some(&*resolved.host) == host);
        Self { is_insecure: options.insecure, address: resolved.map(|resolved| resolved.address) }
    }

    /// What the origin's connections are kept under. No other job may get one that was opened with overrides.
    pub fn key_for(self, origin: &str) -> Cow<'_, str> {
        if self == Self::default() { Cow::Borrowed(origin) } else { Cow::Owned(format!("{origin} {self:?}")) }
    }
}
