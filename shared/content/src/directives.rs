//! Small languages in headers and meta tags: robots directives, and refresh.

use seine_model::AGENT;

/// Directives that take a value after a colon, which is otherwise how an agent is named.
const WITH_VALUE: [&str; 4] = ["unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RobotsDirectives {
    pub noindex: bool,
    pub nofollow: bool,
    pub noai: bool,
    pub noimageai: bool,
}

impl RobotsDirectives {
    /// Takes one `X-Robots-Tag` header, or the content of a robots meta tag.
    pub fn add(&mut self, list: &str) {
        let mut is_for_us = true;
        for mut item in list.to_ascii_lowercase().split(',') {
            if let Some((name, rest)) = item.split_once(':') {
                if WITH_VALUE.contains(&name.trim()) || name.trim().contains(' ') {
                    continue;
                }
                is_for_us = matches!(name.trim(), AGENT | "*");
                item = rest;
            }
            if !is_for_us {
                continue;
            }
            for word in item.split([' ', ';', '\t', '\n']) {
                self.noindex |= matches!(word, "noindex" | "none");
                self.nofollow |= matches!(word, "nofollow" | "none");
                self.noai |= word == "noai";
                self.noimageai |= word == "noimageai";
            }
        }
    }
}

/// The URL in `5; url=next.html`, by the HTML standard's "shared declarative refresh steps".
pub fn refresh_target(content: &str) -> Option<&str> {
    let content = content.trim_start();
    let rest = content.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    if rest.len() == content.len() || !rest.starts_with([';', ',', ' ', '\t', '\n']) {
        return None;
    }
    let rest = rest.trim_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_start();
    let named = rest.split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("url"));
    let value = named.and_then(|(_, rest)| rest.trim_start().strip_prefix('=')).unwrap_or(rest).trim_start();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    Some(unquoted.unwrap_or(value)).filter(|url| !url.is_empty())
}

/// Whether the page is only on the way to another. A longer wait means a page that reloads, or a session that ends.
pub fn is_prompt_refresh(content: &str) -> bool {
    const MAX_SECONDS: u32 = 30;
    let seconds = content.trim_start().split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    seconds.is_empty() || seconds.parse().is_ok_and(|seconds: u32| seconds <= MAX_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn robots_directives() {
        for (list, noindex, nofollow) in [
            ("NOINDEX, follow", true, false),
            ("none", true, true),
            ("otherbot: noindex, nofollow", false, false),
            ("otherbot: noindex, seine: nofollow", false, true),
            ("max-image-preview: none, nofollow", false, true),
            ("unavailable_after: Friday, 25-Jun-10 15:00:00 PST, noindex", true, false),
        ] {
            let mut robots = RobotsDirectives::default();
            robots.add(list);
            assert_eq!(robots, RobotsDirectives { noindex, nofollow, ..Default::default() }, "{list}");
        }
    }

    #[test]
    fn refresh_targets() {
        for (content, expected) in [
            ("0;url=next.html", Some("next.html")),
            (" 1.5 , URL = 'a b' ", Some("a b")),
            ("0; urls.html", Some("urls.html")),
            ("30", None),
            ("url=next.html", None),
        ] {
            assert_eq!(refresh_target(content), expected, "{content}");
        }
    }
}
