//! Paths that grow by the same folders again, since a site answers every path with the same relative links.

use seine_model::job::DropReason;

use super::novelty::Content;
use super::url_parts::UrlParts;
use super::{Novelty, PageContext, TrapMatch};

/// Ordinary paths repeat a folder or two, as `/en/docs/en/` does.
const MIN_REPEATS: usize = 3;
/// Some sites have a folder for each digit of an id. So numbers count as repeats only in paths with more folders than
/// this.
const MAX_NUMBERED_FOLDERS: usize = 10;
/// Shorter names are the letters of an index, as in `/a/a/`.
const MIN_NAME_BYTES: usize = 3;
/// A path with this many folders is worth a look, even if they all have different names.
const DEEP_FOLDERS: usize = 5;

/// A page whose path repeats a folder, whose folder links to a folder of its own name, or that is like a page above it.
pub struct RepeatsTrap {
    folder: String,
    page_repeats: usize,
    is_self_nesting: bool,
    novelty: Novelty,
    trap_limit: u32,
}

impl RepeatsTrap {
    pub fn on(page: &PageContext) -> Option<Self> {
        let page_repeats = count_repeats(UrlParts::of(&page.url).path);
        let is_self_nesting = is_self_nesting(page);
        let novelty = page.novelty;
        if page_repeats == 0 && !is_self_nesting && !novelty.has_ancestors_text && !novelty.has_ancestors_subfolders {
            return None;
        }
        let folder = folder_of(&page.url).to_owned();
        Some(Self { folder, page_repeats, is_self_nesting, novelty, trap_limit: page.options.trap_limit })
    }

    pub fn check(&self, link: &str) -> Option<TrapMatch> {
        let UrlParts { origin, path, .. } = UrlParts::of(link);
        let Novelty { content, has_subfolders_and_text, has_ancestors_text, has_ancestors_subfolders } = self.novelty;
        let is_like_an_ancestor = has_ancestors_text || has_ancestors_subfolders;
        let tenth = self.trap_limit.div_ceil(10);

        let repeats = count_repeats(path);
        if repeats > self.page_repeats && repeats >= MIN_REPEATS {
            // Each further repeat makes a trap likelier, and lowers the limit by ten.
            let allowed = (tenth as usize).saturating_sub(10 * (repeats - MIN_REPEATS));
            let found = trap_match(format!("repeats {origin}"), allowed as u32);
            // Source code has such paths, and each of its folders holds something else.
            let is_real = has_subfolders_and_text && !is_like_an_ancestor;
            return Some(if is_real { found.for_new_text(origin, self.trap_limit) } else { found });
        }

        let below = path_into_subfolder(&self.folder, link)?;
        let echo = trap_match(format!("echo {origin}"), self.trap_limit);
        if is_like_an_ancestor && !is_index(below) {
            return Some(if has_ancestors_text && has_ancestors_subfolders {
                trap_match(format!("repeats {origin}"), tenth)
            } else if content == Content::NewText {
                echo.for_new_text(origin, self.trap_limit)
            } else {
                echo
            });
        }
        // The other subfolders of such a folder are probably the site's menu again, unless they are numbered.
        if self.is_self_nesting && !has_digit(below) { Some(echo) } else { None }
    }
}

/// Whether the page links into subfolders, from a path that is deep or repeats itself, or by its own folder's name.
pub fn may_apply(page: &str, links: &[String]) -> bool {
    let folder = folder_of(page);
    let names: Vec<&str> = UrlParts::of(page).path.split('/').filter(|name| !name.is_empty()).collect();
    let is_odd = names.len() >= DEEP_FOLDERS || (1..names.len()).any(|at| names[..at].contains(&names[at]));
    for link in links {
        let Some(below) = path_into_subfolder(folder, link) else { continue };
        let subfolder = &below[..=below.rfind('/').unwrap_or(0)];
        if is_odd || folder.strip_suffix(subfolder).is_some_and(|above| above.ends_with('/')) {
            return true;
        }
    }
    false
}

/// The URL up to the last slash of its path.
pub fn folder_of(url: &str) -> &str {
    let UrlParts { origin, path, .. } = UrlParts::of(url);
    &url[..origin.len() + path.rfind('/').map_or(0, |at| at + 1)]
}

/// The link's path from `folder`, if it leads into a folder below that.
pub fn path_into_subfolder<'a>(folder: &str, link: &'a str) -> Option<&'a str> {
    let below = link.strip_prefix(folder)?.split('?').next()?;
    below.contains('/').then_some(below)
}

/// Whether all its names are the letters or digits of an index, which are the same at every level.
fn is_index(path: &str) -> bool {
    path.split('/').all(|name| name.len() < MIN_NAME_BYTES)
}

fn trap_match(family: String, allowed: u32) -> TrapMatch {
    TrapMatch {
        reason: DropReason::TrapRepeats,
        words: "leads deeper into a path that repeats itself",
        family,
        allowed,
    }
}

/// How many of the path's folders have the name of an earlier one.
fn count_repeats(path: &str) -> usize {
    let folders: Vec<&str> = path.split('/').skip(1).collect();
    let numbers_count = folders.len() > MAX_NUMBERED_FOLDERS;
    let mut repeats = 0;
    for (index, name) in folders.iter().enumerate() {
        if (numbers_count || !has_digit(name)) && folders[..index].contains(name) {
            repeats += 1;
        }
    }
    repeats
}

/// Whether the page links to a subfolder that is named like its own folder: `/about/` to `/about/about/`.
fn is_self_nesting(page: &PageContext) -> bool {
    let UrlParts { path, query, .. } = UrlParts::of(&page.url);
    let mut names = path.rsplit('/');
    let file = names.next().unwrap_or_default();
    let name = names.next().unwrap_or_default();
    // A listing's later pages lead to real items, whatever else they link to.
    if has_digit(file) || has_digit(query) || name.len() < MIN_NAME_BYTES || has_digit(name) {
        return false;
    }
    let nested = format!("{}{name}/", folder_of(&page.url));
    page.links.iter().any(|link| link.starts_with(&nested))
}

fn has_digit(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_digit())
}
