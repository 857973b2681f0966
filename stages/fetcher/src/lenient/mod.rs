//! An HTTP/1.1 client that accepts what browsers accept, for the origins that hyper or rustls has refused.

mod body;
mod connector;
pub mod head;
pub mod request_head;

use std::io;
use std::net::IpAddr;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::FutureExt;
use openssl::ssl::ErrorCode;
use reqwest::Request;
use seine_model::row::Cause;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Origin;

use self::body::{BodyParser, Step};
use self::connector::Connection;
use self::head::{Head, HeadError, HeadParser};
use crate::classify::BoxError;
use crate::fallback::Need;

pub use self::connector::{Connector, Route};

const READ_BYTES: usize = 16 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum LenientError {
    #[error("cannot connect")]
    Connect(#[source] BoxError),
    #[error("connecting took too long")]
    ConnectTimeout,
    #[error("the TLS handshake failed")]
    Handshake(#[source] openssl::ssl::Error),
    #[error("the connection broke")]
    Io(#[from] io::Error),
    #[error("the connection closed before the response's head had come")]
    Closed,
    #[error("the response cannot be read")]
    Head(#[from] HeadError),
}

impl LenientError {
    pub fn connect(error: impl Into<BoxError>) -> Self {
        Self::Connect(error.into())
    }

    /// It holds unless an error further down the chain says more.
    pub fn cause(&self) -> Cause {
        match self {
            Self::Handshake(error) if error.code() == ErrorCode::SSL => Cause::Tls,
            Self::Connect(_) | Self::Handshake(_) => Cause::Connect,
            Self::ConnectTimeout => Cause::Timeout,
            Self::Io(_) | Self::Closed | Self::Head(_) => Cause::Connection,
        }
    }

    pub fn has_connected(&self) -> bool {
        self.cause() == Cause::Connection
    }
}

/// A connection between two requests of one visit.
pub struct IdleConnection {
    origin: Origin,
    connection: Connection,
}

/// The rest of a response whose head has been read.
pub struct LenientBody {
    origin: Origin,
    connection: Connection,
    received: BytesMut,
    parser: BodyParser,
    is_kept_open: bool,
}

pub async fn send(
    connector: &Connector,
    idle: Option<IdleConnection>,
    request: Request,
    need: Need,
) -> Result<(Head, LenientBody), LenientError> {
    let origin = request.url().origin();
    let mut connection = match idle.and_then(|idle| idle.reuse_for(&origin)) {
        Some(connection) => connection,
        None => connector.connect(request.url()).await?,
    };
    // A server whose lengths cannot be read is asked to close, since nothing else may show where a body ends.
    let asks_to_close = need == Need::LenientParsing;
    connection.stream.write_all(&request_head::write(request, &connection.route, asks_to_close)).await?;
    connection.stream.flush().await?;

    let mut received = BytesMut::new();
    let head = read_final_head(&mut connection, &mut received).await?;
    let parser = BodyParser::new(head.framing()?, head.version);
    let is_kept_open = !asks_to_close && head.keeps_connection_open();
    Ok((head, LenientBody { origin, connection, received, parser, is_kept_open }))
}

/// Skips interim responses, such as 100 and 103.
async fn read_final_head(connection: &mut Connection, received: &mut BytesMut) -> Result<Head, LenientError> {
    let mut parser = HeadParser::default();
    loop {
        let Some((head, length)) = parser.parse(received)? else {
            if read_more(connection, received).await? == 0 {
                return Err(LenientError::Closed);
            }
            continue;
        };
        received.advance(length);
        if head.status >= 200 || head.status == 101 {
            return Ok(head);
        }
        parser = HeadParser::default();
    }
}

async fn read_more(connection: &mut Connection, received: &mut BytesMut) -> io::Result<usize> {
    received.reserve(READ_BYTES);
    connection.stream.read_buf(received).await
}

impl IdleConnection {
    fn reuse_for(mut self, origin: &Origin) -> Option<Connection> {
        // If a read is ready, the server has closed the connection, or has sent more than it announced.
        let is_quiet = self.connection.stream.read_u8().now_or_never().is_none();
        if self.origin == *origin && is_quiet { Some(self.connection) } else { None }
    }
}

impl LenientBody {
    /// Behind a proxy, the site's address is not known.
    pub fn ip(&self) -> Option<IpAddr> {
        match self.connection.route {
            Route::Direct(ip) => Some(ip),
            Route::Tunnel | Route::Forwarded { .. } => None,
        }
    }

    /// The next piece, or `None` at the end. Nothing is lost if the call is cancelled.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        loop {
            match self.parser.step(&mut self.received) {
                Step::Data(data) => return Ok(Some(data)),
                Step::End => return Ok(None),
                Step::Malformed => return Err(io::Error::other("a chunk is malformed")),
                Step::NeedsMore => {}
            }
            if read_more(&mut self.connection, &mut self.received).await? == 0 {
                return if self.parser.ends_at_close() { Ok(None) } else { Err(io::ErrorKind::UnexpectedEof.into()) };
            }
        }
    }

    /// The connection, if it can take another request.
    pub fn into_idle(self) -> Option<IdleConnection> {
        // The empty line after the last chunk may be left.
        let is_reusable = self.is_kept_open && self.parser.has_ended() && self.received.trim_ascii().is_empty();
        if is_reusable { Some(IdleConnection { origin: self.origin, connection: self.connection }) } else { None }
    }
}
