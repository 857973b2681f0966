//! The operator's file of hosts that no job may request.

use std::collections::HashSet;

use seine_model::url;

use crate::seed_file::{Listed, SeedFile};
use crate::text::decode_user_file;

/// An error names at most this many bad lines.
const MAX_NAMED_LINES: usize = 20;

#[derive(Debug, Default)]
pub struct Blocklist {
    hosts: HashSet<String>,
}

impl Blocklist {
    /// Reads what a seed file may hold, and `*.example.com` and `0.0.0.0 example.com` too.
    ///
    /// A line that cannot be read is an error: skipping it would crawl what it meant to forbid.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        SeedFile::refuse_binary(bytes)?;
        let lines: Vec<String> = decode_user_file(bytes).split('\n').map(as_seed_line).collect();
        let file = SeedFile::from_lines(lines.iter().map(String::as_str), Listed::Hosts);
        if !file.bad_lines.is_empty() {
            let numbers: Vec<String> =
                file.bad_lines.iter().take(MAX_NAMED_LINES).map(|line| line.number.to_string()).collect();
            return Err(format!("has no domain on line {}", numbers.join(", ")));
        }
        let mut hosts = HashSet::with_capacity(file.seeds.len());
        for seed in &file.seeds {
            if url::path_and_query(&seed.url) != "/" {
                return Err(format!(
                    "names a path in `{seed}`, but only whole hosts can be blocked: use --exclude for paths"
                ));
            }
            if let Some(host) = seed.url.host_str() {
                hosts.insert(host.trim_end_matches('.').to_owned());
            }
        }
        Ok(Self { hosts })
    }

    /// The entry that covers this URL: its host, or a domain above it.
    pub fn entry_for(&self, url: &str) -> Option<&str> {
        if self.hosts.is_empty() {
            return None;
        }
        let url = url::parse(url)?;
        let mut name = url.host_str()?.trim_end_matches('.');
        loop {
            if let Some(entry) = self.hosts.get(name) {
                return Some(entry);
            }
            let (_, parent) = name.split_once('.')?;
            name = parent;
        }
    }
}

/// Removes what only a blocklist has before a host: the address of a hosts file, `*.` or `.`.
///
/// Any other `*` stays, and makes the line a bad one.
fn as_seed_line(line: &str) -> String {
    let line = match line.trim().split_once([' ', '\t']) {
        Some(("0.0.0.0" | "127.0.0.1", rest)) if !rest.trim_start().starts_with('#') => rest.trim_start(),
        _ => line.trim_start(),
    };
    if let Some((before, host)) = line.split_once("*.")
        && (before.is_empty() || before.ends_with([',', ';', '|', '"', '\t', '/']))
    {
        return [before, host].concat();
    }
    line.strip_prefix('.').unwrap_or(line).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_its_subdomains_only() {
        let list = Blocklist::parse(b"# mine\r\nA.com\r\n*.b.com\n0.0.0.0 ads.c.com\nhttps://d.com/\n.e.com\n10.1.1.1")
            .unwrap();
        for (host, entry) in [
            ("www.a.com.:8080", Some("a.com")),
            ("b.com", Some("b.com")),
            ("x.ads.c.com", Some("ads.c.com")),
            ("d.com", Some("d.com")),
            ("e.com", Some("e.com")),
            ("10.1.1.1", Some("10.1.1.1")),
            ("c.com", None),
            ("nota.com", None),
        ] {
            assert_eq!(list.entry_for(&format!("http://{host}/page")), entry, "{host}");
        }
    }

    #[test]
    fn a_short_file_in_windows_1252_blocks_the_hosts_that_it_names() {
        for (file, url) in [
            (&b"b\xfccher.de"[..], "http://bücher.de/"),
            (b"*.caf\xe9.fr\r\n", "http://www.café.fr/"),
            (b"\x9cuvre.fr", "http://œuvre.fr/"),
        ] {
            assert!(Blocklist::parse(file).unwrap().entry_for(url).is_some(), "{url}");
        }
    }

    #[test]
    fn a_table_blocks_its_column_of_hosts() {
        for file in ["Name,Why\na.com,asked", "link,domain,priority\nhttp://b.com/complaint,a.com,high"] {
            let list = Blocklist::parse(file.as_bytes()).unwrap();
            assert_eq!((list.entry_for("http://a.com/"), list.entry_for("http://b.com/")), (Some("a.com"), None));
        }
    }

    #[test]
    fn a_line_that_is_unclear_is_an_error() {
        assert_eq!(Blocklist::parse(b"a.com\nb com\n\nword\nc*.d.com").unwrap_err(), "has no domain on line 2, 4, 5");
        assert!(Blocklist::parse(b"a.com/private").unwrap_err().contains("a.com/private"));
    }
}
