//! The `Referer` of a request, by the browsers' default policy, `strict-origin-when-cross-origin`.

use seine_model::url::{self, Kind, Lineage, Source};

pub fn for_request(url: &str, lineage: &Lineage) -> Option<String> {
    let page = url::without_fragment(linking_page(lineage)?);
    let (origin, _) = url::split_origin(page);
    if origin == url::split_origin(url).0 {
        return Some(page.to_owned());
    }
    let is_downgrade = page.starts_with("https:") && !url.starts_with("https:");
    if is_downgrade { None } else { Some(format!("{origin}/")) }
}

/// Redirects keep the page that linked to the first of them. No page links to a seed, or to what a sitemap lists.
fn linking_page(lineage: &Lineage) -> Option<&str> {
    let (source, source_url) = match lineage.chain.as_ref().and_then(|chain| chain.start.as_ref()) {
        Some(start) => (start.source, &start.source_url),
        None => (lineage.source, &lineage.source_url),
    };
    let is_linked = source == Source::Link && matches!(lineage.kind, Kind::Page | Kind::Asset | Kind::Link);
    source_url.as_deref().filter(|_| is_linked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_origin_learns_the_whole_url() {
        let link = Lineage::seed(false).link_from("https://a.com/p?key=1");
        for (url, expected) in [
            ("https://a.com/q", Some("https://a.com/p?key=1")),
            ("https://a.com:8443/q", Some("https://a.com/")),
            ("https://b.com/", Some("https://a.com/")),
            ("http://a.com/q", None),
        ] {
            assert_eq!(for_request(url, &link).as_deref(), expected, "{url}");
        }
        assert_eq!(for_request("https://a.com/robots.txt", &Lineage { kind: Kind::Robots, ..link }), None);
    }
}
