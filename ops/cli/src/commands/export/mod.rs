//! `seine export`. It needs only the archive, or a server.

mod follow;
mod source;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use seine_archive::FeedCursor;
use seine_export::{Columns, Files, Filter, Format, Likeness, MarkdownFile, Selection, check_following};
use seine_model::row::Row;

use self::source::Source;
use crate::exit::{Exit, Usage, is_broken_pipe};
use crate::output::{Compression, FileName, NewFolder, Output, Shards};
use crate::target::CommandTarget;
use crate::words::{self, say};

const LEAST_SHARD_SIZE: ByteSize = ByteSize::kb(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// The job's id or name. Several jobs are merged, and a URL gets the row of the newest [default: the newest job]
    job: Vec<String>,
    /// The format to write [default: the one that the file's extension names, or else jsonl]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file or folder, not to standard output. A name that ends with .gz or .zst is compressed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write only these fields of each row, such as url,title,text. fields.NAME is one of the job's fields
    #[arg(long, value_name = "LIST")]
    columns: Vec<String>,
    /// Write numbered files, each with about this much before compression, such as 500MB
    #[arg(long, value_name = "SIZE", requires = "output")]
    shard_size: Option<ByteSize>,
    /// Write each row as it comes, until the job has ended. With -o, the same command goes on where it was stopped
    #[arg(long, conflicts_with = "shard_size")]
    follow: bool,
    /// Follow from after the row that has this `cursor`
    #[arg(long, requires = "follow")]
    cursor: Option<FeedCursor>,
    #[command(flatten)]
    filter: FilterFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Which rows")]
struct FilterFlags {
    /// Export only URLs with one of these outcomes: fetched, failed, refused
    #[arg(long, value_name = "LIST")]
    outcome: Vec<String>,
    /// Export only URLs with one of these HTTP statuses, such as 200 or 404,5xx
    #[arg(long, value_name = "LIST")]
    status: Vec<String>,
    /// Export only URLs of one of these kinds: page, asset, sitemap, robots
    #[arg(long, value_name = "LIST")]
    kind: Vec<String>,
    /// Export only URLs that match this: a URL, a glob such as '/blog/*', or `re:` and a regex
    #[arg(long, value_name = "PATTERN")]
    url: Option<String>,
    /// Include the jobs that this one continues, as after `replay links`. A retry always includes them
    #[arg(long)]
    merged: bool,
    /// Export only pages whose text is in one of these languages, such as de or de,fr
    #[arg(long, value_name = "LIST")]
    language: Vec<String>,
    /// Export only pages with at least this many words of text
    #[arg(long, value_name = "N")]
    min_words: Option<u32>,
    /// Export only pages with content that do not say noindex, and that name no other URL as canonical
    #[arg(long)]
    indexable: bool,
    /// Leave out the pages whose sites opt out of these uses: ai-train, ai-input, search
    #[arg(long, value_name = "LIST")]
    respect: Vec<String>,
    /// Of the pages whose text is the same or nearly the same, export only the best. --unique=exact asks for the same
    #[arg(long, value_enum, value_name = "LIKENESS", num_args = 0..=1, require_equals = true, default_missing_value = "near")]
    unique: Option<Likeness>,
}

/// Which rows and columns are asked for: as written for a server, and as parsed for the archive.
struct Request {
    filter: Filter,
    selection: Selection,
    written_columns: Option<String>,
    columns: Columns,
}

impl Request {
    fn parse(flags: FilterFlags, columns: &[String]) -> Result<Self, Usage> {
        let filter = Filter {
            outcome: join_lists(&flags.outcome),
            status: join_lists(&flags.status),
            kind: join_lists(&flags.kind),
            url: flags.url,
            merged: flags.merged.then_some(true),
            language: join_lists(&flags.language),
            min_words: flags.min_words,
            indexable: flags.indexable.then_some(true),
            respect: join_lists(&flags.respect),
            unique: flags.unique,
        };
        let written_columns = join_lists(columns);
        let columns = Columns::parse(written_columns.as_deref()).map_err(Usage)?;
        Ok(Self { selection: filter.parse().map_err(Usage)?, filter, written_columns, columns })
    }
}

pub async fn run(target: &CommandTarget, arguments: Arguments) -> Result<Exit> {
    let Arguments { job, format, output, columns, shard_size, follow, cursor, filter } = arguments;
    let request = Request::parse(filter, &columns)?;
    let path = output.filter(|path| path != "-");
    let path = path.as_deref();
    let format = check_format(path, format)?;
    request.columns.check(format).map_err(Usage)?;
    let jobs = &job[..];

    let written = if follow {
        if jobs.len() > 1 {
            bail!(Usage("--follow takes one job".to_owned()));
        }
        check_following(format, &request.selection).map_err(Usage)?;
        follow::run(target, jobs, &request, path, cursor).await
    } else if let Some(size) = shard_size {
        to_shards(target, jobs, &request, format, path, size).await
    } else if format == Format::Markdown {
        to_markdown_folder(target, jobs, &request, path).await
    } else if format == Format::Folder {
        to_copy(target, jobs, &request, path).await
    } else {
        to_file(target, jobs, &request, format, path).await
    };
    match written {
        Err(error) if is_broken_pipe(&error) => Ok(Exit::Done),
        result => result.map(|()| Exit::Done),
    }
}

fn check_format(path: Option<&Path>, asked: Option<Format>) -> Result<Format> {
    let file_name = FileName::of(path);
    let format = file_name.format(asked);
    let is_folder = path.is_some() && format.is_ok() && file_name.compression.is_none();
    if let Some(asked) = asked.filter(|asked| asked.has_many_files() && !is_folder) {
        bail!(Usage(format!(
            "--format {asked} is a folder with a file for each page: name it with -o FOLDER, without an extension such as .zip"
        )));
    }
    let format = format?.unwrap_or_default();
    if format == Format::Warc && file_name.compression == Some(Compression::Zstd) {
        bail!(Usage("few tools read a WARC file in Zstandard: use -o FILE.warc.gz".to_owned()));
    }
    if format != Format::Warc && format.is_binary() && file_name.compression.is_some() {
        bail!(Usage(format!("{format} is compressed already, and its readers cannot unpack it: use -o FILE.{format}")));
    }
    Ok(format)
}

fn unwritable(path: Option<&Path>) -> String {
    format!("cannot write {}", path.unwrap_or(Path::new("the export")).display())
}

async fn to_file(
    target: &CommandTarget,
    jobs: &[String],
    request: &Request,
    format: Format,
    path: Option<&Path>,
) -> Result<()> {
    let output = if format == Format::Warc { Output::for_gzipped_records(path) } else { Output::open(path) };
    let mut output = output.with_context(|| unwritable(path))?;
    if format.is_binary() && output.is_terminal {
        bail!(Usage(format!("{format} is not text: write it to a file with -o FILE.{}", format.extension())));
    }
    let source = Source::find(target, jobs).await?;
    let amount = source.write(request, format, output.writer()).await?;
    output.keep().with_context(|| unwritable(path))?;
    source.say_what_is_missing(request, &amount);
    if let Some(path) = path {
        say(&format!("Wrote {amount} to {}", path.display()));
    }
    Ok(())
}

async fn to_shards(
    target: &CommandTarget,
    jobs: &[String],
    request: &Request,
    format: Format,
    path: Option<&Path>,
    size: ByteSize,
) -> Result<()> {
    let Some(path) = path.filter(|_| format.is_table()) else {
        bail!(Usage("--shard-size needs -o and a format with rows: jsonl, csv or parquet".to_owned()));
    };
    if size < LEAST_SHARD_SIZE {
        bail!(Usage("--shard-size is a size and not a number of rows: write it as in 500MB".to_owned()));
    }
    let mut shards =
        Shards::begin(path, format, &request.columns, size.as_u64()).with_context(|| unwritable(Some(path)))?;
    let source = Source::find(target, jobs).await?;
    let amount = source.read_rows(request, &mut |row| shards.add(&row)).await?;
    let paths = shards.keep().with_context(|| unwritable(Some(path)))?;
    source.say_what_is_missing(request, &amount);
    let first = paths.first().map_or(path, PathBuf::as_path).display();
    say(&format!("Wrote {amount} to {}, from {first} on", words::count(paths.len() as u64, "file")));
    Ok(())
}

async fn to_markdown_folder(
    target: &CommandTarget,
    jobs: &[String],
    request: &Request,
    path: Option<&Path>,
) -> Result<()> {
    let folder_path = path.unwrap_or(Path::new("."));
    let mut folder = NewFolder::begin(folder_path).with_context(|| unwritable(path))?;
    let source = Source::find(target, jobs).await?;
    let mut add_row = |row: Row| {
        let Some(file) = MarkdownFile::of(&row)? else { return Ok(()) };
        folder.create(&file.path)?.write_all(file.content.as_bytes()).with_context(|| unwritable(path))
    };
    let amount = source.read_rows(request, &mut add_row).await?;
    ensure!(
        folder.files > 0,
        "no row of this export has text: crawl with --extract markdown, or add it with `seine replay pages --extract markdown`"
    );
    let files = folder.keep().with_context(|| unwritable(path))?;
    source.say_what_is_missing(request, &amount);
    say(&format!("Wrote {} to {}", words::count(files, "file"), folder_path.display()));
    Ok(())
}

async fn to_copy(target: &CommandTarget, jobs: &[String], request: &Request, path: Option<&Path>) -> Result<()> {
    let folder_path = path.unwrap_or(Path::new("."));
    let mut folder = NewFolder::begin(folder_path).with_context(|| unwritable(path))?;
    let source = Source::find(target, jobs).await?;
    let amount = source.write_copy(request, &mut folder).await?;
    let files = folder.keep().with_context(|| unwritable(path))?;
    source.say_what_is_missing(request, &amount);
    let start = folder_path.join("index.html");
    say(&format!(
        "Wrote {} to {}. Open {} in a browser.",
        words::count(files, "file"),
        folder_path.display(),
        start.display()
    ));
    Ok(())
}

/// A flag may be given several times, each with a list.
fn join_lists(lists: &[String]) -> Option<String> {
    if lists.is_empty() { None } else { Some(lists.join(",")) }
}
