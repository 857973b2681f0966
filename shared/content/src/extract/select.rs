//! Chooses the part of a page that is its main content.

use super::tree::{Element, Node, size_of_text};
use super::{clutter, table, tags};

/// With less prose than this, an element is no reason to leave out its neighbours.
const MIN_PROSE: usize = 200;

pub fn main_content(mut page: Element) -> Element {
    // Taken first, because it may be in a header that is removed.
    let first_h1 = h1(&page).cloned();
    clutter::remove(&mut page);

    let mut path = vec![&page];
    let mut root = &page;
    while let Some(child) = towards_main(root).or_else(|| dominant_child(root)) {
        path.push(child);
        root = child;
    }
    let own_h1 = h1(root);
    let is_outside = |found: &&Element| own_h1.is_none_or(|own| !std::ptr::eq(own, *found));
    let outer_h1 = path.into_iter().rev().filter_map(h1).find(is_outside).cloned();
    let title = match own_h1 {
        None => outer_h1.or(first_h1),
        // Far down, an h1 heads a section or a box, not the page.
        Some(_) if prose_before_h1(root) > MIN_PROSE => outer_h1,
        Some(_) => None,
    };

    let mut content = root.clone();
    if 4 * content.prose > 3 * content.size && content.prose > MIN_PROSE {
        remove_link_boxes(&mut content);
    }
    content.children.splice(..0, title.map(Node::Element));
    content
}

fn h1(element: &Element) -> Option<&Element> {
    // One that is only a link is more often the site's name.
    find_h1(element, 1).or_else(|| find_h1(element, 0))
}

fn find_h1(parent: &Element, least_prose: usize) -> Option<&Element> {
    for child in parent.elements().filter(|child| child.has_h1) {
        if child.tag() == "h1" && child.prose >= least_prose {
            return Some(child);
        }
        if let Some(found) = find_h1(child, least_prose) {
            return Some(found);
        }
    }
    None
}

fn prose_before_h1(parent: &Element) -> usize {
    let before: usize = parent.elements().take_while(|child| !child.has_h1).map(|child| child.prose).sum();
    before + parent.elements().find(|child| child.has_h1).map_or(0, prose_before_h1)
}

fn towards_main(parent: &Element) -> Option<&Element> {
    let mut mains = parent.elements().filter(|child| child.has_main);
    let main = mains.next()?;
    // Some pages use `main` for a small strip, and have their content elsewhere.
    let is_plausible = main.has_h1 || 5 * main.size >= parent.prose || parent.prose < MIN_PROSE;
    (mains.next().is_none() && is_plausible && !parent.is_main()).then_some(main)
}

/// The child with nearly all of the prose, unless the text goes on beside it.
fn dominant_child(parent: &Element) -> Option<&Element> {
    let best = parent.elements().max_by_key(|child| child.prose)?;
    if best.prose < MIN_PROSE || tags::is_prose(best.tag()) || tags::is_code(best.tag()) || table::is_data(best) {
        return None;
    }
    if best.size == parent.size {
        return (parent.tag() != "article").then_some(best);
    }
    let is_titled_article = best.tag() == "article" && best.has_h1;
    let least_percent = if is_titled_article { 60 } else { 80 };
    if 100 * best.prose < least_percent * parent.prose || 4 * best.size < parent.size {
        return None;
    }
    let is_whole = parent.has_h1 && !best.has_h1 && (parent.is_main() || parent.tag() == "article");
    let goes_on = parent.children.iter().any(|child| match child {
        Node::Text(text) => size_of_text(text) > 20,
        Node::Element(sibling) => !std::ptr::eq(sibling, best) && continues(sibling, best),
    });
    (!is_whole && !goes_on).then_some(best)
}

fn continues(sibling: &Element, best: &Element) -> bool {
    if sibling.prose == 0 {
        return false;
    }
    let is_twin = sibling.tag() == best.tag()
        && sibling.attribute("class") == best.attribute("class")
        && (sibling.attribute("class").is_some() || matches!(best.tag(), "section" | "article"));
    is_twin || (2 * sibling.prose > sibling.size && (tags::is_prose(sibling.tag()) || table::is_data(sibling)))
}

/// Removes boxes of teasers and menus that no name gave away. A list that stands in the text itself stays.
fn remove_link_boxes(parent: &mut Element) {
    if tags::is_prose(parent.tag()) || table::is_data(parent) {
        return;
    }
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        if element.classes().any(|class| class.starts_with("toc") || class == "admonition") {
            return true;
        }
        if element.tag() == "div" && !element.has_h1 && 5 * element.prose < element.size && links(element) >= 3 {
            return false;
        }
        remove_link_boxes(element);
        true
    });
}

fn links(element: &Element) -> usize {
    usize::from(element.tag() == "a") + element.elements().map(links).sum::<usize>()
}
