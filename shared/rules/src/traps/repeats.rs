//! Paths that grow by the same folders again, since a site answers every path with the same relative links.

use seine_model::job::DropReason;

use super::{PageContext, Trap, TrapMatch, split};

const SUSPECT_REPEATS: usize = 3;
/// Beyond one folder for each digit of an id, numbers count as repeats too.
const MAX_NUMBERED_FOLDERS: usize = 10;
/// Shorter names are the letters of an index.
const MIN_NAME_BYTES: usize = 3;

pub fn on<'a>(page: &PageContext) -> Option<Box<Trap<'a>>> {
    let (limit, before) = (page.options.trap_limit, repeats(split(&page.url).1));
    let echoing = echoing_folder(page).map(str::to_owned);
    if before == 0 && echoing.is_none() {
        return None;
    }
    Some(Box::new(move |link| {
        let (origin, path, _) = split(link);
        let repeats = repeats(path);
        let (family, allowed) = if repeats > before && repeats >= SUSPECT_REPEATS {
            // The more repeats, the less doubt.
            ("repeats", (limit as usize).div_ceil(10).saturating_sub(10 * (repeats - SUSPECT_REPEATS)) as u32)
        } else {
            let added = link.strip_prefix(echoing.as_ref()?)?;
            (added.contains('/') && !has_digit(added)).then_some(("echo", limit))?
        };
        let words = "leads deeper into a path that repeats itself";
        Some(TrapMatch { reason: DropReason::TrapRepeats, words, family: format!("{family} {origin}"), allowed })
    }))
}

fn repeats(path: &str) -> usize {
    let folders: Vec<&str> = path.split('/').skip(1).collect();
    let counts = |name: &str| folders.len() > MAX_NUMBERED_FOLDERS || !has_digit(name);
    folders.iter().enumerate().filter(|&(at, name)| counts(name) && folders[..at].contains(name)).count()
}

/// The page's folder, if it links to another of the same name within: `/about/` to `/about/about/`.
fn echoing_folder<'p>(page: &'p PageContext) -> Option<&'p str> {
    let (origin, path, query) = split(&page.url);
    // A listing's later pages lead to real items, whatever else they link to.
    let (parent, _) = path.rsplit_once('/').filter(|(_, file)| !has_digit(file) && !has_digit(query))?;
    let name = parent.rsplit('/').next().filter(|name| name.len() >= MIN_NAME_BYTES && !has_digit(name))?;
    let folder = &page.url[..=origin.len() + parent.len()];
    let echoes = |link: &String| link.strip_prefix(folder)?.strip_prefix(name)?.starts_with('/').then_some(folder);
    page.links.iter().find_map(echoes)
}

fn has_digit(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_digit())
}
