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
pub mod links;
mod options;
mod pages;
mod words;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use seine_control::Control;
use seine_control::flow::{self, Flow};
use seine_control::index::Indexes;

use self::early_flush::EarlyFlushes;
pub use self::frame::{is_browsing, not_found};
use crate::callers::Callers;
use crate::request_checks;

/// What runs the stages, which decides how they are scaled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hosting {
    Folder,
    Deployment,
}

/// What a page works with. `access` makes one for each request, with the `Control` of its caller.
#[derive(Clone)]
struct Console {
    control: Control,
    state: Arc<ConsoleState>,
}

/// What all requests share.
struct ConsoleState {
    callers: Arc<Callers>,
    hosting: Hosting,
    flow: Arc<Mutex<Flow>>,
    indexes: Indexes,
    early_flushes: EarlyFlushes,
    caches: pages::PageCaches,
}

/// Also starts to watch the pipeline, so that its page has a history to show.
pub fn routes(control: &Control, callers: Arc<Callers>, hosting: Hosting) -> Router {
    let flow = Arc::<Mutex<Flow>>::default();
    let bus = control.bus.clone();
    let watched = flow.clone();
    tokio::spawn(async move { flow::watch(&bus, &watched).await });

    let max_body = control.settings.server.max_body.as_u64() as usize;
    let state = Arc::new(ConsoleState {
        callers,
        hosting,
        flow,
        indexes: Default::default(),
        early_flushes: Default::default(),
        caches: Default::default(),
    });
    pages::routes()
        .route_layer(from_fn(request_checks::run_to_completion))
        .route_layer(DefaultBodyLimit::max(max_body))
        .route_layer(from_fn_with_state(state.clone(), access::require_session))
        .merge(pages::of_a_job("/share").route_layer(from_fn_with_state(state.clone(), access::require_share_link)))
        .merge(access::routes().with_state(state))
        .merge(assets::routes())
        .route_layer(from_fn(access::refuse_other_sites))
        .route_layer(map_response(frame::finish))
}
