//! Tests of parsing and matching together.

use base64::prelude::{BASE64_STANDARD, Engine};
use seine_model::message::MAX_ROBOTS_BYTES;

use super::matching::matches;
use super::search::SearchedPath;
use super::*;

fn policy(file: &[u8]) -> RobotsPolicy {
    RobotsPolicy::Rules(RobotsRules::parse(file, "seine"))
}

#[test]
fn what_is_allowed() {
    let cases: [(&[u8], &str, bool); 14] = [
        (b"User-agent: *\nDisallow: /*$id$", "/a/$id", false),
        (b"\xef\xbb\xbfUser-agent: *\nDisallow: /a", "/a", false),
        (b"User-agent: *\rDisallow:\rDisallow: /a\r", "/a/b", false),
        (b"User-agent: *\nDisallow:", "/a", true),
        (b"<html><body>Not found</body></html>", "/a", true),
        (b"User-agent: *\nDisallow: /\nUser-agent: Seine/1.0\nDisallow: /b", "/a", true),
        (b"User-agent: seine\nDisallow: /a\nUser-agent: x\nUser-agent: seine\nDisallow: /b", "/a", false),
        (b"User-agent: seiner\nDisallow: /", "/a", true),
        (b"User-agent: *\nDisallow: /a\nAllow: /a/b", "/a/b", true),
        (b"User-agent: *\nAllow: /a\nDisallow: /a", "/a", true),
        (b"User-agent: *\nDisallow: /*.php$", "/x/y.php?z", true),
        (b"User-agent: *\nDisallow: /*?sort=", "/list?sort=up", false),
        ("User-agent: *\nDisallow: /café".as_bytes(), "/caf%c3%a9", false),
        (b"User-agent: *\nCrawl-delay: 1\nUser-agent: other\nDisallow: /", "/a", true),
    ];
    for (file, path, allowed) in cases {
        assert_eq!(policy(file).check(path).is_ok(), allowed, "{path} in {}", String::from_utf8_lossy(file));
    }
}

#[test]
fn a_rule_holds_for_every_spelling_of_a_url() {
    for (rules, path, allowed) in [
        ("Disallow: /~joe/", "/%7ejoe/a", false),
        ("Disallow: /%7ejoe/", "/~joe/a", false),
        ("Disallow: /admin", "/%61dmin", false),
        ("Disallow: /%61dmin", "/admin", false),
        ("Disallow: /my docs/", "/my%20docs/a", false),
        ("Disallow: /{a}\"<b>`", "/%7Ba%7D%22%3Cb%3E%60", false),
        ("Disallow: /*?q='", "/a?q=%27b", false),
        ("Disallow: /*a%7Cb", "/?a|b", false),
        ("Disallow: /*?f[", "/?f%5B0%5D=1", false),
        ("Disallow: /*.pdf$", "/a%2Epdf", false),
        ("Disallow: /a%2Ab", "/a*b", false),
        ("Disallow: /a%2Ab", "/axb", true),
        ("Disallow: /a%24", "/a$b", false),
        ("Disallow: /a%24", "/a", true),
        ("Disallow: /*%", "/%7Ejoe", false),
        ("Disallow: /*%", "/~joe", true),
        ("Disallow: /a/b", "/a%2Fb", true),
        ("Disallow: /a%2fb", "/a/b", true),
        ("Disallow: /a%2fb", "/a%2Fb", false),
        ("Disallow: /a?b=", "/a%3Fb%3D", true),
        ("Disallow: /~joe", "/%257Ejoe", true),
        ("Disallow: /\nAllow: /my docs/", "/my%20docs/a", true),
        ("Disallow: /\nAllow: /~joe/", "/%7Ejoe/a", true),
        ("Disallow: /\nAllow: /%7Ejoe/", "/~joe/a", true),
        ("Disallow: /\nAllow: /%61", "/a", false),
        ("Disallow: /\nAllow: /%61", "/%61", true),
        ("Allow: /%7Ejoe/\nDisallow: /~joe/a", "/%7Ejoe/a", false),
        ("Allow: /%7Ejoe/\nDisallow: /~joe/", "/%7Ejoe/a", false),
        ("Allow: /~joe/\nDisallow: /%7Ejoe/", "/~joe/a", false),
        ("Allow: /%7ejoe/\nDisallow: /%7Ejoe/", "/~joe/a", true),
    ] {
        let file = format!("User-agent: *\n{rules}");
        assert_eq!(policy(file.as_bytes()).check(path).is_ok(), allowed, "{path} in {rules}");
    }
}

#[test]
fn stored_rules_hold_for_every_spelling_too() {
    let stored = r#"{"rules":{"rules":[[false,"/%7Ejoe/",2],[false,"/my docs/",3]],"delay_ms":0}}"#;
    let policy: RobotsPolicy = serde_json::from_str(stored).unwrap();
    assert!(policy.check("/~joe/a").is_err());
    assert!(policy.check("/my%20docs/a").is_err());
}

/// Section 2.2.3, word for word and slowly.
fn by_definition(path: &str, pattern: &str) -> bool {
    match pattern.split_at_checked(1) {
        None => true,
        Some(("$", "")) => path.is_empty(),
        Some(("*", rest)) => (0..=path.len()).any(|skipped| by_definition(&path[skipped..], rest)),
        Some((letter, rest)) => path.strip_prefix(letter).is_some_and(|path| by_definition(path, rest)),
    }
}

#[test]
fn wildcards_match_by_their_definition() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word =
        |letters: &[char]| -> String { (0..random.usize(..7)).filter_map(|_| random.choice(letters)).collect() };
    for _ in 0..20_000 {
        let path = word(&['a', 'a', 'b', '$']);
        let pattern = word(&['a', 'b', '*', '*', '$']);
        assert_eq!(
            matches(&mut SearchedPath::new(&path), &pattern),
            by_definition(&path, &pattern),
            "{pattern} on {path}"
        );
    }
}

#[test]
fn a_large_file_decides_as_its_rules_say() {
    let filler: String = (0..2000).map(|number| format!("Disallow: *a{number}z\nDisallow: /same\n")).collect();
    let too_long = "b".repeat(MAX_URL_LENGTH);
    let file = format!("User-agent: *\n{filler}Disallow: /{too_long}\nDisallow: /*a%2Ab*c$\nAllow: /*a%2Ab*cc$");
    let rules = RobotsRules::parse(file.as_bytes(), "seine");
    assert_eq!(rules.rules.len(), 2003);
    let policy = RobotsPolicy::Rules(rules);
    for (end, allowed) in [("", true), ("1999z", false), ("2000z", true), ("*b-c", false), ("%2Ab-cc", true)] {
        assert_eq!(policy.check(&format!("/{}{end}", "a".repeat(1900))).is_ok(), allowed, "{end}");
    }
    assert!(policy.check("/same").is_err());
}

#[test]
fn a_refusal_names_its_line() {
    let error = policy(b"User-agent: *\n\nDisallow: /a").check("/a").unwrap_err();
    assert_eq!(error.to_string(), "robots: robots.txt line 3 says `Disallow: /a`");
}

#[test]
fn bytes_that_are_not_utf_8_match_their_own_escapes() {
    let policy = policy(b"User-agent: *\nDisallow: /caf\xe9");
    assert!(policy.check("/caf%e9").is_err());
    assert!(policy.check("/caf%C3%A9").is_ok());
}

#[test]
fn a_partial_byte_order_mark_does_not_hide_the_first_line() {
    assert!(policy(b"\xefUser-agent: *\nDisallow: /a").check("/a").is_err());
    assert!(policy(b"\xef\xbbUser-agent: *\nDisallow: /a").check("/a").is_err());
}

#[test]
fn the_stored_form() {
    let policy = policy(b"User-agent: *\nDisallow: /a\nAllow: /a/b\nCrawl-delay: 2\nSitemap: /s.xml");
    let stored = r#"{"rules":{"rules":[[false,"/a",2],[true,"/a/b",3]],"delay_ms":2000,"sitemaps":["/s.xml"]}}"#;
    assert_eq!(serde_json::to_string(&policy).unwrap(), stored);
    assert_eq!(serde_json::from_str::<RobotsPolicy>(stored).unwrap(), policy);
}

#[test]
fn crawl_delays() {
    for (value, millis) in [("0.5", 500), ("2", 2000), ("-1", 0), ("NaN", 0), ("soon", 0), ("1e99", 31_536_000_000)] {
        let file = format!("User-agent: other\nCrawl-delay: 9\nUser-agent: *\nCrawl-delay: {value}");
        assert_eq!(policy(file.as_bytes()).delay_ms(), millis, "{value}");
    }
}

#[test]
fn a_rule_cut_by_the_size_limit_is_ignored() {
    let start = format!("User-agent: *\nDisallow: /\n#{}\n", "é".repeat(20_000));
    let filler = "\n".repeat(MAX_ROBOTS_BYTES - start.len() - "Allow: /".len());
    assert!(policy(format!("{start}{filler}Allow: /public").as_bytes()).check("/secret").is_err());
}

#[test]
fn a_file_in_utf_16_keeps_its_rules() {
    let file: Vec<u8> = "\u{feff}User-agent: *\r\nDisallow: /a".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(policy(&file).check("/a").is_err() && policy(&file).check("/b").is_ok());
}

#[test]
#[ignore = "needs the public test sets in SEINE_TEST_DATA"]
fn the_public_set_of_robots_cases() {
    let data = std::env::var_os("SEINE_TEST_DATA").expect("SEINE_TEST_DATA is not set");
    let cases = std::fs::read_to_string(std::path::Path::new(&data).join("robots.jsonl")).unwrap();
    let is_wrong = |case: &serde_json::Value| {
        let text = |name: &str| case[name].as_str().unwrap();
        let rules = RobotsRules::parse(&BASE64_STANDARD.decode(text("robots_base64")).unwrap(), text("agent"));
        // As written, since some cases are about URLs that are not in normal form.
        let path = Some(url::split_origin(text("url")).1).filter(|path| !path.is_empty()).unwrap_or("/");
        case["allowed"] != RobotsPolicy::Rules(rules).check(path).is_ok()
    };
    let wrong: Vec<&str> = cases.lines().filter(|line| is_wrong(&serde_json::from_str(line).unwrap())).collect();
    assert_eq!((cases.lines().count(), wrong), (146, Vec::new()));
}

#[test]
fn the_groups_of_further_tokens_hold_too() {
    let file =
        b"User-agent: *\nDisallow: /all\n\nUser-agent: gptbot/1.0\nUser-agent: AI2Bot\nDisallow: /ai\nCrawl-delay: 3\n\
        User-agent: AI\nDisallow: /";
    let policy = RobotsPolicy::Rules(RobotsRules::parse_with_tokens(file, "seine", &["GPTBot".into(), "CCBot".into()]));
    assert_eq!(["/all", "/ai", "/other"].map(|path| policy.check(path).is_ok()), [false, false, true]);
    assert_eq!(policy.check("/ai").unwrap_err().detail, "robots.txt line 6 says `Disallow: /ai` to GPTBot");
    assert_eq!(policy.delay_ms(), 3000);
}

#[test]
fn opt_outs_by_path() {
    use seine_model::row::OptOut::*;
    let file = "User-agent: CCBot\nDisallow: /news\nAllow: /news/open\n\n\
        User-agent: *\nContent-Signal: search=yes, ai-train=no\nContent-Signal: /free ai-train=yes\n\
        Content-Usage: /paid/ train-ai=n\nAllow: /\n\nUser-agent: otherbot\nContent-Signal: search=no\nDisallow: /";
    let mut rules = RobotsRules::parse(file.as_bytes(), "seine");
    let tdmrep =
        r#"[{"location": "/free/open", "tdm-reservation": 0}, {"location": "free/*", "tdm-reservation": "1"}]"#;
    rules.opt_outs.set_tdmrep(format!("\u{feff}{tdmrep}").as_bytes());
    let policy = RobotsPolicy::Rules(rules);
    for (path, expected) in [
        ("/", &[SignalAiTrain][..]),
        ("/news/1", &[SignalAiTrain, AiCrawlers]),
        ("/news/open", &[SignalAiTrain]),
        ("/paid/1", &[SignalAiTrain, UsageAiTrain]),
        ("/free/1", &[TdmReservation]),
        ("/free/open", &[]),
    ] {
        assert_eq!(policy.opt_outs(path), expected, "{path}");
        assert!(policy.check(path).is_ok());
    }
}
