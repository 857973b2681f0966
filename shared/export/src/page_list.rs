//! Which rows a WACZ lists as pages: those that a person would want to open and read.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use seine_content::{DeclaredType, declared_type};
use seine_model::row::Row;
use seine_model::url::{self, Kind};

/// How the paths of common applications' forms for logging in, registering and replying end.
const FORM_PATHS: [&str; 16] = [
    "/wp-login.php",
    "/wp-signup.php",
    "/wp-register.php",
    "/ucp.php",
    "/posting.php",
    "/newreply.php",
    "/special:userlogin",
    "/special:createaccount",
    "/user/login",
    "/user/register",
    "/user/password",
    "/user/sign_up",
    "/users/sign_in",
    "/users/sign_up",
    "/account/login",
    "/accounts/login",
];
/// How the parameters of such forms start.
const FORM_PARAMETERS: [&str; 7] = [
    "replytocom=",
    "do=login",
    "do=register",
    "do=resendpwd",
    "title=special:userlogin",
    "title=special:createaccount",
    "action=lostpassword",
];
/// A page with such a name may also be a manual's page about logging in.
const LOGIN_NAMES: [&str; 6] = ["login", "log-in", "signin", "sign-in", "sign_in", "logon"];

#[derive(Debug, PartialEq)]
pub(crate) enum Listing {
    Listed,
    Unlisted,
    /// The page has `noindex`, and names another as canonical. That marks a variant, such as a form or a print view,
    /// unless all of its site has `noindex`, as a staging site does.
    IfNothingIsIndexable,
}

/// The origins that have a page without `noindex`. They are kept as hashes, since a job may have millions.
#[derive(Default)]
pub(crate) struct IndexableOrigins {
    hashes: HashSet<u64>,
    hasher: RandomState,
}

impl IndexableOrigins {
    pub(crate) fn add(&mut self, url: &str) {
        self.hashes.insert(self.hash(url));
    }

    pub(crate) fn contains(&self, url: &str) -> bool {
        self.hashes.contains(&self.hash(url))
    }

    fn hash(&self, url: &str) -> u64 {
        self.hasher.hash_one(url::split_origin(url).0)
    }
}

pub(crate) fn listing(row: &Row) -> Listing {
    let has_a_page = row.is_content() && row.status != Some(204) && row.redirect_to.is_none();
    if row.kind != Kind::Page || !has_a_page || !is_html(row) || is_form(&row.url, row.noindex) {
        return Listing::Unlisted;
    }
    // The origins are not compared, since a staging site names its pages on the public site as canonical.
    let (_, path) = url::split_origin(&row.url);
    let is_variant = row.canonical.as_deref().is_some_and(|canonical| url::split_origin(canonical).1 != path);
    if row.noindex && is_variant { Listing::IfNothingIsIndexable } else { Listing::Listed }
}

/// Where the type leaves it open, a title shows that the parser has read the body as HTML.
pub(crate) fn is_html(row: &Row) -> bool {
    let content_type = row.content_type.as_deref();
    match declared_type(content_type) {
        DeclaredType::Html => true,
        DeclaredType::Unknown => row.title.is_some(),
        _ => row.title.is_some() && content_type.is_some_and(|name| name.contains("/xml")),
    }
}

fn is_form(url: &str, has_noindex: bool) -> bool {
    let path_and_query = url::split_origin(url).1.to_ascii_lowercase().replace("%3a", ":");
    let (path, query) = path_and_query.split_once('?').unwrap_or((&path_and_query, ""));
    let path = path.trim_end_matches('/');
    if FORM_PATHS.iter().any(|end| path.ends_with(end)) || path.contains("/comment/reply/") {
        return true;
    }
    if query.split('&').any(|parameter| FORM_PARAMETERS.iter().any(|start| parameter.starts_with(start))) {
        return true;
    }
    let (folder, file) = path.rsplit_once('/').unwrap_or_default();
    let (name, _) = file.split_once('.').unwrap_or((file, ""));
    // A query says where to go afterwards.
    LOGIN_NAMES.contains(&name) && (folder.is_empty() || !query.is_empty() || has_noindex)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_are_known_by_their_urls() {
        for (path, expected) in [
            ("/blog/wp-login.php?redirect_to=a", true),
            ("/hello/?p=1&replytocom=5", true),
            ("/doku.php?id=start&do=login&sectok=", true),
            ("/index.php?title=Special%3AUserLogin&returnto=A", true),
            ("/comment/reply/node/1/comment", true),
            ("/login/", true),
            ("/shop/signin.aspx?next=/", true),
            ("/docs/cli/login", false),
            ("/how-to-login", false),
            ("/search?q=replytocom", false),
            ("/", false),
        ] {
            assert_eq!(is_form(&format!("http://a.com{path}"), false), expected, "{path}");
        }
    }
}
