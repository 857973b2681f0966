//! Reads from a bucket that cuts them off, slows them down, or is stopping.

use std::sync::atomic::{AtomicUsize, Ordering};

use seine_testweb::{Reply, Site};

use crate::harness::*;

const SLOW_DOWN: Treatment = Treatment::Answer(503, "<Error><Code>SlowDown</Code></Error>");
const EMPTY: Treatment = Treatment::Answer(200, "<ListBucketResult><KeyCount>0</KeyCount></ListBucketResult>");
const INTERNAL_ERROR: Treatment = Treatment::Answer(500, "<Error><Code>InternalError</Code></Error>");

fn is_listing(head: &str) -> bool {
    head.contains("list-type=2")
}

/// A rule that is also told the request's number among those that `counts` holds for. The others pass.
fn numbered(
    counts: fn(&str) -> bool,
    rule: impl Fn(usize, &str) -> Treatment + Send + Sync,
) -> impl Fn(&str) -> Treatment + Send + Sync {
    let seen = AtomicUsize::new(0);
    move |head| if counts(head) { rule(seen.fetch_add(1, Ordering::Relaxed), head) } else { Treatment::Pass }
}

#[test]
fn reads_go_on_after_cuts_slowdowns_and_a_server_that_is_stopping() {
    let mut large = b"<a href=/last>x</a><!--".to_vec();
    large.extend(std::iter::repeat_with(|| fastrand::u8(128..)).take(2 << 20));
    let site = Site::new(move |request| match &*request.path {
        "/" => Reply::html(large.clone()),
        _ => Reply::text("small"),
    });
    let bucket = Bucket::new();
    let relay = Relay::to(bucket.port());
    let seine = bucket.used_by(Seine::new()).set("archive.endpoint", &relay.url());

    // The stages read the offloaded body, which no single response gives whole.
    relay.set(|_| Treatment::CutAfter(300_000));
    assert_eq!(seine.crawl(&site.url("/")).paths(), ["/", "/last"]);
    seine.run("verify").exits(0);
    let expected = seine.run("export").exits(0).stdout;
    let is_exported = || assert_eq!(seine.run("export").exits(0).stdout, expected);

    relay.set(|head| if head.contains(".jsonl.gz") { Treatment::CutAfter(200) } else { Treatment::Pass });
    is_exported();
    relay.set(numbered(is_listing, |number, _| if number < 3 { Treatment::CutAfter(50) } else { Treatment::Pass }));
    is_exported();
    let is_segment = |head: &str| head.contains(".warc.gz");
    relay.set(numbered(is_segment, |number, _| match number {
        0..3 => SLOW_DOWN,
        3 => Treatment::CutAfter(1000),
        4..7 => Treatment::Drop,
        _ => Treatment::Pass,
    }));
    seine.run("verify").exits(0);

    // These are SeaweedFS's answers between the closing of its store and its exit.
    let is_listing_or_head = |head: &str| is_listing(head) || head.starts_with("HEAD /crawls/some");
    relay.set(numbered(is_listing_or_head, |number, head| match number {
        0..4 if is_listing(head) => EMPTY,
        0..4 => INTERNAL_ERROR,
        _ => Treatment::Pass,
    }));
    is_exported();
}
