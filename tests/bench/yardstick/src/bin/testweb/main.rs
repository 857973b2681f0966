//! A web of HTTPS sites named `siteN.test`, with its own DNS and certificate authority.
//! It logs every request, so that a crawler is judged by what the sites saw.

mod dns;
mod pages;
mod tls;

use std::convert::Infallible;
use std::fmt::Write as _;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use clap::Parser;
use http_body_util::Full;
use hyper::{Request, Response, body::Incoming, header, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};

type Body = Full<Chain<Bytes, Bytes>>;

#[derive(Parser)]
struct Args {
    #[arg(long)]
    sites: usize,
    /// Pages on each site.
    #[arg(long)]
    pages: usize,
    #[arg(long, default_value_t = 0)]
    latency_ms: u64,
    /// Folder of HTML pages, gzipped or not, to build the sites from.
    #[arg(long)]
    templates: PathBuf,
    /// Receives ca.pem at start and requests.tsv on SIGTERM.
    #[arg(long)]
    out: PathBuf,
}

struct Web {
    args: Args,
    templates: Vec<pages::Template>,
    started: Instant,
    log: Mutex<String>,
}

impl Web {
    async fn serve(&self, site: usize, connection: u64, request: Request<Incoming>) -> Response<Body> {
        let arrived = self.started.elapsed().as_micros();
        if self.args.latency_ms > 0 {
            tokio::time::sleep(Duration::from_millis(self.args.latency_ms)).await;
        }
        let path = request.uri().path();
        let response = match pages::number(path).filter(|&page| page < self.args.pages) {
            Some(page) => self.page(site, page, accepts_gzip(&request)),
            None if path == "/robots.txt" => text(200, "User-agent: *\nDisallow: /private/\n"),
            None => text(404, "not found\n"),
        };
        let status = response.status().as_u16();
        let mut log = self.log.lock().unwrap();
        writeln!(log, "{arrived}\t{site}\t{connection}\t{status}\t{path}").unwrap();
        response
    }

    fn page(&self, site: usize, page: usize, gzip: bool) -> Response<Body> {
        let template = &self.templates[(site * self.args.pages + page) % self.templates.len()];
        let tail = pages::tail(site, page, self.args.pages);
        let head = Response::builder().header(header::CONTENT_TYPE, "text/html; charset=utf-8");
        if gzip {
            head.header(header::CONTENT_ENCODING, "gzip").body(Full::new(template.gzip(&tail)))
        } else {
            head.body(Full::new(template.plain(&tail)))
        }
        .unwrap()
    }
}

fn accepts_gzip(request: &Request<Incoming>) -> bool {
    let accepted = request.headers().get(header::ACCEPT_ENCODING);
    accepted.and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains("gzip"))
}

fn text(status: u16, body: &'static str) -> Response<Body> {
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, "text/plain")
        .body(Full::new(Bytes::from(body).chain(Bytes::new())))
        .unwrap()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    let templates = pages::load(&args.templates, args.pages)?;
    let (acceptor, ca) = tls::acceptor(args.sites)?;
    let web = Arc::new(Web { args, templates, started: Instant::now(), log: Mutex::default() });

    tokio::spawn(dns::serve(dns::bind().await?, web.args.sites));
    // The wildcard covers all of 127/8; `run` starts this in a namespace that has nothing else.
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind("0.0.0.0:443".parse()?)?;
    let listener = socket.listen(4096)?;
    let mut terminate = signal(SignalKind::terminate())?;
    std::fs::write(web.args.out.join("ca.pem"), ca)?;
    println!("ready");

    for connection in 0.. {
        let (stream, _) = tokio::select! {
            accepted = listener.accept() => accepted?,
            _ = terminate.recv() => break,
        };
        let web = web.clone();
        let acceptor = acceptor.clone();
        tokio::spawn(async move {
            stream.set_nodelay(true).ok()?;
            let stream = acceptor.accept(stream).await.ok()?;
            let site = dns::site_number(stream.get_ref().1.server_name()?)?;
            let service = service_fn(|request| {
                let web = web.clone();
                async move { Ok::<_, Infallible>(web.serve(site, connection, request).await) }
            });
            let builder = auto::Builder::new(TokioExecutor::new());
            builder.serve_connection(TokioIo::new(stream), service).await.ok()
        });
    }
    std::fs::write(web.args.out.join("requests.tsv"), &*web.log.lock().unwrap())?;
    Ok(())
}
