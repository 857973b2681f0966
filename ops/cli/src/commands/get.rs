//! `seine get`: one page's text, by a crawl in a temporary folder.

use anyhow::{Context, Result, bail};
use seine_control::changes::Changes;
use seine_model::job::JobOptions;
use seine_model::row::Row;
use seine_model::url::Kind;
use serde_json::json;

use super::extract::print_text;
use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::flags::{AllowPrivate, JobFlags};
use crate::follow::wait_for_end;
use crate::session::Session;
use crate::target::CommandTarget;
use crate::{option_files, seeds, words};

/// They mean nothing for one page.
const CRAWL_FLAGS: &str = "scope include exclude no-patterns keep-extensions ignore-params trap-limit max-pages \
    max-pages-per-domain max-depth min-priority no-sitemaps no-follow-links skip-hidden warm-cache check-links \
    allow-broken page-views since-job name owner webhook webhook-format render-include screenshots audit \
    follow-unsafe-links ignore-nofollow";

fn hide_if_for_crawls(flag: clap::Arg) -> clap::Arg {
    if CRAWL_FLAGS.split(' ').any(|name| flag.get_long() == Some(name)) { flag.hide(true) } else { flag }
}

#[derive(clap::Args)]
#[command(mut_args = hide_if_for_crawls)]
pub struct Arguments {
    /// The page. Its redirects are followed, and its site's robots.txt is obeyed
    url: String,
    /// Print the page's whole row as JSON, with its text, metadata and fields
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    allow_private: AllowPrivate,
    #[command(flatten)]
    options: JobFlags,
}

pub async fn run(mut target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    if target.server.is_some() {
        bail!(Usage("`seine get` fetches from this machine: leave out --server".to_owned()));
    }
    let seeds = [seeds::seed_argument(&arguments.url)?];
    let mut changes = changes_for(&target.settings.job, &arguments.options)?;
    option_files::read_into(&mut changes, &seeds)?;
    let folder = tempfile::Builder::new().prefix("seine-get-").tempdir().context("cannot make a temporary folder")?;
    target.move_to(folder.path())?;
    arguments.allow_private.apply(&mut target);
    target.create_archive().await?;

    let get = async |session: &mut Session, backend: &Backend| {
        let id = backend.submit(&changes, &seeds, false).await?.job.id;
        session.start_stages_for(backend, Some(&id)).await?;
        wait_for_end(session, backend, &id, &mut None).await?;
        let (archive, job) = session.target.archived_job(Some(id.as_str())).await?;
        let mut rows = Vec::new();
        let mut keep_page = |row: Row| {
            rows.extend((row.kind == Kind::Page).then_some(row));
            Ok(())
        };
        archive.read_rows(&job, &mut keep_page).await?;
        let unfetched =
            || format!("{} was not fetched: {}", arguments.url, job.reason.as_deref().unwrap_or("the job has no row"));
        show(last_of_redirects(&rows).with_context(unfetched)?, arguments.json)
    };
    Session::new(target).run(get, async |_, _| Ok(())).await
}

fn changes_for(in_settings: &JobOptions, flags: &JobFlags) -> Result<Changes> {
    let built_in = JobOptions::default();
    let mut changes = Changes::between(&built_in, in_settings).then(&flags.changes()?)?;
    let options = changes.apply(&built_in)?;
    changes.0.entry("extract").or_insert(json!("markdown"));
    changes.0.extend(["follow_links", "sitemaps"].map(|name| (name.to_owned(), json!(false))));
    // A page by itself is three requests in a row. A browser makes many more, and keeps the usual delay.
    if !options.needs_browser() && !options.fetches_assets() && !options.check_links {
        changes.0.entry("delay").or_insert(json!("0s"));
    }
    Ok(changes)
}

/// A bare domain may have a row for HTTPS and one for HTTP, and each redirect has its own.
fn last_of_redirects(rows: &[Row]) -> Option<&Row> {
    let leads_on = |row: &&Row| rows.iter().any(|next| row.redirect_to.as_ref() == Some(&next.url));
    rows.iter().filter(|row| !leads_on(row)).max_by_key(|row| (row.is_content(), row.fetched_at)).or(rows.last())
}

fn show(row: &Row, as_json: bool) -> Result<Exit> {
    if as_json {
        words::print(&seine_export::safe::json_line(row)?);
    }
    if !row.is_content() {
        let status = row.status.map(|status| format!("status {status}"));
        let cause = row.reason.as_ref().map(ToString::to_string).or(status).unwrap_or_default();
        bail!("{} gives no page: {cause}", row.url);
    }
    if as_json {
        return Ok(Exit::Done);
    }
    print_text(&row.url, row.text.as_deref(), row.fields.as_ref(), row.reason.as_ref())
}
