//! What an export lacks, so that its user can be told.

/// URLs of which the same is said.
#[derive(Clone, Default)]
pub struct SomeUrls {
    pub number: u64,
    pub first: Option<String>,
}

#[derive(Clone, Default)]
pub struct Gaps {
    /// The rows that `unique` has left out.
    pub copies: u64,
    /// They had content in an older job, and have none in the newest that has them.
    pub lost_content: SomeUrls,
    /// The export has only the start of their bodies.
    pub cut: SomeUrls,
    /// A folder's files name them, and it does not have them.
    pub missing_assets: SomeUrls,
}

/// The format cannot be empty, and the jobs or the filters leave nothing to put in it.
#[derive(Debug, thiserror::Error)]
#[error("no row of this export has {0}, so there is nothing to write: check any filters, and see `seine status`")]
pub struct NothingToExport(pub(crate) &'static str);

impl SomeUrls {
    pub(crate) fn add(&mut self, url: &str) {
        self.number += 1;
        self.first.get_or_insert_with(|| url.to_owned());
    }

    pub(crate) fn describe(&self) -> Option<String> {
        let url = self.first.as_ref()?;
        Some(if self.number == 1 { url.clone() } else { format!("{url} and {} more", self.number - 1) })
    }
}
