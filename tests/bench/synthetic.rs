//! An ended job of made-up rows.

use jiff::{SignedDuration, Timestamp};
use seine_archive::{Archive, ArchiveSettings, PartsFile};
use seine_content::body::digest;
use seine_model::job::{Counts, Job, JobState};
use seine_model::row::{
    Extracted, Outcome, ParseResult, Part, ResponseFacts, SimHash, Validators, Verdict, WarcIndexEntry,
};
use seine_model::url::{Lineage, Source};

use crate::harness::Seine;

const ROWS_A_FILE: u64 = 2000;
const WORDS_A_TEXT: usize = 400;

fn words(count: usize, between: &str) -> String {
    const SYLLABLES: [&str; 12] = ["an", "ber", "con", "de", "el", "fo", "ing", "li", "ma", "ne", "or", "ts"];
    let word = |_| (0..3).map(|_| SYLLABLES[fastrand::usize(..SYLLABLES.len())]).collect::<String>();
    (0..count).map(word).collect::<Vec<_>>().join(between)
}

/// Of each ten rows, one has the text of the row before it, and one nearly that of the row before it.
fn identity_of_text(number: u64) -> Extracted {
    let text = if number % 5 == 4 { number - 1 } else { number };
    let flipped_bits = if number % 10 == 9 { 0x0100_0010_0001 } else { 0 };
    let simhash = SimHash(xxhash_rust::xxh3::xxh3_64(&text.to_le_bytes()) ^ flipped_bits);
    let text_digest = digest(&simhash.0.to_le_bytes());
    Extracted {
        words: Some(WORDS_A_TEXT as u32),
        text_digest: Some(text_digest),
        simhash: Some(simhash),
        ..Extracted::default()
    }
}

fn parts(job: &Job, number: u64, has_text: bool) -> [Part; 3] {
    let site = format!("https://www.site-{}.example", fastrand::u32(..50_000));
    let url = format!("{site}/{number}/{}", words(5, "-"));
    let capture = format!("0-{:016x}.0", fastrand::u64(..));
    let response = ResponseFacts {
        status: 200,
        protocol: "h2".into(),
        ip: Some(fastrand::u32(..).to_be_bytes().into()),
        content_type: Some("text/html; charset=utf-8".into()),
        bytes: fastrand::u64(2000..90_000),
        digest: digest(url.as_bytes()),
        truncated: None,
        ttfb_ms: Some(fastrand::u64(20..400)),
        connection: None,
        validators: Validators { etag: Some(format!("\"{:x}\"", fastrand::u64(..))), last_modified: None },
        original: None,
    };
    let reading = ParseResult {
        capture: capture.clone(),
        title: Some(words(8, " ")),
        language: Some("en".into()),
        canonical: Some(url.clone()),
        text: has_text.then(|| words(WORDS_A_TEXT, " ")),
        extracted: Some(identity_of_text(number).into()),
        ..ParseResult::default()
    };
    let placement = WarcIndexEntry {
        capture: capture.clone(),
        warc_file: format!("jobs/{}/warc/20260101000000-{:012x}.warc.gz", job.id, number / ROWS_A_FILE),
        warc_offset: fastrand::u64(..64 << 20),
        warc_length: response.bytes + 900,
    };
    let source_url = Some(format!("{site}/{}", words(3, "/")));
    let verdict = Verdict {
        capture,
        url,
        lineage: Lineage { source: Source::Link, source_url, depth: fastrand::u32(1..9), ..Lineage::seed(false) },
        outcome: Outcome::Fetched,
        reason: None,
        attempts: 1,
        fetched_at: Some(job.created_at + SignedDuration::from_millis(number as i64)),
        total_ms: Some(fastrand::u64(400..900)),
        response: Some(response),
        cache_status: None,
        delay_ms: 1000,
        opt_outs: Vec::new(),
    };
    [Part::Verdict(verdict.into()), Part::ParseResult(reading), Part::WarcIndexEntry(placement)]
}

/// Without segments.
#[tokio::main(flavor = "current_thread")]
pub async fn write_archive(seine: &Seine, rows: u64, has_text: bool) {
    let url = Some(seine.path("seine-data/archive").display().to_string());
    let archive = Archive::create(&ArchiveSettings { url, ..Default::default() }, Default::default()).await.unwrap();
    let job = Job { state: JobState::Completed, ..Job::new(Default::default(), &[], Timestamp::now()) };
    for first in (0..rows).step_by(ROWS_A_FILE as usize) {
        let mut file = PartsFile::new(&job.id);
        let parts = (first..rows.min(first + ROWS_A_FILE)).flat_map(|number| parts(&job, number, has_text));
        parts.for_each(|part| file.append(&part).unwrap());
        archive.store(&file.finish().unwrap()).await.unwrap();
    }
    let counts = Counts { admitted: rows, fetched: rows, pages: rows, ..Counts::default() };
    archive.save_status(&job.status(counts, 0, Timestamp::now())).await.unwrap();
}
