//! A job's rows: by the page, all as one stream, or checked.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use anyhow::Context;
use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use futures_util::{StreamExt, TryStreamExt, stream};
use seine_archive::SortedFile;
use seine_control::catalog::page_size;
use seine_control::{Control, Error};
use seine_export::{Columns, Filter, Format, Verification, check_following, export};
use seine_model::row::Row;
use seine_reports::Cursor;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::task::spawn_blocking;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{JobPath, Routes, followed_rows};
use crate::console::answer_cache::DependsOn;
use crate::own_thread::on_own_thread;
use crate::paging::{Paging, source_of_page};
use crate::problem::Result;

const CHUNK_BYTES: usize = 64 * 1024;
/// How many chunks the export may be ahead of a slow reader.
const CHUNKS_AHEAD: usize = 4;
const MAX_MERGED_JOBS: usize = 1000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_rows)).routes(routes!(export_job)).routes(routes!(verify_job))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Export {
    #[serde(default)]
    #[param(inline)]
    format: Format,
    /// The fields of a row to give, with commas between them. `fields.NAME` is one of the job's fields.
    columns: Option<String>,
    /// The ids or names of more jobs, with commas between them. All are merged, and a URL gets the row of the newest.
    with: Option<String>,
    /// Give each row as it comes, as JSON Lines, until the job has ended. Each row then has a `cursor`.
    #[serde(default)]
    follow: bool,
    /// With `follow`, give only the rows after the one that has this cursor.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RowQuery {
    /// The `next_cursor` of the page before.
    #[param(pattern = "^([0-9a-f]{2})*$")]
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct RowPage {
    /// In the order of their URLs.
    #[schema(value_type = Vec<Row>)]
    rows: Vec<Box<RawValue>>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

/// List a job's rows
///
/// The first page sorts all of the job's rows, and the later ones are read from that.
#[utoipa::path(get, path = "/v1/jobs/{id}/rows", tag = "rows", params(JobPath, RowQuery, Filter), responses(
    (status = 200, description = "One page of those that are in the archive.", body = RowPage),
))]
async fn list_rows(
    Extension(control): Extension<Control>,
    Extension(paging): Extension<Arc<Paging>>,
    Path(path): Path<JobPath>,
    Query(query): Query<RowQuery>,
    Query(filter): Query<Filter>,
) -> Result<impl IntoResponse> {
    let selection = filter.parse().map_err(Error::BadInput)?;
    let id = control.find(Some(&path.id)).await?.id;
    let limit = page_size(query.limit)?;
    let cursor = Cursor::parse(query.cursor.as_deref())?;
    let question = serde_json::to_string(&filter).map_err(anyhow::Error::from)?;
    let source = source_of_page(&cursor, DependsOn::Archive);
    let job_id = id.clone();
    let sorting = paging.rows.ask(&control, &id, question, source, async move |_, control| {
        let job = control.as_archived(job_id.as_str()).await?;
        Ok(control.archive().await?.sort_rows(&job, &|row| selection.has(row)).await?)
    });
    let sorted = sorting.await?.await?;
    let listing = on_own_thread(async move || Ok(page_as_json(&sorted, &cursor, limit)?));
    Ok(([(CONTENT_TYPE, "application/json")], listing.await?))
}

fn page_as_json(sorted: &SortedFile, after: &Cursor, limit: usize) -> anyhow::Result<Vec<u8>> {
    let page = sorted.page(after.key(), limit)?;
    let rows = page.values.into_iter().map(RawValue::from_string).collect::<Result<_, _>>()?;
    Ok(serde_json::to_vec(&RowPage { rows, next_cursor: page.continues_after.map(hex::encode) })?)
}

/// Stream a job's rows, an index of its records, or the records themselves
#[utoipa::path(get, path = "/v1/jobs/{id}/export", tag = "rows", params(JobPath, Export, Filter), responses(
    (status = 200, description = "A file in that format. If the export fails, the response breaks off.", content(
        (String = "application/x-ndjson"),
        (String = "text/csv"),
        ("application/vnd.apache.parquet"),
        (String = "text/x-cdxj"),
        ("application/wacz"),
        (String = "application/xml"),
        ("application/zip"),
        ("application/gzip"),
    )),
))]
pub async fn export_job(
    Extension(control): Extension<Control>,
    Path(path): Path<JobPath>,
    Query(query): Query<Export>,
    Query(filter): Query<Filter>,
) -> Result<impl IntoResponse> {
    let format = query.format;
    let selection = filter.parse().map_err(Error::BadInput)?;
    let columns = Columns::parse(query.columns.as_deref()).map_err(Error::BadInput)?;
    columns.check(format).map_err(Error::BadInput)?;
    let start = query.cursor.as_deref().map(str::parse).transpose().map_err(Error::BadInput)?;
    if start.is_some() && !query.follow {
        return Err(Error::BadInput("`cursor` goes only with `follow`".to_owned()).into());
    }
    let job = control.as_archived(&path.id).await?;
    let attachment = format!("attachment; filename=\"{}.{}\"", job.id, format.extension());
    let headers = [(CONTENT_TYPE, format.media_type().to_owned()), (CONTENT_DISPOSITION, attachment)];
    if query.follow {
        if query.with.is_some() {
            return Err(Error::BadInput("`follow` takes one job, and so does not go with `with`".to_owned()).into());
        }
        check_following(format, &selection).map_err(Error::BadInput)?;
        return Ok((headers, followed_rows::body(control, job, selection, columns, start)?));
    }
    let id = job.id.clone();
    let mut jobs = vec![job];
    let others: Vec<&str> = query.with.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    if others.len() > MAX_MERGED_JOBS {
        return Err(Error::BadInput(format!("`with` takes at most {MAX_MERGED_JOBS} jobs")).into());
    }
    for other in others.into_iter().filter(|other| !other.is_empty()) {
        jobs.push(control.as_archived(other).await?);
    }
    let (sender, receiver) = sync_channel(CHUNKS_AHEAD);
    let writing = Box::pin(on_own_thread(async move || {
        let mut chunks = Chunks { sender, held: Vec::new() };
        export(control.archive().await?, &jobs, format, &selection, &columns, &mut chunks).await?;
        Ok(chunks.send().map_err(anyhow::Error::from)?)
    }));
    // An error breaks the response off, so that a part cannot pass for the whole.
    let mut chunks = Box::pin(
        stream::try_unfold((receiver, writing), async |(receiver, writing)| match receive(receiver).await? {
            Some((chunk, receiver)) => Ok(Some((chunk, (receiver, writing)))),
            None => writing.await.map(|()| None),
        })
        .fuse(),
    );
    // Most errors come before the first row, while they can still be told.
    let first = chunks.next().await.transpose()?;
    let rest = chunks.inspect_err(move |error| tracing::warn!("the export of {id} has broken off: {error}"));
    Ok((headers, Body::from_stream(stream::iter(first.map(Ok)).chain(rest))))
}

/// Check that the archive holds all of a job, undamaged
///
/// It reads every file of the job.
#[utoipa::path(get, path = "/v1/jobs/{id}/verify", tag = "rows", params(JobPath), responses(
    (status = 200, description = "What was checked, and what is wrong.", body = Verification),
))]
async fn verify_job(Extension(control): Extension<Control>, Path(path): Path<JobPath>) -> Result<Json<Verification>> {
    Ok(Json(on_own_thread(async move || control.verify(&path.id).await).await?))
}

/// Ignores flushes, so that a small export which fails has sent nothing, and its cause can be told.
struct Chunks {
    sender: SyncSender<Vec<u8>>,
    held: Vec<u8>,
}

impl Chunks {
    fn send(&mut self) -> io::Result<()> {
        self.sender.send(take(&mut self.held)).map_err(|_| io::Error::other("the client has gone"))
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.held.extend_from_slice(bytes);
        if self.held.len() >= CHUNK_BYTES {
            self.send()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn receive<T: Send + 'static>(receiver: Receiver<T>) -> anyhow::Result<Option<(T, Receiver<T>)>> {
    spawn_blocking(move || Some((receiver.recv().ok()?, receiver))).await.context("the export broke off")
}
