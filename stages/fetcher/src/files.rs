//! The limit on open files, which every connection counts against.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::FetcherSettings;

/// For NATS, Redis, the archive and the runtime.
const RESERVE: usize = 128;
/// While it connects, a visit may have a socket or a DNS query for each IP version.
const FILES_A_VISIT: usize = 2;

/// Raises the limit as far as is needed and allowed. If that is not enough, lowers the settings and says so.
pub fn fit_to_open_file_limit(mut settings: FetcherSettings) -> FetcherSettings {
    let wanted = settings.max_visits * FILES_A_VISIT + settings.max_idle_connections;
    let needed = (wanted + RESERVE) as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < needed) {
        // A failure shows in the limit that is read below.
        setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.map_or(needed, |most| most.min(needed))), maximum })
            .ok();
    }
    if let Some(limit) = getrlimit(Resource::Nofile).current.filter(|&limit| limit < needed) {
        (settings.max_visits, settings.max_idle_connections) =
            share((limit as usize).saturating_sub(RESERVE), &settings);
        tracing::warn!(
            "only {limit} files may be open, which allows {} visits at once and {} idle connections. For more, raise \
             the hard limit to {needed}: `ulimit -Hn` as root, LimitNOFILE in systemd, or `ulimits` in Docker",
            settings.max_visits,
            settings.max_idle_connections
        );
    }
    settings
}

/// How many visits and idle connections fit. Visits come first, but leave a fifth of the room.
fn share(room: usize, settings: &FetcherSettings) -> (usize, usize) {
    let for_visits = room - settings.max_idle_connections.min(room / 5);
    let visits = (for_visits / FILES_A_VISIT).min(settings.max_visits).max(1);
    (visits, room.saturating_sub(visits * FILES_A_VISIT).min(settings.max_idle_connections))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_connections_give_way_first() {
        let settings = FetcherSettings { max_visits: 400, max_idle_connections: 800, ..Default::default() };
        assert_eq!(
            [1500, 1000, 500, 0].map(|room| share(room, &settings)),
            [(400, 700), (400, 200), (200, 100), (1, 0)]
        );
    }
}
