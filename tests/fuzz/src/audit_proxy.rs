//! The parser of an audit's proxy. It comes by path, since its crate would bring NATS and the AWS SDK along.

#[allow(dead_code)]
#[path = "../../../stages/renderer/src/audit/socks.rs"]
mod socks;

use futures_util::FutureExt;

pub fn socks(sent: &[u8]) {
    let mut client = tokio::io::join(sent, tokio::io::sink());
    let Ok((host, port)) = socks::read_request(&mut client).now_or_never().unwrap() else { return };
    // What follows the request is the page's own traffic, so none of it may be read.
    let read = &sent[..sent.len() - client.reader().len()];
    assert!(read.ends_with(&[host.as_bytes(), &port.to_be_bytes()].concat()));
}
