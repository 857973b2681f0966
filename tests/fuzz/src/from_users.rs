//! What users write.

use seine_model::duration::HumanDuration;
use seine_model::url::{self, Pattern, Seed};
use seine_rules::blocklist::Blocklist;
use seine_rules::cookie_file;
use seine_rules::page_views::PageViews;
use seine_rules::seed_file::SeedFile;

pub fn seeds(file: &[u8]) {
    // A seed that does not read back from Redis would be lost in silence.
    for seed in SeedFile::parse(file).unwrap_or_default().seeds {
        let stored = seed.to_string();
        assert!(!stored.contains(['\r', '\n']), "{stored:?}");
        assert_eq!(Seed::from_stored(&stored), Some(seed), "{stored:?}");
    }
}

pub fn blocklist(file: &[u8]) {
    let Ok(list) = Blocklist::parse(file) else { return };
    for word in String::from_utf8_lossy(file).split_whitespace().take(8) {
        let Some(url) = url::parse(&format!("http://{word}/")) else { continue };
        if let Some(entry) = list.entry_for(url.as_str()) {
            let host = url.host_str().unwrap().trim_end_matches('.');
            assert!(host == entry || host.ends_with(&format!(".{entry}")), "{entry} covers {host}");
        }
    }
}

pub fn cookies(file: &[u8]) {
    // A line break in a cookie would start another header.
    for cookie in cookie_file::parse(&String::from_utf8_lossy(file)).unwrap_or_default().0 {
        assert!(!cookie.pair.contains(char::is_control) && !cookie.domain.is_empty());
    }
}

pub fn views(file: &[u8]) {
    let text = String::from_utf8_lossy(file);
    let Ok(views) = PageViews::parse(&text, &[]) else { return };
    for path in text.split([',', ';', '\t', '\n']).filter(|cell| cell.starts_with('/')).take(8) {
        let priority = url::parse(&format!("http://example.com{path}")).and_then(|url| views.priority_of(url.as_str()));
        assert!(priority.is_none_or(|priority| (0.1..=0.99).contains(&priority)), "{priority:?}");
    }
}

pub fn period(text: &[u8]) {
    if let Ok(duration) = String::from_utf8_lossy(text).parse::<HumanDuration>() {
        assert_eq!(duration.to_string().parse(), Ok(duration));
    }
}

pub fn pattern(text: &[u8]) {
    let text = String::from_utf8_lossy(text);
    let Ok(pattern) = text.parse::<Pattern>() else { return };
    // A glob matches its own text with the stars filled in, if a URL can have that path.
    let path = text.replace('*', "/x");
    let Some(url) = url::parse(&format!("http://example.com{path}")).or_else(|| url::parse("http://example.com/"))
    else {
        return;
    };
    assert!(pattern.matches(&url) || url::path_and_query(&url) != path, "{text:?} misses {url}");
}
