//! The sorted rows and reports that clients are paging through, so that only the first page costs a pass over the job.

use std::sync::Arc;
use std::time::Duration;

use seine_archive::SortedFile;
use seine_reports::{Cursor, PagedTable};

use crate::console::answer_cache::{AnswerCache, DependsOn};

/// They take room on the disk, so they go once nobody has asked for this long.
const KEEP_UNUSED_FOR: Duration = Duration::from_secs(600);
const CHECK_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Paging {
    pub rows: AnswerCache<SortedFile>,
    pub reports: AnswerCache<PagedTable>,
}

impl Paging {
    pub fn start() -> Arc<Self> {
        let paging = Arc::new(Self::default());
        let watched = paging.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                watched.rows.forget_unused(KEEP_UNUSED_FOR);
                watched.reports.forget_unused(KEEP_UNUSED_FOR);
            }
        });
        paging
    }
}

/// What the page after this cursor is made from, if a first page is made from `first_page`.
pub fn source_of_page(cursor: &Cursor, first_page: DependsOn) -> DependsOn {
    if cursor.key().is_empty() { first_page } else { DependsOn::EarlierPage }
}
