//! Escapes text only where Markdown would read it as markup.

/// Appends running text. What follows it is unknown, so its end is treated with caution.
pub fn text(out: &mut String, text: &str, in_link: bool) {
    for (at, letter) in text.char_indices() {
        let rest = &text[at + letter.len_utf8()..];
        let before = text[..at].chars().next_back();
        let after = rest.chars().next();
        let is_spaced = before == Some(' ') && after == Some(' ');
        let is_in_word = before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric);
        let is_markup = match letter {
            '`' => true,
            '*' => !is_spaced,
            '~' => !is_spaced && (before.is_some_and(|last| last != ' ') || !after.is_some_and(char::is_alphanumeric)),
            '_' => !is_spaced && !is_in_word,
            '\\' => after.is_none_or(|next| next.is_ascii_punctuation() || next == '\n'),
            '[' | ']' => in_link,
            '(' => !in_link && out.ends_with(']'),
            '<' => after.is_none_or(|next| next.is_ascii_alphabetic() || matches!(next, '/' | '!' | '?')),
            '&' => rest.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '#').starts_with(';'),
            _ => false,
        };
        if is_markup || letter == '\n' {
            out.push('\\');
        }
        out.push(letter);
    }
}

/// TeX ignores spaces, so they can keep a reader that knows no TeX from finding a tag or a link in it.
pub fn math(tex: &str) -> String {
    tex.replace('<', "< ").replace("<  ", "< ").replace("](", "] (").replace('`', "'")
}

/// Keeps a finished line of a paragraph from starting another kind of block.
pub fn line_start(line: &str) -> String {
    let ends_marker = |rest: &str| rest.is_empty() || rest.starts_with(' ');
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let is_markup = match line.as_bytes().first() {
        Some(b'0'..=b'9') => digits <= 9 && line[digits..].strip_prefix(['.', ')']).is_some_and(ends_marker),
        Some(b'>') => true,
        Some(b'#') => ends_marker(line.trim_start_matches('#')),
        Some(b'+' | b'-') if ends_marker(&line[1..]) => true,
        Some(b'-' | b'=' | b'|' | b':') => line.bytes().all(|byte| b"-=|: ".contains(&byte)),
        // A link reference definition.
        Some(b'[') => {
            line.split_once(']').is_some_and(|(label, rest)| rest.starts_with(':') && !label.contains(['`', '\\']))
        }
        _ => false,
    };
    if is_markup { format!("{}\\{}", &line[..digits], &line[digits..]) } else { line.to_owned() }
}

/// Keeps the `#` that ends a heading's text from being read as its closing marker.
pub fn heading_end(mut heading: String) -> String {
    let kept = heading.trim_end_matches('#');
    if kept.len() < heading.len() && (kept.is_empty() || kept.ends_with(' ')) {
        heading.insert(kept.len(), '\\');
    }
    heading
}

/// A link's URL. Its parentheses need no escape if they are balanced, and at most three deep.
pub fn destination(url: &str) -> String {
    let url = url
        .replace(char::is_control, "")
        .replace('\\', "%5C")
        .replace(' ', "%20")
        .replace('`', "%60")
        .replace('<', "%3C");
    let depth = url.bytes().try_fold(0u8, |depth, byte| match byte {
        b'(' => (depth < 3).then_some(depth + 1),
        b')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    if depth == Some(0) { url } else { url.replace('(', "\\(").replace(')', "\\)") }
}

/// A run of backticks that is longer than any in the code.
pub fn fence(code: &str, shortest: usize) -> String {
    let longest = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}
