//! What kind of page it is. Comments are clutter below an article and content in a thread, and so on.

use url::Url;

use super::element::Element;
use super::marks::Mark;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PageKind {
    /// One text, with an author and a date.
    Article,
    /// Posts by several people.
    Thread,
    Product,
    /// Documentation or a reference work, whose lists of links and short lines are content too.
    Manual,
    /// A list, a home page and all else.
    Other,
}

/// The parts of a URL that the common forum programs give a thread.
const THREAD_PATHS: [&str; 9] =
    ["/t/", "/threads/", "/thread", "/topic/", "viewtopic", "showt", "/questions/", "/comments/", "/discussion"];
/// With less than this beside them, comments are all that a page is for.
const LEAST_ARTICLE: usize = 300;

pub fn of(page: &Element, declared: Option<PageKind>, url: Option<&Url>, has_date: bool) -> PageKind {
    let url = url.map(|url| url.as_str().to_ascii_lowercase()).unwrap_or_default();
    let is_post = |element: &Element| element.marks.all().has_any(&[Mark::Post, Mark::Comments]);
    let has_thread_url = url.contains("forum") || THREAD_PATHS.iter().any(|part| url.contains(part));
    match declared {
        Some(kind @ (PageKind::Thread | PageKind::Manual)) => kind,
        _ if has_thread_url && page.find(&is_post).is_some() => PageKind::Thread,
        _ if url.contains("/docs/") || url.contains("//docs.") => PageKind::Manual,
        Some(PageKind::Article) if is_all_comments(page) => PageKind::Thread,
        Some(kind) => kind,
        None if page.find(&links_to_itself).is_some() && !is_signed_article(page) => PageKind::Manual,
        None if is_all_comments(page) => PageKind::Thread,
        None if is_signed_article(page) => PageKind::Article,
        None if page.has_code => PageKind::Manual,
        None if has_date && has_one_text(page) => PageKind::Article,
        None => PageKind::Other,
    }
}

fn links_to_itself(heading: &Element) -> bool {
    let is_permalink = |link: &Element| link.attribute("href").is_some_and(|href| href.starts_with('#'));
    heading.is_heading() && heading.elements().any(is_permalink)
}

fn is_all_comments(page: &Element) -> bool {
    let mut comments = Vec::new();
    let is_comments =
        |element: &Element| element.marks.by_class.has(Mark::Comments) && !element.has_h1 && !element.has_main;
    page.find_all(&is_comments, &mut comments);
    let in_comments: usize = comments.iter().map(|comment| comment.sentences).sum();
    let has_article = page.find(&|element| element.tag() == "article" && element.has_h1).is_some();
    in_comments > 0 && page.sentences.saturating_sub(in_comments) < LEAST_ARTICLE && !has_article
}

/// One element's own paragraphs are most of the page's sentences.
fn has_one_text(page: &Element) -> bool {
    let is_most = |sentences: usize| sentences > 2 * LEAST_ARTICLE && 2 * sentences > page.sentences;
    let in_own_paragraphs = |element: &Element| {
        element.sentences
            - element.elements().filter(|child| child.tag() != "p").map(|child| child.sentences).sum::<usize>()
    };
    page.find(&|element| is_most(element.sentences) && is_most(in_own_paragraphs(element))).is_some()
}

/// One `article` has most of the page's sentences, and the page says who has written it or when.
fn is_signed_article(page: &Element) -> bool {
    let is_text = |element: &Element| element.tag() == "article" || element.marks.all().has(Mark::Body);
    let is_byline = |element: &Element| element.tag() == "time" || element.marks.all().has(Mark::Byline);
    page.find(&|element| is_text(element) && 2 * element.sentences > page.sentences).is_some()
        && page.find(&is_byline).is_some()
}
