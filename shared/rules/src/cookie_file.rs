//! Cookie files in the Netscape format, as curl, wget and browser extensions write them.
//!
//! No error quotes the file, which holds secrets.

use std::collections::HashSet;

use jiff::Timestamp;
use seine_model::url::{self, Cookie, CookieJar, Seed};

/// A browser's export has the cookies of every site.
pub const MAX_FILE_BYTES: usize = 4 << 20;
/// What is left for the seeds' domains is part of the job's record.
const MAX_KEPT_BYTES: usize = 64 << 10;
const HTTP_ONLY: &str = "#HttpOnly_";
const FORMAT: &str = "a line of the Netscape format has a domain, TRUE or FALSE, a path, TRUE or FALSE, an expiry, a \
    name and a value, with tabs between them";

pub fn parse(text: &str) -> Result<CookieJar, String> {
    Ok(CookieJar(cookie_lines(text)?.into_iter().map(|(_, cookie)| cookie).collect()))
}

/// The file without the cookies of other domains than the seeds', and without those that have expired.
pub fn for_seeds(text: &str, seeds: &[Seed], now: Timestamp) -> Result<String, String> {
    let mut lines = cookie_lines(text)?;
    let domains: HashSet<&str> = seeds.iter().map(|seed| url::domain(&seed.url)).collect();
    lines.retain(|(_, cookie)| {
        domains.contains(&*cookie.domain) || domains.contains(url::domain_of_name(&cookie.domain))
    });
    if lines.is_empty() {
        let domain = seeds.first().map_or("the seeds", |seed| url::domain(&seed.url));
        return Err(format!("it has no cookie for {domain}: export the cookies while you are logged in there"));
    }
    lines.retain(|(_, cookie)| cookie.expires.is_none_or(|end| end > now));
    if lines.is_empty() {
        return Err("its cookies for the seeds have all expired: log in, and export them again".to_owned());
    }
    let kept: String = lines.into_iter().flat_map(|(line, _)| [line, "\n"]).collect();
    if kept.len() > MAX_KEPT_BYTES {
        return Err("its cookies for the seeds take more than 64 KiB".to_owned());
    }
    Ok(kept)
}

fn cookie_lines(text: &str) -> Result<Vec<(&str, Cookie)>, String> {
    if text.len() > MAX_FILE_BYTES {
        return Err("it is over the limit of 4 MiB".to_owned());
    }
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with(['[', '{']) {
        return Err("it is JSON: export the cookies in the Netscape format, as cookies.txt".to_owned());
    }
    let mut cookies = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let line = line.trim_start();
        let fields = line.strip_prefix(HTTP_ONLY).unwrap_or(line);
        if !fields.is_empty() && !fields.starts_with('#') {
            let cookie = cookie_in(fields).ok_or_else(|| format!("line {} is no cookie: {FORMAT}", index + 1))?;
            cookies.push((line, Cookie { http_only: line.starts_with(HTTP_ONLY), ..cookie }));
        }
    }
    Ok(cookies)
}

fn cookie_in(line: &str) -> Option<Cookie> {
    // Tabs often turn into spaces when a file is pasted.
    let fields: Vec<&str> =
        if line.contains('\t') { line.split('\t').map(str::trim).collect() } else { line.split_whitespace().collect() };
    let [domain, subdomains, path, secure, expires, name, value @ ..] = &fields[..] else { return None };
    let pair = format!("{name}={}", value.join(" ").trim());
    let domain = domain.trim_start_matches('.').to_ascii_lowercase();
    // wget writes the port too, which is no part of a cookie's domain.
    let domain = domain.split(':').next().filter(|domain| !domain.is_empty())?.to_owned();
    if pair.contains(char::is_control) || !path.starts_with('/') {
        return None;
    }
    // A cookie that lasts for the session has 0, -1 or nothing. Some exporters write fractions of a second.
    let seconds = if expires.is_empty() { 0.0 } else { expires.parse::<f64>().ok()? };
    let expires = Timestamp::from_second(seconds as i64).ok().filter(|_| seconds > 0.0);
    Some(Cookie {
        pair,
        domain,
        subdomains: flag(subdomains)?,
        path: (*path).to_owned(),
        secure: flag(secure)?,
        http_only: false,
        expires,
    })
}

fn flag(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cookies::pairs_for;

    fn sent(file: &str) -> Result<String, String> {
        let seed = Seed::parse("http://www.a.com:81/").unwrap();
        let now = Timestamp::from_second(1000).unwrap();
        let jar = parse(&for_seeds(file, std::slice::from_ref(&seed), now)?)?;
        Ok(pairs_for(&[&jar], &seed.url, now).join("; "))
    }

    #[test]
    fn files_as_programs_write_them() {
        for (file, expected) in [
            ("# Netscape HTTP Cookie File\n\n#HttpOnly_.a.com\tTRUE\t/\tFALSE\t0\ts\t1\r\n", "s=1"),
            ("www.a.com:81\tFALSE\t/\tFALSE\t2000.5\ts\ta b\nb.com\tTRUE\t/\tFALSE\t0\tt\t2", "s=a b"),
            ("www.a.com  false  /  false  -1  s  1\nwww.a.com\tFALSE\t/\tFALSE\t\tt\t", "s=1; t="),
            ("a.com\tFALSE\t/\tFALSE\t0\ts\t1\n.a.com\tTRUE\t/\tTRUE\t0\tt\t2", ""),
        ] {
            assert_eq!(sent(file).as_deref(), Ok(expected), "{file}");
        }
    }

    #[test]
    fn a_mistake_is_named_and_a_secret_is_not() {
        for (file, words) in [
            ("# A comment\ns=hush", "line 2 is no cookie"),
            ("[{\"value\": \"hush\"}]", "it is JSON"),
            ("b.com\tTRUE\t/\tFALSE\t0\ts\thush", "no cookie for a.com"),
            ("a.com\tTRUE\t/\tFALSE\t999\ts\thush", "expired"),
        ] {
            let error = sent(file).unwrap_err();
            assert!(error.contains(words) && !error.contains("hush"), "{error}");
        }
    }
}
