use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

/// `user:secret`, as HTTP sends it.
const BASIC: &str = "Basic dXNlcjpzZWNyZXQ=";

type Client = BufReader<TcpStream>;
type Log = Arc<Mutex<Vec<String>>>;

/// An HTTP and SOCKS5 proxy on one port of 127.0.0.1, for `user:secret`. It connects only to loopback.
pub struct Proxy {
    pub port: u16,
    log: Log,
    _runtime: Runtime,
}

impl Proxy {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let port = listener.local_addr().unwrap().port();
        let log = Log::default();
        let shared = log.clone();
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(relay(BufReader::new(socket), shared.clone()));
            }
        });
        Self { port, log, _runtime: runtime }
    }

    /// Each `host:port` that it was asked for, once and sorted. It then forgets them.
    pub fn take_targets(&self) -> Vec<String> {
        let mut targets = std::mem::take(&mut *self.log.lock().unwrap());
        targets.sort();
        targets.dedup();
        targets
    }
}

async fn relay(mut client: Client, log: Log) -> io::Result<()> {
    let is_socks = client.fill_buf().await?.first() == Some(&5);
    let (target, first) = if is_socks { socks(&mut client).await? } else { http(&mut client).await? };
    log.lock().unwrap().push(target.clone());
    let (host, port) = target.rsplit_once(':').ok_or(io::ErrorKind::InvalidInput)?;
    let ip = if host.ends_with("localhost") { Some(Ipv4Addr::LOCALHOST.into()) } else { host.parse().ok() };
    let (ip, port) = ip.filter(IpAddr::is_loopback).zip(port.parse::<u16>().ok()).ok_or(io::ErrorKind::InvalidInput)?;
    let mut site = TcpStream::connect((ip, port)).await?;
    site.write_all(first.as_bytes()).await?;
    copy_bidirectional(&mut client, &mut site).await.map(drop)
}

/// Gives the target, and what to send it first.
async fn http(client: &mut Client) -> io::Result<(String, String)> {
    let mut head = String::new();
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if !head.contains(BASIC) {
        client.write_all(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").await?;
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let target = head.split(' ').nth(1).unwrap_or_default();
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        return Ok((target.to_owned(), String::new()));
    }
    // A server must take a whole URL too (RFC 9112, 3.2.2), so requests pass as they are.
    Ok((target.split('/').nth(2).unwrap_or_default().to_owned(), head))
}

/// RFC 1928, with a password by RFC 1929.
async fn socks(client: &mut Client) -> io::Result<(String, String)> {
    let _version = client.read_u8().await?;
    let _methods = counted(client).await?;
    client.write_all(&[5, 2]).await?;
    let _version = client.read_u8().await?;
    let user = counted(client).await?;
    let password = counted(client).await?;
    let is_known = user == b"user" && password == b"secret";
    client.write_all(&[1, u8::from(!is_known)]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [5, 1, 0, 1] if is_known => Ipv4Addr::from_bits(client.read_u32().await?).to_string(),
        [5, 1, 0, 3] if is_known => String::from_utf8_lossy(&counted(client).await?).into_owned(),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let port = client.read_u16().await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok((format!("{host}:{port}"), String::new()))
}

async fn counted(client: &mut Client) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}
