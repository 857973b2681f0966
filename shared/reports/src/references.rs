//! All the URLs that a job's stored responses name, each as what it is.

use anyhow::Result;
use seine_content::ParseOptions;
use seine_content::outline::{Detail, Outline, Reference, ReferenceKind};
use seine_model::row::Row;

use crate::Crawl;
use crate::graph::{Referrer, Via};

/// A response with content.
pub struct OutlinedResponse {
    pub row: Row,
    /// Of anything but HTML, it has only references.
    pub outline: Outline,
    pub is_html: bool,
}

impl Crawl<'_> {
    pub(crate) async fn outlines(
        &self,
        detail: Detail,
        wanted: &dyn Fn(&Row) -> bool,
        each: &mut dyn FnMut(OutlinedResponse) -> Result<()>,
    ) -> Result<()> {
        let options = ParseOptions { assets: true, ..self.parse_options() };
        let mut add_page = |row, page| match Outline::with_detail(&page, self.max_decoded, detail) {
            Some(outline) => each(OutlinedResponse { row, outline, is_html: true }),
            None => each(of_other(Referrer::read(row, page, options))),
        };
        self.pages(&|row| row.is_content() && wanted(row), &mut add_page).await
    }
}

fn of_other(referrer: Referrer) -> OutlinedResponse {
    let content_type = referrer.row.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
    let is_feed = content_type.contains("rss") || content_type.contains("atom");
    let mut outline = Outline::default();
    for (url, group) in referrer.links() {
        let kind = match Via::of(&group.lineage) {
            Via::Sitemap if is_feed => ReferenceKind::Feed,
            Via::Sitemap | Via::Robots => ReferenceKind::Sitemap,
            Via::Asset => ReferenceKind::Asset,
            _ if referrer.row.canonical.as_deref() == Some(url) => ReferenceKind::Canonical,
            Via::Seed | Via::Link | Via::Redirect => ReferenceKind::Related,
        };
        outline.references.push(Reference::new(url.to_owned(), kind));
    }
    OutlinedResponse { row: referrer.row, outline, is_html: false }
}
