//! URLs: their normal form, seeds, patterns, and how each was found.

mod browser_request;
mod cookie;
mod lineage;
mod normal_form;
mod pattern;
mod redirect_chain;
mod seed;

// A file that imports this module by its name cannot also name the `url` crate, so the crate's types are here too.
pub use ::url::{Host, Url};

pub use self::browser_request::{BrowserRequest, is_post};
pub use self::cookie::{Cookie, CookieChanges, CookieJar};
pub use self::lineage::{Kind, Lineage, MAX_REDIRECT_HOPS, MAX_SITEMAP_BYTES, SITEMAP_URL_PRIORITY, Source};
pub use self::normal_form::{
    MAX_URL_LENGTH, domain, domain_of_name, escape_non_ascii, has_credentials, normalise, parse, parse_with_route,
    path_and_query, redact, resolve_location, route, site, site_of_name, split_at_plain_host, split_origin,
    without_fragment,
};
pub use self::pattern::Pattern;
pub use self::redirect_chain::{ChainStart, RedirectChain, RedirectHop};
pub use self::seed::Seed;
