//! Reads a body from either client, within the limits on its size, its time and the fetcher's memory.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Version;
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use seine_model::failure::PermanentError;
use seine_model::row::Truncation;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use crate::body_budget::BodyPermit;
use crate::body_limits::BodyLimits;
use crate::fallback::{self, Need};
use crate::large_body::{Destination, LargeBody};
use crate::lenient::LenientBody;
use crate::lenient::head::{Framing, Head};
use crate::wholeness::{Expectation, Wholeness};

/// A promised length is only the site's word, so no more than this is set aside for it.
const MAX_RESERVED_BYTES: u64 = 256 * 1024;
/// A large body goes to the archive in pieces of about this length. Each is in memory twice, as it came and as it is stored.
const PIECE_BYTES: usize = 256 * 1024;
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
    pub limits: BodyLimits,
    pub destination: Destination<'a>,
    pub deadline: Instant,
    /// What the whole request was given.
    pub timeout: Duration,
}

/// A body as far as it came, and why it is not whole if it is not.
#[derive(Default)]
pub struct Payload {
    /// What is not in `large`.
    pub bytes: Vec<u8>,
    pub large: Option<Box<LargeBody>>,
    pub truncated: Option<Truncation>,
}

pub enum BodyError {
    /// The strict client cannot follow the body's framing.
    BadFraming(Need),
    CannotStore(PermanentError),
}

impl Payload {
    fn length(&self) -> u64 {
        self.bytes.len() as u64 + self.large.as_ref().map_or(0, |large| large.length())
    }

    /// If the body is large, moves `bytes` to the archive.
    async fn flush(&mut self) -> Result<(), BodyError> {
        let Some(large) = self.large.take() else { return Ok(()) };
        // The box keeps the rare path out of every visit's future.
        let adding = Box::pin(large.add(std::mem::take(&mut self.bytes)));
        self.large = Some(adding.await.map_err(BodyError::CannotStore)?);
        Ok(())
    }
}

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
    pub async fn read(mut self, permit: &mut BodyPermit<'_>) -> Result<Payload, BodyError> {
        let stated = self.source.promised_length();
        let bytes = Vec::with_capacity(stated.unwrap_or(0).min(MAX_RESERVED_BYTES) as usize);
        let mut body = Payload { bytes, ..Payload::default() };
        permit.has_stated_length = stated.is_some_and(|length| length <= self.limits.max_bytes);
        let stop = self.read_until_stop(&mut body, stated, permit).await?;
        body.truncated = self.truncation(stop, &mut body).await?;
        body.flush().await?;
        Ok(body)
    }

    async fn read_until_stop(
        &mut self,
        body: &mut Payload,
        stated: Option<u64>,
        permit: &mut BodyPermit<'_>,
    ) -> Result<Stop, BodyError> {
        let has_stated_length = matches!(self.head.framing(), Ok(Framing::Length(_)));
        let first_deadline = self.deadline;
        let mut last_data = Instant::now();
        loop {
            let chunk = match self.next_chunk(body, last_data).await {
                Ok(chunk) => chunk,
                Err(stop) => return Ok(stop),
            };
            let taken = (self.limits.max_bytes - body.length()).min(chunk.len() as u64) as usize;
            body.bytes.extend_from_slice(&chunk[..taken]);
            let arrived = Instant::now();
            let earned = self.limits.time_earned_by(taken, has_stated_length);
            self.deadline = (self.deadline + earned).min(arrived + self.timeout);

            if body.large.is_some() {
                if body.bytes.len() >= PIECE_BYTES {
                    body.flush().await?;
                }
            } else if self.limits.calls_for_streaming(body.length(), stated, arrived > first_deadline) {
                Box::pin(self.begin_streaming(body, stated, permit)).await?;
            } else {
                permit.grow_to(body.bytes.len()).await;
            }
            last_data = Instant::now();
            // Our own wait for memory or for the archive does not count against the site.
            self.deadline += last_data - arrived;
            if taken < chunk.len() {
                return Ok(Stop::Limit(Truncation::Length));
            }
        }
    }

    async fn begin_streaming(
        &mut self,
        body: &mut Payload,
        stated: Option<u64>,
        permit: &mut BodyPermit<'_>,
    ) -> Result<(), BodyError> {
        let length = stated.map(|stated| stated.min(self.limits.max_bytes));
        let large = LargeBody::begin(self.destination, self.head, length, &body.bytes).await;
        body.large = Some(large.map_err(BodyError::CannotStore)?);
        body.flush().await?;
        permit.shrink_to(2 * PIECE_BYTES).await;
        Ok(())
    }

    /// A server that has promised too much may keep the connection open. So during a silence, the body is judged.
    async fn next_chunk(&mut self, body: &mut Payload, last_data: Instant) -> Result<Bytes, Stop> {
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

    async fn truncation(&mut self, stop: Stop, body: &mut Payload) -> Result<Option<Truncation>, BodyError> {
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
            Stop::BadFraming(need) => Err(BodyError::BadFraming(need)),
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
    async fn judge(&mut self, body: &mut Payload) -> Wholeness {
        if body.large.is_some() {
            return Wholeness::Unknown;
        }
        let expectation = Expectation::of(self.head);
        let lent = Arc::new(std::mem::take(&mut body.bytes));
        let shared = lent.clone();
        let judged = spawn_blocking(move || expectation.judge(&shared)).await;
        body.bytes = Arc::unwrap_or_clone(lent);
        judged.unwrap_or(Wholeness::Unknown)
    }
}
