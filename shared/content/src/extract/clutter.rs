//! Removes what the markup itself calls navigation, banners, comments and the like.

use super::tags;
use super::tree::{Element, Node};

const ROLES: &str =
    "navigation banner contentinfo complementary search dialog alertdialog menu menubar toolbar tooltip";
/// Links and labels that sit in running text.
const CONTROLS: [&str; 6] = ["headerlink", "hash-link", "mw-editsection", "mw-jump-link", "skip-link", "linenos"];
/// More text than a headline, a byline and a summary have.
const ARTICLE_SIZE: usize = 500;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Suspicion {
    None,
    /// The name may be that of a wrapper, such as `has-sidebar`.
    Weak,
    Strong,
}

#[derive(Clone, Copy)]
struct Place {
    page_prose: usize,
    in_article: bool,
    outside_main: bool,
    /// In code and data, a class such as `comment` describes content.
    literal: bool,
}

pub fn remove(page: &mut Element) {
    prune(page, Place { page_prose: page.prose, in_article: false, outside_main: page.has_main, literal: false });
}

fn prune(parent: &mut Element, mut place: Place) {
    place.in_article |= parent.is_main() || matches!(parent.tag(), "article" | "section");
    place.outside_main &= !parent.is_main();
    place.literal |= tags::is_preformatted(parent.tag()) || tags::is_code(parent.tag()) || has_column_heads(parent);
    let in_heading = tags::heading_level(parent.tag()).is_some();
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        // An accordion's heading is a button.
        if is_control(element) && !(in_heading && element.tag() == "button") || is_clutter(element, place) {
            return false;
        }
        prune(element, place);
        true
    });
    parent.measure();
}

fn has_column_heads(element: &Element) -> bool {
    element.tag() == "table"
        && element.elements().flat_map(Element::elements).flat_map(Element::elements).any(|cell| cell.tag() == "th")
}

fn is_control(element: &Element) -> bool {
    element.tag() == "button" || is_permalink(element) || element.classes().any(|class| CONTROLS.contains(&class))
}

fn is_permalink(element: &Element) -> bool {
    element.size <= 4
        && element.attribute("href").is_some_and(|href| href.contains('#'))
        && matches!(element.text().trim(), "¶" | "#" | "§" | "🔗")
}

fn is_clutter(element: &Element, place: Place) -> bool {
    if element.has_main || place.literal || matches!(element.tag(), "html" | "body") {
        return false;
    }
    let is_bulk = !place.outside_main && 2 * element.prose > place.page_prose;
    let is_article = element.has_h1 && element.prose > ARTICLE_SIZE;
    match suspicion(element, place) {
        Suspicion::None => false,
        Suspicion::Weak => !(is_bulk || is_article || element.has_h1 && place.in_article),
        Suspicion::Strong => !(is_bulk && is_article),
    }
}

fn suspicion(element: &Element, place: Place) -> Suspicion {
    if ROLES.split(' ').any(|role| role == element.role()) {
        return Suspicion::Strong;
    }
    match element.tag() {
        "aside" if is_note(element) => return Suspicion::None,
        "nav" | "aside" | "footer" | "dialog" => return Suspicion::Strong,
        "header" if !place.in_article => return Suspicion::Strong,
        "form" => return Suspicion::Weak,
        // These are named after their subject, which may be cookies.
        "article" if element.has_h1 => return Suspicion::None,
        "dl" | "dt" | "dd" => return Suspicion::None,
        tag if tags::heading_level(tag).is_some() => return Suspicion::None,
        tag if !tags::is_block(tag) && !tag.contains('-') => return Suspicion::None,
        _ => {}
    }
    let id = element.attribute("id").filter(|id| !is_section_anchor(element, id));
    let mut worst = Suspicion::None;
    for name in element.classes().chain(id) {
        match judge_name(name, place.in_article) {
            Suspicion::Strong => return Suspicion::Strong,
            Suspicion::Weak => worst = Suspicion::Weak,
            Suspicion::None => {}
        }
    }
    worst
}

fn is_note(aside: &Element) -> bool {
    let kinds = ["note", "admonition", "callout", "topic", "citation", "warning"];
    aside.classes().chain([aside.role()]).any(|name| kinds.iter().any(|kind| name.contains(kind)))
}

/// Manuals make a section's id from its heading, and link to it from there.
fn is_section_anchor(element: &Element, id: &str) -> bool {
    let links_here = |link: &Element| link.attribute("href").and_then(|href| href.strip_prefix('#')) == Some(id);
    let mut headings = element.elements().filter(|child| tags::heading_level(child.tag()).is_some());
    element.classes().any(|class| class == "section")
        || headings.any(|heading| heading.elements().any(|link| links_here(link) || is_permalink(link)))
}

fn judge_name(name: &str, in_article: bool) -> Suspicion {
    let words = words(name);
    if matches!(words.as_str(), "sidebar" | "footer" | "nav" | "navbar" | "menu") {
        return Suspicion::Strong;
    }
    let mut worst = Suspicion::None;
    for word in words.split(' ') {
        match word {
            // What follows describes the state or the subject of the element.
            "has" | "with" | "no" | "tag" | "category" => break,
            "comments" | "comment" | "commentlist" | "disqus" | "cookie" | "cookies" | "consent" | "gdpr" => {
                return Suspicion::Strong;
            }
            "header" | "masthead" | "banner" if !in_article => worst = Suspicion::Weak,
            "nav" | "navbar" | "navigation" | "navbox" | "menu" | "breadcrumb" | "breadcrumbs" | "pagination"
            | "pager" | "toolbar" | "sidebar" | "rail" | "footer" | "printfooter" | "catlinks" | "noprint"
            | "share" | "sharing" | "social" | "related" | "recommended" | "recommendations" | "trending"
            | "popular" | "newsletter" | "subscribe" | "signup" | "login" | "promo" | "ad" | "ads" | "advert"
            | "advertisement" | "sponsored" | "modal" | "popup" | "tags" | "skip" | "relatedposts" => {
                worst = Suspicion::Weak
            }
            _ => {}
        }
    }
    worst
}

/// `siteNav_2` gives `site nav 2`.
fn words(name: &str) -> String {
    let mut words = String::with_capacity(name.len());
    let mut after_lowercase = false;
    for letter in name.chars() {
        if after_lowercase && letter.is_ascii_uppercase() {
            words.push(' ');
        }
        words.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        after_lowercase = letter.is_ascii_lowercase();
    }
    words
}
