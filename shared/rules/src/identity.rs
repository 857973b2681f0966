//! Which links are the same link.

use std::borrow::Cow;

use seine_model::url::{Kind, Lineage};

use crate::ignored_parameters;

/// What a link is admitted once under. Mostly that is its URL.
pub fn name<'a>(link: &'a str, lineage: &Lineage, ignored: &[String]) -> Cow<'a, str> {
    let Some(chain) = &lineage.chain else { return Cow::Borrowed(link) };
    if chain.is_redirect_revisit {
        return Cow::Owned(format!("return {} {link}", lineage.hops));
    }
    // `/p?utm_source=a` redirects to `/p`, whose name it has taken as its key.
    let is_taken = has_keys(lineage)
        && chain.urls().all(|url| url != link)
        && chain.urls().any(|url| ignored_parameters::key(url, ignored) == link);
    if is_taken { Cow::Owned(name_when_taken(link)) } else { Cow::Borrowed(link) }
}

/// For a URL whose own name one of its duplicates has taken.
pub fn name_when_taken(link: &str) -> String {
    format!("plain {link}")
}

/// Whether the link is dropped if a URL with its `key` has been admitted.
pub fn yields_to_duplicates(link: &str, key: &str, lineage: &Lineage, ignored: &[String]) -> bool {
    // A page that redirects to itself with a session id has not been seen yet.
    let mut hops = lineage.chain.iter().flat_map(|chain| chain.urls());
    key.len() < link.len() && has_keys(lineage) && !hops.any(|url| ignored_parameters::key(url, ignored) == key)
}

/// The URL without its ignored parameters, and its lineage, if `link` has taken that name and cannot be requested.
pub fn plain_replacement(link: &str, lineage: &Lineage, ignored: &[String]) -> Option<(String, Lineage)> {
    let key = ignored_parameters::key(link, ignored);
    yields_to_duplicates(link, &key, lineage, ignored).then(|| {
        let chain = crate::redirects::skip(lineage.chain.as_deref(), link);
        (key.into_owned(), Lineage { chain: Some(chain.into()), ..lineage.clone() })
    })
}

/// The user asked for a seed by name, and a page needs its assets under theirs.
fn has_keys(lineage: &Lineage) -> bool {
    lineage.kind == Kind::Page && !lineage.is_seed()
}
