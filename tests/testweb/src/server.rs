use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpListener;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use crate::{Ending, Request, Shared};

type Body = UnsyncBoxBody<Bytes, io::Error>;

pub(crate) async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, shared: Arc<Shared>) {
    for connection in 0.. {
        let (socket, _) = listener.accept().await.unwrap();
        let tls = tls.clone();
        let shared = shared.clone();
        tokio::spawn(async move {
            socket.set_nodelay(true).ok()?;
            let service = service_fn(|request| answer(shared.clone(), connection, request));
            let http = auto::Builder::new(TokioExecutor::new());
            match tls {
                Some(tls) => http.serve_connection(TokioIo::new(tls.accept(socket).await.ok()?), service).await.ok(),
                None => http.serve_connection(TokioIo::new(socket), service).await.ok(),
            }
        });
    }
}

async fn answer(
    shared: Arc<Shared>,
    connection: usize,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Body>, Infallible> {
    let (request, sent) = request.into_parts();
    let sent = sent.collect().await.map(|sent| sent.to_bytes().to_vec()).unwrap_or_default();
    let path = request.uri.path_and_query().map(ToString::to_string).unwrap_or_default();
    let mut request = Request {
        method: request.method.to_string(),
        repeat: 0,
        path,
        headers: request.headers,
        body: sent,
        is_http2: request.version == hyper::Version::HTTP_2,
        connection,
        arrived: Instant::now(),
        answered: None,
    };
    let index = (!shared.is_unlogged.load(Ordering::Relaxed)).then(|| {
        let mut log = shared.log.lock().unwrap();
        let mut asked = shared.asked.lock().unwrap();
        request.repeat = *asked.entry(request.path.clone()).and_modify(|times| *times += 1).or_default();
        log.push(request.clone());
        log.len() - 1
    });
    let reply = (shared.script)(&request);
    if !reply.latency.is_zero() {
        sleep(reply.latency).await;
    }
    if let Some(barrier) = &reply.barrier {
        barrier.wait().await;
    }
    if let Some(index) = index {
        shared.log.lock().unwrap()[index].answered = Some(Instant::now());
    }
    let head = hyper::Response::builder().status(reply.status);
    let head = reply.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    Ok(head.body(body(reply.body.into(), reply.ending)).unwrap())
}

fn body(bytes: Bytes, ending: Ending) -> Body {
    let rest = match ending {
        Ending::Whole => return Full::new(bytes).map_err(io::Error::other).boxed_unsync(),
        Ending::Chunked => stream::empty().boxed(),
        Ending::Stall => stream::pending().boxed(),
        // The pause lets the body out first.
        Ending::Cut => stream::once(sleep(Duration::from_millis(50))).map(|()| Err(io::Error::other("cut"))).boxed(),
        Ending::Repeat(pause) => repeats(bytes.clone(), pause).boxed(),
        Ending::RepeatTimes(times, pause) => repeats(bytes.clone(), pause).take(times).boxed(),
    };
    StreamBody::new(stream::iter([Ok(bytes)]).chain(rest).map(|chunk| chunk.map(Frame::data))).boxed_unsync()
}

fn repeats(bytes: Bytes, pause: Duration) -> impl Stream<Item = io::Result<Bytes>> {
    stream::repeat(bytes).then(move |bytes| async move {
        sleep(pause).await;
        Ok(bytes)
    })
}
