//! Links that do something, and show no page of their own. A site has one for each of its comments or products.

use seine_model::url::{self, Lineage, Source, Url};

use crate::gates;
use crate::traps::url_parts::{is_among, pairs};

const ACTION_PARAMETERS: &str = "replytocom add-to-cart add_to_wishlist remove_item like_comment _wpnonce";
const ACTION_FILES: [&str; 2] = ["/wp-login.php", "/xmlrpc.php"];

pub fn is_action(link: &Url, lineage: &Lineage) -> bool {
    // A redirect to a login page is followed, since it may come back with a cookie.
    if lineage.source != Source::Link {
        return false;
    }
    if ACTION_FILES.iter().any(|file| link.path().ends_with(file)) {
        return true;
    }
    let Some(query) = link.query() else { return false };
    if pairs(query).any(|(name, _)| is_among(name, ACTION_PARAMETERS)) {
        return true;
    }
    // Every page of a site has its own link to `/login?next=…`.
    gates::is_login(link)
        && lineage.source_url.as_deref().and_then(url::parse).is_some_and(|page| gates::leads_back(link, &page))
}
