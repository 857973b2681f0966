//! TeX that stands in a page's text, for a script such as MathJax to set. Markdown must not escape it.

use super::element::{Element, Node};
use seine_html::dom::tags;

/// Each takes far more memory as a node than as text.
const MAX_FORMULAS: usize = 20_000;
/// How a formula opens and closes in the page, and what stands around it in the text.
const DELIMITERS: [(&str, &str, &str); 4] =
    [("$$", "$$", "$$"), ("$", "$", "$"), ("\\(", "\\)", "$"), ("\\[", "\\]", "$$")];

pub fn mark_formulas(content: &mut Element) {
    mark_within(content, &mut { MAX_FORMULAS });
}

fn mark_within(parent: &mut Element, room: &mut usize) {
    if tags::is_preformatted(parent.tag()) || tags::is_code(parent.tag()) {
        return;
    }
    parent.elements_mut().for_each(|child| mark_within(child, room));
    let may_have_one =
        |child: &Node| matches!(child, Node::Text(text) if text.bytes().any(|byte| byte == b'$' || byte == b'\\'));
    if !parent.children.iter().any(may_have_one) {
        return;
    }
    for child in std::mem::take(&mut parent.children) {
        let Node::Text(text) = &child else {
            parent.children.push(child);
            continue;
        };
        let mut rest = &**text;
        while *room > 0
            && let Some((before, formula, after)) = split_at_formula(rest)
        {
            parent.children.extend([Node::text(before), Node::Math(formula)]);
            (rest, *room) = (after, *room - 1);
        }
        parent.children.push(Node::text(rest));
    }
}

/// Gives the text before the first formula, the formula between dollar signs, and the text after it.
fn split_at_formula(text: &str) -> Option<(&str, String, &str)> {
    let mut start = 0;
    loop {
        start += text[start..].find(['$', '\\'])?;
        let Some((open, close, dollars)) = DELIMITERS.into_iter().find(|(open, ..)| text[start..].starts_with(open))
        else {
            start += 1;
            continue;
        };
        let (tex, after) = text[start + open.len()..].split_once(close)?;
        if is_formula(tex, open, after) {
            return Some((&text[..start], format!("{dollars}{}{dollars}", on_one_line(tex)), after));
        }
        // A dollar sign that has closed nothing may open the next formula.
        start += open.len() + tex.len();
    }
}

/// Prices and shell variables have dollar signs too.
fn is_formula(tex: &str, open: &str, after: &str) -> bool {
    let has_notation = tex.contains(['\\', '^', '_', '{']);
    if open != "$" {
        return has_notation || tex.contains('=') || (open == "\\(" && tex.split_whitespace().count() == 1);
    }
    has_notation && tex.trim() == tex && !after.starts_with(|letter: char| letter.is_alphanumeric() || letter == '{')
}

/// A comment would take the rest of that line, so comments are left out.
pub fn on_one_line(tex: &str) -> String {
    if !tex.trim().contains('\n') {
        return tex.replace(char::is_control, " ").trim().to_owned();
    }
    let without_comment = |line: &str| {
        let comment = line.match_indices('%').find(|(at, _)| !line[..*at].ends_with('\\'));
        line[..comment.map_or(line.len(), |(at, _)| at)].replace(char::is_control, " ")
    };
    tex.lines().map(without_comment).collect::<Vec<_>>().join(" ").trim().to_owned()
}
