//! A job's URLs and the links between them, in memory.

use std::collections::{HashMap, VecDeque};
use std::ops::Index;

use seine_content::outline::{Outline, Reference};
use seine_model::row::{Row, join_rules};
use seine_model::url::{Kind, Source};
use seine_rules::ignored_parameters;

use crate::redirect_paths::MAX_HOPS;

/// A place in the list of URLs. It is small, since one is kept for each link.
pub type UrlId = u32;

pub struct KnownUrl {
    pub url: String,
    pub status: Option<u16>,
    pub is_broken: bool,
    pub redirect_to: Option<String>,
    pub noindex: bool,
    pub is_sitemap: bool,
    /// It is a page whose HTML has been read.
    pub is_html: bool,
    /// How many other pages link to it, also through redirects.
    pub inlinks: u32,
    /// The fewest links that lead to it from a seed.
    pub click_depth: Option<u32>,
    /// `None` also if it is the URL itself.
    canonical: Option<String>,
    is_seed: bool,
    /// The other URLs that its links lead to in the end, each once.
    links: Box<[UrlId]>,
}

pub struct Site<'a> {
    ignored_parameters: &'a [String],
    urls: Vec<KnownUrl>,
    /// By each URL, and also by that URL without the ignored parameters.
    ids: HashMap<String, UrlId>,
}

impl Index<UrlId> for Site<'_> {
    type Output = KnownUrl;

    fn index(&self, id: UrlId) -> &KnownUrl {
        &self.urls[id as usize]
    }
}

impl<'a> Site<'a> {
    pub fn new(ignored_parameters: &'a [String]) -> Self {
        Self { ignored_parameters, urls: Vec::new(), ids: HashMap::new() }
    }

    pub fn add(&mut self, row: Row) {
        // A URL that was both fetched and checked goes by the row that knows its body.
        if row.kind == Kind::Link && self.ids.contains_key(&row.url) {
            return;
        }
        let id = self.urls.len() as UrlId;
        self.ids.entry(ignored_parameters::key(&row.url, self.ignored_parameters).into_owned()).or_insert(id);
        self.ids.insert(row.url.clone(), id);
        self.urls.push(KnownUrl {
            status: row.status,
            is_broken: join_rules::is_broken(row.outcome, row.status, row.reason.as_ref()),
            redirect_to: row.redirect_to,
            noindex: row.noindex,
            is_sitemap: row.kind == Kind::Sitemap,
            is_html: false,
            inlinks: 0,
            click_depth: None,
            canonical: row.canonical.filter(|canonical| *canonical != row.url),
            is_seed: row.kind == Kind::Page && row.source == Source::Seed,
            links: Box::default(),
            url: row.url,
        });
    }

    pub fn ids(&self) -> impl Iterator<Item = UrlId> + use<> {
        0..self.urls.len() as UrlId
    }

    /// The row of this URL, or of the one that was requested in its place.
    pub fn find(&self, url: &str) -> Option<UrlId> {
        self.ids.get(url).or_else(|| self.ids.get(&*ignored_parameters::key(url, self.ignored_parameters))).copied()
    }

    /// The canonical URL, if that is another page.
    pub fn other_canonical(&self, id: UrlId) -> Option<&str> {
        self[id].canonical.as_deref().filter(|canonical| self.find(canonical) != Some(id))
    }

    pub fn is_indexable(&self, id: UrlId) -> bool {
        !self[id].noindex && self.other_canonical(id).is_none()
    }

    /// The last URL with a row that its redirects reach.
    pub fn after_redirects(&self, mut id: UrlId) -> UrlId {
        for _ in 0..MAX_HOPS {
            match self[id].redirect_to.as_deref().and_then(|target| self.find(target)) {
                Some(next) => id = next,
                None => break,
            }
        }
        id
    }

    /// Those that lead to a URL with a row, each with that URL.
    pub fn links_in<'o>(&self, outline: &'o Outline) -> Vec<(&'o Reference, UrlId)> {
        let links = outline.references.iter().filter(|reference| reference.kind.leads_on());
        links.filter_map(|link| Some((link, self.find(&link.url)?))).collect()
    }

    pub fn add_links(&mut self, id: UrlId, links: &[(&Reference, UrlId)]) {
        let targets = links.iter().map(|&(_, target)| self.after_redirects(target));
        let mut targets: Vec<UrlId> = targets.filter(|&target| target != id).collect();
        targets.sort_unstable();
        targets.dedup();
        for &target in &targets {
            self.urls[target as usize].inlinks += 1;
        }
        let page = &mut self.urls[id as usize];
        page.is_html = true;
        page.links = targets.into();
    }

    /// Gives each URL its click depth, by a breadth-first search. It uses the links up.
    pub fn measure_links(&mut self) {
        let seeds: Vec<UrlId> = self.ids().filter(|&id| self[id].is_seed).map(|id| self.after_redirects(id)).collect();
        for &seed in &seeds {
            self.urls[seed as usize].click_depth = Some(0);
        }
        let mut reached: VecDeque<(UrlId, u32)> = seeds.into_iter().map(|seed| (seed, 0)).collect();
        while let Some((id, depth)) = reached.pop_front() {
            for target in std::mem::take(&mut self.urls[id as usize].links) {
                let known = &mut self.urls[target as usize];
                if known.click_depth.is_none() {
                    known.click_depth = Some(depth + 1);
                    reached.push_back((target, depth + 1));
                }
            }
        }
    }
}
