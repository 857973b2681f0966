//! Every path in an archive, relative to its root.

use jiff::Timestamp;
use seine_model::job::JobId;
use seine_model::message::Page;
use xxhash_rust::xxh3::xxh3_128;

pub(crate) const MARKER: &str = "seine.json";
pub(crate) const JOBS: &str = "jobs";

/// A job's manifests, from the latest to the earliest. They are three files so that no writer can undo another.
pub(crate) const MANIFESTS: [&str; 3] = [END, PROGRESS, START];
pub(crate) const END: &str = "end.json";
pub(crate) const PROGRESS: &str = "progress.json";
pub(crate) const START: &str = "job.json";
pub(crate) const SEEDS: &str = "seeds.txt";
pub(crate) const PAGE_VIEWS: &str = "page-views.csv";

/// Files of the seeds that a job was given after its start.
pub(crate) const ADDED_SEEDS: &str = "added";
pub(crate) const WARC: &str = "warc";
pub(crate) const INDEX: &str = "index";
pub(crate) const ROWS: &str = "rows";
pub(crate) const SPILL_BLOCKS: &str = "queues";
pub(crate) const PREVIOUS_CAPTURES: &str = "past";
pub(crate) const OFFLOADED_BODIES: &str = "parked";
pub(crate) const KEPT_RESPONSES: &str = "responses";
pub(crate) const AUDITS: &str = "audits";

pub(crate) fn job(job: &JobId) -> String {
    format!("{JOBS}/{job}")
}

pub(crate) fn in_job(job: &JobId, name: &str) -> String {
    format!("{JOBS}/{job}/{name}")
}

pub(crate) fn warc(job: &JobId, stem: &str) -> String {
    in_job(job, &format!("{WARC}/{stem}.warc.gz"))
}

/// The index of the segment at this path.
pub(crate) fn index_of(warc: &str) -> String {
    let (job_folder, name) = warc.rsplit_once(&format!("/{WARC}/")).unwrap_or_default();
    format!("{job_folder}/{INDEX}/{}.jsonl.gz", name.trim_end_matches(".warc.gz"))
}

pub(crate) fn parts(job: &JobId, folder: &str, stem: &str) -> String {
    in_job(job, &format!("{folder}/{stem}.jsonl.gz"))
}

pub(crate) fn added_seeds(job: &JobId, stem: &str) -> String {
    in_job(job, &format!("{ADDED_SEEDS}/{stem}.txt"))
}

pub(crate) fn offloaded_body(page: &Page) -> String {
    let suffix = if page.is_dom() { "-dom" } else { "" };
    in_job(&page.job, &format!("{OFFLOADED_BODIES}/{}{suffix}", stem_of(&page.capture)))
}

pub(crate) fn kept_response(job: &JobId, name: &str) -> String {
    in_job(job, &format!("{KEPT_RESPONSES}/{:032x}", xxh3_128(name.as_bytes())))
}

pub(crate) fn screenshot(job: &JobId, capture: &str) -> String {
    in_job(job, &format!("screenshots/{}.png", stem_of(capture)))
}

pub(crate) fn audit(job: &JobId, capture: &str) -> String {
    in_job(job, &format!("{AUDITS}/{}.json", stem_of(capture)))
}

pub(crate) fn lighthouse_report(job: &JobId, capture: &str) -> String {
    in_job(job, &format!("lighthouse/{}.json", stem_of(capture)))
}

fn stem_of(capture: &str) -> String {
    capture.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}

pub(crate) fn spill_blocks(job: &JobId, name: &str) -> String {
    in_job(job, &format!("{SPILL_BLOCKS}/{name}.gz"))
}

pub(crate) fn previous_capture_index(job: &JobId) -> String {
    in_job(job, &format!("{PREVIOUS_CAPTURES}/index.json"))
}

pub(crate) fn previous_capture_chunk(job: &JobId, number: usize) -> String {
    in_job(job, &format!("{PREVIOUS_CAPTURES}/{number}.gz"))
}

/// A file name that sorts by time and that no other replica picks.
pub(crate) fn new_stem() -> String {
    format!("{}-{:012x}", stem_at(Timestamp::now()), fastrand::u64(..1 << 48))
}

/// It sorts after the names of the files that were begun before that second, and before all others.
pub(crate) fn stem_at(time: Timestamp) -> String {
    time.strftime("%Y%m%d%H%M%S").to_string()
}
