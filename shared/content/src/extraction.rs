//! A row's text, metadata and fields: from HTML, plain text or a PDF.

use seine_extract::Rules;
use seine_model::job::Extract;
use seine_model::message::Page;
use seine_model::row::{Extracted, FieldValue, ParseResult, Reason, ReasonCode};
use seine_model::url::{Kind, Url};

use crate::charset;
use crate::sniff::Html;

/// A page's text, fields and JSON-LD together are cut here, so that a parse result always fits in a message.
pub const MAX_TEXT_BYTES: usize = 960 * 1024;
/// Text is extracted from no more of a page than this.
const MAX_EXTRACTED_BYTES: usize = 16 << 20;
const TREE_LIMIT: &str = "the page is too large or too intricate, and only its start gives text and fields";
const MAX_TITLE_BYTES: usize = 2000;

/// What was read from a PDF.
#[derive(Default)]
pub struct PdfContent {
    /// With a blank line between paragraphs.
    pub text: String,
    pub title: Option<String>,
    pub author: Option<String>,
    pub description: Option<String>,
    pub published: Option<String>,
    /// Why the text is missing, or is not all there.
    pub reason: Option<Reason>,
}

/// Reading a PDF can hang or crash, so it is left to the caller, who does it in another process.
pub type PdfReader<'a> = &'a dyn Fn(&[u8]) -> PdfContent;

/// What is to be taken from one page.
pub struct Extractor<'a> {
    form: Option<Extract>,
    rules: Rules,
    pub read_pdf: Option<PdfReader<'a>>,
}

impl<'a> Extractor<'a> {
    /// `None` if nothing is. If the page's rules cannot be read, the result gets the reason.
    pub fn of(page: &Page, read_pdf: Option<PdfReader<'a>>, result: &mut ParseResult) -> Option<Self> {
        if page.lineage.kind != Kind::Page || (page.extract.is_none() && page.extract_rules.is_none()) {
            return None;
        }
        let rules = page.extract_rules.as_deref().map_or_else(|| Ok(Rules::default()), Rules::parse);
        let rules = rules.inspect_err(|error| result.reason = Some(Reason::new(ReasonCode::NoText, error.to_string())));
        Some(Self { form: page.extract, rules: rules.ok()?, read_pdf: read_pdf.filter(|_| page.extract.is_some()) })
    }

    /// Gives why the page has no text, if that was asked for and it has none.
    pub fn html(&self, html: &Html, base: &Url, result: &mut ParseResult) -> Option<Reason> {
        let (start, has_more) = html.start(MAX_EXTRACTED_BYTES);
        let content =
            seine_extract::from_html(&start, Some(base).filter(|base| !is_unknown(base)), self.form, &self.rules);
        if has_more || content.is_cut {
            result.reason = Some(Reason::new(ReasonCode::TextLimit, TREE_LIMIT));
        }
        // A page that is only a picture has a line of Markdown, and no word.
        let is_empty = content.text.is_some() && content.extracted.text_digest.is_none();
        store(result, content.text, content.extracted);
        let detail = if content.lacks_selected {
            "nothing in the page matches `select`"
        } else {
            "no main content was found in the page"
        };
        is_empty.then(|| Reason::new(ReasonCode::NoText, detail))
    }

    pub fn plain_text(&self, body: &[u8], content_type: Option<&str>, result: &mut ParseResult) {
        if self.form.is_none() {
            return;
        }
        // No encoding takes more than four bytes for a character.
        let start = &body[..body.len().min(4 * MAX_TEXT_BYTES + 4)];
        let text = charset::detect(start, content_type).decode(start).0;
        store(result, Some(text.to_string()), seine_extract::describe_text(&text));
    }

    pub fn pdf(&self, pdf: PdfContent, result: &mut ParseResult) {
        let PdfContent { text, title, author, description, published, reason } = pdf;
        let cut =
            |value: Option<String>| value.map(|value| value[..value.floor_char_boundary(MAX_TITLE_BYTES)].to_owned());
        result.title = cut(title);
        result.reason = reason.or(result.reason.take());
        let extracted = Extracted {
            headline: result.title.clone(),
            author: cut(author),
            description: cut(description),
            published,
            ..seine_extract::describe_text(&text)
        };
        let is_markdown = self.form == Some(Extract::Markdown);
        store(result, Some(if is_markdown { seine_extract::paragraphs_as_markdown(&text) } else { text }), extracted);
    }
}

/// It stands for the address of a page that comes from a file. Relative links then stay as they are written.
pub const UNKNOWN_URL: &str = "http://unknown.invalid/";

fn is_unknown(base: &Url) -> bool {
    base.as_str().starts_with(UNKNOWN_URL)
}

fn store(result: &mut ParseResult, mut text: Option<String>, extracted: Extracted) {
    let field_bytes = |value: &FieldValue| match value {
        FieldValue::First(value) => value.len(),
        FieldValue::Every(values) => values.iter().map(|value| value.len() + size_of::<u32>() + 1).sum(),
    };
    let in_fields: usize = extracted.fields.iter().flat_map(|fields| fields.values()).flatten().map(field_bytes).sum();
    let room = MAX_TEXT_BYTES - in_fields - extracted.json_ld.as_ref().map_or(0, String::len);
    if let Some(text) = text.as_mut().filter(|text| text.len() > room) {
        text.truncate(text.floor_char_boundary(room));
        result.reason = Some(Reason::new(ReasonCode::TextLimit, format!("the text is cut at {} KiB", room >> 10)));
    }
    result.text = text;
    result.extracted = Some(extracted.into());
}
