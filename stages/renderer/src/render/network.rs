//! All the network that one tab has: each of its requests is answered here, or fails.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::Duration;

use seine_model::duration::HumanDuration;
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::Page;
use seine_model::url::{self, Lineage, Url};
use seine_runtime::retry_transient;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::assets::{Answer, Assets};
use super::request_rules::{self, AssetRequest, Need, Paused, Plan};
use super::response::StoredResponse;
use super::tab::RenderError;
use crate::browser::{Event, Session};

const MOST_REQUESTS: usize = 1000;
/// In Base64. The same large file could else be asked for a thousand times.
const MOST_ANSWERED_BYTES: usize = 256 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub struct TabNetwork<'a> {
    session: Session,
    main_frame: String,
    assets: &'a Assets<'a>,
    job: &'a Job,
    url: &'a Url,
    lineage: &'a Lineage,
    max_wait: HumanDuration,
    /// Until the browser has asked for it.
    document: Cell<Option<StoredResponse>>,
    /// The requests that the next look at the frontier is for.
    new_requests: RefCell<Vec<Awaited>>,
    has_new_requests: Notify,
    unanswered: Cell<usize>,
    requests: Cell<usize>,
    answered_bytes: Cell<usize>,
    /// A limit that the page has reached. From then on it gets nothing new.
    limit: RefCell<Option<String>>,
    /// The names that it was given a redirect for.
    redirected: RefCell<HashSet<String>>,
    /// The first thing that its own site has failed to give it, and the first other thing that it did not get.
    own_lack: RefCell<Option<String>>,
    other_lack: RefCell<Option<String>>,
}

struct Awaited {
    request_id: String,
    asset: Box<AssetRequest>,
    also_allowed: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnlyId {
    request_id: String,
}

impl<'a> TabNetwork<'a> {
    pub fn new(
        session: Session,
        main_frame: String,
        assets: &'a Assets<'a>,
        job: &'a Job,
        page: &'a Page,
        url: &'a Url,
        max_wait: HumanDuration,
    ) -> Result<Self, RenderError> {
        let document = StoredResponse::of(page, job.options.has_credentials()).map_err(RenderError::Unusable)?;
        Ok(Self {
            session,
            main_frame,
            assets,
            job,
            url,
            lineage: &page.lineage,
            max_wait,
            document: Cell::new(Some(document)),
            new_requests: RefCell::default(),
            has_new_requests: Notify::new(),
            unanswered: Cell::new(0),
            requests: Cell::new(0),
            answered_bytes: Cell::new(0),
            limit: RefCell::default(),
            redirected: RefCell::default(),
            own_lack: RefCell::default(),
            other_lack: RefCell::default(),
        })
    }

    pub fn is_waiting(&self) -> bool {
        self.unanswered.get() > 0
    }

    /// Why the page may lack content. Most pages do well without another site's script, unless they stay blank.
    pub fn shortfall(&self, is_blank: bool) -> Option<String> {
        self.limit.take().or(self.own_lack.take()).or(self.other_lack.take().filter(|_| is_blank))
    }

    pub fn note_lack(&self, cause: &str) {
        self.own_lack.borrow_mut().get_or_insert_with(|| cause.to_owned());
    }

    pub fn take_request(&self, event: &Event) {
        let Some(paused) = event.params::<Paused>() else {
            if let Some(OnlyId { request_id }) = event.params() {
                self.refuse(&request_id);
            }
            return;
        };
        let id = &paused.request_id;
        if paused.resource_type == "Document" {
            // With status 204 a frame stays as it is.
            let document = if paused.frame_id == self.main_frame { self.document.take() } else { None };
            return self.fulfil(id, &document.unwrap_or_else(|| StoredResponse::without_body(204, &[])), None);
        }
        if paused.is_preflight() {
            return self.fulfil(id, &consent_to(&paused), None);
        }
        if self.limit.borrow().is_some() {
            return self.refuse(id);
        }
        match request_rules::plan(&paused, self.job, self.url, self.lineage) {
            Plan::Refuse => self.refuse(id),
            Plan::RefuseAndTell(cause) => {
                self.own_lack.borrow_mut().get_or_insert(cause);
                self.refuse(id);
            }
            Plan::RefuseAndTellIfBlank(cause) => {
                self.other_lack.borrow_mut().get_or_insert(cause);
                self.refuse(id);
            }
            Plan::Fetch(asset) => {
                let also_allowed = paused.header("origin").filter(|_| !paused.is_for_data()).map(str::to_owned);
                self.fetch(Awaited { request_id: paused.request_id, asset, also_allowed });
            }
        }
    }

    fn fetch(&self, request: Awaited) {
        self.requests.set(self.requests.get() + 1);
        if self.requests.get() > MOST_REQUESTS {
            self.limit.replace(Some(format!("it makes more than {MOST_REQUESTS} requests")));
            self.refuse(&request.request_id);
            return;
        }
        self.unanswered.set(self.unanswered.get() + 1);
        if let Some(response) = self.assets.cached(self.job, &request.asset) {
            self.answer(request, Some(&response));
        } else {
            self.await_answer(request);
        }
    }

    fn await_answer(&self, request: Awaited) {
        self.new_requests.borrow_mut().push(request);
        self.has_new_requests.notify_one();
    }

    /// The variant to ask for in its place, if the job's response for the URL will not do for this request.
    fn other_variant(&self, asset: &AssetRequest, response: &StoredResponse) -> Option<u64> {
        let variant = asset.lineage.variant();
        if response.variant != variant {
            return Some(variant);
        }
        // A chain of redirects comes back to its start once it has set a cookie.
        let is_redirect = (300..400).contains(&response.status());
        (is_redirect && !self.redirected.borrow_mut().insert(asset.url.clone())).then_some(!variant)
    }

    /// Returns only with an error.
    pub async fn answer_awaited_requests(&self) -> PermanentError {
        let mut awaited: Vec<Awaited> = Vec::new();
        let mut waited = Duration::ZERO;
        let mut pause = FIRST_PAUSE;
        loop {
            // Only the pauses count as waiting, so that an outage of ours is not held against the page.
            if awaited.is_empty() {
                self.has_new_requests.notified().await;
                pause = FIRST_PAUSE;
            } else {
                sleep(pause).await;
                waited += pause;
                pause = (pause * 3 / 2).min(LONGEST_PAUSE);
            }
            awaited.append(&mut self.new_requests.borrow_mut());
            awaited = match self.answer_those_that_have_come(awaited).await {
                Ok(rest) => rest,
                Err(error) => return error,
            };

            if let Some(first) = awaited.first().filter(|_| waited > self.max_wait.duration()) {
                let (url, limit) = (url::without_fragment(&first.asset.url), self.max_wait);
                self.limit
                    .replace(Some(format!("it still waited for {url} after {limit}, which is renderer.max_wait")));
                awaited.drain(..).for_each(|request| self.answer(request, None));
            }
        }
    }

    /// Gives back those that still wait.
    async fn answer_those_that_have_come(&self, awaited: Vec<Awaited>) -> Result<Vec<Awaited>, PermanentError> {
        let requests: Vec<&AssetRequest> = awaited.iter().map(|request| &*request.asset).collect();
        let states = retry_transient(|| self.assets.ask_for(self.job, &requests)).await?;
        let mut rest = Vec::new();
        for (request, state) in awaited.into_iter().zip(states) {
            match retry_transient(|| self.assets.answer(self.job, &request.asset, state)).await? {
                Answer::NotYet => rest.push(request),
                Answer::Response(response) => self.answer(request, Some(&response)),
                Answer::None => self.answer(request, None),
            }
        }
        Ok(rest)
    }

    fn answer(&self, mut request: Awaited, response: Option<&StoredResponse>) {
        if let Some(variant) = response.and_then(|response| self.other_variant(&request.asset, response))
            && request.asset.set_apart(variant)
        {
            return self.await_answer(request);
        }
        self.unanswered.set(self.unanswered.get() - 1);
        let Awaited { request_id, asset, also_allowed } = request;
        let status = response.map(StoredResponse::status);
        if asset.need == Need::Content && status.is_none_or(|status| status >= 400) {
            // Many sound pages ask whether the visitor is logged in, or for a file that may be missing.
            let is_failure = status.is_none_or(|status| matches!(status, 403 | 429 | 500..));
            let lack =
                if is_failure && asset.domain == url::domain(self.url) { &self.own_lack } else { &self.other_lack };
            lack.borrow_mut().get_or_insert_with(|| format!("it did not get {}", asset.url));
        }
        match response {
            Some(response) => self.fulfil(&request_id, response, also_allowed.as_deref()),
            None => self.refuse(&request_id),
        }
    }

    fn fulfil(&self, request_id: &str, response: &StoredResponse, also_allowed: Option<&str>) {
        self.answered_bytes.set(self.answered_bytes.get() + response.bytes());
        if self.answered_bytes.get() > MOST_ANSWERED_BYTES {
            self.limit.replace(Some("it loads more than 192 MiB".to_owned()));
            return self.refuse(request_id);
        }
        self.session.send("Fetch.fulfillRequest", response.fulfilment(request_id, also_allowed));
    }

    fn refuse(&self, request_id: &str) {
        self.session.send("Fetch.failRequest", json!({ "requestId": request_id, "errorReason": "BlockedByClient" }));
    }
}

/// No site is sent a preflight. The request that follows has the rules of any other, and the site's answer to that
/// still decides whether the page may read it.
fn consent_to(preflight: &Paused) -> StoredResponse {
    let asked = |name| preflight.header(name).unwrap_or_default();
    let headers = [
        ("access-control-allow-origin", asked("origin")),
        ("access-control-allow-methods", asked("access-control-request-method")),
        ("access-control-allow-headers", asked("access-control-request-headers")),
        ("access-control-allow-credentials", "true"),
    ];
    StoredResponse::without_body(204, &headers)
}
