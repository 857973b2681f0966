//! What holds of the normal form of any URL.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const SCHEMES: [&str; 6] = ["http://", "https://", "HTTP://", " http:\\\\", "https:", "http:///"];
const HOSTS: [&str; 12] = [
    "example.com",
    "WWW.Example.co.uk.",
    "a.b.github.io",
    "bücher.example",
    "xn--bcher-kva.example",
    "ex%41mple.com",
    "ＥＸ。com",
    "localhost",
    "127.1",
    "0x7f.0.0.1",
    "[::FFFF:1.2.3.4]",
    "a..com..",
];
/// What parsers treat specially, and little else.
const PIECES: [&str; 32] = [
    "/", "/", "/", "\\", ".", "..", "%2e", "%2E", "%2f", "%", "%zz", "?", "#", "&", "=", ";", ":", "@", " ", "\t",
    "\n", "\0", "\"", "'", "{", "|", "^", "é", "\u{202e}", "😀", "a", "C:",
];

fn pieces() -> impl Strategy<Value = String> {
    prop::collection::vec(select(&PIECES[..]), 0..10).prop_map(|pieces| pieces.concat())
}

fn written() -> impl Strategy<Value = String> {
    let users = vec!["", "", "me@", "me:hush@", ":hush@", "@"];
    let ports = vec!["", "", ":", ":80", ":443", ":08080"];
    (select(&SCHEMES[..]), select(users), select(&HOSTS[..]), select(ports), pieces())
        .prop_map(|(scheme, user, host, port, rest)| format!("{scheme}{user}{host}{port}/{rest}"))
}

fn assert_is_normal(url: &Url) {
    let text = url.as_str();
    assert_eq!(parse(text).as_ref(), Some(url), "the normal form changes when it is read again");
    assert!(text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'#'), "{text}");
    assert!(!has_credentials(url), "{text}");
    // The frontier's scripts and politeness find the origin without parsing.
    assert_eq!(split_origin(text), (&*url.origin().ascii_serialization(), path_and_query(url)));
    assert!(url.path().split('/').all(|segment| segment != "." && segment != ".."), "{text}");
}

fn config() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, cases: config.cases.max(2000), failure_persistence: None, ..config }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_normal_form_is_final(text in written()) {
        assert_is_normal(&parse(&text).unwrap());
    }

    #[test]
    fn so_is_the_target_of_a_redirect(from in written(), to in prop_oneof![written(), pieces()], byte in 0x80..=0xff_u8) {
        let from = parse(&from).unwrap();
        for location in [to.as_bytes(), &[to.as_bytes(), &[byte]].concat()] {
            if let Some(target) = resolve_location(from.as_str(), location) {
                assert_is_normal(&target);
            }
        }
    }

    #[test]
    fn spellings_of_one_url_agree(host in select(&HOSTS[..]), rest in pieces(), fragment in pieces()) {
        let plain = parse(&format!("http://{host}/{rest}x")).unwrap();
        for spelling in [
            format!("HTTP://{}:80/{rest}x", host.to_ascii_uppercase()),
            format!("http://me:hush@{host}/{rest}x#{fragment}"),
            format!(" http://{host}/./folder/%2E./{rest}x\n"),
        ] {
            prop_assert_eq!(parse(&spelling), Some(plain.clone()), "{}", spelling);
        }
    }

    #[test]
    fn a_query_keeps_its_order_and_its_escapes(words in prop::collection::vec(select(vec!["b=1", "a=%2f", "A=%2F", "", "+"]), 0..6)) {
        let text = format!("http://example.com/Path?{}", words.join("&"));
        prop_assert_eq!(String::from(parse(&text).unwrap()), text);
    }

    #[test]
    fn a_url_shares_its_domain_with_its_origin_on_any_port(text in written()) {
        let url = parse(&text).unwrap();
        let host = url.host_str().unwrap();
        prop_assert!(host.trim_end_matches('.').ends_with(domain(&url)) && !domain(&url).is_empty());
        for other in [split_origin(url.as_str()).0.to_owned(), format!("https://{host}:8443/")] {
            let other = parse(&other).unwrap();
            prop_assert_eq!(domain(&other), domain(&url));
        }
    }
}
