//! The seed and the priority of one row.

use seine_model::url::Seed;

/// A row's seed, or why it holds none.
pub type RowResult = Result<RowSeed, String>;

pub struct RowSeed {
    pub seed: Seed,
    /// If so, the seed has the default priority.
    pub has_bad_priority: bool,
}

impl RowSeed {
    /// `priority` may be empty, and may have a decimal comma.
    pub fn new(seed: Seed, priority: &str) -> Self {
        let priority = priority.trim();
        if priority.is_empty() {
            return Self { seed, has_bad_priority: false };
        }
        let number = priority.replace(',', ".").parse().ok();
        match number.and_then(|number| seed.clone().with_priority(number).ok()) {
            Some(seed) => Self { seed, has_bad_priority: false },
            None => Self { seed, has_bad_priority: true },
        }
    }
}

/// The seed of a row for which no heading names the column.
pub fn only_seed(cells: &[String]) -> Result<Seed, String> {
    let mut seeds: Vec<Seed> = cells.iter().filter_map(|cell| Seed::parse(cell).ok()).collect();
    if seeds.len() > 1
        && let Some(whole) = seeds.iter().find(|seed| !seed.bare).cloned()
    {
        seeds.retain(|seed| !seed.bare || is_another_site(seed, &whole));
    }
    if seeds.len() > 1 {
        return Err("it holds several URLs: give one a line, or head the right column `url`".to_owned());
    }
    seeds.pop().ok_or_else(|| "it holds no URL or domain".to_owned())
}

/// Beside a whole URL, a cell that passes for a domain is often that URL's own, or a name such as `report.pdf`.
fn is_another_site(bare: &Seed, whole: &Seed) -> bool {
    let name = bare.url.host_str().unwrap_or_default();
    let has_public_suffix = psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known());
    has_public_suffix && !whole.url.as_str().contains(name)
}
