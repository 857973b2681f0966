//! The web console: pages that are rendered here, and forms that post back.
//!
//! A request passes the `access` checks and comes to one of the `pages`, and the `frame` goes round what that gives.
//! Templates escape all that they print, and none marks anything as safe.

mod access;
pub mod answer_cache;
mod assets;
mod chart;
mod early_flush;
mod form;
mod frame;
mod links;
mod options;
mod pages;
mod words;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRef};
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use seine_control::Control;
use seine_control::flow::{self, Flow};
use seine_control::index::Indexes;

use self::early_flush::EarlyFlushes;
pub use self::frame::{is_browsing, not_found};
use crate::request_checks;
use crate::token::ApiToken;

/// What runs the stages, which decides how they are scaled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hosting {
    Folder,
    Deployment,
}

#[derive(Clone)]
struct Console {
    control: Control,
    token: ApiToken,
    hosting: Hosting,
    flow: Arc<Mutex<Flow>>,
    indexes: Indexes,
    early_flushes: Arc<EarlyFlushes>,
    caches: Arc<pages::PageCaches>,
}

impl FromRef<Console> for Control {
    fn from_ref(console: &Console) -> Self {
        console.control.clone()
    }
}

/// Also starts to watch the pipeline, so that its page has a history to show.
pub fn routes(control: Control, token: ApiToken, hosting: Hosting) -> Router {
    let flow = Arc::<Mutex<Flow>>::default();
    let bus = control.bus.clone();
    let watched = flow.clone();
    tokio::spawn(async move { flow::watch(&bus, &watched).await });

    let max_body = control.settings.server.max_body.as_u64() as usize;
    let console = Console {
        control,
        token,
        hosting,
        flow,
        indexes: Default::default(),
        early_flushes: Arc::default(),
        caches: Arc::default(),
    };
    pages::routes()
        .route_layer(from_fn(request_checks::run_to_completion))
        .route_layer(DefaultBodyLimit::max(max_body))
        .route_layer(from_fn_with_state(console.clone(), access::require_session))
        .merge(access::routes())
        .merge(assets::routes())
        .route_layer(from_fn(access::refuse_other_sites))
        .route_layer(map_response(frame::finish))
        .with_state(console)
}
