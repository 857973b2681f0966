//! Sites that send exactly the bytes that they are given, over OpenSSL if they speak TLS.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use openssl::ssl::{AlpnError, Ssl, SslContext, SslFiletype, SslMethod, SslVersion, select_next_proto};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::time::sleep;
use tokio_openssl::SslStream;

use crate::{Request, new_address};

const HTTP2_PREFACE_BYTES: usize = 24;
const HTTP2_EMPTY_SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
const HTTP2_HEADERS_TYPE: u8 = 1;

#[derive(Clone)]
pub struct RawReply {
    pub bytes: Vec<u8>,
    pub then: Then,
}

#[derive(Clone)]
pub enum Then {
    /// Over TLS, without close_notify.
    Close,
    Reset,
    /// Waits for the next request, unless this one has `Connection: close`.
    StayOpen,
    /// Sends more after a pause.
    Later(Duration, Box<RawReply>),
}

#[derive(Clone, Default)]
pub struct Tls {
    /// PEM files.
    pub chain: PathBuf,
    pub key: PathBuf,
    /// With this, the site speaks only TLS 1.2 or older, and only these suites.
    pub suites: Option<&'static str>,
    pub is_tls_11: bool,
    /// Hangs up on a client that does not offer the suite with this code, and sends no alert.
    pub hangs_up_without_suite: Option<[u8; 2]>,
    /// Over HTTP/2, the script gets a request without a path, and gives the frames for stream 1.
    pub offers_http2: bool,
}

type Script = dyn Fn(&Request) -> RawReply + Send + Sync;

struct Shared {
    script: Box<Script>,
    tls: Option<(Tls, SslContext)>,
    log: Mutex<Vec<Request>>,
}

pub struct RawSite {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

impl RawSite {
    pub fn new(script: impl Fn(&Request) -> RawReply + Send + Sync + 'static) -> Self {
        Self::at(new_address(), None, script)
    }

    pub fn at(ip: Ipv4Addr, tls: Option<Tls>, script: impl Fn(&Request) -> RawReply + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((ip, 0))).unwrap();
        let address = listener.local_addr().unwrap();
        let tls = tls.map(|tls| (tls.clone(), tls.context()));
        let shared = Arc::new(Shared { script: Box::new(script), tls, log: Mutex::default() });
        runtime.spawn(accept(listener, shared.clone()));
        Self { address, shared, _runtime: runtime }
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.shared.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{path}", self.address)
    }

    /// In the order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn count(&self, path: &str) -> usize {
        self.requests().iter().filter(|request| request.path == path).count()
    }
}

impl Tls {
    fn context(&self) -> SslContext {
        let mut context = SslContext::builder(SslMethod::tls_server()).unwrap();
        context.set_security_level(0);
        context.set_certificate_chain_file(&self.chain).unwrap();
        context.set_private_key_file(&self.key, SslFiletype::PEM).unwrap();
        if let Some(suites) = self.suites {
            let version = if self.is_tls_11 { SslVersion::TLS1_1 } else { SslVersion::TLS1_2 };
            context.set_min_proto_version(Some(version)).unwrap();
            context.set_max_proto_version(Some(version)).unwrap();
            context.set_cipher_list(suites).unwrap();
        }
        if self.offers_http2 {
            context.set_alpn_select_callback(|_, offered| {
                select_next_proto(b"\x02h2\x08http/1.1", offered).ok_or(AlpnError::NOACK)
            });
        }
        context.build()
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    for connection in 0.. {
        let (socket, _) = listener.accept().await.unwrap();
        tokio::spawn(serve(socket, connection, shared.clone()));
    }
}

async fn serve(mut socket: TcpStream, connection: usize, shared: Arc<Shared>) -> io::Result<()> {
    let is_reset = match &shared.tls {
        None => serve_http1(&mut socket, connection, &shared).await?,
        Some((tls, context)) => {
            if let Some(suite) = tls.hangs_up_without_suite
                && !offers_suite(&socket, suite).await?
            {
                return Ok(());
            }
            let mut stream = SslStream::new(Ssl::new(context)?, &mut socket)?;
            Pin::new(&mut stream).accept().await.map_err(io::Error::other)?;
            if stream.ssl().selected_alpn_protocol() == Some(b"h2") {
                return serve_http2(stream, connection, &shared).await;
            }
            serve_http1(stream, connection, &shared).await?
        }
    };
    if is_reset {
        // The pause lets the bytes arrive first.
        sleep(Duration::from_millis(50)).await;
        socket.set_zero_linger()?;
    }
    Ok(())
}

/// Looks into the ClientHello (RFC 8446, 4.1.2), without taking it from the socket.
async fn offers_suite(socket: &TcpStream, suite: [u8; 2]) -> io::Result<bool> {
    const SESSION_ID_AT: usize = 43;
    let mut hello = [0; 512];
    socket.peek(&mut hello).await?;
    let suites = &hello[SESSION_ID_AT + 1 + usize::from(hello[SESSION_ID_AT])..];
    Ok(suites[2..][..usize::from(suites[1])].chunks(2).any(|offered| offered == suite))
}

/// Gives whether the connection is to be reset.
async fn serve_http1(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    connection: usize,
    shared: &Shared,
) -> io::Result<bool> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while stream.read_line(&mut head).await? > "\r\n".len() {}
        let Some(target) = head.split(' ').nth(1) else { return Ok(false) };
        let mut request = new_request(connection);
        request.method = head.split(' ').next().unwrap().to_owned();
        // A proxy may pass on the whole URL.
        request.path = target.strip_prefix("http://").map_or(target, |rest| &rest[rest.find('/').unwrap()..]).into();
        for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
            request.headers.append(name.parse::<hyper::header::HeaderName>().unwrap(), value.parse().unwrap());
        }
        let asks_to_close = request.header("connection") == Some("close");

        let mut reply = shared.reply_to(request);
        stream.write_all(&reply.bytes).await?;
        while let Then::Later(pause, more) = reply.then {
            sleep(pause).await;
            reply = *more;
            stream.write_all(&reply.bytes).await?;
        }
        if asks_to_close || !matches!(reply.then, Then::StayOpen) {
            return Ok(matches!(reply.then, Then::Reset));
        }
    }
}

async fn serve_http2(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    connection: usize,
    shared: &Shared,
) -> io::Result<()> {
    stream.read_exact(&mut [0; HTTP2_PREFACE_BYTES]).await?;
    stream.write_all(&HTTP2_EMPTY_SETTINGS).await?;
    loop {
        let mut frame_head = [0; 9];
        stream.read_exact(&mut frame_head).await?;
        let length = u16::from_be_bytes([frame_head[1], frame_head[2]]);
        stream.read_exact(&mut vec![0; length.into()]).await?;
        if frame_head[3] == HTTP2_HEADERS_TYPE {
            let reply = shared.reply_to(Request { is_http2: true, ..new_request(connection) });
            stream.write_all(&reply.bytes).await?;
        }
    }
}

fn new_request(connection: usize) -> Request {
    Request {
        method: String::new(),
        path: String::new(),
        repeat: 0,
        headers: Default::default(),
        body: Vec::new(),
        is_http2: false,
        connection,
        arrived: Instant::now(),
        answered: None,
    }
}

impl Shared {
    fn reply_to(&self, mut request: Request) -> RawReply {
        let mut log = self.log.lock().unwrap();
        request.repeat = log.iter().filter(|earlier| earlier.path == request.path).count();
        let reply = (self.script)(&request);
        log.push(request);
        reply
    }
}
