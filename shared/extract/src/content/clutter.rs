//! Removes what the markup itself calls navigation, banners, comments and the like.

use html5ever::local_name;
use seine_model::job::ExtractMode;

use super::element::{Element, Node};
use super::marks::{Mark, MarkSet};
use super::{PageKind, Policy};
use crate::write::table;
use seine_html::dom::tags;

/// Links and labels that sit in running text.
const CONTROLS: [&str; 9] = [
    "headerlink",
    "hash-link",
    "mw-editsection",
    "mw-jump-link",
    "skip-link",
    "linenos",
    "viewcode-link",
    "hideme",
    "rightside",
];
/// More text than a headline, a byline and a summary have.
const ARTICLE_SIZE: usize = 500;
const LEAST_TEXT: usize = 150;
const MAX_CONTROL_SIZE: usize = 60;

/// What an element is within.
#[derive(Clone, Copy)]
struct Surroundings<'a> {
    policy: Policy<'a>,
    /// Names are looked at in a second pass, when what is certain no longer counts as the page's text.
    reads_names: bool,
    page_prose: usize,
    page_sentences: usize,
    /// The marks whose elements have most of the page's sentences between them, and so are names of its content.
    misleading: MarkSet,
    in_article: bool,
    outside_main: bool,
    /// In code, data and quotations, a class such as `comment` describes content.
    in_verbatim: bool,
    in_running_text: bool,
}

impl Surroundings<'_> {
    fn is_in_content(self) -> bool {
        self.in_article && !self.outside_main
    }
}

/// Removes buttons and the links to a heading's own address, which are content in no mode.
pub fn remove_controls(parent: &mut Element) {
    let heading_size = if parent.is_heading() { parent.size } else { 0 };
    let in_running_text = parent.is_running_text();
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        // A question that unfolds its answer is a button, and so may all of a heading be.
        let is_label = || {
            let unfolds = element.attribute("aria-expanded").is_some() && element.size > 20;
            element.size == heading_size || unfolds || element.role() == "tab" || element.short_text().ends_with('?')
        };
        if is_control(element) || (element.tag() == "button" && !in_running_text && !is_label()) {
            return false;
        }
        if element.tag() == "button" {
            element.rename(if in_running_text { local_name!("span") } else { local_name!("div") });
            element.marks = Default::default();
        }
        remove_controls(element);
        true
    });
    parent.measure();
}

fn is_control(element: &Element) -> bool {
    let is_source_link = element.tag() == "a" && element.has_class("src");
    let is_named_so = || element.size < MAX_CONTROL_SIZE && element.classes().any(|class| CONTROLS.contains(&class));
    is_permalink(element) || is_source_link || is_named_so() || (element.has_code && element.has_class("linenos"))
}

fn is_permalink(element: &Element) -> bool {
    (1..=4).contains(&element.size)
        && element.attribute("href").is_some_and(|href| href.contains('#'))
        && matches!(element.short_text().as_str(), "¶" | "#" | "§" | "🔗")
}

pub fn remove(page: &mut Element, policy: Policy) {
    for reads_names in [false, true] {
        let surroundings = Surroundings {
            policy,
            reads_names,
            page_prose: page.prose,
            page_sentences: page.sentences,
            misleading: if reads_names { misleading_marks(page) } else { MarkSet::default() },
            in_article: false,
            outside_main: page.has_main,
            in_verbatim: false,
            in_running_text: false,
        };
        prune(page, surroundings);
    }
}

fn misleading_marks(page: &Element) -> MarkSet {
    let mut totals = [(MarkSet::default(), 0); MarkSet::MAX_MARKS];
    add_up_sentences(page, page.sentences, MarkSet::default(), &mut totals);
    let mut misleading = MarkSet::default();
    for (mark, sentences) in totals {
        // Readers may well write more than the author has.
        let may_be_long = mark.has_any(&[Mark::Comments, Mark::Reviews, Mark::Consent, Mark::Member]);
        if sentences > ARTICLE_SIZE && 3 * sentences > 2 * page.sentences && !may_be_long {
            misleading = misleading.and(mark);
        }
    }
    misleading
}

/// For each mark, the sentences of the outermost elements that have it.
fn add_up_sentences(parent: &Element, page_sentences: usize, outer: MarkSet, totals: &mut [(MarkSet, usize)]) {
    for element in parent.elements().filter(|element| element.sentences > 0) {
        // One wrapper around all the text is no sign that its mark misleads elsewhere.
        let is_wrapper = element.has_h1 || element.has_main || 2 * element.sentences > page_sentences;
        let marks = if is_wrapper { MarkSet::default() } else { element.marks.by_class.without(outer) };
        for (number, mark) in marks.each() {
            totals[number] = (mark, totals[number].1 + element.sentences);
        }
        add_up_sentences(element, page_sentences, outer.and(marks), totals);
    }
}

fn prune(parent: &mut Element, mut surroundings: Surroundings) {
    surroundings.in_article |= parent.is_main() || matches!(parent.tag(), "article" | "section");
    surroundings.outside_main &= !parent.is_main();
    surroundings.in_verbatim |=
        tags::is_preformatted(parent.tag()) || tags::is_code(parent.tag()) || has_column_heads(parent);
    // The footer of a quotation names its source, and the caption of a table or a listing says how to read it.
    let is_data_figure = parent.tag() == "figure" && (parent.has_code || parent.elements().any(table::is_data));
    surroundings.in_verbatim |=
        is_data_figure || (parent.tag() == "blockquote" && surroundings.policy.kind != PageKind::Thread);
    surroundings.in_running_text = parent.is_running_text();
    parent.children.retain_mut(|child| {
        let Node::Element(element) = child else { return true };
        if is_clutter(element, surroundings) {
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

fn is_clutter(element: &Element, surroundings: Surroundings) -> bool {
    if element.has_main || surroundings.in_verbatim || matches!(element.tag(), "html" | "body") {
        return false;
    }
    let marks = element.marks;
    if marks.all().is_empty() || is_note(element, surroundings) || is_menu_without_links(element, surroundings) {
        return false;
    }
    let has_most_prose = 2 * element.prose > surroundings.page_prose
        || (element.sentences > ARTICLE_SIZE && 2 * element.sentences > surroundings.page_sentences);
    let has_most_prose = has_most_prose && !surroundings.outside_main;
    let is_article = element.has_h1 && element.prose > ARTICLE_SIZE;
    if !surroundings.reads_names {
        return is_unwanted(marks.certain, element, surroundings) && !(has_most_prose && is_article);
    }
    match element.tag() {
        // These are named after their subject, which may be cookies.
        "article" if element.has_h1 => return false,
        "dt" | "dd" => return false,
        "dl" if surroundings.policy.kind != PageKind::Thread => return false,
        "p" if surroundings.policy.kind == PageKind::Manual => return false,
        _ if element.is_heading() => return false,
        _ => {}
    }
    let is_inline = !tags::is_block(element.tag()) && !element.tag().contains('-');
    if is_inline {
        let kind = surroundings.policy.kind;
        let is_note = (kind == PageKind::Article && marks.by_class.has(Mark::Caption))
            || (kind == PageKind::Product && marks.by_class.has(Mark::Reviews));
        return is_note
            && !surroundings.in_running_text
            && !has_most_prose
            && surroundings.policy.mode != ExtractMode::Recall;
    }
    let named = if is_anchor(element, surroundings) { marks.by_class } else { marks.by_class.and(marks.by_id) };
    let named = if element.sentences > 0 { named.without(surroundings.misleading) } else { named };
    if !is_unwanted(named, element, surroundings) || is_misnamed(element, named, surroundings) {
        return false;
    }
    if named.has(Mark::Consent) || (named.has(Mark::Comments) && surroundings.policy.kind != PageKind::Thread) {
        return !(has_most_prose && is_article);
    }
    let is_certain = marks.certain.has_any(&[Mark::Navigation, Mark::Sidebar, Mark::Footer]);
    is_certain || !(has_most_prose || is_article || (element.has_h1 && surroundings.in_article))
}

fn is_unwanted(marks: MarkSet, element: &Element, surroundings: Surroundings) -> bool {
    use Mark::*;
    let Policy { kind, mode, .. } = surroundings.policy;
    // Each kind of page has the marks that always count, and those that do not count on running text.
    let (always, unless_text): (&[Mark], &[Mark]) = match (mode, kind) {
        (ExtractMode::Recall, _) => (&[], &[]),
        (_, PageKind::Thread) => (&[Related, Promotion, Tags, Member], &[Controls, Filter]),
        (_, PageKind::Product) => (&[Related, Promotion, Comments, Reviews], &[Filter, Tags, Controls]),
        (ExtractMode::Precision, _) | (_, PageKind::Article) => {
            (&[Related, Promotion, Tags, Comments, Byline, Caption, Contents, Offer], &[Controls, Filter])
        }
        (_, PageKind::Manual) => (&[Comments], &[Related, Promotion, Tags]),
        (_, PageKind::Other) => (&[Related, Comments], &[Promotion, Filter, Tags]),
    };
    // Outside the content, a header is the site's own. One that is only named so must have a link too.
    let is_site_header =
        marks.has(Header) && !surroundings.in_article && (element.links > 0 || !surroundings.reads_names);
    // A menu or a row of buttons has no paragraphs, so an element that has them is named after something else.
    let is_text = surroundings.reads_names && element.sentences > LEAST_TEXT && 2 * element.sentences > element.size;
    marks.has_any(&[Footer, Sidebar, Consent, Dialog])
        || marks.has_any(always)
        || (!is_text && (is_site_header || marks.has_any(&[Navigation, Share]) || marks.has_any(unless_text)))
}

/// It is named after its subject, or holds a post that the text quotes.
fn is_misnamed(element: &Element, named: MarkSet, surroundings: Surroundings) -> bool {
    let Policy { kind, is_about_cookies, .. } = surroundings.policy;
    let is_of_cookies = named.has(Mark::Consent) && (is_about_cookies || kind == PageKind::Manual);
    let is_quoted_post = || named.has(Mark::Share) && element.elements().any(|post| post.tag() == "blockquote");
    surroundings.is_in_content() && (is_of_cookies || is_quoted_post())
}

/// Such as a restaurant's.
fn is_menu_without_links(element: &Element, surroundings: Surroundings) -> bool {
    surroundings.is_in_content()
        && element.links == 0
        && element.has_class("menu")
        && element.opening_heading().is_some()
}

/// A box that the author has set beside the text.
fn is_note(element: &Element, surroundings: Surroundings) -> bool {
    let kinds = ["note", "admonition", "callout", "topic", "citation", "warning", "quote"];
    let is_named_so =
        || element.classes().chain([element.role()]).any(|name| kinds.iter().any(|kind| name.contains(kind)));
    // Docutils gives such boxes a title of this class, whatever their tag.
    let is_titled =
        |title: &Element| title.tag() == "p" && (title.has_class("sidebar-title") || title.has_class("topic-title"));
    let is_in_manual = surroundings.policy.kind == PageKind::Manual && surroundings.is_in_content();
    (element.tag() == "aside" && (is_named_so() || (is_in_manual && 2 * element.sentences > element.size)))
        || (is_in_manual && element.elements().next().is_some_and(is_titled))
}

/// An id that is there to be linked to says what the text is about, and not what the element is.
fn is_anchor(element: &Element, surroundings: Surroundings) -> bool {
    if matches!(element.tag(), "p" | "li" | "pre" | "table" | "tr" | "figure") || element.has_class("section") {
        return true;
    }
    // DocBook writes its anchors in capitals.
    let is_in_capitals = element.attribute("id").is_some_and(|id| id.contains('-') && !id.contains(char::is_lowercase));
    !surroundings.outside_main && !element.has_input && (is_in_capitals || element.opening_heading().is_some())
}
