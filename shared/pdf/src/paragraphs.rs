//! From the lines of a PDF's pages to running text.

use std::collections::HashSet;

const MAX_WORD_BYTES: usize = 100;
const LIGATURES: [(char, &str); 5] = [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];

/// With a blank line between paragraphs, and no other line break.
pub fn of<'a>(pages: impl Iterator<Item = &'a str>) -> String {
    let mut printed =
        pages.collect::<Vec<_>>().join("\n\n").replace(|c: char| c.is_control() && !c.is_whitespace(), "");
    for (ligature, letters) in LIGATURES {
        printed = printed.replace(ligature, letters);
    }
    let is_of_word = |letter: char| letter.is_alphabetic() || letter == '-';
    let compounds: HashSet<&str> =
        printed.split(|letter| !is_of_word(letter)).filter(|word| word.contains('-')).collect();

    let mut text = String::new();
    let mut separator = "";
    for line in printed.lines() {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.is_empty() {
            separator = if text.is_empty() { "" } else { "\n\n" };
            continue;
        }
        let end = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_WORD_BYTES))..];
        let last_word = end.rsplit(|letter| !is_of_word(letter)).next().unwrap_or_default();
        if separator == " " && last_word.len() > 2 && last_word.ends_with('-') && line.starts_with(char::is_lowercase) {
            // The hyphen belongs to the word if the word has it elsewhere too.
            let rest = line.split(|letter| !is_of_word(letter)).next().unwrap_or_default();
            if !compounds.contains(format!("{last_word}{rest}").as_str()) {
                text.pop();
            }
            separator = "";
        }
        text.extend([separator, &line]);
        separator = " ";
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_become_paragraphs() {
        let pages = ["\n\nA  ﬁrst para-\ngraph, well-\nknown.\n \nA well-known\0 one -\nor not.", "Next page"];
        let expected = "A first paragraph, well-known.\n\nA well-known one - or not.\n\nNext page";
        assert_eq!(super::of(pages.into_iter()), expected);
    }
}
