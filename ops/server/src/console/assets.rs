//! The style sheet, the script and the icon, which are in the binary.

use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

const STYLES: &str = concat!(
    include_str!("../../assets/base.css"),
    include_str!("../../assets/forms.css"),
    include_str!("../../assets/data.css"),
    include_str!("../../assets/pipeline.css"),
);

struct Asset {
    path: &'static str,
    media_type: &'static str,
    text: &'static str,
}

const ASSETS: [Asset; 3] = [
    Asset { path: "/assets/console.css", media_type: "text/css; charset=utf-8", text: STYLES },
    Asset {
        path: "/assets/console.js",
        media_type: "text/javascript; charset=utf-8",
        text: include_str!("../../assets/console.js"),
    },
    Asset { path: "/assets/icon.svg", media_type: "image/svg+xml", text: include_str!("../../assets/icon.svg") },
];

/// Pages put it in each asset's query, so a browser may keep the asset for good.
pub fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let all_text = ASSETS.map(|asset| asset.text).concat();
        hex::encode(&digest(&SHA256, all_text.as_bytes()).as_ref()[..6])
    });
    &VERSION
}

pub fn routes() -> Router {
    let mut routes = Router::new();
    for Asset { path, media_type, text } in ASSETS {
        let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
        routes = routes.route(path, get(async move || (headers, text)));
    }
    routes
}
