//! Links that do something, and show no page of their own. A site has one for each of its comments or products.

use seine_model::job::JobOptions;
use seine_model::url::{self, Lineage, Source, Url};

use crate::gates;
use crate::traps::url_parts::{is_among, pairs};

const CHANGING_PARAMETERS: &str = "add-to-cart add_to_wishlist remove_item like_comment _wpnonce";
const FORM_PARAMETERS: &str = "replytocom";
const FORM_FILES: [&str; 2] = ["/wp-login.php", "/xmlrpc.php"];

pub fn is_action(link: &Url, lineage: &Lineage, options: &JobOptions) -> bool {
    // A redirect to a login page is followed, since it may come back with a cookie.
    if lineage.source != Source::Link {
        return false;
    }
    // An archive keeps what a visitor can open, and so also the forms.
    has_parameter(link, CHANGING_PARAMETERS) || (!options.archival && shows_a_form(link, lineage))
}

fn has_parameter(link: &Url, names: &str) -> bool {
    link.query().is_some_and(|query| pairs(query).any(|(name, _)| is_among(name, names)))
}

fn shows_a_form(link: &Url, lineage: &Lineage) -> bool {
    if FORM_FILES.iter().any(|file| link.path().ends_with(file)) || has_parameter(link, FORM_PARAMETERS) {
        return true;
    }
    // Every page of a site has its own link to `/login?next=…`.
    link.query().is_some()
        && gates::is_login(link)
        && lineage.source_url.as_deref().and_then(url::parse).is_some_and(|page| gates::leads_back(link, &page))
}
