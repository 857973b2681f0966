//! What the name that `-o` gives says about the file's format and compression.

use std::path::Path;

use clap::ValueEnum;

use crate::exit::Usage;

/// Extensions that promise a format. A file with one must be in that format, or other programs cannot open it.
const FORMAT_EXTENSIONS: &str = "7z arrow avro br bz2 cdx cdxj csv db doc docx duckdb feather gz har htm html json \
    jsonl lz4 lzma md numbers ods odt orc parquet pdf rar rtf sql sqlite sqlite3 tar tgz toml tsv wacz warc xls xlsb \
    xlsm xlsx xml xz yaml yml zip zst";

/// No command has more than one of them.
const XML_FORMATS: [&str; 2] = ["junit", "sitemap"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    Gzip,
    Zstd,
}

#[derive(Default)]
pub struct FileName {
    shown: String,
    /// The one before any extension of compression, in lower case.
    extension: String,
    pub compression: Option<Compression>,
}

impl FileName {
    pub fn of(path: Option<&Path>) -> Self {
        let Some(path) = path else { return Self::default() };
        let compression = match extension_of(path).as_str() {
            "gz" | "gzip" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            _ => None,
        };
        let extension = if compression.is_some() { extension_of(&path.with_extension("")) } else { extension_of(path) };
        Self { shown: path.display().to_string(), extension, compression }
    }

    /// The format of `--format`, or else of the extension. `None` if neither names one.
    pub fn format<F: ValueEnum>(&self, asked: Option<F>) -> Result<Option<F>, Usage> {
        let Self { shown, extension, .. } = self;
        let named = match extension.as_str() {
            "ndjson" => "jsonl",
            "htm" => "html",
            "xml" => XML_FORMATS.into_iter().find(|name| F::from_str(name, false).is_ok()).unwrap_or("xml"),
            // Some programs want JSON Lines under this name, but most expect one JSON value there.
            "json" if asked.as_ref().is_some_and(|asked| name_of(asked) == "jsonl") => "jsonl",
            other => other,
        };
        match (F::from_str(named, false), asked) {
            (Ok(format), Some(asked)) if name_of(&format) != name_of(&asked) => Err(Usage(format!(
                "{shown} is named as {named}, but --format says {}: change the name, or leave out --format",
                name_of(&asked)
            ))),
            (Ok(format), _) => Ok(Some(format)),
            (Err(_), _) if FORMAT_EXTENSIONS.split(' ').any(|known| known == named) => {
                Err(Usage(format!("cannot write {shown} as .{extension}: {}", advice::<F>(named))))
            }
            (Err(_), asked) => Ok(asked),
        }
    }
}

fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn name_of(format: &impl ValueEnum) -> String {
    format.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn advice<F: ValueEnum>(extension: &str) -> String {
    match extension {
        "xls" | "xlsb" | "xlsm" | "xlsx" | "ods" | "numbers" | "tsv" => {
            "name it .csv, which any spreadsheet opens".to_owned()
        }
        "json" => "name it .jsonl, which has one JSON object a line".to_owned(),
        "7z" | "br" | "bz2" | "lz4" | "lzma" | "rar" | "tar" | "tgz" | "xz" | "zip" => {
            "to compress it, use a name such as rows.csv.gz or rows.jsonl.zst".to_owned()
        }
        _ => {
            let names: Vec<String> = F::value_variants().iter().map(name_of).collect();
            format!("this command's formats are {}", names.join(", "))
        }
    }
}
