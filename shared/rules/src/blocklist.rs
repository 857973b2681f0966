//! The operator's file of hosts that no job may request.

use std::collections::HashSet;

use seine_model::url;

use crate::seed_file::{BadLine, SeedFile};
use crate::text::decode_text;

const MAX_NAMED_LINES: usize = 20;

#[derive(Debug, Default)]
pub struct Blocklist(HashSet<String>);

impl Blocklist {
    /// Reads what a seed file may hold, and `*.example.com` and `0.0.0.0 example.com` too.
    ///
    /// A line that cannot be read is an error: skipping it would crawl what it meant to forbid.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        SeedFile::refuse_binary(bytes)?;
        let text = decode_text(bytes).replace("\r\n", "\n");
        let lines: Vec<String> = text.split(['\n', '\r']).map(host_of_line).collect();
        let SeedFile { seeds, bad_lines } = SeedFile::parse(lines.join("\n").as_bytes())?;
        if !bad_lines.is_empty() {
            let named = bad_lines.iter().take(MAX_NAMED_LINES).map(|BadLine { number, .. }| number.to_string());
            return Err(format!("has no domain on line {}", named.collect::<Vec<_>>().join(", ")));
        }
        if let Some(seed) = seeds.iter().find(|seed| url::path_and_query(&seed.url) != "/") {
            return Err(format!(
                "names a path in `{seed}`, but only whole hosts can be blocked: use --exclude for paths"
            ));
        }
        Ok(Self(
            seeds
                .iter()
                .filter_map(|seed| seed.url.host_str())
                .map(|host| host.trim_end_matches('.').to_owned())
                .collect(),
        ))
    }

    /// The entry that covers this URL: its host, or a domain above it.
    pub fn entry_for(&self, url: &str) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        let url = url::parse(url)?;
        let host = url.host_str()?.trim_end_matches('.');
        let mut names = std::iter::successors(Some(host), |name| name.split_once('.').map(|(_, above)| above));
        names.find_map(|name| self.0.get(name)).map(String::as_str)
    }
}

/// Any other `*` stays, and makes the line a bad one.
fn host_of_line(line: &str) -> String {
    let line = match line.trim().split_once([' ', '\t']) {
        Some(("0.0.0.0" | "127.0.0.1", rest)) if !rest.trim_start().starts_with('#') => rest.trim_start(),
        _ => line.trim_start(),
    };
    match line.split_once("*.") {
        Some((before, host)) if before.is_empty() || before.ends_with([',', ';', '"', '\t', '/']) => {
            [before, host].concat()
        }
        _ => line.strip_prefix('.').unwrap_or(line).to_owned(),
    }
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
    fn a_line_that_is_unclear_is_an_error() {
        assert_eq!(Blocklist::parse(b"a.com\nb com\n\nword\nc*.d.com").unwrap_err(), "has no domain on line 2, 4, 5");
        assert!(Blocklist::parse(b"a.com/private").unwrap_err().contains("a.com/private"));
    }
}
