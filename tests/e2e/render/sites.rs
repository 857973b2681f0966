//! Sites whose pages are made by scripts. The benchmarks use them too.

use std::fs;

use seine_testweb::{Reply, Site};
use serde_json::json;

use crate::harness::variable;

const LISTED_ITEMS: usize = 20;
pub const VUE: &str = "<script type=module src=/vue_app.js></script>";
pub const REACT: &str = "<script src=/lib/react.production.min.js></script>\
    <script src=/lib/react-dom.production.min.js></script><script src=/react_app.js></script>";
pub const SWAGGER: &str = "<link rel=stylesheet href=/lib/swagger-ui.css><script src=/lib/swagger-ui-bundle.js></script>\
    <script>SwaggerUIBundle({ url: '/api/openapi.json', dom_id: '#app', validatorUrl: null })</script>";

/// Every path that is no file has the same empty page. Each item names the next, and only that names the last.
pub fn application(scripts: &'static str, router_mode: &'static str, items: usize) -> Site {
    let item = move |id: usize| {
        let story = format!("The story of item number {id} is told only in its data, and takes a script to show.");
        json!({ "id": id, "name": format!("Item{id}"), "story": story, "next": (id < items).then_some(id + 1) })
    };
    Site::new(move |request| match request.path.split('/').collect::<Vec<_>>()[1..] {
        ["lib", file] => {
            let content_type = if file.ends_with(".css") { "text/css" } else { "text/javascript" };
            Reply::bytes(content_type, fs::read(variable("SCRIPT_LIBRARIES").join(file)).unwrap()).gzip()
        }
        ["vue_app.js"] => script(include_str!("scripts/vue_app.js")),
        ["vue_item.js"] => script(include_str!("scripts/vue_item.js")),
        ["react_app.js"] => script(include_str!("scripts/react_app.js")),
        ["api", "items.json"] => json((1..items.min(LISTED_ITEMS + 1)).map(item).collect()),
        ["api", "items", file] => json(item(file.trim_end_matches(".json").parse().unwrap())),
        ["api", "openapi.json"] => json(json!({
            "openapi": "3.0.0",
            "info": { "title": "The zoo", "version": "1", "description": "See the [terms of use](/terms)." },
            "paths": {
                "/animals": { "get": { "summary": "List the animals", "responses": {} } },
                "/keepers": { "post": { "summary": "Hire a keeper", "responses": {} } },
            },
        })),
        ["terms"] => Reply::html("<!doctype html><main class=opblock>Do not feed the animals.</main>"),
        ["robots.txt"] => Reply::status(404),
        _ => Reply::html(format!(
            "<!doctype html><meta charset=utf-8><title>Loading</title><div id=app data-mode={router_mode}></div>{scripts}"
        )),
    })
}

pub fn script(code: impl Into<Vec<u8>>) -> Reply {
    Reply::bytes("text/javascript", code)
}

pub fn json(value: serde_json::Value) -> Reply {
    Reply::bytes("application/json", value.to_string())
}

/// A page that is empty until `code` has run, which may call `show(html)`.
pub fn scripted(code: &str) -> Reply {
    let show = "const show = (html) => document.querySelector('#app').insertAdjacentHTML('beforeend', html);";
    Reply::html(format!("<!doctype html><title>App</title><div id=app></div><script>{show}\n{code}</script>"))
}

/// Pages `/0` to `/last`, each of which gets the link to the next from its own request for data.
pub fn chain(path: &str, last: usize) -> Reply {
    if path == "/chain.js" {
        return script("fetch(`/data${location.pathname}`).then(async (reply) => app.innerHTML = await reply.text())");
    }
    match (path.strip_prefix("/data/").map(str::parse::<usize>), path[1..].parse::<usize>()) {
        (Some(Ok(n)), _) => Reply::text(&format!("<p>This is page {n}. <a href=/{}>On</a>", last.min(n + 1))),
        (_, Ok(_)) => Reply::html("<!doctype html><div id=app></div><script src=/chain.js></script>"),
        _ => Reply::status(404),
    }
}
