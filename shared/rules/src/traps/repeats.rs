//! Paths that grow by the same folders again, since a site answers every path with the same relative links.

use seine_model::job::DropReason;

use super::url_parts::UrlParts;
use super::{PageContext, TrapMatch};

/// Ordinary paths repeat a folder or two, as `/en/docs/en/` does.
const MIN_REPEATS: usize = 3;
/// Some sites have a folder for each digit of an id. So numbers count as repeats only in paths with more folders than
/// this.
const MAX_NUMBERED_FOLDERS: usize = 10;
/// Shorter names are the letters of an index, as in `/a/a/`.
const MIN_NAME_BYTES: usize = 3;

/// A page whose path repeats a folder, or whose folder links to a folder of its own name.
pub struct RepeatsTrap {
    page_repeats: usize,
    self_nesting_folder: Option<String>,
    trap_limit: u32,
}

impl RepeatsTrap {
    pub fn on(page: &PageContext) -> Option<Self> {
        let page_repeats = count_repeats(UrlParts::of(&page.url).path);
        let self_nesting_folder = self_nesting_folder(page).map(str::to_owned);
        if page_repeats == 0 && self_nesting_folder.is_none() {
            return None;
        }
        Some(Self { page_repeats, self_nesting_folder, trap_limit: page.options.trap_limit })
    }

    pub fn check(&self, link: &str) -> Option<TrapMatch> {
        let UrlParts { origin, path, .. } = UrlParts::of(link);
        let repeats = count_repeats(path);
        if repeats > self.page_repeats && repeats >= MIN_REPEATS {
            // The limit is a tenth of the job's. Each further repeat makes a trap likelier, and lowers it by ten.
            let allowed = (self.trap_limit as usize).div_ceil(10).saturating_sub(10 * (repeats - MIN_REPEATS));
            return Some(trap_match(format!("repeats {origin}"), allowed as u32));
        }
        // The other subfolders of such a folder are probably the site's menu again, unless they are numbered.
        let below_folder = link.strip_prefix(self.self_nesting_folder.as_ref()?)?;
        if below_folder.contains('/') && !has_digit(below_folder) {
            return Some(trap_match(format!("echo {origin}"), self.trap_limit));
        }
        None
    }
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

/// The URL of the page's folder, if the page links to a subfolder of the same name: `/about/` to `/about/about/`.
fn self_nesting_folder<'a>(page: &'a PageContext) -> Option<&'a str> {
    let UrlParts { origin, path, query } = UrlParts::of(&page.url);
    let (folder_path, file) = path.rsplit_once('/')?;
    // A listing's later pages lead to real items, whatever else they link to.
    if has_digit(file) || has_digit(query) {
        return None;
    }
    let name = folder_path.rsplit('/').next()?;
    if name.len() < MIN_NAME_BYTES || has_digit(name) {
        return None;
    }
    let folder = &page.url[..=origin.len() + folder_path.len()];
    for link in page.links {
        if let Some(below_folder) = link.strip_prefix(folder)
            && let Some(after_name) = below_folder.strip_prefix(name)
            && after_name.starts_with('/')
        {
            return Some(folder);
        }
    }
    None
}

fn has_digit(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_digit())
}
