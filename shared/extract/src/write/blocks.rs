//! Turns elements into the blocks that both formats are written from.

use std::mem::{replace, take};

use url::Url;

use super::spans::{Line, Span, Style};
use super::table;
use crate::content::{Element, Node, size_of_text};
use seine_html::dom::tags;

/// Each level of list or quote indents every line inside it.
const MAX_NESTING: usize = 16;
const MAX_URL_BYTES: usize = 4096;
/// What the blocks may hold. It is well over what a row keeps, since some of what is counted is never written.
const MAX_BYTES: usize = 4 << 20;
/// The most that one level of list or quote puts before a line.
const INDENT_BYTES: usize = 10;
/// What Markdown takes for a table's square, even an empty one.
const SQUARE_BYTES: usize = 3;
/// CommonMark allows nine digits.
const MAX_START: u32 = 99_999_999;

pub enum TextBlock {
    Paragraph(Vec<Span>),
    Heading(usize, Vec<Span>),
    Code { language: String, code: String },
    Quote(Vec<TextBlock>),
    List { start: Option<u32>, items: Vec<Vec<TextBlock>> },
    Table(Vec<Vec<Vec<Span>>>),
    Divider,
}

#[derive(Clone, Copy, Default)]
pub enum Links<'a> {
    /// Images are left out too.
    #[default]
    AsText,
    /// They are resolved against this base, if there is one.
    Kept(Option<&'a Url>),
}

/// Headings and cells cannot hold blocks.
#[derive(Clone, Copy, Default, PartialEq)]
enum Container {
    #[default]
    Blocks,
    Heading,
    /// Each block in it takes a line.
    Cell,
}

/// Also says whether the limit left content out.
pub fn read(root: &Element, links: Links) -> (Vec<TextBlock>, bool) {
    let mut builder = BlockBuilder { links, ..BlockBuilder::default() };
    builder.children(root);
    builder.end_paragraph();
    while builder.blocks.pop_if(|block| matches!(block, TextBlock::Divider)).is_some() {}
    (builder.blocks, builder.bytes > MAX_BYTES)
}

#[derive(Default)]
struct BlockBuilder<'a> {
    links: Links<'a>,
    blocks: Vec<TextBlock>,
    line: Line,
    style: Style,
    /// From the class of the element being read or of one around it.
    language: Option<&'a str>,
    nesting: usize,
    container: Container,
    /// About how much the blocks so far will write. A base or an indent can make that far more than the page has.
    bytes: usize,
}

impl<'a> BlockBuilder<'a> {
    fn children(&mut self, parent: &'a Element) {
        for child in &parent.children {
            self.node(child);
        }
    }

    fn node(&mut self, node: &'a Node) {
        if self.bytes > MAX_BYTES {
            return;
        }
        let element = match node {
            // White space between tags starts no line, and so costs no indent.
            Node::Text(text) if size_of_text(text) == 0 => return self.line.add_text(text, &self.style),
            Node::Text(text) => {
                let text = self.within_limit(text);
                return self.line.add_text(text, &self.style);
            }
            Node::Math(tex) => {
                let tex = self.within_limit(tex);
                return self.line.add_math(tex, &self.style);
            }
            Node::Element(element) => element,
        };
        if !tags::is_block(element.tag()) {
            return self.inline(element);
        }
        let outer = self.language;
        self.language = language(element).or(outer);
        self.end_paragraph();
        self.block(element);
        self.end_paragraph();
        self.language = outer;
    }

    /// Counts the text, and gives as much of it as there is room for.
    fn within_limit<'t>(&mut self, text: &'t str) -> &'t str {
        let room = MAX_BYTES.saturating_sub(self.bytes);
        self.bytes += size_of_text(text) + self.nesting * INDENT_BYTES;
        if self.bytes > MAX_BYTES { &text[..text.floor_char_boundary(room)] } else { text }
    }

    fn block(&mut self, element: &'a Element) {
        match self.container {
            Container::Blocks => {}
            Container::Heading => return self.children(element),
            Container::Cell => return self.block_in_cell(element),
        }
        match element.tag() {
            "hr" if matches!(self.blocks.last(), None | Some(TextBlock::Divider)) => {}
            "hr" => self.blocks.push(TextBlock::Divider),
            "table" => self.table(element),
            "blockquote" if self.nesting < MAX_NESTING => {
                let blocks = self.nested(&element.children);
                if !blocks.is_empty() {
                    self.blocks.push(TextBlock::Quote(blocks));
                }
            }
            tag if tags::is_list(tag) && self.nesting < MAX_NESTING => self.list(element),
            tag if tags::is_preformatted(tag) => self.code(element),
            tag => {
                let Some(level) = tags::heading_level(tag) else { return self.children(element) };
                let spans = self.spans_of(element, Container::Heading);
                if !spans.is_empty() {
                    self.blocks.push(TextBlock::Heading(level, spans));
                }
            }
        }
    }

    fn block_in_cell(&mut self, element: &'a Element) {
        if tags::is_preformatted(element.tag()) {
            let style = Style { code: true, ..Style::default() };
            for line in element.text().lines() {
                let line = self.within_limit(line);
                self.line.add_text(line, &style);
                self.line.add_break();
            }
            return;
        }
        if element.tag() == "li" && element.size > 0 {
            self.line.add_bullet();
        }
        self.children(element);
    }

    fn inline(&mut self, element: &'a Element) {
        let outer = self.style.clone();
        match element.tag() {
            "br" if self.container == Container::Heading => self.line.add_space(),
            "br" if self.line.ends_with_break() => self.end_paragraph(),
            "br" => self.line.add_break(),
            "img" => self.image(element),
            "b" | "strong" if !outer.code => self.style.strong = true,
            "i" | "em" if !outer.code => self.style.emphasis = true,
            "del" | "s" | "strike" => self.style.deleted = true,
            "a" => self.style.link = element.attribute("href").and_then(|href| self.resolve(href)).map(Into::into),
            tag if tags::is_code(tag) => self.style.code = true,
            _ => {}
        }
        self.children(element);
        // `take_line` may have ended the link around this element, and it must not come back.
        let link = if element.tag() == "a" { None } else { self.style.link.take() };
        self.style = Style { link, ..outer };
    }

    fn end_paragraph(&mut self) {
        match self.container {
            Container::Blocks => {}
            Container::Heading => return self.line.add_space(),
            Container::Cell => return self.line.add_break(),
        }
        let spans = self.take_line();
        if !spans.is_empty() {
            self.blocks.push(TextBlock::Paragraph(spans));
        }
    }

    fn take_line(&mut self) -> Vec<Span> {
        let spans = take(&mut self.line).spans;
        // A link around many blocks is written once, or its URL would multiply the output.
        if spans.last().is_some_and(|span| span.style.link == self.style.link && span.image.is_none()) {
            self.style.link = None;
        }
        spans
    }

    fn spans_of(&mut self, element: &'a Element, container: Container) -> Vec<Span> {
        self.container = container;
        self.children(element);
        self.container = Container::Blocks;
        self.take_line()
    }

    fn nested(&mut self, nodes: &'a [Node]) -> Vec<TextBlock> {
        let outer = take(&mut self.blocks);
        self.nesting += 1;
        for node in nodes {
            self.node(node);
        }
        self.end_paragraph();
        self.nesting -= 1;
        replace(&mut self.blocks, outer)
    }

    fn list(&mut self, list: &'a Element) {
        // Whatever stands between items, often a nested list, goes with the item before it.
        let items = list.children.chunk_by(|_, next| !matches!(next, Node::Element(item) if item.tag() == "li"));
        let items: Vec<_> = items.map(|item| self.nested(item)).filter(|item| !item.is_empty()).collect();
        let start =
            list.attribute("start").and_then(|start| start.trim().parse().ok()).filter(|&start| start <= MAX_START);
        let start = (list.tag() == "ol").then_some(start.unwrap_or(1));
        if !items.is_empty() {
            self.blocks.push(TextBlock::List { start, items });
        }
    }

    fn code(&mut self, pre: &'a Element) {
        let mut code = String::new();
        for line in pre.text().trim_end_matches('\n').split_inclusive('\n') {
            if self.bytes > MAX_BYTES {
                break;
            }
            code.push_str(self.within_limit(line));
            self.bytes += line.len() - size_of_text(line);
        }
        if code.trim().is_empty() {
            return;
        }
        let language = pre.elements().find(|child| child.tag() == "code").and_then(language).or(self.language);
        let language = language.filter(|name| !matches!(*name, "default" | "none")).unwrap_or_default().to_owned();
        self.blocks.push(TextBlock::Code { language, code });
    }

    fn table(&mut self, element: &'a Element) {
        let grid = if table::is_data(element) { table::grid(element) } else { None };
        let Some(grid) = grid else {
            return self.children(element);
        };
        for caption in element.elements().filter(|child| child.tag() == "caption") {
            self.children(caption);
            self.end_paragraph();
        }
        let mut rows = Vec::new();
        let width = grid.iter().map(Vec::len).max().unwrap_or(0);
        for row in grid {
            if self.bytes > MAX_BYTES {
                break;
            }
            self.bytes += width * SQUARE_BYTES;
            let read_cell =
                |cell: &Option<&'a Element>| cell.map_or(Vec::new(), |cell| self.spans_of(cell, Container::Cell));
            let cells: Vec<_> = row.iter().map(read_cell).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                rows.push(cells);
            }
        }
        if !rows.is_empty() {
            self.blocks.push(TextBlock::Table(rows));
        }
    }

    fn image(&mut self, image: &Element) {
        if ["width", "height"].iter().any(|side| matches!(image.attribute(side), Some("0" | "1"))) {
            return;
        }
        // Where a script loads the image, `src` is a placeholder.
        let urls = ["data-src", "data-lazy-src", "data-original", "src"].map(|name| image.attribute(name));
        let first_of_set = image.attribute("srcset").and_then(|set| set.split_whitespace().next());
        let urls = urls.into_iter().flatten().chain(first_of_set.map(|url| url.trim_end_matches(',')));
        if let Some(url) = urls.filter(|url| !url.trim().is_empty()).find_map(|url| self.resolve(url)) {
            // A link around images is written again in each block.
            self.bytes += self.style.link.as_deref().map_or(0, str::len);
            let description = self.within_limit(image.attribute("alt").unwrap_or_default());
            self.line.add_image(url, description, &self.style);
        }
    }

    fn resolve(&mut self, reference: &str) -> Option<String> {
        if reference.len() > MAX_URL_BYTES {
            return None;
        }
        let Links::Kept(base) = self.links else { return None };
        let url = match Url::options().base_url(base).parse(reference) {
            Ok(url) => url,
            Err(url::ParseError::RelativeUrlWithoutBase) => {
                self.bytes += reference.len();
                // A reader of Markdown would resolve a character reference in the scheme, as in `javascript&colon;`.
                let is_plain = !reference.split(['/', '?', '#']).next().is_some_and(|start| start.contains(['&', ':']));
                return is_plain.then(|| reference.trim().to_owned());
            }
            Err(_) => return None,
        };
        self.bytes += url.as_str().len();
        let is_address = !matches!(url.scheme(), "javascript" | "vbscript" | "data" | "blob" | "about");
        (is_address && url.as_str().len() <= MAX_URL_BYTES).then(|| url.into())
    }
}

fn language(element: &Element) -> Option<&str> {
    // Outside code, `lang-en` is a human language.
    let prefixes: &[&str] = match element.tag() {
        "pre" | "code" => &["language-", "lang-", "highlight-"],
        "div" if element.classes().any(|class| class.starts_with("highlight")) => {
            &["language-", "highlight-source-", "highlight-"]
        }
        _ => return None,
    };
    let name = element.classes().find_map(|class| prefixes.iter().find_map(|prefix| class.strip_prefix(prefix)))?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-#._".contains(&byte));
    (is_plain && name.len() <= 32).then_some(name)
}
