//! The limit on open files, which every connection counts against.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::FetcherSettings;

/// Files for NATS, Redis, the archive and the runtime.
const RESERVED_FILES: usize = 128;
/// While it connects, a visit may have a socket or a DNS query for each IP version.
const FILES_A_VISIT: usize = 2;

/// Raises the limit as far as is needed and allowed. If that is not enough, lowers the settings and says so.
pub fn fit(mut settings: FetcherSettings) -> FetcherSettings {
    let needed = (settings.max_visits * FILES_A_VISIT + settings.max_idle_connections + RESERVED_FILES) as u64;
    raise_limit_towards(needed);
    if let Some(limit) = getrlimit(Resource::Nofile).current
        && limit < needed
    {
        let (visits, idle_connections) = divide((limit as usize).saturating_sub(RESERVED_FILES), &settings);
        settings.max_visits = visits;
        settings.max_idle_connections = idle_connections;
        tracing::warn!(
            limit,
            needed,
            "only {limit} files may be open, which allows {visits} visits at once and {idle_connections} idle \
             connections. For more, raise the hard limit to {needed}: `ulimit -Hn` as root, LimitNOFILE in systemd, \
             or `ulimits` in Docker"
        );
    }
    settings
}

fn raise_limit_towards(needed: u64) {
    // `None` means that there is no limit.
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        let raised = needed.min(maximum.unwrap_or(u64::MAX));
        // A failure shows when the limit is read again.
        setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).ok();
    }
}

/// How many visits and idle connections fit in so many files. Visits come first, but leave a fifth of the files.
fn divide(files: usize, settings: &FetcherSettings) -> (usize, usize) {
    let for_visits = files - settings.max_idle_connections.min(files / 5);
    let visits = (for_visits / FILES_A_VISIT).min(settings.max_visits).max(1);
    let idle_connections = files.saturating_sub(visits * FILES_A_VISIT).min(settings.max_idle_connections);
    (visits, idle_connections)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_connections_give_way_first() {
        let settings = FetcherSettings { max_visits: 400, max_idle_connections: 800, ..Default::default() };
        assert_eq!(
            [1500, 1000, 500, 0].map(|files| divide(files, &settings)),
            [(400, 700), (400, 200), (200, 100), (1, 0)]
        );
    }
}
