//! Running the Lighthouse that Chromium carries for its DevTools. It needs no Node.
//!
//! Lighthouse is a worker in one browser, the *host*, and drives another, which loads the page. We pass the messages
//! between them. The worker's interface is private to DevTools, and `tests/e2e/audits.rs` pins it.

use anyhow::{Context, Result, bail};
use seine_frontier::Frontier;
use seine_model::job::Job;
use seine_model::url::Url;
use serde::Deserialize;
use serde_json::json;

use super::requests;
use crate::browser::{Browser, Event, Session};
use crate::{RendererSettings, cookies};

const WORKER_PATH: &str = "/devtools/entrypoints/lighthouse_worker/lighthouse_worker.js";
/// The phone that Lighthouse's mobile profile stands for. Sites choose their mobile pages by it.
const PHONE: &str = "Mozilla/5.0 (Linux; Android 11; moto g power (2022)) AppleWebKit/537.36 (KHTML, like Gecko)";
const CATEGORIES: [&str; 4] = ["performance", "accessibility", "best-practices", "seo"];
const ONLY_LOOPBACK_IS_FOUND: &str = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

pub struct Host {
    browser: Browser,
    /// Chromium gives out the files of DevTools only on its debugging port.
    pub port: u16,
}

#[derive(Deserialize)]
struct BindingCall {
    name: String,
    payload: String,
}

#[derive(Deserialize)]
struct Version {
    product: String,
}

impl Host {
    pub async fn start(settings: &RendererSettings) -> Result<Self> {
        let flags = [ONLY_LOOPBACK_IS_FOUND, "--no-proxy-server", "--remote-debugging-port=0"].map(str::to_owned);
        let browser = Browser::with_network(settings, &flags).await?;
        let address = browser.output_after("DevTools listening on ").await;
        let port = address.and_then(|address| Url::parse(&address).ok()?.port());
        Ok(Self { browser, port: port.context("the browser has not said where it serves Lighthouse")? })
    }

    /// Gives the whole report, as JSON.
    pub async fn audit(
        &self,
        settings: &RendererSettings,
        frontier: &Frontier,
        job: &Job,
        url: &Url,
        proxy_port: u16,
    ) -> Result<String> {
        let worker_page = self.start_worker().await.context("this Chromium's Lighthouse does not start")?;
        let Version { product } = self.browser.session.call("Browser.getVersion", json!({})).await?;
        let version = product.rsplit('/').next().unwrap_or_default();
        let user_agent = format!("{PHONE} Chrome/{version} Mobile Safari/537.36 {}", job.options.user_agent());

        let mut flags = vec![
            format!("--proxy-server=socks5://127.0.0.1:{proxy_port}"),
            // Chromium would else reach loopback without the proxy, and so without the address guard.
            "--proxy-bypass-list=<-loopback>".to_owned(),
            ONLY_LOOPBACK_IS_FOUND.to_owned(),
            format!("--user-agent={user_agent}"),
        ];
        flags.extend(job.options.insecure.then(|| "--ignore-certificate-errors".to_owned()));
        let audited = Browser::with_network(settings, &flags).await?;
        cookies::set(&audited.session, None, &cookies::for_page(frontier, job, url).await?).await;
        let (tab_id, tab) = audited.session.open_tab(json!({ "url": "about:blank", "forTab": true })).await?;

        let lighthouse_settings = json!({ "onlyCategories": CATEGORIES, "emulatedUserAgent": user_agent });
        let arguments = json!({
            "url": url,
            "flags": {},
            "locales": ["en-US"],
            "config": { "extends": "lighthouse:default", "settings": lighthouse_settings },
            "rootTargetId": tab_id,
            "mainSessionId": tab.id(),
        });
        let start = json!({ "id": 1, "action": "navigation", "args": arguments });
        tokio::select! {
            biased;
            screened = requests::screen(&audited.session, frontier, job, url) => match screened? {},
            report = relay(&worker_page, &audited.session, &start) => report,
        }
    }

    async fn start_worker(&self) -> Result<Session> {
        let (_, page) = self.browser.session.open_tab(json!({ "url": "about:blank" })).await?;
        // A worker must have the origin of its page, and any of the port's files will do for one.
        page.run("Page.navigate", json!({ "url": format!("http://127.0.0.1:{}{WORKER_PATH}", self.port) })).await?;
        page.run("Runtime.enable", json!({})).await?;
        for name in ["toBrowser", "giveReport", "giveError"] {
            page.run("Runtime.addBinding", json!({ "name": name })).await?;
        }
        page.evaluate::<Option<()>>(include_str!("worker.js"), None).await?;
        Ok(page)
    }
}

/// Passes messages both ways, from `start` until there is a report.
async fn relay(worker_page: &Session, audited: &Session, start: &serde_json::Value) -> Result<String> {
    let mut from_worker = worker_page.events();
    let mut from_audited = audited.other_messages();
    let post = |message: &serde_json::Value| {
        worker_page.send("Runtime.evaluate", json!({ "expression": format!("lighthouse.postMessage({message})") }));
    };
    post(start);
    loop {
        tokio::select! {
            message = from_audited.recv() => {
                let message = message.context("the browser has ended")?;
                post(&json!({ "action": "dispatchProtocolMessage", "args": { "message": message } }));
            }
            event = from_worker.recv() => {
                let event: Event = event.context("Lighthouse's browser has ended")?;
                match event.params::<BindingCall>() {
                    Some(call) if call.name == "toBrowser" => audited.send_raw(call.payload),
                    Some(call) if call.name == "giveReport" => return Ok(call.payload),
                    Some(call) => bail!("Lighthouse has failed: {}", call.payload),
                    None => {}
                }
            }
        }
    }
}
