//! How often each page is viewed, from the CSV export of an analytics tool.

mod file;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use seine_model::url;

use crate::ignored_parameters;

pub const MAX_FILE_BYTES: usize = 16 << 20;
/// A page with views ranks above one that only a sitemap lists, and below a seed.
const LEAST_PRIORITY: f64 = 0.1;
const MOST_PRIORITY: f64 = 0.99;

pub struct PageViews {
    /// By path and query. Where the file names a host, that comes before them, without `www.`.
    by_page: HashMap<String, u64>,
    most: u64,
    ignored_parameters: Vec<String>,
}

impl PageViews {
    /// Lines that differ only in `ignored_parameters` are added up.
    pub fn parse(text: &str, ignored_parameters: &[String]) -> Result<Self, String> {
        if text.len() > MAX_FILE_BYTES {
            return Err("it is over the limit of 16 MiB: export only the pages with the most views".to_owned());
        }
        let mut by_page: HashMap<String, u64> = HashMap::new();
        for line in file::lines(text)? {
            let url = ignored_parameters::key(line.url.as_str(), ignored_parameters);
            let (host, path) = host_and_path(&url);
            let views = by_page.entry(if line.has_host { [host, path].concat() } else { path.to_owned() }).or_default();
            *views = views.saturating_add(line.views);
        }
        let most = by_page.values().copied().max().unwrap_or_default();
        Ok(Self { by_page, most, ignored_parameters: ignored_parameters.to_vec() })
    }

    /// `url` is in normal form.
    pub fn of(&self, url: &str) -> Option<u64> {
        let url = ignored_parameters::key(url, &self.ignored_parameters);
        let (host, path) = host_and_path(&url);
        self.by_page.get(&[host, path].concat()).or_else(|| self.by_page.get(path)).copied()
    }

    /// By the logarithm, since a few pages have most of a site's views, and the others must still differ.
    pub fn priority_of(&self, url: &str) -> Option<f64> {
        let views = self.of(url).filter(|views| *views > 0)?;
        let share = (views as f64).ln_1p() / (self.most as f64).ln_1p();
        Some(MOST_PRIORITY - (MOST_PRIORITY - LEAST_PRIORITY) * (1.0 - share))
    }
}

fn host_and_path(url: &str) -> (&str, &str) {
    let (origin, path) = url::split_origin(url);
    (url::site_of_name(origin.split_once("://").map_or(origin, |(_, host)| host)), path)
}
