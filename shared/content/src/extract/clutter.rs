//! Removes what the markup itself calls navigation, banners, comments and the like.

use super::tags;
use super::tree::{Element, Node};

const ROLES: &str =
    "navigation banner contentinfo complementary search dialog alertdialog menu menubar toolbar tooltip";
/// Links and labels that sit in running text.
const CONTROLS: [&str; 6] = ["headerlink", "hash-link", "mw-editsection", "mw-jump-link", "skip-link", "linenos"];
/// More text than a headline, a byline and a summary have.
const ARTICLE_SIZE: usize = 500;
/// Elements within elements each have their text read, so a huge one is not looked at.
const PERMALINK_EXTENT: usize = 256;

/// How clearly an element's tag, role and names mark it as clutter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum ClutterSignal {
    None,
    /// The name may be that of a wrapper, such as `has-sidebar`.
    Weak,
    Strong,
}

/// What an element is within.
#[derive(Clone, Copy)]
struct Surroundings {
    page_prose: usize,
    in_article: bool,
    outside_main: bool,
    /// In code and data, a class such as `comment` describes content.
    in_code_or_data: bool,
}

pub fn remove(page: &mut Element) {
    prune(
        page,
        Surroundings { page_prose: page.prose, in_article: false, outside_main: page.has_main, in_code_or_data: false },
    );
}

fn prune(parent: &mut Element, mut surroundings: Surroundings) {
    surroundings.in_article |= parent.is_main() || matches!(parent.tag(), "article" | "section");
    surroundings.outside_main &= !parent.is_main();
    surroundings.in_code_or_data |=
        tags::is_preformatted(parent.tag()) || tags::is_code(parent.tag()) || has_column_heads(parent);
    let in_heading = tags::heading_level(parent.tag()).is_some();
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        // An accordion's heading is a button.
        let is_heading_button = in_heading && element.tag() == "button";
        if (is_control(element) && !is_heading_button) || is_clutter(element, surroundings) {
            return false;
        }
        prune(element, surroundings);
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
        && element.extent <= PERMALINK_EXTENT
        && element.attribute("href").is_some_and(|href| href.contains('#'))
        && matches!(element.text().trim(), "¶" | "#" | "§" | "🔗")
}

fn is_clutter(element: &Element, surroundings: Surroundings) -> bool {
    if element.has_main || surroundings.in_code_or_data || matches!(element.tag(), "html" | "body") {
        return false;
    }
    let has_most_prose = !surroundings.outside_main && 2 * element.prose > surroundings.page_prose;
    let is_article = element.has_h1 && element.prose > ARTICLE_SIZE;
    match clutter_signal(element, surroundings) {
        ClutterSignal::None => false,
        ClutterSignal::Weak => !(has_most_prose || is_article || (element.has_h1 && surroundings.in_article)),
        ClutterSignal::Strong => !(has_most_prose && is_article),
    }
}

fn clutter_signal(element: &Element, surroundings: Surroundings) -> ClutterSignal {
    if ROLES.split(' ').any(|role| role == element.role()) {
        return ClutterSignal::Strong;
    }
    match element.tag() {
        "aside" if is_note(element) => return ClutterSignal::None,
        "nav" | "aside" | "footer" | "dialog" => return ClutterSignal::Strong,
        "header" if !surroundings.in_article => return ClutterSignal::Strong,
        "form" => return ClutterSignal::Weak,
        // These are named after their subject, which may be cookies.
        "article" if element.has_h1 => return ClutterSignal::None,
        "dl" | "dt" | "dd" => return ClutterSignal::None,
        tag if tags::heading_level(tag).is_some() => return ClutterSignal::None,
        tag if !tags::is_block(tag) && !tag.contains('-') => return ClutterSignal::None,
        _ => {}
    }
    let id = element.attribute("id").filter(|id| !is_section_anchor(element, id));
    let mut strongest = ClutterSignal::None;
    for name in element.classes().chain(id) {
        match signal_of_name(name, surroundings.in_article) {
            ClutterSignal::Strong => return ClutterSignal::Strong,
            ClutterSignal::Weak => strongest = ClutterSignal::Weak,
            ClutterSignal::None => {}
        }
    }
    strongest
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

fn signal_of_name(name: &str, in_article: bool) -> ClutterSignal {
    let words = words(name);
    if matches!(words.as_str(), "sidebar" | "footer" | "nav" | "navbar" | "menu") {
        return ClutterSignal::Strong;
    }
    let mut strongest = ClutterSignal::None;
    for word in words.split(' ') {
        match word {
            // What follows describes the state or the subject of the element.
            "has" | "with" | "no" | "tag" | "category" => break,
            "comments" | "comment" | "commentlist" | "disqus" | "cookie" | "cookies" | "consent" | "gdpr" => {
                return ClutterSignal::Strong;
            }
            "header" | "masthead" | "banner" if !in_article => strongest = ClutterSignal::Weak,
            "nav" | "navbar" | "navigation" | "navbox" | "menu" | "breadcrumb" | "breadcrumbs" | "pagination"
            | "pager" | "toolbar" | "sidebar" | "rail" | "footer" | "printfooter" | "catlinks" | "noprint"
            | "share" | "sharing" | "social" | "related" | "recommended" | "recommendations" | "trending"
            | "popular" | "newsletter" | "subscribe" | "signup" | "login" | "promo" | "ad" | "ads" | "advert"
            | "advertisement" | "sponsored" | "modal" | "popup" | "tags" | "skip" | "relatedposts" => {
                strongest = ClutterSignal::Weak
            }
            _ => {}
        }
    }
    strongest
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
