//! Session ids under names that the job does not ignore: each page links to the same pages, with a new id.

use std::collections::HashSet;

use seine_model::job::DropReason;

use super::url_parts::{UrlParts, is_among, names_an_item, pairs};
use super::{PageContext, TrapMatch};
use crate::ignored_parameters::looks_random;

const SESSION_NAMES: &str = "sid token nonce rand random rnd ts timestamp nocache cb _";
/// A page that links to this many different pages with new ids is surely a trap, and gets the lowest limit.
const MAX_COUNTED_PAGES: usize = 3;
/// Shorter numbers are the ids of stories or people.
const MIN_DIGITS: usize = 7;

/// A page whose URL has what looks like a session id.
pub struct SessionTrap {
    page: MaskedUrl,
    /// To how many different pages it links with a new id, from 1 to `MAX_COUNTED_PAGES`.
    linked_pages: u32,
    trap_limit: u32,
}

impl SessionTrap {
    pub fn on(page: &PageContext) -> Option<Self> {
        let masked = MaskedUrl::of(&page.url)?;
        let linked: HashSet<String> =
            page.link_keys().filter_map(|link| masked.link_with_new_id(&link)).map(|link| link.masked).collect();
        let linked_pages = linked.len().clamp(1, MAX_COUNTED_PAGES) as u32;
        Some(Self { page: masked, linked_pages, trap_limit: page.options.trap_limit })
    }

    pub fn check(&self, link: &str) -> Option<TrapMatch> {
        let link = self.page.link_with_new_id(link)?;
        // If `/product/<id>/details` links only to other URLs of that shape, it is a catalogue.
        if self.linked_pages == 1 && link.has_id_in_path {
            return None;
        }
        Some(TrapMatch {
            reason: DropReason::TrapSession,
            words: "differs from other URLs only in what looks like a session id",
            family: link.masked,
            // Each further page makes a trap likelier, and divides the limit by ten.
            allowed: self.trap_limit.div_ceil(10u32.pow(self.linked_pages - 1)),
        })
    }
}

/// Whether the page has what looks like a session id, and links to a URL with another.
pub fn may_apply(page: &str, links: &[String]) -> bool {
    let Some(masked) = MaskedUrl::of(page) else { return false };
    let root = masked.session_root();
    links.iter().any(|link| link.starts_with(root) && masked.link_with_new_id(link).is_some())
}

/// The URL without what looks like a session id, if it has such a thing.
pub fn shape(url: &str) -> Option<String> {
    Some(MaskedUrl::of(url)?.masked)
}

/// A URL with its session ids taken out.
struct MaskedUrl {
    /// The URL with `*` for each id.
    masked: String,
    ids: String,
    has_id_in_path: bool,
}

impl MaskedUrl {
    /// `None` if nothing in the URL looks like a session id.
    fn of(url: &str) -> Option<Self> {
        let UrlParts { origin, path, query } = UrlParts::of(url);
        let mut url = Self { masked: origin.to_owned(), ids: String::new(), has_id_in_path: false };
        // A path's last name says which item it is, however random it looks.
        let (folders, last_name) = path.split_at(path.trim_end_matches('/').rfind('/').unwrap_or(0));
        for folder in folders.split_inclusive('/') {
            url.push(folder, looks_random(folder.trim_end_matches('/')));
        }
        url.has_id_in_path = !url.ids.is_empty();
        // Parameters can follow the last name too, after semicolons.
        let mut parts = last_name.split(';');
        url.push(parts.next().unwrap_or_default(), false);
        for (name, value) in parts.flat_map(pairs).chain(pairs(query)) {
            url.masked.extend(["&", name, "="]);
            url.push(value, is_session_id(name, value));
        }
        if url.ids.is_empty() { None } else { Some(url) }
    }

    fn push(&mut self, text: &str, is_id: bool) {
        if is_id {
            self.masked.push('*');
            self.ids.push_str(text);
        } else {
            self.masked.push_str(text);
        }
    }

    /// The link, if it has another id than this URL, in the same part of the site.
    fn link_with_new_id(&self, link: &str) -> Option<Self> {
        Self::of(link).filter(|link| link.ids != self.ids && link.session_root() == self.session_root())
    }

    /// A session keeps to its origin, and to the folder that its id is in. Ids under other folders name other things.
    fn session_root(&self) -> &str {
        match self.masked.split_once('*') {
            Some((before_id, _)) if self.has_id_in_path => before_id,
            _ => UrlParts::of(&self.masked).origin,
        }
    }
}

fn is_session_id(name: &str, value: &str) -> bool {
    let lower_case = name.to_ascii_lowercase();
    // `assessment` is no session.
    let names_a_session =
        is_among(name, SESSION_NAMES) || (lower_case.contains("sess") && !lower_case.contains("ssess"));
    if names_a_session {
        value.bytes().filter(u8::is_ascii_digit).count() >= MIN_DIGITS || looks_random(value)
    } else {
        looks_random(value) && !names_an_item(name)
    }
}
