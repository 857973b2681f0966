//! The running text of one block, with its whitespace collapsed.

use std::mem::take;
use std::rc::Rc;

#[derive(Clone, Default, PartialEq)]
pub struct Style {
    pub link: Option<Rc<str>>,
    pub strong: bool,
    pub emphasis: bool,
    pub code: bool,
    pub deleted: bool,
    /// It is TeX between dollar signs, which Markdown must not escape.
    pub math: bool,
}

pub struct Span {
    /// For an image, its description. A newline is a line break.
    pub text: String,
    pub image: Option<String>,
    pub style: Style,
}

#[derive(Default)]
pub struct Line {
    pub spans: Vec<Span>,
    /// Held back until more follows, so that no block or style starts or ends with whitespace.
    gap: Option<&'static str>,
    /// Some of the gap is outside code, so code on both sides is two pieces.
    gap_parts_code: bool,
    follows_bullet: bool,
}

impl Line {
    pub fn add_text(&mut self, text: &str, style: &Style) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.add_space();
                self.gap_parts_code |= !style.code;
            }
            if !word.trim_matches(is_invisible).is_empty() {
                self.close_gap(style);
                for part in word.split(is_invisible) {
                    self.append(part, style);
                }
            }
        }
    }

    pub fn add_image(&mut self, url: String, description: &str, style: &Style) {
        let style = Style { code: false, ..style.clone() };
        self.close_gap(&style);
        let text = description.split_whitespace().collect::<Vec<_>>().join(" ");
        self.spans.push(Span { text, image: Some(url), style });
    }

    pub fn add_math(&mut self, tex: &str, style: &Style) {
        let style = Style { math: true, ..style.clone() };
        self.close_gap(&style);
        self.append(&tex.split_whitespace().collect::<Vec<_>>().join(" "), &style);
    }

    /// The item's text stays on its line, although it may begin with a block.
    pub fn add_bullet(&mut self) {
        self.add_text("- ", &Style::default());
        self.follows_bullet = true;
    }

    pub fn add_space(&mut self) {
        self.gap.get_or_insert(" ");
    }

    pub fn add_break(&mut self) {
        self.gap = Some(if self.follows_bullet { " " } else { "\n" });
    }

    pub fn ends_with_break(&self) -> bool {
        self.gap == Some("\n")
    }

    fn close_gap(&mut self, next: &Style) {
        let parts_code = take(&mut self.gap_parts_code);
        self.follows_bullet = false;
        let Some(gap) = self.gap.take() else { return };
        let Some(Span { style: last, .. }) = self.spans.last() else { return };
        // Markers nest: emphasis inside strong text, both inside a link, and that inside deleted text.
        let deleted = last.deleted && next.deleted;
        if last.link != next.link || last.deleted != next.deleted {
            return self.append(gap, &Style { deleted, ..Style::default() });
        }
        let shared = Style {
            link: next.link.clone(),
            strong: last.strong && next.strong,
            emphasis: last.emphasis && next.emphasis && last.strong == next.strong,
            code: last == next && next.code && gap == " " && !parts_code,
            deleted,
            math: false,
        };
        self.append(gap, &shared);
    }

    fn append(&mut self, text: &str, style: &Style) {
        if let Some(last) = self.spans.last_mut()
            && last.image.is_none()
            && last.style == *style
        {
            last.text.push_str(text);
        } else if !text.is_empty() {
            self.spans.push(Span { text: text.to_owned(), image: None, style: style.clone() });
        }
    }
}

fn is_invisible(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{ad}' | '\u{200b}' | '\u{feff}')
}
