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
        if !is_whole {
            return None;
        }
        let original = Original {
            fetched_at: row.original_fetched_at.or(row.fetched_at)?,
            record: row.payload()?,
            // The row of a revisit does not name the capture of its original.
            capture: if row.original_warc_file.is_none() { row.capture } else { None },
        };
        let validators = Validators { etag: row.etag, last_modified: row.last_modified };
        Some(Self { validators, content_type: row.content_type, digest: row.digest?, original })
    }

    /// Makes a revisit of a response that says, or shows, that nothing has changed.
    pub fn recognise(&self, facts: &mut ResponseFacts) {
        if facts.status == 304 {
            self.complete_not_modified(facts);
        } else if !self.is_identical_to(facts) {
            return;
        }
        facts.original = Some(Box::new(self.original.clone()));
    }

    /// A 304 has no body and may leave headers out, so those facts are taken from this capture.
    fn complete_not_modified(&self, facts: &mut ResponseFacts) {
        if facts.validators.etag.is_none() {
            facts.validators.etag = self.validators.etag.clone();
        }
        if facts.validators.last_modified.is_none() {
            facts.validators.last_modified = self.validators.last_modified.clone();
        }
        facts.content_type = self.content_type.clone();
        facts.digest = self.digest.clone();
    }

    fn is_identical_to(&self, facts: &ResponseFacts) -> bool {
        let has_same_body = facts.status == 200 && facts.digest == self.digest && facts.truncated.is_none();
        // With new validators the page is stored again, since a later 304 would stand for headers that the original
        // does not have.
        has_same_body && facts.validators == self.validators
    }
}
