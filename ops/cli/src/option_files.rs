//! The job options that name a file on the command line and in the settings. A job takes the file's text.

use std::fs::File;
use std::io::{self, Read};

use jiff::Timestamp;
use seine_control::changes::Changes;
use seine_model::job::JobOptions;
use seine_model::url::Seed;
use seine_rules::page_views::{self, PageViews};
use seine_rules::{cookie_file, text};
use serde_json::Value;

use crate::exit::Usage;

/// Replaces each file's name by its text. Of the cookies, only those of any `seeds` leave this machine.
pub fn read_into(changes: &mut Changes, seeds: &[Seed]) -> Result<(), Usage> {
    if let Some(Value::String(path)) = changes.0.get_mut("cookie_file") {
        *path = cookies_in(path, seeds)?;
    }
    if let Some(Value::String(path)) = changes.0.get_mut("page_views") {
        *path = page_views_in(path)?;
    }
    Ok(())
}

/// The same for a server's defaults, whose jobs have any seeds.
pub fn read_defaults(options: &mut JobOptions) -> Result<(), Usage> {
    options.cookie_file = options.cookie_file.as_deref().map(|path| cookies_in(path, &[])).transpose()?;
    options.page_views = options.page_views.as_deref().map(page_views_in).transpose()?;
    Ok(())
}

fn cookies_in(path: &str, seeds: &[Seed]) -> Result<String, Usage> {
    let unusable = |cause| Usage(format!("cannot use the cookie file {path}: {cause}"));
    let text = read_text(path, cookie_file::MAX_FILE_BYTES).map_err(unusable)?;
    if seeds.is_empty() {
        return cookie_file::parse(&text).map(|_| text).map_err(unusable);
    }
    cookie_file::for_seeds(&text, seeds, Timestamp::now()).map_err(unusable)
}

fn page_views_in(path: &str) -> Result<String, Usage> {
    let unusable = |cause| Usage(format!("cannot use the page views in {path}: {cause}"));
    let text = read_text(path, page_views::MAX_FILE_BYTES).map_err(unusable)?;
    PageViews::parse(&text, &[]).map(|_| text).map_err(unusable)
}

fn read_text(path: &str, most_bytes: usize) -> Result<String, String> {
    let read = || -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().map_err(|error| error.to_string())?;
    if bytes.len() > most_bytes {
        return Err(format!("it is over the limit of {} MiB", most_bytes >> 20));
    }
    Ok(text::decode_user_file(&bytes).into_owned())
}
