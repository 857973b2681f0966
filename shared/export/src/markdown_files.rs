//! A page's text as a Markdown file, with its metadata as front matter.

use std::io::Write;

use anyhow::Result;
use seine_model::row::Row;
use seine_model::url::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::files::{Files, ZippedFiles};
use crate::folder::is_a_device;
use crate::safe::json_line;
use crate::selected_rows::SelectedRows;

const MAX_NAME_BYTES: usize = 100;
/// 80 bits, so that a site cannot find two URLs with one name.
const HASH_BYTES: usize = 10;

pub struct MarkdownFile {
    /// A folder for the host, and a name that ends with a hash of the URL. Both are in lower-case ASCII.
    pub path: String,
    pub content: String,
}

impl MarkdownFile {
    /// `None` unless the row is a page with content and text.
    pub fn of(row: &Row) -> Result<Option<Self>> {
        let Some(text) = row.text.as_ref().filter(|text| row.is_content() && !text.is_empty()) else { return Ok(None) };
        let front_matter = [
            ("url", json!(row.url)),
            ("title", json!(row.headline.as_ref().or(row.title.as_ref()))),
            ("description", json!(row.description)),
            ("author", json!(row.author)),
            ("published", json!(row.published)),
            ("license", json!(row.license)),
            ("language", json!(row.detected_language.as_ref().or(row.language.as_ref()))),
            ("fetched_at", json!(row.fetched_at)),
            ("opt_outs", if row.opt_outs.is_empty() { Value::Null } else { json!(row.opt_outs) }),
            ("fields", json!(row.fields)),
        ];
        let mut content = "---\n".to_owned();
        // JSON is YAML too, but YAML has more line breaks.
        for (name, value) in front_matter.iter().filter(|(_, value)| !value.is_null()) {
            let value = json_line(value)?.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
            content.extend([name, ": ", &value, "\n"]);
        }
        content.extend(["---\n\n", text, "\n"]);
        Ok(Some(Self { path: path_of(&row.url), content }))
    }
}

fn path_of(written: &str) -> String {
    let url = Url::parse(written).ok();
    let host = url.as_ref().map_or("", |url| &url[url::Position::BeforeHost..url::Position::AfterPort]);
    let path = url.as_ref().map_or("", |url| &url[url::Position::BeforePath..]);
    let mut folder = name_from(host, &['.']);
    if is_a_device(&folder) {
        folder.insert(0, '_');
    }
    let name = name_from(&percent_encoding::percent_decode_str(path).decode_utf8_lossy(), &[]);
    format!("{folder}/{name}-{}.md", hex::encode(&Sha256::digest(written)[..HASH_BYTES]))
}

/// Its letters and digits, with a `-` for each run of anything but those and the `kept`.
fn name_from(text: &str, kept: &[char]) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !kept.contains(&letter));
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(MAX_NAME_BYTES);
    let name = name.trim_matches(['.', '-']);
    if name.is_empty() { "index" } else { name }.to_owned()
}

pub(crate) async fn write_zip(selected: &SelectedRows<'_>, out: &mut dyn Write) -> Result<u64> {
    let mut zip = ZippedFiles::new(out);
    let mut files = 0;
    let mut add_row = |row: Row| {
        let Some(file) = MarkdownFile::of(&row)? else { return Ok(()) };
        files += 1;
        Ok(zip.create(&file.path)?.write_all(file.content.as_bytes())?)
    };
    selected.read(&mut add_row).await?;
    zip.finish()?;
    Ok(files)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_cannot_steer_its_path() {
        for (url, start) in [
            ("https://Example.com/", "example.com/index-"),
            ("http://a.test:8080/Docs/a%20b.html?x=1", "a.test-8080/docs-a-b-html-x-1-"),
            ("http://a.test/%2e%2e%2f..%5c/.git/config%00", "a.test/git-config-"),
            ("http://../x", "index/x-"),
            ("http://com1.test/--help", "_com1.test/help-"),
            ("http://[::1]/日本", "1/index-"),
        ] {
            let path = super::path_of(url);
            assert_eq!(path.len(), start.len() + 23, "{path}");
            assert!(path.starts_with(start) && path.ends_with(".md"), "{path}");
        }
        assert_ne!(super::path_of("http://a.test/A"), super::path_of("http://a.test/a"));
    }
}
