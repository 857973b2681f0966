//! File name extensions that mean media or binary files, not pages.

/// Images, audio, video, archives, programs, documents and fonts.
const SKIPPED: [&str; 7] = [
    "apng avif bmp cr2 eps gif heic heif ico jfif jpeg jpg jxl png psd svg svgz tif tiff webp xcf",
    "aac aif aiff flac m4a mid midi mp3 oga ogg opus wav wma",
    "3gp avi flv m3u8 m4v mkv mov mp4 mpeg mpg ogv swf vob webm wmv",
    "7z bz2 cab gz lz lz4 lzma rar tar tbz2 tgz txz xz zip zst",
    "apk appimage bin deb dll dmg exe img ipa iso jar msi pkg rpm torrent wasm whl",
    "djvu doc docx epub mobi odg odp ods odt pdf pps ppt pptx rtf xls xlsx",
    "eot otf ttf woff woff2",
];

/// Below such a folder, a wiki or a source browser shows a page about the file.
const VIEWER_FOLDERS: [&str; 12] = [
    "/blob/",
    "/tree/",
    "/blame/",
    "/log/",
    "/diff/",
    "/commit/",
    "/commits/",
    "/browse/",
    "/src/branch/",
    "/src/commit/",
    "/src/tag/",
    "/_detail/",
];
/// Below such a folder is the file itself, whatever other folders the path has.
const FILE_FOLDERS: [&str; 12] = [
    "/raw/",
    "/plain/",
    "/uploads/",
    "/download/",
    "/_media/",
    "/thumb/",
    "/static/",
    "/images/",
    "/img/",
    "/files/",
    "/media/",
    "/assets/",
];
/// The name right after such a first folder is a title.
const TITLE_FOLDERS: [&str; 4] = ["/wiki", "/tag", "/tags", "/topic"];

/// The extension of the path's last segment, if it is one of those above and the path is not that of a page.
pub fn skipped(path: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    let known = SKIPPED.iter().flat_map(|kind| kind.split(' ')).find(|known| known.eq_ignore_ascii_case(extension))?;
    if is_a_page_about_a_file(path) { None } else { Some(known) }
}

fn is_a_page_about_a_file(path: &str) -> bool {
    let first_of = |folders: &[&str]| folders.iter().filter_map(|folder| path.find(folder)).min();
    // The earlier folder decides, since the later ones are the repository's own.
    match (first_of(&VIEWER_FOLDERS), first_of(&FILE_FOLDERS)) {
        (Some(viewer), Some(file)) => return viewer < file,
        (Some(_), None) => return true,
        (None, Some(_)) => return false,
        (None, None) => {}
    }
    let Some((folder, name)) = path.rsplit_once('/') else { return false };
    has_namespace(name) || TITLE_FOLDERS.contains(&folder)
}

/// As `File:Map.jpg` has, in any language. A time in a file's name has digits before its colon.
fn has_namespace(name: &str) -> bool {
    let name = name.replace("%3A", ":").replace("%3a", ":");
    let Some((namespace, _)) = name.split_once(':') else { return false };
    namespace.starts_with('%')
        || (!namespace.is_empty() && namespace.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_may_be_named_like_a_file() {
        for path in [
            "/wiki/File:Map.jpg",
            "/index.php/Datei%3AKarte.png",
            "/wiki/%D0%A4%D0%B0%D0%B9%D0%BB:Map.jpg",
            "/wiki/Setup.exe",
            "/acme/acme/blob/main/static/logo.png",
            "/cgit/acme/tree/docs/map.jpg",
        ] {
            assert_eq!(skipped(path), None, "{path}");
        }
        for path in [
            "/wiki/images/a/ab/Map.jpg",
            "/cgit/acme/plain/tree/map.jpg",
            "/shots/2020-01-01T10:30.png",
            "/images/tree/oak.jpg",
            "/blog/history/1920.jpg",
            "/files/log/big.zip",
            "/site/wiki/logo.png",
        ] {
            assert!(skipped(path).is_some(), "{path}");
        }
    }
}
