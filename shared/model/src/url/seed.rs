//! A URL that a job starts from.

use std::fmt;

use crate::url::{self, Host, MAX_URL_LENGTH, Url};

#[derive(Clone, Debug, PartialEq)]
pub struct Seed {
    pub url: Url,
    /// Written without a scheme: HTTPS is tried first, and then HTTP.
    pub bare: bool,
    pub priority: f64,
    /// The [`route`](url::route) that it was written with. Only a job that renders goes by it.
    pub route: Option<String>,
}

impl Seed {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let scheme = text.split_once("://").map(|(scheme, _)| scheme).filter(|scheme| !scheme.contains(['/', '?']));
        let bare = scheme.is_none();
        let parsed = if bare { Url::parse(&format!("https://{text}")) } else { Url::parse(text) };
        let url = parsed.map_err(|error| format!("it is not a URL ({error})"))?;
        if bare && (text.starts_with('/') || url::has_credentials(&url) || !names_a_site(text, &url)) {
            return Err("it is neither a URL nor a domain: write it like https://example.com/".to_owned());
        }
        if url::has_credentials(&url) {
            return Err("it holds a password, which would be archived: use --header 'Authorization: …'".to_owned());
        }
        let route = url::route(url.as_str()).filter(|_| url.as_str().len() <= MAX_URL_LENGTH).map(str::to_owned);
        let url = url::normalise(url).ok_or("only http:// and https:// URLs can be crawled")?;
        if url.domain().is_some_and(|name| !is_host_name(name)) {
            return Err("its host name is not valid".to_owned());
        }
        if url.as_str().len() > MAX_URL_LENGTH {
            return Err(format!("it is longer than {MAX_URL_LENGTH} characters"));
        }
        Ok(Self { url, bare, priority: 1.0, route })
    }

    pub fn with_priority(self, priority: f64) -> Result<Self, String> {
        match priority {
            0.0..=1.0 => Ok(Self { priority, ..self }),
            _ => Err(format!("its priority is {priority}, but must be from 0 to 1")),
        }
    }

    /// Reads what `Display` wrote.
    pub fn from_stored(line: &str) -> Option<Self> {
        let (url, priority) = line.split_once('\t').unwrap_or((line, "1"));
        Self::parse(url).ok()?.with_priority(priority.parse().ok()?).ok()
    }
}

/// The form in which seeds are stored.
impl fmt::Display for Seed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let url = self.url.as_str();
        match url.strip_prefix("https://") {
            Some(without_scheme) if self.bare => out.write_str(without_scheme)?,
            _ => out.write_str(url)?,
        }
        if let Some(route) = &self.route {
            write!(out, "#{route}")?;
        }
        if self.priority < 1.0 {
            write!(out, "\t{}", self.priority)?;
        }
        Ok(())
    }
}

/// Any word or number parses as a host, so a seed without a scheme needs a dot, a port or a whole address.
fn names_a_site(text: &str, url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').contains('.') || name == "localhost" || url.port().is_some()
        }
        Some(Host::Ipv4(address)) => text.starts_with(&address.to_string()),
        _ => true,
    }
}

fn is_host_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    name.strip_suffix('.').unwrap_or(name).split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_reads_back() {
        for text in ["example.com", "localhost:8000/a", "127.0.0.1", "[::1]:81", "a.com/?to=http://b", "http://x/"] {
            let seed = Seed::parse(text).unwrap();
            assert_eq!(Seed::parse(&seed.to_string()), Ok(seed));
        }
    }

    #[test]
    fn refuses_what_is_no_site() {
        for text in ["", "word", "/etc/a.txt", "http://", "http://a..com", "http://u:p@a.com/", "http:/a.com", "3.5"] {
            assert!(Seed::parse(text).is_err(), "{text}");
        }
    }
}
