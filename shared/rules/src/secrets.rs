//! Which requests get a job's credentials.

use seine_model::job::Job;
use seine_model::url::{self, Url};

/// Only the seeds' origins do, and the same hosts and ports over HTTPS.
pub fn may_be_sent(job: &Job, url: &Url) -> bool {
    if job.header_origins.is_empty() {
        return url.host_str().is_some_and(|host| job.header_hosts.contains(host));
    }
    let (origin, _) = url::split_origin(url.as_str());
    job.header_origins.contains(origin) || job.header_origins.contains(&origin.replacen("https:", "http:", 1))
}

#[cfg(test)]
mod tests {
    use seine_model::job::JobOptions;
    use seine_model::url::Seed;

    use super::*;

    #[test]
    fn another_port_host_or_a_downgrade_gets_none() {
        let options = JobOptions { headers: [("A".into(), "1".into())].into(), ..JobOptions::default() };
        let seeds = ["https://a.com/", "http://b.com/", "c.com"].map(|seed| Seed::parse(seed).unwrap());
        let job = Job::new(options, &seeds, Default::default());
        for (url, expected) in [
            ("https://a.com/x", true),
            ("http://a.com/", false),
            ("https://a.com:8443/", false),
            ("https://www.a.com/", false),
            ("https://b.com/", true),
            ("http://b.com:8080/", false),
            ("http://c.com/", false),
        ] {
            assert_eq!(may_be_sent(&job, &url::parse(url).unwrap()), expected, "{url}");
        }
    }
}
