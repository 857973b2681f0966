//! Calling one script, also on a server that does not know it yet, or is out of memory.

use std::sync::OnceLock;

use redis::{Cmd, RedisResult};

use super::source;
use crate::connection::Connection;
use crate::failure::is_out_of_memory;

/// These bring new work, so they wait while Redis is at `maxmemory`. All others go on, or the queues could not drain.
const WAIT_FOR_MEMORY: [&str; 7] = [
    "jobs/create",
    "jobs/note",
    "jobs/upload_seeds",
    "queue/admit",
    "queue/compare_marks",
    "queue/mark_seen",
    "queue/note_missed",
];

pub(super) struct Code {
    pub(super) name: &'static str,
    file: &'static str,
    assembled: OnceLock<Assembled>,
}

struct Assembled {
    text: String,
    hash: String,
}

impl Code {
    pub(super) const fn new(name: &'static str, file: &'static str) -> Self {
        Self { name, file, assembled: OnceLock::new() }
    }

    pub(super) async fn call(&self, redis: &Connection, prefix: &str, input: &[u8]) -> RedisResult<Vec<u8>> {
        match self.evaluate(redis, prefix, &[input]).await {
            // Redis refuses only a script's first write for lack of memory, so nothing has been changed.
            Err(error) if is_out_of_memory(&error) && !WAIT_FOR_MEMORY.contains(&self.name) => {
                self.evaluate(redis, prefix, &[input, b"past maxmemory"]).await
            }
            result => result,
        }
    }

    async fn evaluate(&self, redis: &Connection, prefix: &str, arguments: &[&[u8]]) -> RedisResult<Vec<u8>> {
        let script = self.assembled.get_or_init(|| {
            let text = source::assemble(self.file);
            Assembled { hash: redis::Script::new(&text).get_hash().to_owned(), text }
        });
        let mut redis = redis.clone();
        match command("EVALSHA", &script.hash, prefix, arguments).query_async(&mut redis).await {
            // SCRIPT LOAD would go to every node of a cluster, and fail while any one of them is away.
            Err(error) if error.code() == Some("NOSCRIPT") => {
                command("EVAL", &script.text, prefix, arguments).query_async(&mut redis).await
            }
            result => result,
        }
    }
}

fn command(name: &str, script: &str, prefix: &str, arguments: &[&[u8]]) -> Cmd {
    let mut command = redis::cmd(name);
    command.arg(script).arg(1).arg(prefix);
    for argument in arguments {
        command.arg(*argument);
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scripts_that_wait_for_memory_exist() {
        for name in WAIT_FOR_MEMORY {
            let path = format!("{}/lua/scripts/{name}.lua", env!("CARGO_MANIFEST_DIR"));
            assert!(std::fs::exists(path).unwrap(), "{name}");
        }
    }
}
