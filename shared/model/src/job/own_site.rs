//! The options for one's own site: logging in, and setting aside what holds for other people's sites.

use std::net::IpAddr;

use crate::job::{FieldError, Job, JobOptions, ScopeKind};
use crate::url::{self, Host, Seed};

const MAX_LOGIN_BYTES: usize = 16 << 10;
const MAX_RESOLVED_HOSTS: usize = 100;

/// An item of `resolve`.
pub struct ResolvedHost {
    pub host: String,
    pub address: IpAddr,
}

impl ResolvedHost {
    pub fn parse(written: &str) -> Option<Self> {
        let (host, address) = written.trim().split_once(':')?;
        let Ok(Host::Domain(host)) = Host::parse(host) else { return None };
        Some(Self { host, address: address.trim_matches(['[', ']']).parse().ok()? })
    }
}

impl Job {
    /// Whether the job's overrides and audits are for this URL.
    pub fn is_own_site(&self, url: &str) -> bool {
        url::parse(url).is_some_and(|url| self.own_sites.contains(url::site(&url)))
    }
}

impl JobOptions {
    /// Whether the job's cookies are credentials.
    pub fn has_cookie_session(&self) -> bool {
        self.login_url.is_some() || self.cookie_file.is_some()
    }

    /// The name of one of the options that hold only for the seeds' hosts, and that an operator can forbid.
    pub fn first_override(&self) -> Option<&'static str> {
        let overrides = [
            ("ignore_robots", self.ignore_robots),
            ("ignore_nofollow", self.ignore_nofollow),
            ("insecure", self.insecure),
            ("resolve", !self.resolve.is_empty()),
        ];
        overrides.into_iter().find(|(_, is_set)| *is_set).map(|(name, _)| name)
    }

    pub fn resolved_hosts(&self) -> impl Iterator<Item = ResolvedHost> {
        self.resolve.iter().filter_map(|written| ResolvedHost::parse(written))
    }

    /// Whether the job may get another robots.txt than other jobs do, so that none may go by another's.
    pub fn has_own_robots(&self) -> bool {
        let reaches_another_server = self.insecure || !self.resolve.is_empty();
        // A job that extracts stores the site's TDMRep file with its rules.
        let reads_it_otherwise = self.ignore_robots || !self.robots_tokens.is_empty() || self.extracts();
        self.has_credentials() || self.user_agent.is_some() || reads_it_otherwise || reaches_another_server
    }

    pub(super) fn validate_own_site(&self) -> Result<(), FieldError> {
        if let Some(name) = self.first_override().filter(|_| self.scope == ScopeKind::Any) {
            return Err(FieldError::breaks_rule(name, "is for your own site, and not for scope `any`"));
        }
        if self.resolve.len() > MAX_RESOLVED_HOSTS || self.resolved_hosts().count() < self.resolve.len() {
            let rule = format!(
                "takes up to {MAX_RESOLVED_HOSTS} items of the form HOST:ADDRESS, without a port, such as \
                 example.com:203.0.113.7"
            );
            return Err(FieldError::breaks_rule("resolve", rule));
        }
        if self.user.as_ref().is_some_and(|user| !user.contains(':') || user.len() > MAX_LOGIN_BYTES) {
            return Err(FieldError::breaks_rule("user", "must be a name, a colon and a password"));
        }
        self.validate_login()
    }

    fn validate_login(&self) -> Result<(), FieldError> {
        if self.login_fields.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_LOGIN_BYTES {
            return Err(FieldError::breaks_rule("login_fields", "can have at most 16 KiB"));
        }
        let Some(login_url) = &self.login_url else { return Ok(()) };
        if !Seed::parse(login_url).is_ok_and(|seed| !seed.bare) {
            return Err(FieldError::breaks_rule("login_url", "must be an http:// or https:// URL, without a password"));
        }
        if self.cookies == Some(false) {
            return Err(FieldError::breaks_rule("login_url", "needs cookies, which keep the session"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resolved_host_is_a_name_and_an_address() {
        for (written, expected) in [
            ("Example.com:10.0.0.1", Some("example.com 10.0.0.1")),
            ("bücher.de:[::1]", Some("xn--bcher-kva.de ::1")),
            ("a.com:::1", Some("a.com ::1")),
            ("a.com:443:10.0.0.1", None),
            ("a.com:b.com", None),
            ("10.0.0.2:10.0.0.1", None),
        ] {
            let read = ResolvedHost::parse(written).map(|it| format!("{} {}", it.host, it.address));
            assert_eq!(read.as_deref(), expected, "{written}");
        }
    }
}
