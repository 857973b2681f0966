//! Reads a body from either client, within the limits on its size, its time and the fetcher's memory.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Version;
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use seine_model::row::Truncation;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use crate::body_budget::BodyPermit;
use crate::fallback::{self, Need};
use crate::lenient::LenientBody;
use crate::lenient::head::{Framing, Head};
use crate::wholeness::{Expectation, Wholeness};

/// A promised length is only the site's word, so no more than this is set aside for it.
const MAX_RESERVED_BYTES: u64 = 256 * 1024;
/// After this much silence, a body that is certainly whole is not waited for.
const SHORT_SILENCE: Duration = Duration::from_secs(1);
/// The same for one that is probably whole.
const LONG_SILENCE: Duration = Duration::from_secs(5);

pub enum BodySource {
    Strict(reqwest::Response),
    Lenient(Box<LenientBody>),
}

pub struct BodyReader<'a> {
    pub head: &'a Head,
    pub source: &'a mut BodySource,
    pub max_body: usize,
    pub deadline: Instant,
    /// What the whole request was given.
    pub timeout: Duration,
}

/// A body as far as it came, and why it is not whole if it is not.
pub struct Payload {
    pub bytes: Vec<u8>,
    pub truncated: Option<Truncation>,
}

/// The strict client cannot follow the body's framing.
pub struct BadFraming(pub Need);

/// Why no more of a body comes.
enum Stop {
    /// The client has found the body's end.
    End,
    /// The server closed the connection in good order, though perhaps without TLS's close_notify.
    Closed,
    Broken,
    BadFraming(Need),
    /// The server is silent, and the body is whole.
    NothingMissing,
    Limit(Truncation),
}

impl BodySource {
    async fn chunk(&mut self) -> Result<Bytes, Stop> {
        match self {
            Self::Strict(response) => match response.chunk().await {
                Ok(chunk) => chunk.ok_or(Stop::End),
                Err(error) if fallback::has_io_error(&error, &[ErrorKind::UnexpectedEof]) => Err(Stop::Closed),
                Err(error) => Err(fallback::after_failed_body(&error).map_or(Stop::Broken, Stop::BadFraming)),
            },
            Self::Lenient(body) => match body.chunk().await {
                Ok(chunk) => chunk.ok_or(Stop::End),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(Stop::Closed),
                Err(_) => Err(Stop::Broken),
            },
        }
    }

    fn promised_length(&self) -> Option<u64> {
        match self {
            Self::Strict(response) => response.content_length(),
            Self::Lenient(_) => None,
        }
    }
}

impl BodyReader<'_> {
    pub async fn read(mut self, permit: &mut BodyPermit<'_>) -> Result<Payload, BadFraming> {
        let mut bytes = Vec::with_capacity(self.source.promised_length().unwrap_or(0).min(MAX_RESERVED_BYTES) as usize);
        permit.has_stated_length = self.source.promised_length().is_some_and(|length| length <= self.max_body as u64);
        let stop = self.read_until_stop(&mut bytes, permit).await;
        let truncated = self.truncation(stop, &mut bytes).await?;
        Ok(Payload { bytes, truncated })
    }

    async fn read_until_stop(&mut self, body: &mut Vec<u8>, permit: &mut BodyPermit<'_>) -> Stop {
        let mut last_data = Instant::now();
        loop {
            let chunk = match self.next_chunk(body, last_data).await {
                Ok(chunk) => chunk,
                Err(stop) => return stop,
            };
            let room = self.max_body - body.len();
            body.extend_from_slice(&chunk[..chunk.len().min(room)]);
            let arrived = Instant::now();
            permit.grow_to(body.len()).await;
            last_data = Instant::now();
            // Our own wait for memory does not count against the site.
            self.deadline += last_data - arrived;
            if chunk.len() > room {
                return Stop::Limit(Truncation::Length);
            }
        }
    }

    /// A server that has promised too much may keep the connection open. So during a silence, the body is judged.
    async fn next_chunk(&mut self, body: &mut Vec<u8>, last_data: Instant) -> Result<Bytes, Stop> {
        if let Some(next) = self.chunk_before(last_data + SHORT_SILENCE.min(self.timeout / 4)).await {
            return next;
        }
        let wholeness = self.judge(body).await;
        if wholeness == Wholeness::Whole {
            return Err(Stop::NothingMissing);
        }

        let long_silence = LONG_SILENCE.min(self.timeout / 2);
        if let Some(next) = self.chunk_before(last_data + long_silence).await {
            return next;
        }
        if wholeness == Wholeness::ProbablyWhole && last_data.elapsed() >= long_silence {
            return Err(Stop::NothingMissing);
        }
        if self.may_have_ignored_a_length() {
            return Err(Stop::BadFraming(Need::LenientParsing));
        }

        if let Some(next) = self.chunk_before(self.deadline).await {
            return next;
        }
        // A body that is slow would be as slow again, but one that stalled is worth a retry.
        let has_stalled = last_data.elapsed() > self.timeout / 2;
        Err(Stop::Limit(if has_stalled { Truncation::Stall } else { Truncation::Time }))
    }

    /// `None` if nothing has happened by then, or by the deadline.
    async fn chunk_before(&mut self, time: Instant) -> Option<Result<Bytes, Stop>> {
        timeout_at(time.min(self.deadline), self.source.chunk()).await.ok()
    }

    async fn truncation(&mut self, stop: Stop, body: &mut Vec<u8>) -> Result<Option<Truncation>, BadFraming> {
        let is_whole = match stop {
            Stop::Limit(truncation) => return Ok(Some(truncation)),
            Stop::NothingMissing => true,
            // A close looks the same whether or not all was sent, so only a coding can show that it came too soon.
            Stop::End | Stop::Closed if self.ends_at_close() => {
                !self.head.headers.contains_key(CONTENT_ENCODING) || self.judge(body).await != Wholeness::Cut
            }
            Stop::End => true,
            Stop::Closed | Stop::Broken | Stop::BadFraming(_) => {
                matches!(self.judge(body).await, Wholeness::Whole | Wholeness::ProbablyWhole)
            }
        };
        match stop {
            _ if is_whole => Ok(None),
            Stop::BadFraming(need) => Err(BadFraming(need)),
            _ => Ok(Some(Truncation::Disconnect)),
        }
    }

    fn ends_at_close(&self) -> bool {
        self.head.version != Version::HTTP_2 && self.head.framing() == Ok(Framing::UntilClose)
    }

    /// With a header such as `Transfer-Encoding: identity`, hyper drops the length and waits for the close.
    fn may_have_ignored_a_length(&self) -> bool {
        let is_strict = matches!(self.source, BodySource::Strict(_));
        is_strict && self.ends_at_close() && self.head.headers.contains_key(TRANSFER_ENCODING)
    }

    /// Judging may inflate the body, so it is done off the runtime's thread.
    async fn judge(&mut self, body: &mut Vec<u8>) -> Wholeness {
        let expectation = Expectation::of(self.head);
        let lent = Arc::new(std::mem::take(body));
        let shared = lent.clone();
        let judged = spawn_blocking(move || expectation.judge(&shared)).await;
        *body = Arc::unwrap_or_clone(lent);
        judged.unwrap_or(Wholeness::Unknown)
    }
}
