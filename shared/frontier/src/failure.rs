//! Which of Redis's errors are worth waiting out.

use anyhow::anyhow;
use redis::{ErrorKind, RedisError};
use seine_model::failure::{PermanentError, TransientError};

/// The codes with which Redis says that it cannot serve now, or not until an operator has mended it.
const TRANSIENT_CODES: [&str; 17] = [
    "ASK",
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "MOVED",
    "NOAUTH",
    "NOPERM",
    "NOREPLICAS",
    "NOSCRIPT",
    "OOM",
    "READONLY",
    "REDIRECT",
    "TRYAGAIN",
    "UNBLOCKED",
    "WRONGPASS",
];

/// Anything else, such as an error that a script raises, would come again however often we asked.
pub(crate) fn classify(error: &RedisError) -> anyhow::Error {
    // This error's text already includes its source.
    let text = format!("Redis: {error}");
    if is_transient(error) { TransientError::mark(anyhow!(text)) } else { PermanentError(text).into() }
}

fn is_transient(error: &RedisError) -> bool {
    match error.code() {
        // Redis 6 answers ERR for a command that it refuses within a script, and gives the refusal's code after a dash.
        Some("ERR") => {
            let detail = error.detail().unwrap_or_default();
            detail.starts_with("max number of clients")
                || TRANSIENT_CODES.iter().any(|code| detail.contains(&format!(" -{code} ")))
        }
        Some(code) => TRANSIENT_CODES.contains(&code),
        // Without a code the server has not answered, unless we could not read its answer.
        None => error.kind() != ErrorKind::UnexpectedReturnType,
    }
}
