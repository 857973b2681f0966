//! Rewrites what only the markup makes readable: exponents, indices, ruby, mathematics and signatures.

use html5ever::local_name;

use super::element::{Element, Node};
use super::{mathml, tex};
use seine_html::dom::{ArenaNode, Raised, tags};

const LOWERED_DIGITS: [char; 10] = ['₀', '₁', '₂', '₃', '₄', '₅', '₆', '₇', '₈', '₉'];

/// The TeX of an element that holds mathematics, between dollar signs.
pub fn math_of(nodes: &[ArenaNode], id: usize) -> Option<String> {
    let node = &nodes[id];
    let own_text = || node.children.iter().map(|&child| &*nodes[child].text).collect::<String>();
    let has_class = |wanted: &[&str]| {
        let classes = node.attributes.iter().find(|attribute| attribute.name.local == local_name!("class"));
        classes.is_some_and(|classes| classes.value.split_ascii_whitespace().any(|class| wanted.contains(&class)))
    };
    let (tex, is_displayed) = match node.tag() {
        "math" => (mathml::to_tex(nodes, id), node.attribute("display") == Some("block")),
        "script" => (own_text(), node.attribute("type")?.strip_prefix("math/tex")?.contains("display")),
        "img" if has_class(&["math", "latex", "tex"]) => (node.attribute("alt")?.to_owned(), false),
        "span" | "div" if node.children.len() == 1 && has_class(&["math", "arithmatex"]) => {
            let text = own_text();
            let between = |start, end| text.trim().strip_prefix(start)?.strip_suffix(end).map(str::to_owned);
            between("\\(", "\\)").map(|tex| (tex, false)).or_else(|| Some((between("\\[", "\\]")?, true)))?
        }
        _ => return None,
    };
    let dollars = if is_displayed { "$$" } else { "$" };
    let tex = tex::on_one_line(&tex);
    (!tex.is_empty()).then(|| format!("{dollars}{tex}{dollars}"))
}

pub fn rewrite(parent: &mut Element) {
    if tags::is_preformatted(parent.tag()) {
        // A book of Rust hides these lines of its examples.
        parent.remove(&|line| line.has_class("boring"));
    }
    for index in 0..parent.children.len() {
        let (before, rest) = parent.children.split_at_mut(index);
        let [Node::Element(element), after @ ..] = rest else { continue };
        rewrite(element);
        let text = match element.tag() {
            "sup" => numerator(element, before.last(), after).or_else(|| raised(element, before.last(), after.first())),
            "sub" => lowered(element, after.first()),
            "rt" => Some(format!("({})", element.text().trim())),
            "img" if element.classes().any(|class| class.contains("math-fallback")) => Some(String::new()),
            _ if is_signature(element) => {
                make_code(element);
                None
            }
            _ => None,
        };
        if let Some(text) = text {
            rest[0] = Node::text(text);
        }
    }
}

/// For a fraction such as `1<sup>1</sup>/<sub>2</sub>`, whose denominator it also puts on the line.
fn numerator(sup: &Element, before: Option<&Node>, after: &mut [Node]) -> Option<String> {
    let [Node::Text(slash), Node::Element(sub), ..] = after else { return None };
    if !matches!(&**slash, "/" | "⁄") || sub.tag() != "sub" {
        return None;
    }
    sub.rename(local_name!("span"));
    let follows_number = text_in(before).ends_with(|letter: char| letter.is_ascii_digit());
    Some(format!("{}{}", if follows_number { " " } else { "" }, sup.text()))
}

fn text_in(node: Option<&Node>) -> &str {
    if let Some(Node::Text(text)) = node { text } else { "" }
}

/// `None` if the element is to stay as it is.
fn raised(sup: &mut Element, before: Option<&Node>, after: Option<&Node>) -> Option<String> {
    let text = sup.short_text();
    match Raised::of(&text, text_in(before)) {
        Raised::Plain => return None,
        Raised::Cents => return Some(format!(".{text}")),
        Raised::Exponent => {}
    }
    // A raised link is the mark of a note.
    if sup.links > 0 {
        sup.children.insert(0, Node::text("["));
        sup.children.push(Node::text("]"));
        return None;
    }
    Some(format!("^{}", grouped(&text, after)))
}

fn lowered(sub: &Element, after: Option<&Node>) -> Option<String> {
    let text = sub.short_text();
    if !text.contains(char::is_alphanumeric) || sub.links > 0 {
        return None;
    }
    let digits: Option<String> = text.chars().map(|digit| Some(LOWERED_DIGITS[digit.to_digit(10)? as usize])).collect();
    Some(digits.unwrap_or_else(|| format!("_{}", grouped(&text, after))))
}

/// Parentheses say where it ends, unless that is plain.
fn grouped(text: &str, after: Option<&Node>) -> String {
    let goes_on = match after {
        Some(Node::Text(after)) => after.starts_with(char::is_alphanumeric),
        Some(Node::Element(after)) => {
            !tags::is_block(after.tag()) && after.short_text().starts_with(char::is_alphanumeric)
        }
        Some(Node::Math(_)) | None => false,
    };
    let is_one_word = text.trim_start_matches(['-', '−']).chars().all(char::is_alphanumeric) || text == "+";
    if is_one_word && !goes_on { text.to_owned() } else { format!("({text})") }
}

/// The heading of a function or a class in a manual.
fn is_signature(element: &Element) -> bool {
    let is_term = || element.has_class("sig") || element.elements().any(|name| name.has_class("descname"));
    (element.tag() == "dt" && is_term()) || (element.is_heading() && element.has_class("code-header"))
}

fn make_code(signature: &mut Element) {
    signature.remove(&|link| link.has_class("headerlink") || link.has_class("viewcode-link"));
    let text = signature.text().split_whitespace().collect::<Vec<_>>().join(" ");
    signature.children = vec![Node::Element(Element::holding(local_name!("code"), vec![Node::text(text)]))];
    signature.measure();
}
