//! Posting jobs' events to their webhooks, signed as the Standard Webhooks specification has it.

use std::convert::Infallible;
use std::time::Duration;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use seine_frontier::{Delivered, Hook};
use seine_model::row::{Cause, FetchError};
use seine_model::{AGENT, VERSION};
use seine_runtime::settings::WebhookSettings;
use seine_runtime::{Context, retry_transient};
use tokio::time::{sleep, timeout};

use crate::web::Web;

const LOOK_EVERY: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(10);
const LEASE: Duration = Duration::from_secs(20);
const AT_ONCE: usize = 64;

pub async fn deliver(context: &Context, web: &Web) -> Infallible {
    let mut posting = FuturesUnordered::new();
    loop {
        // A job's next event is due as soon as its last has been delivered.
        if posting.is_empty() {
            sleep(LOOK_EVERY).await;
        } else {
            timeout(LOOK_EVERY, posting.next()).await.ok();
        }
        let hooks = context.frontier.claim_hooks(AT_ONCE - posting.len(), LEASE).await.unwrap_or_default();
        posting.extend(hooks.into_iter().map(|hook| post(context, web, hook)));
    }
}

async fn post(Context { frontier, settings, .. }: &Context, web: &Web, hook: Hook) {
    let Ok(secret) = retry_transient(|| frontier.webhook_secret(settings.webhooks.secret.as_deref())).await else {
        return;
    };
    let (id, timestamp) = (format!("{}-{}", hook.job, hook.id), Timestamp::now().as_second().to_string());
    let headers = [
        ("webhook-signature", signature(&secret, &format!("{id}.{timestamp}.{}", hook.body))),
        ("webhook-id", id),
        ("webhook-timestamp", timestamp),
        ("user-agent", format!("{AGENT}/{VERSION}")),
    ];
    let answer = web.post(&hook.url, &headers, hook.body.clone(), TIMEOUT).await;
    let delivered = judge(&answer, hook.attempts, &settings.webhooks);
    if delivered == Delivered::Never {
        let cause = answer.map_or_else(|problem| problem.to_string(), |status| format!("status {status}"));
        tracing::warn!("giving up on event {} of job {} for its webhook: {cause}", hook.id, hook.job);
    }
    retry_transient(|| frontier.end_hook(&hook, delivered)).await.ok();
}

fn judge(answer: &Result<u16, FetchError>, spent: u32, settings: &WebhookSettings) -> Delivered {
    match answer {
        Ok(200..300) => Delivered::Yes,
        Ok(410) | Err(FetchError { cause: Cause::PrivateAddress | Cause::BadRequest, .. }) => Delivered::Never,
        _ if spent >= settings.retries => Delivered::Never,
        _ => Delivered::NotYet { retry_after: settings.backoff.duration() * (1 << spent) },
    }
}

/// The key is what follows `whsec_`, in base64. Any other secret is the key as it stands.
fn signature(secret: &str, signed: &str) -> String {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, decoded.as_deref().unwrap_or(secret.as_bytes()));
    format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
}
