//! Links that a crawl with credentials must not follow, since they seem to log out or to change something.

use seine_model::job::{Job, JobOptions};
use seine_model::url::{self, Kind, Lineage, Url};

use crate::gates::has_word;
use crate::{extensions, secrets};

/// With `reauth`, WordPress ends the session before it shows its login form.
const LOGOUT_WORDS: &str = "logout logoff signout signoff abmelden ausloggen deconnexion reauth";
const CHANGE_WORDS: &str = "delete remove destroy erase purge trash untrash unsubscribe deactivate revoke \
    approve unapprove publish unpublish toggle";
/// A site adds such a parameter to the links that change something, so that no other site can forge them.
const NONCE_ENDINGS: [&str; 8] =
    ["nonce", "csrf", "csrftoken", "xsrf", "sesskey", "sectok", "authenticitytoken", "securitytoken"];

/// Whether the link is unsafe, and would get credentials that may open a session.
pub fn is_unsafe_for(job: &Job, link: &Url, lineage: &Lineage) -> bool {
    job.options.may_log_in() && secrets::may_be_sent(job, link) && is_unsafe(link, lineage, &job.options)
}

/// For a job that has credentials. The user has asked for a seed and its redirects by name.
pub fn is_unsafe(link: &Url, lineage: &Lineage, options: &JobOptions) -> bool {
    if options.follow_unsafe_links || lineage.depth == 0 || lineage.kind == Kind::Sitemap || is_static_file(link) {
        return false;
    }
    // Some sites end the session of whoever opens their login form.
    let is_login_form = options.login_url.as_deref().and_then(url::parse).is_some_and(|form| is_same_form(link, &form));
    is_login_form
        || link.path().split('/').any(names_an_action)
        || link.query_pairs().any(|(name, value)| is_nonce(&name) || names_an_action(&name) || names_an_action(&value))
}

/// Whether `link` is the page `form`, perhaps with more parameters.
pub(crate) fn is_same_form(link: &Url, form: &Url) -> bool {
    let has_parameters = form.query_pairs().all(|wanted| link.query_pairs().any(|pair| pair == wanted));
    link.host() == form.host() && link.path() == form.path() && has_parameters
}

fn is_static_file(link: &Url) -> bool {
    let path = link.path();
    extensions::skipped(path).is_some() || path.ends_with(".js") || path.ends_with(".css")
}

/// An article about deleting something has more words in its name, and a way back has slashes.
fn names_an_action(name: &str) -> bool {
    let is_short = name.matches(['-', '_', ' ', '/']).count() <= 1;
    is_short && (has_word(name, LOGOUT_WORDS) || has_word(name, CHANGE_WORDS))
}

fn is_nonce(name: &str) -> bool {
    let name = name.replace(['_', '-'], "").to_ascii_lowercase();
    // `annonce` is French for an advertisement.
    NONCE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.ends_with("annonce")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_logs_out_or_changes_something() {
        let options = JobOptions { login_url: Some("http://a.com/index.php?do=login".into()), ..Default::default() };
        let lineage = Lineage::seed(false).link_from("http://a.com/");
        for (path, expected) in [
            ("/logout", true),
            ("/users/sign_out", true),
            ("/Account/LogOff.aspx", true),
            ("/admin/book/3/delete/", true),
            ("/wp-login.php?action=logout&_wpnonce=1", true),
            ("/wp-login.php?reauth=1", true),
            ("/cart?remove-item=3", true),
            ("/edit?id=3&csrf_token=1", true),
            ("/index.php?id=start&do=login", true),
            ("/index.php?id=start", false),
            ("/blog/how-to-delete-files", false),
            ("/static/icon-delete.svg", false),
            ("/static/remove.js", false),
            ("/deleted-scenes", false),
            ("/voir?annonce=3", false),
        ] {
            let link = url::parse(&format!("http://a.com{path}")).unwrap();
            assert_eq!(is_unsafe(&link, &lineage, &options), expected, "{path}");
            assert!(!is_unsafe(&link, &Lineage::seed(false), &options));
        }
    }
}
