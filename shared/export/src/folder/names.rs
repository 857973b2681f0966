//! The path of each URL in a copy. It is wget's, where that is safe on Linux, macOS and Windows.
//!
//! No path leaves the folder, and no two are the same on a file system that ignores case or how letters are composed.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode_byte, utf8_percent_encode};
use seine_model::url::split_origin;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

const KEPT_SIGNS: &str = " !#$%&'()+,-.;=@[]^_{}~";
/// File systems allow 255 bytes, and a name may yet get two hashes and an extension.
const MAX_NAME_BYTES: usize = 180;
/// macOS allows 1,024 bytes for a whole path.
const MAX_FOLDER_BYTES: usize = 500;
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];
const ESCAPED_IN_HREF: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'/')
    .remove(b'@')
    .remove(b'=')
    .remove(b'+');

/// On a disk, a browser takes a file for one of these types only if it has one of their extensions.
const NEEDED_EXTENSIONS: [(&str, &[&str]); 5] = [
    ("text/html", &["html", "htm"]),
    ("xhtml", &["xhtml"]),
    ("text/css", &["css"]),
    ("script", &["js", "mjs"]),
    ("image/svg", &["svg"]),
];
/// For a file that has no extension of its own. The first whose word is in its type counts.
const USUAL_EXTENSIONS: [(&str, &str); 10] = [
    ("png", "png"),
    ("jpeg", "jpg"),
    ("gif", "gif"),
    ("webp", "webp"),
    ("avif", "avif"),
    ("pdf", "pdf"),
    ("json", "json"),
    ("/xml", "xml"),
    ("+xml", "xml"),
    ("text/", "txt"),
];
/// A file of another type must not pass for a page.
const PAGE_EXTENSIONS: [&str; 3] = ["html", "htm", "xhtml"];
/// These name the program that has answered, and say nothing of its answer.
const PROGRAM_EXTENSIONS: [&str; 5] = ["php", "asp", "aspx", "jsp", "cgi"];

/// The path that a URL gets unless another has it.
pub(super) struct WantedPath {
    /// Each of its parts ends with a slash.
    folder: String,
    stem: String,
    /// With its dot, or empty.
    extension: String,
    /// It has needed no extension besides the URL's own, so it has the better claim to this path.
    pub is_as_in_url: bool,
}

/// The paths of files and folders that are taken.
#[derive(Default)]
pub(super) struct TakenPaths(HashSet<u128>);

impl WantedPath {
    /// `media_type` is in lower case, without parameters.
    pub(super) fn of(url: &str, media_type: &str) -> Self {
        let (origin, path_and_query) = split_origin(url);
        let (path, query) =
            path_and_query.split_once('?').map_or((path_and_query, None), |(path, query)| (path, Some(query)));
        let (folders, name) = path.rsplit_once('/').unwrap_or_default();
        let host = origin.split_once("://").map_or(origin, |(_, host)| host).replace(':', "+");

        let own_extension = name.rsplit_once('.').map(|(_, extension)| extension).filter(|text| is_an_extension(text));
        let extension = extension_for(media_type, own_extension).map(|text| format!(".{text}")).unwrap_or_default();
        let name = if name.is_empty() { &format!("index{extension}") } else { name };
        let stem = name.strip_suffix(&extension).filter(|stem| !stem.is_empty() && query.is_none());
        let is_as_in_url = stem.is_some();
        let stem = match (stem, query) {
            (Some(stem), _) => stem,
            (None, Some(query)) => &format!("{name}@{query}"),
            (None, None) => name,
        };
        Self { folder: safe_folder(&host, folders), stem: safe_name(stem), extension, is_as_in_url }
    }

    pub(super) fn for_the_start_page() -> Self {
        Self { folder: String::new(), stem: "index".to_owned(), extension: ".html".to_owned(), is_as_in_url: false }
    }

    pub(super) fn path(&self) -> String {
        format!("{}{}{}", self.folder, self.stem, self.extension)
    }
}

impl TakenPaths {
    /// All folders must be taken before any file is.
    pub(super) fn take_folders_of(&mut self, wanted: &WantedPath) {
        for (end, _) in wanted.folder.match_indices('/') {
            self.0.insert(key(&wanted.folder[..end]));
        }
    }

    pub(super) fn take(&mut self, wanted: &WantedPath, url: &str) -> String {
        let path = self.free_path(wanted, url);
        self.0.insert(key(&path));
        path
    }

    /// The wanted path, or if that is taken, the same with a hash of the URL.
    pub(super) fn free_path(&self, wanted: &WantedPath, url: &str) -> String {
        let WantedPath { folder, stem, extension, .. } = wanted;
        let mut path = wanted.path();
        let mut seed = 0;
        while self.0.contains(&key(&path)) {
            path = format!("{folder}{stem}-{}{extension}", short_hash(url, seed));
            seed += 1;
        }
        path
    }
}

/// It is the same for all paths that some file system takes for one.
fn key(path: &str) -> u128 {
    let folded = path.nfkd().collect::<String>().to_lowercase().to_uppercase();
    xxh3_128(folded.nfkd().collect::<String>().as_bytes())
}

fn short_hash(text: &str, seed: u64) -> String {
    format!("{:08x}", xxh3_64_with_seed(text.as_bytes(), seed) >> 32)
}

fn is_an_extension(text: &str) -> bool {
    (1..=10).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn extension_for<'a>(media_type: &str, own: Option<&'a str>) -> Option<&'a str> {
    let own_among = |list: &[&str]| own.filter(|own| list.iter().any(|listed| listed.eq_ignore_ascii_case(own)));
    let needed =
        NEEDED_EXTENSIONS.iter().find(|(word, _)| media_type.contains(word) && !media_type.contains("postscript"));
    if let Some((_, extensions)) = needed {
        return own_among(extensions).or(Some(extensions[0]));
    }
    let usual = USUAL_EXTENSIONS.iter().find(|(word, _)| media_type.contains(word)).map(|(_, extension)| *extension);
    if own_among(&PAGE_EXTENSIONS).is_some() {
        usual.or(Some("bin"))
    } else if own_among(&PROGRAM_EXTENSIONS).is_some() {
        usual.or(own)
    } else {
        own.or(usual)
    }
}

fn safe_folder(host: &str, path: &str) -> String {
    let mut folder = safe_name(host) + "/";
    for name in path.split('/').filter(|name| !name.is_empty()) {
        let name = safe_name(name);
        if folder.len() + name.len() > MAX_FOLDER_BYTES {
            return format!("{folder}{}/", short_hash(path, 0));
        }
        folder.extend([&name, "/"]);
    }
    folder
}

/// One part of a path, with its letters decoded, and with all that is unsafe left percent-encoded.
fn safe_name(written: &str) -> String {
    let decoded: Vec<u8> = percent_decode_str(written).collect();
    let mut name = String::new();
    for chunk in decoded.utf8_chunks() {
        for letter in chunk.valid().chars() {
            if letter.is_alphanumeric() || KEPT_SIGNS.contains(letter) {
                name.push(letter);
            } else {
                name.extend(letter.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
            }
        }
        name.extend(chunk.invalid().iter().copied().map(percent_encode_byte));
    }
    // Programs obey hidden files such as `.git/config` and `.htaccess`. This also deals with `..`.
    if name.starts_with('.') && name != ".well-known" {
        name.replace_range(..1, "%2E");
    }
    if is_a_device(&name) {
        name.insert(0, '_');
    }
    if name.len() > MAX_NAME_BYTES {
        return format!("{}-{}", &name[..name.floor_char_boundary(MAX_NAME_BYTES)], short_hash(written, 0));
    }
    // Windows drops these from the end of a name.
    if let Some(last @ (b'.' | b' ')) = name.bytes().last() {
        name.replace_range(name.len() - 1.., percent_encode_byte(last));
    }
    name
}

/// Windows takes these names for devices, also with an extension.
pub(crate) fn is_a_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().trim_end_matches(char::is_numeric);
    DEVICES.iter().any(|device| device.eq_ignore_ascii_case(stem))
}

/// What the file at `from` writes to name the one at `to`.
pub(super) fn href(from: &str, to: &str) -> String {
    let mut from = from;
    let mut to = to;
    while let (Some((ours, from_rest)), Some((theirs, to_rest))) = (from.split_once('/'), to.split_once('/'))
        && ours == theirs
    {
        from = from_rest;
        to = to_rest;
    }
    format!("{}{}", "../".repeat(from.matches('/').count()), utf8_percent_encode(to, ESCAPED_IN_HREF))
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use super::*;

    #[test]
    fn a_path_follows_its_url_and_its_type() {
        for (url, media_type, expected) in [
            ("https://a.example/", "text/html", "a.example/index.html"),
            ("http://a.example:81/docs/x.htm", "text/html", "a.example+81/docs/x.htm"),
            ("https://a.example/about", "text/html", "a.example/about.html"),
            ("https://a.example/?p=1&q=a/b", "text/html", "a.example/index.html@p=1&q=a%2Fb.html"),
            ("https://a.example/s.css?v=2", "application/octet-stream", "a.example/s.css@v=2.css"),
            ("https://a.example/css?family=A:400", "text/css", "a.example/css@family=A%3A400.css"),
            ("https://a.example/feed/", "application/rss+xml", "a.example/feed/index.xml"),
            ("https://a.example/x.html", "text/plain", "a.example/x.html.txt"),
            ("https://a.example/x.py", "text/plain", "a.example/x.py"),
            ("https://a.example/LICENSE", "application/octet-stream", "a.example/LICENSE"),
            ("https://a.example/Gr%C3%BC%C3%9Fe/a%20b.PDF", "application/pdf", "a.example/Grüße/a b.PDF"),
            (
                "https://a.example/..%2F..%5Cx/.git/con/nul.txt",
                "text/plain",
                "a.example/%2E.%2F..%5Cx/%2Egit/_con/_nul.txt",
            ),
        ] {
            assert_eq!(WantedPath::of(url, media_type).path(), expected);
        }
    }

    #[test]
    fn no_two_urls_share_a_path_and_none_leaves_the_folder() {
        let long = "x".repeat(300);
        let pieces = [
            "/",
            "/",
            "a",
            "A",
            ".",
            "%2e",
            "%2F",
            "%00",
            "?",
            ".html",
            "index",
            "%C3%A9",
            "e%CC%81",
            "%C3%89",
            "%20",
            "K",
            "%E2%84%AA",
            &long,
        ];
        let mut random = fastrand::Rng::with_seed(19);
        let urls: HashSet<String> = (0..5000)
            .map(|_| (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>())
            .filter_map(|path| seine_model::url::parse(&format!("https://a.example/{path}")).map(String::from))
            .collect();
        let types = ["text/html", "text/css", ""];
        let wanted: Vec<_> = urls.iter().map(|url| (url, WantedPath::of(url, types[url.len() % 3]))).collect();

        let mut taken = TakenPaths::default();
        wanted.iter().for_each(|(_, path)| taken.take_folders_of(path));
        let as_macos_has_it = |path: &str| path.nfd().collect::<String>().to_lowercase();
        let mut files = HashSet::new();
        for (url, path) in &wanted {
            let path = taken.take(path, url);
            assert!(Path::new(&path).components().all(|part| matches!(part, Component::Normal(_))), "{path}");
            let is_portable = |name: &str| (1..=255).contains(&name.len()) && !name.ends_with(['.', ' ']);
            assert!(path.len() < 800 && path.split('/').all(is_portable) && !path.contains('\0'), "{path}");
            assert!(files.insert(as_macos_has_it(&path)), "{path}");
        }
        for file in &files {
            assert!(file.match_indices('/').all(|(end, _)| !files.contains(&file[..end])), "{file}");
        }
    }

    #[test]
    fn an_href_is_relative_and_escaped() {
        assert_eq!(href("a/b/c.html", "a/b/d e.html"), "d%20e.html");
        assert_eq!(href("a/b/c.html", "a/x%3Ay.css"), "../x%253Ay.css");
        assert_eq!(href("a/b/c.html", "cdn/é#'.js"), "../../cdn/%C3%A9%23%27.js");
    }
}
