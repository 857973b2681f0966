//! Posting jobs' events to their webhooks, signed as the Standard Webhooks specification has it.

use std::convert::Infallible;
use std::time::Duration;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use seine_frontier::{Delivered, Hook};
use seine_model::failure::{PermanentError, is_transient};
use seine_model::job::{Event, account_of};
use seine_model::row::{Cause, FetchError};
use seine_model::{AGENT, VERSION};
use seine_runtime::Context;
use seine_runtime::settings::WebhookSettings;
use tokio::time::{Instant, sleep};

use crate::http_client::HttpClient;

const POLL_EVERY: Duration = Duration::from_millis(500);
/// A permanent error would come again at each poll, and fill the log.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);
const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// An event whose post has not ended by then is handed out again.
const CLAIM_FOR: Duration = Duration::from_secs(20);
const POSTS_AT_ONCE: usize = 64;

pub async fn deliver(context: &Context, http: &HttpClient) -> Infallible {
    let mut posts = FuturesUnordered::new();
    let mut paused_until = Instant::now();
    loop {
        // The end of a post cuts the wait short, since a job's next event is due once its last has been delivered.
        tokio::select! {
            Some(()) = posts.next() => {}
            () = sleep(POLL_EVERY) => {}
        }
        if Instant::now() < paused_until {
            continue;
        }
        match context.frontier.claim_hooks(POSTS_AT_ONCE - posts.len(), CLAIM_FOR).await {
            Ok(hooks) => {
                for hook in hooks {
                    posts.push(post(context, http, hook));
                }
            }
            // The next poll is the retry. Waiting here for Redis would hold up the posts that are under way.
            Err(error) if is_transient(&error) => {}
            Err(error) => {
                let error = PermanentError(format!("{error:#}"));
                context.failures.report(None, "cannot claim events for webhooks", &error).await;
                paused_until = Instant::now() + PAUSE_AFTER_FAILURE;
            }
        }
    }
}

async fn post(context: &Context, http: &HttpClient, hook: Hook) {
    let settings = &context.settings.webhooks;
    let job = Some(&hook.job);
    let prepare = || message_and_secrets(context, &hook);
    let Some((body, secrets)) = context.failures.attempt(job, "cannot prepare a post to a webhook", prepare).await
    else {
        return;
    };

    let id = format!("{}-{}", hook.job, hook.id);
    let timestamp = Timestamp::now().as_second().to_string();
    let signed = format!("{id}.{timestamp}.{body}");
    let headers = [
        ("webhook-signature", Vec::from_iter(secrets.iter().map(|secret| signature(secret, &signed))).join(" ")),
        ("webhook-id", id),
        ("webhook-timestamp", timestamp),
        ("user-agent", format!("{AGENT}/{VERSION}")),
    ];
    let result = http.post(&hook.url, &headers, body, POST_TIMEOUT).await;

    let delivered = delivery_state(&result, hook.attempts, settings);
    if delivered == Delivered::Never {
        let cause = match result {
            Ok(status) => format!("status {status}"),
            Err(error) => error.to_string(),
        };
        // The webhook's URL is left out, since it often holds a secret.
        tracing::warn!(
            job = hook.job.as_str(),
            event = hook.id,
            "giving up on event {} of job {} for its webhook: {cause}",
            hook.id,
            hook.job
        );
    }
    let record = || context.frontier.end_hook(&hook, delivered);
    context.failures.attempt(job, "cannot record a post to a webhook", record).await;
}

/// The event of an owner who has tokens is signed twice, so that the owner and the operator can each check it.
async fn message_and_secrets(context: &Context, hook: &Hook) -> anyhow::Result<(String, Vec<String>)> {
    let event: Event = serde_json::from_str(&hook.body)?;
    let mut secrets = Vec::new();
    if let Some(owner) = &event.owner {
        secrets.extend(context.frontier.account_secret(&account_of(owner)).await?);
    }
    secrets.push(context.frontier.webhook_secret(context.settings.webhooks.secret.as_deref()).await?);
    // Mattermost refuses a message with a `type` that it does not know.
    let body = if hook.is_chat { serde_json::json!({ "text": event.text }).to_string() } else { hook.body.clone() };
    Ok((body, secrets))
}

fn delivery_state(result: &Result<u16, FetchError>, earlier_attempts: u32, settings: &WebhookSettings) -> Delivered {
    let is_hopeless = match result {
        Ok(200..300) => return Delivered::Yes,
        // With 410 Gone, the receiver asks us to stop.
        Ok(status) => *status == 410,
        Err(error) => matches!(error.cause, Cause::PrivateAddress | Cause::BadRequest),
    };
    if is_hopeless || earlier_attempts >= settings.retries {
        Delivered::Never
    } else {
        Delivered::NotYet { retry_after: settings.backoff.duration() * (1 << earlier_attempts) }
    }
}

/// The key is what follows `whsec_`, in base64. Any other secret is the key as it stands.
fn signature(secret: &str, signed: &str) -> String {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, decoded.as_deref().unwrap_or(secret.as_bytes()));
    format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
}
