//! One page in a tab of its own, which shares no cookies, storage or cache with any other.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use seine_model::duration::HumanDuration;
use seine_model::failure::PermanentError;
use seine_model::job::Job;
use seine_model::message::Page;
use seine_model::url::{self, Url};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::assets::Assets;
use super::clock::Clock;
use super::network::TabNetwork;
use super::settle::{self, Settled};
use crate::browser::{Browser, CallError, Event, Session};
use crate::{RendererSettings, cookies};

const WIDTH: u32 = 1280;
const HEIGHT: u32 = 800;
const MAX_DOM_CHARS: usize = 8 << 20;
const MOST_DIALOGS: u32 = 10;
const TICK: Duration = Duration::from_millis(100);

pub struct Snapshot {
    pub html: String,
    pub png: Option<Bytes>,
    /// Why the DOM may lack something.
    pub shortfall: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("it was still busy after {0}, which is renderer.timeout")]
    Timeout(HumanDuration),
    #[error("it keeps opening dialogs")]
    Dialogs,
    #[error("its tab has crashed")]
    TabCrashed,
    #[error("it cannot be given to a browser: {0}")]
    Unusable(String),
    #[error("the browser cannot read it: {0}")]
    Call(#[from] CallError),
    /// It is no fault of the page.
    #[error(transparent)]
    Stage(#[from] PermanentError),
}

/// Its tab is closed when this is dropped.
struct BrowserContext<'a> {
    browser: &'a Session,
    id: String,
}

impl Drop for BrowserContext<'_> {
    fn drop(&mut self) {
        self.browser.send("Target.disposeBrowserContext", json!({ "browserContextId": self.id }));
    }
}

struct Tab<'a> {
    session: Session,
    /// Of the tab, and of its main frame.
    id: String,
    job: &'a Job,
    url: &'a Url,
    network: TabNetwork<'a>,
    clock: Clock,
    dialogs: Cell<u32>,
    /// Where a script has first tried to send the visitor.
    moves_to: RefCell<Option<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Created {
    browser_context_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigation {
    frame_id: String,
    reason: String,
    url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dom {
    html: String,
    is_cut: bool,
}

pub async fn load(
    browser: &Browser,
    settings: &RendererSettings,
    assets: &Assets<'_>,
    job: &Job,
    page: &Page,
) -> Result<Snapshot, RenderError> {
    let url = url::parse(&page.url).ok_or_else(|| RenderError::Unusable("its URL is not valid".to_owned()))?;
    let mut cookies = cookies::for_page(assets.frontier(), job, &url).await?;
    // The fetcher adds all the job's cookies to each request. The browser needs only those that scripts may read.
    cookies.retain(|cookie| !cookie.http_only);

    let opening = async {
        let created: Created = browser.session.call("Target.createBrowserContext", json!({})).await?;
        let context = BrowserContext { browser: &browser.session, id: created.browser_context_id };
        cookies::set(&browser.session, Some(&context.id), &cookies).await;
        browser
            .session
            .send("Browser.setDownloadBehavior", json!({ "behavior": "deny", "browserContextId": context.id }));
        let options = json!({ "url": "about:blank", "browserContextId": context.id, "width": WIDTH, "height": HEIGHT, "enableBeginFrameControl": true });
        Ok::<_, CallError>((browser.session.open_tab(options).await?, context))
    };
    let timed_out = RenderError::Timeout(settings.timeout);
    let ((id, session), _context) = timeout(settings.timeout.duration(), opening).await.map_err(|_| timed_out)??;

    let events = session.events();
    let tab = Tab {
        network: TabNetwork::new(session.clone(), id.clone(), assets, job, page, &url, settings.max_wait)?,
        clock: Clock::new(session.clone()),
        session,
        id,
        job,
        url: &url,

        dialogs: Cell::new(0),
        moves_to: RefCell::default(),
    };
    tokio::select! {
        // A crash also fails the calls that are under way, and it is the better reason.
        biased;
        error = tab.handle_events(events) => Err(error),
        result = tab.run(&page.url) => result,
        error = tab.network.answer_awaited_requests() => Err(error.into()),
        never = browser.keep_tabs_below(settings.max_memory.as_u64()) => match never {},
        () = tab.until_busy_for(settings.timeout.duration()) => Err(RenderError::Timeout(settings.timeout)),
    }
}

impl Tab<'_> {
    async fn run(&self, url_with_route: &str) -> Result<Snapshot, RenderError> {
        let session = &self.session;
        tokio::try_join!(
            session.run("Fetch.enable", json!({})),
            session.run("Page.enable", json!({})),
            session.run("Inspector.enable", json!({})),
            self.clock.stop_real_time(),
        )?;
        session.send("Page.navigate", json!({ "url": url_with_route }));
        let Settled { world, is_still_growing, is_blank } = settle::run(session, &self.id, &self.clock).await?;

        let options = json!({ "url": url_with_route, "movesTo": *self.moves_to.borrow(), "maxChars": MAX_DOM_CHARS });
        let script = format!("{}\nserializeDom({options})", include_str!("serialize.js"));
        let dom: Option<Dom> = session.evaluate(&script, Some(world)).await?;
        let dom =
            dom.ok_or_else(|| RenderError::Unusable("the browser shows another document in its place".to_owned()))?;
        let png = if self.job.options.screenshots { self.screenshot(world).await? } else { None };

        let shortfalls = [
            dom.is_cut.then(|| "its DOM is cut at 8 million characters".to_owned()),
            self.network.shortfall(is_blank),
            is_still_growing.then(|| "it kept growing for as long as it was scrolled".to_owned()),
            (self.dialogs.get() > 0).then(|| "it opened a dialog, which was dismissed".to_owned()),
            (self.job.options.screenshots && png.is_none()).then(|| "the browser gave no screenshot of it".to_owned()),
        ];
        Ok(Snapshot { html: dom.html, png, shortfall: shortfalls.into_iter().flatten().next() })
    }

    async fn screenshot(&self, world: u64) -> Result<Option<Bytes>, CallError> {
        settle::scroll_to_top(&self.session, world, &self.clock).await?;
        Ok(self.clock.draw_frame().await?.and_then(|png| BASE64_STANDARD.decode(png).ok()).map(Bytes::from))
    }

    /// Returns only with what ends the render.
    async fn handle_events(&self, mut events: mpsc::UnboundedReceiver<Event>) -> RenderError {
        while let Some(event) = events.recv().await {
            match event.method.as_str() {
                "Fetch.requestPaused" => self.network.take_request(&event),
                "Emulation.virtualTimeBudgetExpired" => self.clock.note_end_of_slice(),
                "Page.frameRequestedNavigation" => self.note_navigation(&event),
                "Page.javascriptDialogOpening" if self.dialogs.get() == MOST_DIALOGS => return RenderError::Dialogs,
                "Page.javascriptDialogOpening" => {
                    self.dialogs.set(self.dialogs.get() + 1);
                    self.session.send("Page.handleJavaScriptDialog", json!({ "accept": false }));
                }
                "Inspector.targetCrashed" | "Inspector.detached" => return RenderError::TabCrashed,
                _ => {}
            }
        }
        CallError::BrowserGone.into()
    }

    /// The tab stays on its page, and the target becomes one of its links. That of a form does not.
    fn note_navigation(&self, event: &Event) {
        let Some(navigation) = event.params::<Navigation>() else { return };
        if navigation.reason == "reload" && navigation.frame_id == self.id {
            self.network.note_lack("it reloads itself, and was read as it was before that");
        }
        let is_by_script = matches!(navigation.reason.as_str(), "scriptInitiated" | "anchorClick");
        if is_by_script
            && navigation.frame_id == self.id
            && let Some(target) = url::parse_with_route(&navigation.url).filter(|target| target != self.url)
            && target.as_str().len() <= url::MAX_URL_LENGTH
        {
            self.moves_to.borrow_mut().get_or_insert(target.into());
        }
    }

    /// The time in which the page waits for its turn at a site is not its own, and does not count.
    async fn until_busy_for(&self, limit: Duration) {
        let mut busy = Duration::ZERO;
        while busy < limit {
            sleep(TICK).await;
            if !self.network.is_waiting() {
                busy += TICK;
            }
        }
    }
}
