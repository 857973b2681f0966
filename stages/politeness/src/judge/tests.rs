use seine_model::message::{LeaseId, RobotsResponse};
use seine_model::row::ResponseFacts;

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
    }))
}

fn error(cause: Cause) -> FetchResult {
    FetchResult::Error(FetchError::new(cause, "detail"))
}

fn judge_one(kind: Kind, spent: u32, answer: FetchResult) -> Judgement {
    let target = Target {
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
        job,
        lease: LeaseId("0-a".into()),
        domain: "a.com".into(),
        version: 1,
        delay_ms: 0,
        blocked: None,
        warm_cache: false,
        targets: vec![target],
    };
    let attempt = Attempt { index: 0, started_at: Default::default(), total_ms: 1, result: answer };
    judge(&VisitReport { visit, claimed: true, attempts: vec![attempt] }, &PolitenessSettings::default(), || 0.5)
}

#[test]
fn retries_and_rests() {
    let retry = |seconds| Disposition::Retry { after: Duration::from_secs(seconds), spent: true };
    const FETCHED: Disposition = Disposition::Done(Outcome::Fetched);
    let failed = Disposition::Done(Outcome::Failed);
    for (spent, answer, fate, hold_ms) in [
        (0, response(404, None), FETCHED, 0),
        (0, response(501, None), FETCHED, 0),
        (0, response(500, None), retry(1), 0),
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
        let judgement = judge_one(Kind::Page, spent, answer.clone());
        assert_eq!(
            (&judgement.settlement.results[0].disposition, judgement.settlement.hold_ms),
            (&fate, hold_ms),
            "{answer:?}"
        );
        assert_eq!(judgement.verdicts.len(), usize::from(matches!(fate, Disposition::Done(_))));
        assert_eq!(judgement.pages_used, usize::from(spent == 0));
    }
}

#[test]
fn what_each_answer_for_robots_txt_means() {
    for (answer, expected) in [
        (response(200, None), Some(Cause::Robots)),
        (response(404, None), None),
        (response(403, None), None),
        (response(301, None), None),
        (response(429, None), Some(Cause::RobotsUnavailable)),
        (response(503, None), Some(Cause::RobotsUnavailable)),
        (error(Cause::Timeout), Some(Cause::Timeout)),
    ] {
        let [Learned { policy, .. }] = &judge_one(Kind::Robots, 5, answer.clone()).policies[..] else {
            panic!("{answer:?}")
        };
        assert_eq!(policy.check("/a").err().map(|problem| problem.cause), expected, "{answer:?}");
    }
    assert!(judge_one(Kind::Robots, 4, response(503, None)).policies.is_empty());
}
