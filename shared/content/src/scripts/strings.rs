//! The string literals of a script, each with the tokens before it. Nothing else of JavaScript's syntax is read.

use std::ops::Range;

/// After these, a `/` starts a regular expression. After any other word it divides.
const WORDS_BEFORE_A_VALUE: [&str; 13] =
    ["return", "typeof", "case", "do", "else", "in", "of", "new", "delete", "void", "throw", "yield", "await"];
/// It stands in `before` for any string, template or regular expression.
const VALUE: &str = "0";

pub struct StringLiteral<'a> {
    /// Without its quotes.
    pub span: Range<usize>,
    /// The words and signs before it, the nearest last.
    pub before: [&'a str; 3],
}

pub struct StringLiterals<'a> {
    script: &'a str,
    at: usize,
    before: [&'a str; 3],
    /// For each `${` that is open, the braces that are open within it.
    substitutions: Vec<u32>,
}

impl<'a> StringLiterals<'a> {
    pub fn new(script: &'a str) -> Self {
        Self { script, at: 0, before: [""; 3], substitutions: Vec::new() }
    }

    fn push(&mut self, token: &'a str) {
        self.before = [self.before[1], self.before[2], token];
    }

    fn peek(&self) -> Option<u8> {
        self.script.as_bytes().get(self.at).copied()
    }

    fn skip_past(&mut self, end: &str) {
        self.at = self.script[self.at..].find(end).map_or(self.script.len(), |found| self.at + found + end.len());
    }

    /// Goes past the first of these bytes that is not escaped, and gives it.
    fn skip_past_unescaped(&mut self, ends: &[u8]) -> Option<u8> {
        loop {
            let byte = self.peek()?;
            self.at += if byte == b'\\' { 2 } else { 1 };
            if ends.contains(&byte) {
                return Some(byte);
            }
        }
    }

    fn expects_a_value(&self) -> bool {
        match self.before[2] {
            ")" | "]" | "}" => false,
            last if last.bytes().any(is_of_a_word) => WORDS_BEFORE_A_VALUE.contains(&last),
            _ => true,
        }
    }

    /// It ends with its line at the latest, so a division that is taken for one costs no more than that.
    fn skip_regular_expression(&mut self) {
        while self.skip_past_unescaped(b"/[\n") == Some(b'[') && self.skip_past_unescaped(b"]\n") == Some(b']') {}
        self.push(VALUE);
    }

    /// Says whether the template has ended. If not, a substitution has begun.
    fn skip_template_text(&mut self) -> bool {
        while self.skip_past_unescaped(b"`$") == Some(b'$') {
            if self.peek() == Some(b'{') {
                self.at += 1;
                self.substitutions.push(0);
                self.push("{");
                return false;
            }
        }
        self.push(VALUE);
        true
    }

    fn count_brace(&mut self, sign: u8) {
        match (sign, self.substitutions.last_mut()) {
            (b'{', Some(open)) => *open += 1,
            (b'}', Some(open)) => *open -= 1,
            _ => {}
        }
    }
}

impl<'a> Iterator for StringLiterals<'a> {
    type Item = StringLiteral<'a>;

    fn next(&mut self) -> Option<StringLiteral<'a>> {
        loop {
            let start = self.at;
            let first = self.peek()?;
            let before = self.before;
            self.at += 1;
            match first {
                b'"' | b'\'' | b'`' => {
                    let is_plain = if first == b'`' {
                        self.skip_template_text()
                    } else {
                        self.push(VALUE);
                        self.skip_past_unescaped(&[first, b'\n']) == Some(first)
                    };
                    let is_closed = self.at > start + 1 && self.script.as_bytes().get(self.at - 1) == Some(&first);
                    if is_plain && is_closed {
                        return Some(StringLiteral { span: start + 1..self.at - 1, before });
                    }
                }
                b'/' if self.peek() == Some(b'/') => self.skip_past("\n"),
                b'/' if self.peek() == Some(b'*') => {
                    self.at += 1;
                    self.skip_past("*/");
                }
                b'/' if self.expects_a_value() => self.skip_regular_expression(),
                b'}' if self.substitutions.last() == Some(&0) => {
                    self.substitutions.pop();
                    self.skip_template_text();
                }
                _ if first.is_ascii_whitespace() => {}
                _ => {
                    while is_of_a_word(first) && self.peek().is_some_and(is_of_a_word) {
                        self.at += 1;
                    }
                    self.count_brace(first);
                    self.push(&self.script[start..self.at]);
                }
            }
        }
    }
}

fn is_of_a_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}
