//! A stored response, as text to be shown.

use std::borrow::Cow;

use seine_content::body::decode;
use seine_content::{ParseOptions, detect_charset, read};
use seine_control::Control;
use seine_model::job::{Extract, Extraction};
use seine_model::message::Page;
use seine_model::row::Row;

/// More would slow the browser down.
const MAX_SHOWN_BYTES: usize = 200_000;
/// As far as browsers look for signs of a binary file.
const SNIFF_BYTES: usize = 1445;

pub struct StoredResponse {
    pub headers: Vec<(String, String)>,
    /// The main content, whether or not the job has kept it. That of a rendered page is its DOM's.
    pub text: Option<Excerpt>,
    /// `None` for a body that is empty or no text.
    pub source: Option<Excerpt>,
}

pub struct Excerpt {
    pub text: String,
    pub is_cut: bool,
}

pub async fn page_of(control: &Control, row: &Row) -> seine_control::Result<Option<Page>> {
    let Some(location) = row.payload() else { return Ok(None) };
    let archive = control.archive().await?;
    let page = archive.read_page(&row.job, &location).await?;
    let page = archive.with_readable_body(page, control.limits.max_decoded).await?;
    Ok(Some(Page { lineage: row.lineage(), ..page }))
}

/// A coding that we cannot undo is left on.
pub fn body_of(page: &Page, max_decoded: usize) -> Cow<'_, [u8]> {
    let decoded = decode(&page.body, page.header_texts("content-encoding"), max_decoded);
    decoded.or_else(|_| decode(&page.body, std::iter::empty(), max_decoded)).unwrap_or_default()
}

impl StoredResponse {
    pub async fn read(control: &Control, row: &Row, extraction: Extraction) -> seine_control::Result<Option<Self>> {
        let Some(page) = page_of(control, row).await? else { return Ok(None) };
        let page = page.with_extraction(Extraction { form: extraction.form.or(Some(Extract::Text)), ..extraction });
        let rendered = control.archive().await?.as_rendered(page.clone(), row.rendering(), row.dom().as_ref()).await?;
        let mut stored = Self::of(&page, &rendered, control.limits.max_decoded);
        // A replay may have had other options than the job, and only the parser reads PDFs.
        if let Some(text) = &row.text {
            stored.text = Excerpt::of(text);
        }
        Ok(Some(stored))
    }

    fn of(page: &Page, rendered: &Page, max_decoded: usize) -> Self {
        let (parsed, _) = read(rendered, ParseOptions::new(None, max_decoded));
        let body = body_of(page, max_decoded);
        let (source, ..) = detect_charset(&body, page.facts.content_type.as_deref()).decode(&body);
        let is_binary = source.bytes().take(SNIFF_BYTES).any(|byte| byte <= 8);
        let headers = page.headers.iter().map(|(name, value)| (name.clone(), String::from_utf8_lossy(value).into()));
        Self {
            headers: headers.collect(),
            text: parsed.text.as_deref().and_then(Excerpt::of),
            source: if is_binary { None } else { Excerpt::of(&source) },
        }
    }
}

impl Excerpt {
    fn of(whole: &str) -> Option<Self> {
        let text = whole[..whole.floor_char_boundary(MAX_SHOWN_BYTES)].to_owned();
        if text.trim().is_empty() {
            return None;
        }
        Some(Self { is_cut: text.len() < whole.len(), text })
    }
}
