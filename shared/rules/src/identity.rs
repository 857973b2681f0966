//! Which links are the same link.
//!
//! A job admits each *name* once, and a link's name is usually its URL. A link with ignored parameters also takes the
//! name of its [key](ignored_parameters::key): once `/p?utm_source=a` is admitted, `/p` and `/p?utm_source=b` are not.
//! The names are hashed into stored ids, so their texts must not change.

use std::borrow::Cow;

use seine_model::job::JobOptions;
use seine_model::url::{Kind, Lineage};

use crate::{ignored_parameters, redirects};

/// The name under which the link is admitted.
#[inline]
pub fn name<'a>(link: &'a str, lineage: &Lineage, options: &JobOptions) -> Cow<'a, str> {
    if lineage.kind == Kind::Asset && options.renders() && !lineage.is_redirect_revisit() {
        return Cow::Owned(name_when_loaded(link));
    }
    if lineage.kind == Kind::Link && !lineage.is_redirect_revisit() {
        return Cow::Owned(name_when_checked(link));
    }
    let Some(chain) = &lineage.chain else { return Cow::Borrowed(link) };
    // A redirect revisit requests a URL that has been admitted already, so it needs a name of its own.
    if chain.is_redirect_revisit {
        return Cow::Owned(format!("return {} {link}", lineage.hops));
    }
    // If `/p?utm_source=a` redirects to `/p`, it has taken the name `/p` already. The redirect must still be followed.
    let is_taken = ignores_parameters(lineage)
        && chain.urls().all(|url| url != link)
        && chain.urls().any(|url| ignored_parameters::key(url, &options.ignore_params) == link);
    if is_taken { Cow::Owned(name_when_taken(link)) } else { Cow::Borrowed(link) }
}

/// A URL that is only checked leaves its own name free, since another page may yet lead the crawl to it.
pub fn name_when_checked(link: &str) -> String {
    format!("check {link}")
}

/// In a job that renders, an asset leaves its own name free too. A script may load what is also a page of the site.
pub fn name_when_loaded(link: &str) -> String {
    format!("asset {link}")
}

/// The second name of a URL, for when a duplicate with ignored parameters has taken its first.
pub fn name_when_taken(link: &str) -> String {
    format!("plain {link}")
}

/// Whether the link is dropped if a URL with the same `key` has been admitted.
pub fn yields_to_duplicates(link: &str, key: &str, lineage: &Lineage, ignored: &[String]) -> bool {
    let has_ignored_parameters = key.len() < link.len();
    if !has_ignored_parameters || !ignores_parameters(lineage) {
        return false;
    }
    // When `/p` redirects to `/p?PHPSESSID=1`, the page has not been fetched yet, although its key has been admitted.
    let Some(chain) = &lineage.chain else { return true };
    chain.urls().all(|url| ignored_parameters::key(url, ignored) != key)
}

/// What to admit in place of a link that may not be requested: the same URL without its ignored parameters, and its
/// lineage. If robots.txt forbids `/p?utm_source=a`, which has taken the name `/p`, nothing else would fetch `/p`.
///
/// `None` if the link has taken no other name than its own.
pub fn plain_replacement(link: &str, lineage: &Lineage, ignored: &[String]) -> Option<(String, Lineage)> {
    let key = ignored_parameters::key(link, ignored);
    if !yields_to_duplicates(link, &key, lineage, ignored) {
        return None;
    }
    // With the link in its chain, the replacement is admitted under its second name.
    let chain = redirects::with_unrequested_hop(lineage.chain.as_deref(), link);
    Some((key.into_owned(), Lineage { chain: Some(chain.into()), ..lineage.clone() }))
}

/// Parameters are ignored only in pages that the crawl has found. The user asked for a seed by its exact URL, and a
/// page needs its assets under theirs.
fn ignores_parameters(lineage: &Lineage) -> bool {
    lineage.kind == Kind::Page && !lineage.is_seed()
}
