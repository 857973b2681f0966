//! Links that turn the pages of a list, such as "older posts". Under the default depth, they do not use it up.

use seine_model::job::DEFAULT_MAX_DEPTH;

use crate::traps::url_parts::{UrlParts, is_among, is_paging, pairs};

/// From this depth on, turning a page adds none. The rest of the default depth is left for what the list leads to.
pub const FREE_FROM_DEPTH: u32 = DEFAULT_MAX_DEPTH / 2;

/// Parameters that hold a place in a list, and no page's number.
const CURSOR_NAMES: &str = "after before cursor since until max_id min_id last_id updated-max continue pagetoken ofs";
const URL_WORDS: &str = "page pages paged pg p seite pagina index offset start";
const LINK_WORDS: &str = "next previous prev older newer earlier later more weiter zurück nächste ältere suivant \
    suivante précédent siguiente anterior avanti successivo volgende vorige próxima далее назад 次へ 前へ 下一页 上一页 \
    » « › ‹ → ← > < >> <<";
/// A longer text is a title that happens to have such a word.
const MAX_LINK_WORDS: usize = 4;

/// Whether the URLs differ only in a page's number, or in a cursor.
pub fn is_another_page(page: &str, link: &str) -> bool {
    let page_parts = UrlParts::of(page);
    let link_parts = UrlParts::of(link);
    if page == link || page_parts.origin != link_parts.origin {
        return false;
    }
    if page_parts.path == link_parts.path {
        return other_parameters(page_parts.query).eq(other_parameters(link_parts.query));
    }
    page_parts.query == link_parts.query && without_numbers(page_parts.path) == without_numbers(link_parts.path)
}

pub fn is_paging_relation(rels: &str) -> bool {
    rels.split_ascii_whitespace().any(|rel| is_among(rel, "next prev previous"))
}

pub fn is_paging_text(text: &str) -> bool {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split_whitespace().collect();
    // "Read more" stands below each item of a list.
    words.len() <= MAX_LINK_WORDS && !words.contains(&"read") && words.iter().any(|word| is_among(word, LINK_WORDS))
}

fn other_parameters(query: &str) -> impl Iterator<Item = (&str, &str)> {
    pairs(query).filter(|(name, _)| !is_paging(name) && !is_among(name, CURSOR_NAMES) && !is_among(name, URL_WORDS))
}

/// The path without the numbers that follow a word such as `page`.
fn without_numbers(path: &str) -> String {
    let mut kept = String::with_capacity(path.len());
    for run in path.as_bytes().chunk_by(|byte, next| byte.is_ascii_digit() == next.is_ascii_digit()) {
        let before = kept.trim_end_matches(['/', '-', '_', ':', '=']);
        let word = before.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        if !(run[0].is_ascii_digit() && is_among(word, URL_WORDS)) {
            kept.push_str(&String::from_utf8_lossy(run));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_pages_of_a_list() {
        for (page, link, expected) in [
            ("/2020/page/51/", "/2020/page/52/", true),
            ("/2020/page/51/", "/2021/page/51/", false),
            ("/list-page-3.html", "/list-page-4.html", true),
            ("/list?tag=a&page=51", "/list?page=52&tag=a", true),
            ("/list?tag=a&page=51", "/list?tag=b&page=51", false),
            ("/search?after=x1", "/search?after=y2", true),
            ("/item?id=1", "/item?id=2", false),
            ("/level/1", "/level/2", false),
        ] {
            assert_eq!(
                is_another_page(&format!("http://a.com{page}"), &format!("http://a.com{link}")),
                expected,
                "{link}"
            );
        }
    }

    #[test]
    fn texts_of_paging_links() {
        assert!(["Older posts", "Next »", "»", "Nächste Seite"].into_iter().all(is_paging_text));
        assert!(!["Read more", "What comes next for our town", "About"].into_iter().any(is_paging_text));
    }
}
