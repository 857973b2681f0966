//! Keeps a thread's posts, each under its author and its time, and leaves out what a forum shows around them.

use std::collections::{BTreeMap, HashSet};

use html5ever::local_name;

use super::element::{Element, Node};
use super::marks::Mark;
use seine_html::dom::tags;

const MAX_NAME_SIZE: usize = 30;
/// Shorter texts are the same by chance.
const LEAST_QUOTED_BYTES: usize = 20;
/// A short quote says which words a reply is to.
const MAX_KEPT_QUOTE_SIZE: usize = 120;
/// What the class or the address of a link to a member has in it.
const NAME_SIGNS: [&str; 6] = ["uthor", "user", "User", "member", "profile", "creator"];

/// Elements with the same tag and first class are taken to be made from one template.
type Template<'a> = (&'a str, &'a str);

#[derive(Default)]
struct Totals {
    count: usize,
    sentences: usize,
    size: usize,
}

pub fn keep_posts(thread: &mut Element) {
    let mut totals = BTreeMap::new();
    add_totals(thread, &mut Vec::new(), &mut totals);
    // The posts' bodies have most of the sentences, and little else.
    let fit = |totals: &Totals| 1000 * totals.sentences / (thread.sentences + totals.size).max(1);
    let best = totals.iter().filter(|(_, totals)| totals.count > 1).max_by_key(|(_, totals)| fit(totals));
    let Some(((tag, class), _)) = best.filter(|(_, totals)| 2 * totals.sentences > thread.sentences) else { return };
    let (tag, class) = (tag.to_string(), class.to_string());
    let is_body = |element: &Element| template_of(element) == Some((&tag, &class));
    keep_around_bodies(thread, &is_body, true);
    remove_repeated_quotes(thread, &is_body, &mut HashSet::new());
}

fn template_of(element: &Element) -> Option<Template<'_>> {
    if !tags::is_block(element.tag()) || tags::is_prose(element.tag()) && element.tag() != "blockquote" {
        return None;
    }
    let numbered_id = || Some(element.attribute("id")?.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    Some((element.tag(), element.classes().next().or_else(numbered_id)?))
}

/// An element within another of its template is not counted again.
fn add_totals<'a>(parent: &'a Element, outer: &mut Vec<Template<'a>>, totals: &mut BTreeMap<Template<'a>, Totals>) {
    for element in parent.elements().filter(|element| element.size > 0) {
        let template = template_of(element).filter(|template| !outer.contains(template));
        if let Some(template) = template {
            let totals = totals.entry(template).or_default();
            totals.count += 1;
            totals.sentences += element.sentences;
            totals.size += element.size;
            outer.push(template);
        }
        add_totals(element, outer, totals);
        if template.is_some() {
            outer.pop();
        }
    }
}

/// Gives whether the parent holds a post's body. `is_at_start` says that none comes before the parent.
fn keep_around_bodies(parent: &mut Element, is_body: &dyn Fn(&Element) -> bool, is_at_start: bool) -> bool {
    let mut bodies = Vec::new();
    for (index, child) in parent.children.iter_mut().enumerate() {
        let Node::Element(element) = child else { continue };
        if is_body(element) || keep_around_bodies(element, is_body, is_at_start && bodies.is_empty()) {
            bodies.push(index);
        }
    }
    let (Some(&first), Some(&last)) = (bodies.first(), bodies.last()) else { return false };
    for (index, child) in std::mem::take(&mut parent.children).into_iter().enumerate() {
        let Node::Element(element) = child else { continue };
        // The question may be made from another template than the answers.
        let is_question = is_at_start && index < first && (element.has_h1 || 3 * element.sentences > element.size);
        let is_text = 10 * element.sentences > 7 * element.size && (index < last || is_named_a_post(&element));
        if bodies.binary_search(&index).is_ok()
            || is_question
            || is_text
            || has_named_body(&element)
            || has_comments(&element)
        {
            parent.children.push(Node::Element(element));
        } else if index < last {
            parent.children.extend(byline_in(&element));
        }
    }
    parent.measure();
    true
}

fn is_named_a_post(element: &Element) -> bool {
    element.marks.all().has_any(&[Mark::Post, Mark::Comments])
}

/// The short remarks below a question or an answer.
fn has_comments(element: &Element) -> bool {
    let is_comment = |item: &Element| item.tag() == "li" && item.has_class("comment") && item.prose > 0;
    element.find(&is_comment).is_some()
}

fn has_named_body(element: &Element) -> bool {
    let is_named_body = |inner: &Element| inner.marks.all().has(Mark::Body) && inner.prose > 0;
    element.is_or_has(&is_named_body)
}

/// The first name and the first time in what stands before a post.
fn byline_in(header: &Element) -> Option<Node> {
    let is_short = |element: &Element| (1..=MAX_NAME_SIZE).contains(&element.size);
    let is_time = |element: &Element| is_short(element) && element.tag() == "time";
    let is_name = |element: &Element| {
        let mut values = ["class", "itemprop", "href"].into_iter().filter_map(|name| element.attribute(name));
        let mut is_named_so = || values.any(|value| NAME_SIGNS.iter().any(|sign| value.contains(sign)));
        is_short(element) && element.size > 1 && is_named_so() && element.find(&is_time).is_none()
    };
    let first = |test: &dyn Fn(&Element) -> bool| {
        if test(header) { Some(header.short_text()) } else { header.find(test).map(Element::short_text) }
    };
    let parts: Vec<String> = [first(&is_name), first(&is_time)].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| Node::Element(Element::holding(local_name!("p"), vec![Node::text(parts.join(", "))])))
}

/// A reply often quotes a whole post that stands above it.
fn remove_repeated_quotes(parent: &mut Element, is_body: &dyn Fn(&Element) -> bool, seen: &mut HashSet<String>) {
    parent.children.retain_mut(|child| {
        match child {
            Node::Text(text) if text.len() >= LEAST_QUOTED_BYTES => _ = seen.insert(text.trim().to_owned()),
            Node::Element(element) => {
                let is_quote = (element.tag() == "blockquote" || element.has_class("quote")) && !is_body(element);
                if is_quote
                    && element.size > MAX_KEPT_QUOTE_SIZE
                    && 10 * repeated_size(element, seen) > 6 * element.size
                {
                    return false;
                }
                remove_repeated_quotes(element, is_body, seen);
            }
            Node::Text(_) | Node::Math(_) => {}
        }
        true
    });
    parent.measure();
}

fn repeated_size(quote: &Element, seen: &HashSet<String>) -> usize {
    let size_of = |child: &Node| match child {
        Node::Text(text) if seen.contains(text.trim()) => child.size(),
        Node::Element(element) => repeated_size(element, seen),
        _ => 0,
    };
    quote.children.iter().map(size_of).sum()
}
