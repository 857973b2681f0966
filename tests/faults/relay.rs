//! A TCP relay in front of a server, whose connections can be cut, stalled or silenced.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

const BUSY: &[u8] = b"HTTP/1.1 503 Slow Down\r\nConnection: close\r\nContent-Length: 36\r\n\r\n\
    <Error><Code>SlowDown</Code></Error>";

type Tap = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// Connections are numbered as they come.
#[derive(Default)]
pub struct Line {
    /// The port that new connections go to.
    pub server: u16,
    connections: u64,
    cut_below: u64,
    silent_below: u64,
    /// Bytes wait, and are passed on afterwards.
    pub is_stalled: bool,
    /// New connections get a 503.
    pub is_busy: bool,
    /// Sees what the server sends.
    pub tap: Option<Tap>,
}

impl Line {
    pub fn cut(&mut self) {
        self.cut_below = self.connections;
    }

    /// The open connections stay open, and never carry another byte.
    pub fn silence(&mut self) {
        self.silent_below = self.connections;
    }
}

pub struct Relay {
    pub port: u16,
    line: watch::Sender<Line>,
    _runtime: Runtime,
}

impl Relay {
    pub fn to(server: u16) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let line = watch::Sender::new(Line { server, ..Line::default() });
        let shared = line.clone();
        runtime.spawn(async move {
            for number in 0.. {
                let (client, _) = listener.accept().await.unwrap();
                shared.send_modify(|line| line.connections += 1);
                tokio::spawn(connect(client, number, shared.subscribe()));
            }
        });
        Self { port, line, _runtime: runtime }
    }

    pub fn change(&self, change: impl FnOnce(&mut Line)) {
        self.line.send_modify(change);
    }
}

async fn connect(mut client: TcpStream, number: u64, line: watch::Receiver<Line>) -> io::Result<()> {
    if line.borrow().is_busy {
        client.readable().await?;
        client.write_all(BUSY).await?;
        return tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop);
    }
    let port = line.borrow().server;
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();
    let mut cut = line.clone();
    tokio::select! {
        result = pass(from_client, to_server, number, line.clone(), false) => result,
        result = pass(from_server, to_client, number, line, true) => result,
        () = async { drop(cut.wait_for(|line| number < line.cut_below).await) } => Ok(()),
    }
}

async fn pass(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    number: u64,
    mut line: watch::Receiver<Line>,
    is_tapped: bool,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let read = from.read(&mut buffer).await;
        let is_open = |line: &Line| !line.is_stalled && number >= line.silent_below;
        let tap = line.wait_for(is_open).await.map_err(io::Error::other)?.tap.clone();
        let bytes @ [_, ..] = &buffer[..read?] else { return Ok(()) };
        tap.filter(|_| is_tapped).inspect(|tap| tap(bytes));
        to.write_all(bytes).await?;
    }
}
