//! A robots.txt and a link may spell one URL in different ways.

use seine_testweb::{Reply, Site};

use crate::harness::*;

const ROBOTS: &str = "User-agent: *
Disallow: /~joe/
Disallow: /my docs/
Disallow: /%7eann/
Disallow: /admin
Disallow: /{draft}
Disallow: /*?filter[
Disallow: /*?name=o'
Disallow: /a/b
Disallow: /shut/
Allow: /shut/open day
Allow: /shut/%7Ebob
";
const FORBIDDEN: [&str; 8] = [
    "/%7Ejoe/a",
    "/my%20docs/a",
    "/~ann/a",
    "/%61dmin",
    "/%7Bdraft%7D",
    "/list?filter%5Bsize%5D=1",
    "/list?name=o%27neil",
    "/%73hut/a",
];
const ALLOWED: [&str; 4] = ["/", "/a%2Fb", "/shut/open%20day", "/shut/~bob"];

#[test]
fn a_rule_holds_for_every_spelling_of_a_url() {
    let site = Site::new(|request| match &*request.path {
        "/robots.txt" => Reply::text(ROBOTS),
        "/" => Reply::links(FORBIDDEN.iter().chain(&ALLOWED)),
        _ => Reply::html("page"),
    });
    let rows = Seine::new().crawl(&site.url("/"));
    assert_eq!(site.pages(), ALLOWED);
    for path in FORBIDDEN {
        assert_eq!(rows.verdict(&site.url(path)), ("refused", "robots"), "{path}");
    }
}
