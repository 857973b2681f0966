//! A job's rows, a page at a time, and the check that none is lost.

use std::collections::BTreeMap;

use seine_archive::Archive;
use seine_export::{Selection, Verification};
use seine_model::job::JobStatus;
use seine_model::row::Row;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::catalog::{find_archived, page_size};
use crate::{Control, Error, LocalOperation, Operation};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RowQuery {
    /// The `next_cursor` of the page before.
    #[param(pattern = "^([0-9a-f]{2})*$")]
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct RowPage {
    /// In the order of their URLs.
    rows: Vec<Row>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

impl RowPage {
    /// Rows can hold whole texts, so they are written here, where the code is optimised.
    pub fn to_json(&self) -> anyhow::Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }
}

/// A damaged manifest keeps a job from being found by its name, but not by its id or as the newest.
pub fn verify<'a>(archive: &'a Archive, wanted: Option<&'a str>) -> LocalOperation<'a, Verification> {
    Box::pin(async move {
        let id = match find_archived(archive, wanted).await {
            Ok(job) => job.id,
            Err(error @ Error::Unavailable(_)) => {
                let ids = archive.job_ids().await?;
                ids.into_iter().rfind(|id| wanted.is_none_or(|wanted| id.as_str() == wanted)).ok_or(error)?
            }
            Err(error) => return Err(error),
        };
        Ok(seine_export::verify(archive, &id).await?)
    })
}

impl Control {
    /// The job as far as its rows are stored: one that has ended still counts as running while it drains.
    pub fn as_archived<'a>(&'a self, id_or_name: &'a str) -> Operation<'a, JobStatus> {
        Box::pin(async move {
            let id = self.find(Some(id_or_name)).await?.id;
            find_archived(self.archive().await?, Some(id.as_str())).await
        })
    }

    /// The cursor is a row's own key, so rows that arrive between two pages make no other repeat or go missing.
    pub fn rows<'a>(
        &'a self,
        job: &'a JobStatus,
        query: &'a RowQuery,
        selection: &'a Selection,
    ) -> LocalOperation<'a, RowPage> {
        Box::pin(async move {
            let limit = page_size(query.limit)?;
            let after = hex::decode(query.cursor.as_deref().unwrap_or_default())
                .map_err(|_| Error::BadInput("`cursor` must be the `next_cursor` of an earlier page".to_owned()))?;
            let mut first = BTreeMap::new();
            let mut has_more = false;
            let mut each_row = |row: Row| {
                // A URL can be both a page and a robots.txt or sitemap.
                let key = format!("{} {}", row.url, row.kind as u8);
                if key.as_bytes() > after.as_slice() && selection.has(&row) {
                    first.insert(key, row);
                    if first.len() > limit {
                        first.pop_last();
                        has_more = true;
                    }
                }
                Ok(())
            };
            self.archive().await?.read_rows(job, &mut each_row).await?;
            let next_cursor = if has_more { first.keys().next_back().map(hex::encode) } else { None };
            Ok(RowPage { rows: first.into_values().collect(), next_cursor })
        })
    }
}
