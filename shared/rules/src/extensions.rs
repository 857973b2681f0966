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

/// The extension of the path's last segment, if it is one of those above.
pub fn skipped(path: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    SKIPPED.iter().flat_map(|kind| kind.split(' ')).find(|known| known.eq_ignore_ascii_case(extension))
}
