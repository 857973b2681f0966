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

/// Redis refuses a script's command in these words, and with no code, while a slot moves, while a cluster is down, and
/// until an operator grants the right to it.
const TRANSIENT_PHRASES: [&str; 6] = [
    "non local key",
    "rehashing of the slot",
    "slot not served",
    "cluster is down",
    "user executing the script",
    "ACL failure",
];

/// Anything else, such as an error that a script raises, would come again however often we asked.
pub(crate) fn classify(script: &str, error: &RedisError) -> anyhow::Error {
    // The error's text already includes its source.
    if is_out_of_memory(error) {
        TransientError::mark(anyhow!(
            "Redis has reached its `maxmemory`, and takes no new URLs until its queues have drained or the limit is raised"
        ))
    } else if is_transient(error) {
        TransientError::mark(anyhow!("Redis: {error}"))
    } else {
        PermanentError(format!("Redis: {script}.lua: {error}")).into()
    }
}

pub(crate) fn is_out_of_memory(error: &RedisError) -> bool {
    has_code(error, "OOM")
}

/// The server has become a replica, so the master is now elsewhere.
pub(crate) fn is_from_replica(error: &RedisError) -> bool {
    ["READONLY", "MASTERDOWN", "REDIRECT", "UNBLOCKED"].iter().any(|code| has_code(error, code))
}

/// Also where the code follows a dash, as [`is_refusal`] describes.
fn has_code(error: &RedisError, code: &str) -> bool {
    let mut words = error.detail().unwrap_or_default().split(' ');
    error.code() == Some(code) || words.any(|word| word.strip_prefix('-') == Some(code))
}

fn is_transient(error: &RedisError) -> bool {
    match error.code() {
        Some("ERR") => is_refusal(error.detail().unwrap_or_default()),
        Some(code) => TRANSIENT_CODES.contains(&code),
        // Without a code the server has not answered, unless we could not read its answer.
        None => error.kind() != ErrorKind::UnexpectedReturnType,
    }
}

/// Redis 6 answers ERR for a command that it refuses within a script, and gives the refusal's code after a dash.
/// `lua/lib/isolation.lua` passes on Redis 7's refusals in the same form.
fn is_refusal(detail: &str) -> bool {
    let mut codes = detail.split(' ').filter_map(|word| word.strip_prefix('-'));
    codes.any(|code| TRANSIENT_CODES.contains(&code))
        || TRANSIENT_PHRASES.iter().any(|phrase| detail.contains(phrase))
        || detail.starts_with("max number of clients")
}

#[cfg(test)]
mod tests {
    use seine_model::failure;

    use super::*;

    fn classify_reply(reply: &str) -> anyhow::Error {
        let value = redis::parse_redis_value(format!("-{reply}\r\n").as_bytes());
        classify("lease/offer", &value.and_then(redis::Value::extract_error).unwrap_err())
    }

    #[test]
    fn a_refusal_is_transient_however_redis_words_it() {
        for reply in [
            "OOM command not allowed when used memory > 'maxmemory'. script: 1f, on @user_script:9.",
            "MISCONF Errors writing to the AOF file: No space left on device script: 1f, on @user_script:9.",
            "READONLY You can't write against a read only replica. script: 1f, on @user_script:9.",
            "LOADING Redis is loading the dataset in memory",
            "ERR -OOM command not allowed when used memory > 'maxmemory'. script: 1f, on @user_script:9.",
            "ERR Error running script (call to f_1f): @user_script:9: @user_script: 9: -OOM command not allowed",
            "ERR Error running script (call to f_1f): @user_script:9: @user_script: 9: -READONLY You can't write",
            "ERR Script attempted to access a non local key in a cluster node script: 1f, on @user_script:9.",
            "ERR max number of clients reached",
        ] {
            assert!(failure::is_transient(&classify_reply(reply)), "{reply}");
        }
        let broken = RedisError::from(std::io::Error::from(std::io::ErrorKind::ConnectionReset));
        assert!(failure::is_transient(&classify("lease/offer", &broken)));
    }

    #[test]
    fn an_error_of_the_script_is_permanent_and_names_it() {
        for reply in [
            "WRONGTYPE Operation against a key holding the wrong kind of value script: 1f, on @user_script:9.",
            "ERR Error running script (call to f_1f): @user_script:9: WRONGTYPE Operation against a key",
            "ERR user_script:9: attempt to index local 'entry' (a number value) script: 1f, on @user_script:9.",
            "ERR hash value is not an integer",
        ] {
            let error = classify_reply(reply);
            assert!(error.is::<PermanentError>() && error.to_string().contains("lease/offer.lua"), "{reply}");
        }
    }

    #[test]
    fn lua_knows_the_same_refusals() {
        let lua = include_str!("../lua/lib/isolation.lua");
        for refusal in TRANSIENT_CODES.iter().chain(&TRANSIENT_PHRASES) {
            assert!(lua.contains(refusal), "{refusal}");
        }
    }
}
