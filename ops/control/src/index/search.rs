//! One page of the rows that match, in some order.

use std::cmp::Ordering;

use seine_export::Selection;
use serde::{Deserialize, Serialize};

use super::{Index, IndexedRow, IndexedVerdict};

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
    /// How many rows match, on all pages together.
    pub count: usize,
}

impl Search {
    /// URLs break ties.
    fn compare(&self, a: &IndexedVerdict, b: &IndexedVerdict) -> Ordering {
        let by_column = match self.order {
            Order::Fetched => self.compare_values(a.fetched_at, b.fetched_at),
            Order::Url => self.compare_values(Some(&a.url), Some(&b.url)),
            Order::Status => self.compare_values(a.status(), b.status()),
            Order::Depth => self.compare_values(Some(a.lineage.depth), Some(b.lineage.depth)),
            Order::Bytes => self.compare_values(a.bytes(), b.bytes()),
            Order::Time => self.compare_values(a.total_ms, b.total_ms),
        };
        by_column.then_with(|| a.url.cmp(&b.url)).then_with(|| a.capture.cmp(&b.capture))
    }

    /// Rows that lack the value come last in either direction.
    fn compare_values<T: Ord>(&self, a: Option<T>, b: Option<T>) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) if self.is_descending => b.cmp(&a),
            (Some(a), Some(b)) => a.cmp(&b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        }
    }
}

impl Index {
    pub fn search(&self, search: &Search, skip: usize, take: usize) -> SearchResults<'_> {
        let words: Vec<_> = search.words.split_whitespace().map(str::to_lowercase).collect();
        let mut rows = Vec::new();
        for row in self.rows() {
            let verdict = row.verdict;
            if search.selection.admits(verdict.outcome, verdict.status(), verdict.lineage.kind, &verdict.url)
                && has_words(row, &words)
            {
                rows.push(row);
            }
        }
        let count = rows.len();

        // Only the page itself is sorted. The rows before and after it are just split off.
        let order = |a: &IndexedRow, b: &IndexedRow| search.compare(a.verdict, b.verdict);
        if skip < count {
            rows.select_nth_unstable_by(skip, order);
        }
        rows.drain(..skip.min(count));
        if take < rows.len() {
            rows.select_nth_unstable_by(take, order);
            rows.truncate(take);
        }
        rows.sort_unstable_by(order);
        SearchResults { rows, count }
    }
}

/// The words must be in lower case.
fn has_words(row: IndexedRow, words: &[String]) -> bool {
    if words.is_empty() {
        return true;
    }
    let url = row.verdict.url.to_lowercase();
    let title = row.title().unwrap_or_default().to_lowercase();
    words.iter().all(|word| url.contains(word) || title.contains(word))
}
