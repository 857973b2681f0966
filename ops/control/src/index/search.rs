//! One page of the rows that match, in some order.

use std::cmp::Ordering;

use seine_export::Selection;
use serde::{Deserialize, Serialize};

use super::{Index, IndexedRow};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    #[default]
    Fetched,
    Url,
    Status,
    Depth,
    Bytes,
    Time,
}

pub struct Search {
    /// Each must be in the URL or the title, in any case.
    pub words: String,
    pub selection: Selection,
    pub order: Order,
    pub is_descending: bool,
}

pub struct SearchResults<'a> {
    pub rows: Vec<IndexedRow<'a>>,
    /// On all pages.
    pub count: usize,
}

impl Search {
    /// Rows that lack the value come last in either direction, and URLs break ties.
    fn compare(&self, a: &IndexedRow, b: &IndexedRow) -> Ordering {
        fn by<T: Ord>(a: Option<T>, b: Option<T>, is_descending: bool) -> Ordering {
            a.is_none().cmp(&b.is_none()).then_with(|| if is_descending { b.cmp(&a) } else { a.cmp(&b) })
        }
        let (a, b, down) = (a.verdict, b.verdict, self.is_descending);
        let first = match self.order {
            Order::Fetched => by(a.fetched_at, b.fetched_at, down),
            Order::Url => by(Some(&a.url), Some(&b.url), down),
            Order::Status => by(a.status(), b.status(), down),
            Order::Depth => by(Some(a.lineage.depth), Some(b.lineage.depth), down),
            Order::Bytes => by(a.bytes(), b.bytes(), down),
            Order::Time => by(a.total_ms, b.total_ms, down),
        };
        first.then_with(|| (&a.url, a.capture).cmp(&(&b.url, b.capture)))
    }
}

impl Index {
    pub fn search(&self, search: &Search, skip: usize, take: usize) -> SearchResults<'_> {
        let words: Vec<_> = search.words.split_whitespace().map(str::to_lowercase).collect();
        let has_words = |line: &IndexedRow| {
            let (url, title) = (line.verdict.url.to_lowercase(), line.title().unwrap_or_default().to_lowercase());
            words.iter().all(|word| url.contains(word) || title.contains(word))
        };
        let matches = |line @ &IndexedRow { verdict, .. }: &IndexedRow| {
            search.selection.admits(verdict.outcome, verdict.status(), verdict.lineage.kind, &verdict.url)
                && (words.is_empty() || has_words(line))
        };
        let mut lines: Vec<_> = self.lines().filter(matches).collect();
        let (count, order) = (lines.len(), |a: &IndexedRow, b: &IndexedRow| search.compare(a, b));
        // Only the page itself is sorted.
        if skip < count {
            lines.select_nth_unstable_by(skip, order);
        }
        lines.drain(..skip.min(count));
        if take < lines.len() {
            lines.select_nth_unstable_by(take, order);
            lines.truncate(take);
        }
        lines.sort_unstable_by(order);
        SearchResults { rows: lines, count }
    }
}
