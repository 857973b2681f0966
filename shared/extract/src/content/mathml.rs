//! MathML as TeX.

use seine_html::dom::ArenaNode;

const MAX_DEPTH: usize = 64;

/// The TeX that the formula was made from, if the page has it, and else our own.
pub fn to_tex(nodes: &[ArenaNode], math: usize) -> String {
    let is_source =
        |id: &usize| nodes[*id].attribute("encoding").is_some_and(|name| name.to_lowercase().contains("tex"));
    let grandchildren = nodes[math].children.iter().flat_map(|&child| &nodes[child].children);
    match (grandchildren.copied().find(is_source), nodes[math].attribute("alttext")) {
        (Some(source), _) => nodes[source].children.iter().map(|&text| &*nodes[text].text).collect(),
        (None, Some(source)) if source.contains(['\\', '^', '_']) => source.to_owned(),
        _ => convert(nodes, math, 0),
    }
}

fn convert(nodes: &[ArenaNode], id: usize, depth: usize) -> String {
    let node = &nodes[id];
    if !node.is_element() || depth == MAX_DEPTH {
        return node.text.trim().to_owned();
    }
    let is_content = |child: &&usize| nodes[**child].is_element() || !nodes[**child].text.trim().is_empty();
    let parts: Vec<String> =
        node.children.iter().filter(is_content).map(|&part| convert(nodes, part, depth + 1)).collect();
    match (node.tag(), parts.as_slice()) {
        ("annotation" | "annotation-xml" | "mphantom", _) => String::new(),
        ("mfrac", [above, below]) if node.attribute("linethickness").is_some_and(|width| width.starts_with('0')) => {
            format!("{{{above} \\atop {below}}}")
        }
        ("mmultiscripts", [base, scripts @ ..]) => {
            let position = node.children.iter().filter(is_content).position(|&part| nodes[part].tag() == "mprescripts");
            let (after, before) = scripts.split_at(position.map_or(scripts.len(), |at| at.saturating_sub(1)));
            format!("{}{}{}", scripts_of(before.get(1..).unwrap_or_default()), group(base), scripts_of(after))
        }
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("msup", [base, power]) => format!("{}^{}", group(base), group(power)),
        ("msub" | "munder", [base, index]) => format!("{}_{}", group(base), group(index)),
        ("mover", [base, above]) => format!("\\overset{{{above}}}{{{base}}}"),
        ("msubsup" | "munderover", [base, index, power]) => {
            format!("{}_{}^{}", group(base), group(index), group(power))
        }
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        ("mroot", [base, degree]) => format!("\\sqrt[{degree}]{{{base}}}"),
        ("mfenced", _) => {
            let (open, close) = (node.attribute("open").unwrap_or("("), node.attribute("close").unwrap_or(")"));
            format!("{open}{}{close}", parts.join(", "))
        }
        ("mtable", _) => format!("\\begin{{matrix}} {} \\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr", _) => parts.join(" & "),
        ("mspace", _) => " ".to_owned(),
        ("mtext", _) => format!("\\text{{{}}}", escape(&parts.concat())),
        ("mi", [name]) if name.chars().count() > 1 => format!("\\mathrm{{{}}}", escape(name)),
        ("mi" | "mn" | "mo" | "ms", _) => escape(&parts.concat()),
        _ => parts.concat(),
    }
}

/// They come in pairs of an index and a power.
fn scripts_of(parts: &[String]) -> String {
    parts.as_chunks().0.iter().map(|[index, power]| format!("{{}}_{}^{}", group(index), group(power))).collect()
}

fn group(tex: &str) -> String {
    if tex.chars().count() == 1 { tex.to_owned() } else { format!("{{{tex}}}") }
}

/// It also leaves out the invisible operators, such as that of multiplication.
fn escape(text: &str) -> String {
    let mut tex = String::new();
    for letter in text.chars().filter(|letter| !('\u{2061}'..='\u{2064}').contains(letter)) {
        if "{}$%#&_".contains(letter) {
            tex.push('\\');
        }
        tex.push(letter);
    }
    tex
}
