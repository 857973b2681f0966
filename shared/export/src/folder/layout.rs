//! Which files a copy has, and which of them each URL leads to. Nothing here does I/O.

use std::collections::{HashMap, HashSet};

use seine_content::relink::LocalPaths;
use seine_model::job::JobId;
use seine_model::row::Row;
use seine_model::url::{Kind, MAX_REDIRECT_HOPS, Source, is_post, without_fragment};
use seine_rules::ignored_parameters;
use xxhash_rust::xxh3::xxh3_64;

use super::names::{self, TakenPaths, WantedPath};
use crate::expected_record::ExpectedRecord;
use crate::gaps::SomeUrls;
use crate::page_list;

/// What the rows say, before any path is chosen.
#[derive(Default)]
pub(super) struct Responses {
    contents: HashMap<String, Content>,
    redirects: HashMap<String, Redirect>,
    seeds: Vec<String>,
}

struct Content {
    /// The one that has the body.
    record: ExpectedRecord,
    media_type: String,
    /// A URL may have several rows, as a page and as a script's data. The greatest counts.
    rank: (JobId, bool),
}

struct Redirect {
    target: String,
    is_of_a_page: bool,
}

pub(super) struct Layout {
    /// The path of each, in the order of their records.
    pub files: Vec<(String, ExpectedRecord)>,
    /// For each page that redirects to one in the copy, its own path and that one's.
    pub redirect_pages: Vec<(String, String)>,
    pub start_page: String,
    /// The URL and the path of each page that the start page leads to.
    pub entrances: Vec<(String, String)>,
    paths: HashMap<String, String>,
    /// By URLs without their ignored parameters, since a crawl has fetched only one of those that differ in them.
    paths_by_key: HashMap<String, String>,
    ignored_parameters: Vec<String>,
    taken: TakenPaths,
}

/// The distinct assets that files name and the copy lacks.
#[derive(Default)]
pub(super) struct MissingAssets {
    hashes: HashSet<u64>,
    pub urls: SomeUrls,
}

/// The layout as one of its files sees it.
pub(super) struct PathsFrom<'a> {
    pub layout: &'a Layout,
    pub file: &'a str,
    pub missing: &'a mut MissingAssets,
}

impl Responses {
    pub(super) fn add(&mut self, row: &Row) {
        if is_post(&row.url) {
            return;
        }
        let url = without_fragment(&row.url).to_owned();
        if row.kind == Kind::Page && row.source == Source::Seed {
            self.seeds.push(url.clone());
        }
        if let Some(target) = &row.redirect_to {
            self.redirects
                .entry(url)
                .or_insert(Redirect { target: target.clone(), is_of_a_page: row.kind == Kind::Page });
        } else if row.is_content()
            && let Some(record) = ExpectedRecord::original_of(row).or_else(|| ExpectedRecord::of(row))
        {
            let rank = (row.job.clone(), row.kind == Kind::Page && url == row.url);
            if self.contents.get(&url).is_none_or(|other| other.rank < rank) {
                self.contents.insert(url, Content { record, media_type: media_type(row), rank });
            }
        }
    }

    pub(super) fn into_layout(self, ignored_parameters: Vec<String>) -> Layout {
        let Self { contents, redirects, mut seeds } = self;
        let mut contents: Vec<_> = contents
            .into_iter()
            .map(|(url, content)| (WantedPath::of(&url, &content.media_type), url, content))
            .collect();
        contents.sort_by(|(a, a_url, _), (b, b_url, _)| b.is_as_in_url.cmp(&a.is_as_in_url).then(a_url.cmp(b_url)));
        let mut moved: Vec<_> =
            redirects.iter().filter(|(_, redirect)| redirect.is_of_a_page).map(|(url, _)| url).collect();
        moved.sort();

        let mut taken = TakenPaths::default();
        for (wanted, ..) in &contents {
            taken.take_folders_of(wanted);
        }
        for url in &moved {
            taken.take_folders_of(&WantedPath::of(url, "text/html"));
        }
        let mut layout = Layout {
            files: Vec::new(),
            redirect_pages: Vec::new(),
            start_page: taken.take(&WantedPath::for_the_start_page(), ""),
            entrances: Vec::new(),
            paths: HashMap::new(),
            paths_by_key: HashMap::new(),
            ignored_parameters,
            taken,
        };
        layout.add_files(contents);
        layout.follow_redirects(&redirects);
        for url in moved {
            layout.add_redirect_page(url);
        }
        seeds.sort();
        seeds.dedup();
        layout.entrances =
            seeds.into_iter().filter_map(|url| Some((url.clone(), layout.path_of(&url)?.clone()))).collect();
        layout
    }
}

fn media_type(row: &Row) -> String {
    let declared = row.content_type.as_deref().unwrap_or_default().split(';').next().unwrap_or_default();
    let declared = declared.trim().to_ascii_lowercase();
    match page_list::is_html(row) {
        true if declared.contains("xml") => "application/xhtml+xml".to_owned(),
        true => "text/html".to_owned(),
        false => declared,
    }
}

impl Layout {
    fn add_files(&mut self, contents: Vec<(WantedPath, String, Content)>) {
        // `/` and `/index.html` are mostly the same page, and then share their file.
        let mut paths_by_content = HashMap::new();
        for (wanted, url, Content { record, .. }) in contents {
            let path = paths_by_content.entry((wanted.path(), record.digest.clone())).or_insert_with(|| {
                let path = self.taken.take(&wanted, &url);
                self.files.push((path.clone(), record));
                path
            });
            self.lead(url, path.clone());
        }
        self.files.sort_by(|(_, a), (_, b)| a.location.cmp(&b.location));
    }

    fn lead(&mut self, url: String, path: String) {
        let key = ignored_parameters::key(&url, &self.ignored_parameters);
        if key != url {
            self.paths_by_key.entry(key.into_owned()).or_insert_with(|| path.clone());
        }
        self.paths.entry(url).or_insert(path);
    }

    fn follow_redirects(&mut self, redirects: &HashMap<String, Redirect>) {
        let end_of = |url| {
            let hops = std::iter::successors(Some(url), |url| redirects.get(*url).map(|redirect| &redirect.target));
            hops.take(usize::from(MAX_REDIRECT_HOPS) + 2).find_map(|url| {
                self.paths.get(url).or_else(|| {
                    // A redirect's own key may be its target, so only the last hop is looked up by that.
                    if redirects.contains_key(url) { None } else { self.path_of(url) }
                })
            })
        };
        let ends: Vec<_> = redirects.keys().filter_map(|url| Some((url.clone(), end_of(url)?.clone()))).collect();
        for (url, path) in ends {
            self.lead(url, path);
        }
    }

    /// So an old address has its file, as it does with wget. One that only lacks its last slash gets none.
    fn add_redirect_page(&mut self, url: &str) {
        let Some(target) = self.paths.get(url) else { return };
        let wanted = WantedPath::of(url, "text/html");
        let is_needless = wanted.path() == *target || WantedPath::of(&format!("{url}/"), "text/html").path() == *target;
        if !is_needless {
            self.redirect_pages.push((self.taken.take(&wanted, url), target.clone()));
        }
    }

    fn path_of(&self, url: &str) -> Option<&String> {
        self.paths.get(url).or_else(|| {
            let key = ignored_parameters::key(url, &self.ignored_parameters);
            self.paths.get(&*key).or_else(|| self.paths_by_key.get(&*key))
        })
    }
}

impl LocalPaths for PathsFrom<'_> {
    fn find(&mut self, url: &str) -> Option<String> {
        Some(names::href(self.file, self.layout.path_of(url)?))
    }

    fn missing(&mut self, url: &str) -> String {
        if self.missing.hashes.insert(xxh3_64(url.as_bytes())) {
            self.missing.urls.add(url);
        }
        names::href(self.file, &self.layout.taken.free_path(&WantedPath::of(url, ""), url))
    }
}
