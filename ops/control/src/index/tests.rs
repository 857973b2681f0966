//! The index against row files in a temporary archive.

use jiff::{SignedDuration, Timestamp};
use seine_archive::{ArchiveSettings, PartsFile};
use seine_export::Filter;
use seine_model::row::{self, Outcome, Part, ResponseFacts, Verdict};
use seine_model::url::Lineage;
use tempfile::TempDir;

use super::*;

struct StoredJob {
    archive: Archive,
    job: JobId,
    _folder: TempDir,
}

impl StoredJob {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let settings = ArchiveSettings { url: Some(folder.path().display().to_string()), ..Default::default() };
        let archive = Archive::create(&settings, Default::default()).await.unwrap();
        Self { archive, job: JobId::generate(Timestamp::now()), _folder: folder }
    }

    async fn add(&self, parts: impl IntoIterator<Item = Part>) {
        let mut file = PartsFile::new(&self.job);
        for part in parts {
            file.append(&part).unwrap();
        }
        self.archive.store(&file.finish().unwrap()).await.unwrap();
    }
}

/// Page `n` is fetched after `n` seconds and takes `10 n` ms. Each fifth is gone, and the seventh has failed.
fn verdict(n: u64) -> Part {
    let response = (n != 7).then(|| ResponseFacts {
        status: if n.is_multiple_of(5) { 404 } else { 200 },
        protocol: "h2".into(),
        ip: None,
        content_type: None,
        bytes: 100 - n,
        digest: String::new(),
        truncated: None,
        ttfb_ms: None,
        connection: None,
        validators: Default::default(),
        original: None,
    });
    Part::Verdict(Box::new(Verdict {
        opt_outs: Vec::new(),
        capture: n.to_string(),
        url: format!("https://example.com/{n:02}"),
        lineage: Lineage::seed(false),
        outcome: if response.is_some() { Outcome::Fetched } else { Outcome::Failed },
        reason: None,
        attempts: 1,
        fetched_at: Some(Timestamp::UNIX_EPOCH + SignedDuration::from_secs(n as i64)),
        total_ms: Some(10 * n),
        response,
        cache_status: None,
        delay_ms: 0,
    }))
}

fn parse_result(n: u64, title: &str, run: Option<&str>) -> Part {
    let title = Some(title.to_owned());
    let run = run.map(str::to_owned);
    Part::ParseResult(row::ParseResult { capture: n.to_string(), title, run, ..Default::default() })
}

fn search(words: &str, status: Option<&str>, order: Order, is_descending: bool) -> Search {
    let selection = Filter { status: status.map(str::to_owned), ..Default::default() }.parse().unwrap();
    Search { words: words.to_owned(), selection, order, is_descending }
}

fn numbers(found: SearchResults) -> (Vec<u64>, usize) {
    (found.rows.iter().map(|row| row.verdict.url.rsplit('/').next().unwrap().parse().unwrap()).collect(), found.count)
}

#[tokio::test]
async fn it_follows_a_growing_job_and_finds_each_row_once() {
    let stored = StoredJob::new().await;
    let indexes = Indexes::default();
    let find = async |search: Search, skip, take| {
        let look = |index: &Index| numbers(index.search(&search, skip, take));
        indexes.with(&stored.archive, &stored.job, look).await.unwrap()
    };
    stored.add((1..=6).map(verdict).chain([parse_result(2, "Große \"Äpfel\"", Some("replay"))])).await;
    assert_eq!(find(search("", None, Order::Url, false), 0, 9).await, (vec![1, 2, 3, 4, 5, 6], 6));

    stored.add((4..=10).map(verdict).chain([parse_result(2, "Pears", None), parse_result(9, "Pears", None)])).await;
    assert_eq!(find(search("", None, Order::Fetched, true), 3, 3).await, (vec![7, 6, 5], 10));
    assert_eq!(find(search("", None, Order::Bytes, false), 8, 3).await, (vec![1, 7], 10));
    assert_eq!(find(search("", None, Order::Status, true), 0, 3).await, (vec![5, 10, 1], 10));
    assert_eq!(find(search("", Some("4xx"), Order::Time, true), 0, 9).await, (vec![10, 5], 2));
    assert_eq!(find(search("äPFEL Example", None, Order::Url, false), 0, 9).await, (vec![2], 1));
    assert_eq!(find(search("pears", None, Order::Url, false), 0, 9).await, (vec![9], 1));
    assert_eq!(find(search("", None, Order::Url, false), usize::MAX, 9).await, (vec![], 10));
}

#[tokio::test]
async fn a_url_that_its_redirects_led_back_to_has_one_row() {
    let stored = StoredJob::new().await;
    let Part::Verdict(mut again) = verdict(5) else { unreachable!() };
    again.url = "https://example.com/01".into();
    again.lineage.hops = 1;
    again.lineage.chain = serde_json::from_str(r#"{"is_a_return": true}"#).unwrap();
    stored.add([Part::Verdict(again), verdict(1)]).await;
    let page_stats = Indexes::default().with(&stored.archive, &stored.job, Index::page_stats).await.unwrap();
    assert_eq!(page_stats.classes, [(StatusClass::Status(404), 1)].into());
}

#[tokio::test]
async fn figures_count_each_page_that_answered() {
    let stored = StoredJob::new().await;
    stored.add((1..=100).map(verdict)).await;
    let page_stats = Indexes::default().with(&stored.archive, &stored.job, Index::page_stats).await.unwrap();
    assert_eq!(
        page_stats.classes,
        [(StatusClass::Status(200), 79), (StatusClass::Status(404), 20), (StatusClass::Failed, 1)].into()
    );
    assert_eq!((page_stats.errors, page_stats.median_ms, page_stats.p95_ms), (21, Some(510), Some(960)));
    assert_eq!(page_stats.latencies, [0, 2, 2, 4, 15, 25, 50, 1, 0, 0]);
    assert_eq!(
        (
            page_stats.interval.as_secs(),
            page_stats.pages_per_interval.len(),
            page_stats.pages_per_interval.iter().sum()
        ),
        (2, 50, 99)
    );
}

#[tokio::test]
async fn memory_is_bounded_within_a_job_and_across_jobs() {
    let stored = StoredJob::new().await;
    let mut index = Index::default();
    stored.add((1..=3).map(verdict)).await;
    stored.add((4..=6).map(verdict)).await;
    index.catch_up(&stored.archive, &stored.job, 1).await.unwrap();
    assert_eq!((index.verdicts.len(), index.is_partial), (3, true));

    let indexes = Indexes::default();
    for name in ["a", "b", "a", "c"] {
        indexes.touch(&name.to_owned().try_into().unwrap(), Some(MAX_BYTES / 2));
    }
    let jobs: Vec<_> = indexes.newest_first.lock().unwrap().iter().map(|cached| cached.job.to_string()).collect();
    assert_eq!(jobs, ["c", "a"]);
}
