//! What an earlier job has of a URL, so that an unchanged page is neither downloaded nor stored again.

use serde::{Deserialize, Serialize};

use crate::row::{Original, ResponseFacts, Row, Validators};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreviousCapture {
    pub validators: Validators,
    pub content_type: Option<String>,
    pub digest: String,
    pub original: Original,
}

impl PreviousCapture {
    /// `None` unless the row leads to a whole page.
    pub fn of(row: Row) -> Option<Self> {
        let is_whole = matches!(row.status, Some(200 | 304)) && row.is_content() && !row.truncated;
        let original = Original { fetched_at: row.original_fetched_at.or(row.fetched_at)?, record: row.payload()? };
        let validators = Validators { etag: row.etag, last_modified: row.last_modified };
        is_whole.then_some(Self { validators, content_type: row.content_type, digest: row.digest?, original })
    }

    /// Makes a revisit of a response that says, or shows, that nothing has changed.
    pub fn recognise(&self, facts: &mut ResponseFacts) {
        if facts.status == 304 {
            let (now, before) = (std::mem::take(&mut facts.validators), self.validators.clone());
            facts.validators = Validators {
                etag: now.etag.or(before.etag),
                last_modified: now.last_modified.or(before.last_modified),
            };
            (facts.content_type, facts.digest) = (self.content_type.clone(), self.digest.clone());
        } else if facts.status != 200 || facts.digest != self.digest || facts.truncated.is_some() {
            return;
        } else if facts.validators != self.validators {
            // A later 304 would stand for these headers, and the original has others.
            return;
        }
        facts.original = Some(self.original.clone().into());
    }
}
