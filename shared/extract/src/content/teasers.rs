//! What tells of other pages, known by its heading or by its shape.

use url::Url;

use super::element::{Element, Node};
use crate::write::table;
use seine_html::dom::tags;

/// How the headings begin under which a page tells of other pages, or of its readers. In lower case.
const ASIDE_HEADINGS: &str = "related|more from|more on |more in |more stories|more articles|more news|more like|\
    read more|read next|read also|also read|also in |up next|keep reading|continue reading|recommended|we recommend|\
    you may also|you might also|you may like|you might like|most read|most popular|most viewed|popular posts|\
    popular articles|trending|latest news|latest posts|latest stories|latest articles|recent posts|recent articles|\
    similar |recently viewed|customers also|customers who|people also|people who|frequently bought|complete the look|\
    share this|share on |follow us|about the author|leave a reply|leave a comment|comments|join the conversation|\
    subscribe|sign up|newsletter|table of contents|customer reviews|\
    ähnliche|mehr zum thema|auch interessant|das könnte|lesen sie auch|weitere artikel|kommentare|\
    à lire aussi|a lire aussi|lire aussi|sur le même|vous aimerez|articles similaires|commentaires|\
    te puede interesar|también te|noticias relacionadas|artículos relacionados|comentarios|\
    leia também|leia mais|veja também|leggi anche|articoli correlati|potrebbe interessarti|lees ook|gerelateerd|\
    читайте также|похожие|関連記事|相关文章|相关阅读";
const MAX_HEADING_SIZE: usize = 45;
/// A section with more than this in paragraphs of its own is a part of the text, such as a paper's `Related work`.
const MAX_PARAGRAPHS_SIZE: usize = 250;
const MAX_CARD_SIZE: usize = 400;
const MAX_LABEL_SIZE: usize = 25;

pub fn remove_sections(page: &mut Element) {
    remove_sections_within(page, page.sentences);
}

/// What follows the words that the heading has in common with those of asides. `None` if it does not begin so.
fn rest_of_aside_heading(heading: &Element) -> Option<String> {
    if heading.tag() == "h1" || heading.size > MAX_HEADING_SIZE {
        return None;
    }
    let text = heading.short_text().to_lowercase();
    let text = text.trim_start_matches(|letter: char| !letter.is_alphabetic());
    ASIDE_HEADINGS.split('|').find_map(|start| text.strip_prefix(start)).map(str::to_owned)
}

/// A section is a box that begins with its heading, or else runs from the heading to the next one of its level.
fn remove_sections_within(parent: &mut Element, page_sentences: usize) {
    let mut kept = Vec::with_capacity(parent.children.len());
    let mut rest = std::mem::take(&mut parent.children).into_iter().peekable();
    while let Some(first) = rest.next() {
        let heading =
            first.element().and_then(|first| if first.is_heading() { Some(first) } else { first.opening_heading() });
        let Some((heading, more_words)) = heading.zip(heading.and_then(rest_of_aside_heading)) else {
            kept.push(first);
            continue;
        };
        let (level, heading_size) = (tags::heading_level(heading.tag()), heading.size);
        let is_only_heading = first.size() < heading.size + MAX_LABEL_SIZE;
        let is_under_it = |next: &Node| {
            let next_level = next.element().and_then(|next| tags::heading_level(next.tag()));
            is_only_heading && (next_level.is_none() || next_level > level)
        };
        let mut section = vec![first];
        section.extend(std::iter::from_fn(|| rest.next_if(is_under_it)));
        let section = Element::holding(Default::default(), section);
        // `Recommended` alone heads teasers, but `Recommended dose` does not.
        let is_in_doubt = more_words.contains(char::is_alphabetic) && !leads_away(&section, heading_size);
        if is_in_doubt || !is_aside(&section, page_sentences) {
            kept.extend(section.children);
        }
    }
    parent.children = kept;
    for child in parent.elements_mut() {
        remove_sections_within(child, page_sentences);
    }
    parent.measure();
}

/// It has nothing but its heading, or a form, or much of it is links.
fn leads_away(section: &Element, heading_size: usize) -> bool {
    let is_of_links = 3 * (section.size - section.prose) >= section.size.saturating_sub(heading_size);
    let has_data = section.has_code || section.find(&table::is_data).is_some();
    !has_data && (is_of_links || section.links > 2 || section.has_input)
}

fn is_aside(section: &Element, page_sentences: usize) -> bool {
    let blocks = section.elements().flat_map(|outer| outer.elements().chain([outer]));
    let in_paragraphs: usize = blocks.filter(|block| block.tag() == "p").map(|paragraph| paragraph.sentences).sum();
    let is_only_prose = section.links == 0 && !section.has_input && section.sentences > 0;
    !is_only_prose && in_paragraphs < MAX_PARAGRAPHS_SIZE && 2 * section.sentences <= page_sentences && !section.has_h1
}

/// Removes the rows of cards, unless they are what the page has to say.
pub fn remove_cards(content: &mut Element, page_url: Option<&Url>) {
    let all_sentences = content.sentences;
    content.remove(&|row| {
        if row.links < 2 || row.has_h1 || 2 * row.sentences > all_sentences {
            return false;
        }
        let cards: Vec<&Element> = row.elements().filter(|card| is_card(card, page_url)).collect();
        cards.len() >= 2 && 5 * cards.iter().map(|card| card.size).sum::<usize>() >= 4 * row.size
    });
}

/// A card leads to another page with a picture or a heading, and says little itself. One with a sentence and a link to
/// another site is an item of a list such as "The ten best".
fn is_card(element: &Element, page_url: Option<&Url>) -> bool {
    let is_elsewhere =
        |href: &str| page_url.zip(Url::parse(href).ok()).is_some_and(|(page, to)| page.host() != to.host());
    let leads_away = |link: &Element| {
        link.attribute("href")
            .is_some_and(|href| !(href.starts_with('#') || (element.sentences > 0 && is_elsewhere(href))))
    };
    let is_title = |inner: &Element| {
        let is_linked_heading =
            inner.is_heading() && inner.size > 0 && inner.prose == 0 && inner.find(&leads_away).is_some();
        is_linked_heading
            || (leads_away(inner) && inner.find(&|shown| shown.is_heading() || shown.tag() == "img").is_some())
    };
    let is_box = !tags::is_prose(element.tag()) && !matches!(element.tag(), "tr" | "td");
    let is_small = element.size < MAX_CARD_SIZE && element.extent < 20 * MAX_CARD_SIZE;
    is_box && is_small && element.prose < element.size && (element.is_or_has(&is_title))
}

/// A line such as `Read also: …`, which is a label and a link.
pub fn is_pointer(line: &Element) -> bool {
    if line.tag() != "p" || line.links == 0 || line.prose > MAX_LABEL_SIZE || 3 * line.prose > line.size {
        return false;
    }
    let text = line.short_text().to_lowercase();
    text.split_once(':').is_some_and(|(label, _)| ASIDE_HEADINGS.split('|').any(|start| label.contains(start)))
}
