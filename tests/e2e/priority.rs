//! Which URLs go first.

use seine_testweb::{Reply, Site};

use crate::harness::*;

fn in_order(site: &Site) -> Vec<String> {
    site.requests().into_iter().map(|request| request.path).filter(|path| path != "/robots.txt").collect()
}

#[test]
fn a_seeds_menus_go_first_and_a_url_met_again_keeps_the_higher_priority() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(
            "<a href=/body></a><a href=/head></a><footer><a href=/foot></a></footer>\
             <header><nav><a href=/head></a></nav></header>",
        ),
        "/head" => Reply::html("<header><a href=/under-head></a></header>"),
        "/body" => Reply::links(["/raised", "/head"]),
        _ => Reply::status(404),
    });
    let seine = Seine::new().set("scheduler.visit_urls", "1");
    let seeds =
        [("/low", "0.2"), ("/raised", "0.1"), ("/", "1.0")].map(|(path, it)| format!("{},{it}\n", site.url(path)));
    seine.write("seeds.csv", format!("URL,Priority\n{}", seeds.concat()));
    seine.run("crawl --allow-private --delay 400ms --seeds seeds.csv").exits(0);

    let rows = seine.rows("");
    let order = in_order(&site);
    assert_eq!(order, ["/", "/head", "/foot", "/body", "/under-head", "/raised", "/low"]);
    let priorities: Vec<_> = order.iter().map(|path| rows.row(&site.url(path))["priority"].as_f64().unwrap()).collect();
    assert_eq!(priorities, [1.0, 1.0, 0.99, 0.9, 0.9, 0.81, 0.2]);
}

#[test]
fn hidden_links_are_skipped_on_request() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(
            "<a href=/a hidden></a><div style='color: red; DISPLAY: none'><p><a href=/b></a><a href=/both></a></div>\
             <a href=/c aria-hidden=true></a><a href=/both#top></a><a href=/seen aria-hidden=false></a>",
        ),
        _ => Reply::status(404),
    });
    let seine = Seine::new();
    let rows = seine.crawl(&format!("--skip-hidden {}", site.url("/")));
    assert_eq!((rows.paths(), rows.dropped("hidden")), (["/", "/both", "/seen"].map(String::from).to_vec(), 3));
    assert_eq!(seine.crawl(&site.url("/")).paths().len(), 6);
}

#[test]
fn a_small_job_does_not_wait_behind_one_with_many_domains() {
    let many = Site::on_localhost(|_| Reply::status(404).after(ms(100)));
    let seine =
        Seine::new().set("fetcher.max_visits", "4").set("scheduler.max_offered", "4").set("redis.partitions", "1");
    let deployment = Deployment::new(seine);
    let small = Site::tree(7, ms(0));
    let _stages = deployment.stages_but("");
    let seine = &deployment.seine;
    let seeds: String = (0..2000).map(|n| format!("http://site{n}.localhost:{}/\n", many.address().port())).collect();
    seine.write("seeds.txt", seeds);
    seine.run("crawl --detach --delay 0 --seeds seeds.txt").exits(0);
    wait_until("the large job is under way", || many.requests().len() > 10);

    seine.run(&format!("crawl --detach --delay 0 {}", small.url("/"))).exits(0);
    wait_until("the small job has its pages", || small.pages().len() == 7);
    assert!(many.requests().len() < 500, "{} of 4,000 requests went first", many.requests().len());
}
