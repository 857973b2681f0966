//! The outcome policy as a whole, on visits of one URL.

use seine_model::message::{FetchResult, LeaseId, Permission, Response, RobotsResponse, Target};
use seine_model::row::{FetchError, Outcome, ResponseFacts};

use super::rest::SHORT_REST;
use super::*;

fn response(status: u16, retry_after: Option<&str>) -> FetchResult {
    let facts = ResponseFacts {
        status,
        protocol: "h2".into(),
        ip: None,
        content_type: None,
        bytes: 0,
        digest: String::new(),
        truncated: None,
        ttfb_ms: None,
        connection: None,
        validators: Default::default(),
        original: None,
    };
    let robots = Some(RobotsResponse { redirect_to: None, text: Some("User-agent: *\nDisallow: /a".into()) });
    FetchResult::Response(Box::new(Response {
        facts,
        retry_after: retry_after.map(str::to_owned),
        robots,
        cache_status: None,
        wall: None,
        sends_to_shared_gate: false,
    }))
}

fn error(cause: Cause) -> FetchResult {
    FetchResult::Error(FetchError::new(cause, "detail"))
}

fn report_of(kind: Kind, spent: u32, result: FetchResult) -> VisitReport {
    let target = Target {
        opt_outs: Vec::new(),
        url: "https://a.com/robots.txt".into(),
        lineage: Lineage { kind, ..Lineage::seed(false) },
        attempts: spent,
        charged: spent > 0,
        robots_for: (kind == Kind::Robots).then(|| "https://a.com".into()),
        probes: None,
        previous: None,
        robots_edition: 0,
        permission: Permission::Granted,
    };
    let job = "job".to_owned().try_into().unwrap();
    let visit = Visit {
        address_rate: 0,
        reads_tdmrep: false,
        robots_tokens: Vec::new(),
        job,
        lease: LeaseId("0-a".into()),
        domain: "a.com".into(),
        version: 1,
        delay_ms: 0,
        blocked: None,
        warm_cache: false,
        check_links: false,
        cookies: Default::default(),
        silent_ms: None,
        targets: vec![target],
    };
    let attempt = Attempt { index: 0, started_at: Default::default(), total_ms: 1, result };
    VisitReport {
        address_wait_ms: 0,
        visit,
        claimed: true,
        attempts: vec![attempt],
        side_requests: Vec::new(),
        cookie_changes: Default::default(),
    }
}

fn decide_on(report: &VisitReport) -> VisitDecision<'_> {
    decide(report, &[true], &PolitenessSettings::default(), || 0.5)
}

#[test]
fn retries_and_rests() {
    let retry = |seconds| Disposition::Retry { after: Duration::from_secs(seconds), spent: true };
    const FETCHED: Disposition = Disposition::Done(Outcome::Fetched);
    let failed = Disposition::Done(Outcome::Failed);
    for (spent, result, disposition, hold_ms) in [
        (0, response(404, None), FETCHED, 0),
        (0, response(501, None), FETCHED, 0),
        (0, response(500, None), retry(1), 0),
        (0, response(408, None), retry(1), 0),
        (0, response(524, None), retry(1), 0),
        (0, response(525, None), FETCHED, 0),
        (4, response(504, None), retry(16), 0),
        (5, response(502, None), FETCHED, 0),
        (2, response(503, None), retry(4), 4000),
        (0, response(429, Some("7")), retry(7), 7000),
        (0, response(429, Some("Thu, 01 Jan 1970 00:00:09 GMT")), retry(9), 9000),
        (0, response(429, Some("1e300")), FETCHED, 0),
        (0, response(429, Some("-3")), retry(1), 1000),
        (3, response(429, Some("7")), FETCHED, 7000),
        (4, error(Cause::Timeout), retry(16), 0),
        (5, error(Cause::Connect), failed.clone(), 0),
        (0, error(Cause::Certificate), failed, 0),
        (0, error(Cause::PrivateAddress), Disposition::Done(Outcome::Refused), 0),
        (5, FetchResult::Interrupted, Disposition::Retry { after: SHORT_REST, spent: false }, 200),
    ] {
        let report = report_of(Kind::Page, spent, result.clone());
        let decision = decide_on(&report);
        assert_eq!(
            (&decision.settlement.results[0].disposition, decision.settlement.hold_ms),
            (&disposition, hold_ms),
            "{result:?}"
        );
        assert_eq!(decision.verdicts.len(), usize::from(matches!(disposition, Disposition::Done(_))));
    }
}

#[test]
fn what_each_answer_for_robots_txt_means() {
    for (result, expected) in [
        (response(200, None), Some(Cause::Robots)),
        (response(404, None), None),
        (response(403, None), None),
        (response(301, None), None),
        (response(429, None), Some(Cause::RobotsUnavailable)),
        (response(503, None), Some(Cause::RobotsUnavailable)),
        (error(Cause::Timeout), Some(Cause::Timeout)),
    ] {
        let report = report_of(Kind::Robots, 5, result.clone());
        let [RobotsResult { policy, .. }] = &decide_on(&report).robots_results[..] else { panic!("{result:?}") };
        assert_eq!(policy.check("/a").err().map(|error| error.cause), expected, "{result:?}");
    }
    assert!(decide_on(&report_of(Kind::Robots, 4, response(503, None))).robots_results.is_empty());
}

#[test]
fn a_request_is_in_a_verdict_or_in_a_record_of_its_own() {
    for (status, is_counted, verdicts, other_requests) in [(200, true, 1, 0), (200, false, 0, 1), (500, true, 0, 1)] {
        let report = report_of(Kind::Page, 0, response(status, None));
        let decision = decide(&report, &[is_counted], &PolitenessSettings::default(), || 0.5);
        assert_eq!((decision.verdicts.len(), decision.other_requests.len()), (verdicts, other_requests), "{status}");
    }
}
