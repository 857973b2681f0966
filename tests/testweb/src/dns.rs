//! A scriptable name server on port 53, for a test that has a network of its own.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use tokio::net::UdpSocket;
use tokio::runtime::Runtime;

const HEADER_BYTES: usize = 12;
const TYPE_A: [u8; 2] = [0, 1];

#[derive(Clone, Copy)]
pub enum DnsAnswer {
    /// The name has no IPv6 address.
    Address(Ipv4Addr),
    NoAddress,
    NxDomain,
    ServFail,
    Refused,
    Silence,
}

pub struct NameServer {
    log: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl NameServer {
    /// The script is given the name, without its last dot.
    pub fn on_localhost(script: impl Fn(&str) -> DnsAnswer + Send + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let socket = runtime.block_on(UdpSocket::bind("127.0.0.1:53")).unwrap();
        let log = Arc::<Mutex<Vec<String>>>::default();
        let shared_log = log.clone();
        runtime.spawn(async move {
            let mut query = [0; 1500];
            while let Ok((_, client)) = socket.recv_from(&mut query).await {
                let (name, question_end) = read_question(&query);
                let answer = script(&name);
                shared_log.lock().unwrap().push(name);
                if let Some(reply) = reply(&query[..question_end], answer) {
                    socket.send_to(&reply, client).await.ok();
                }
            }
        });
        Self { log, _runtime: runtime }
    }

    /// The names that it was asked for, each once and sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.log.lock().unwrap().clone();
        names.sort();
        names.dedup();
        names
    }
}

/// RFC 1035, 4.1.2. Gives the name, and where the question ends.
fn read_question(query: &[u8]) -> (String, usize) {
    let mut labels = Vec::new();
    let mut at = HEADER_BYTES;
    while let length @ 1.. = usize::from(query[at]) {
        labels.push(String::from_utf8_lossy(&query[at + 1..][..length]).to_lowercase());
        at += 1 + length;
    }
    (labels.join("."), at + 5)
}

fn reply(query: &[u8], answer: DnsAnswer) -> Option<Vec<u8>> {
    let code = match answer {
        DnsAnswer::Address(_) | DnsAnswer::NoAddress => 0,
        DnsAnswer::ServFail => 2,
        DnsAnswer::NxDomain => 3,
        DnsAnswer::Refused => 5,
        DnsAnswer::Silence => return None,
    };
    let mut reply = query.to_vec();
    reply[2..HEADER_BYTES].copy_from_slice(&[0x85, 0x80 | code, 0, 1, 0, 0, 0, 0, 0, 0]);
    if let DnsAnswer::Address(address) = answer
        && query[query.len() - 4..].starts_with(&TYPE_A)
    {
        // There is one answer. It points at the question's name, and has type A, class IN, a minute and four bytes.
        reply[7] = 1;
        reply.extend([0xc0, HEADER_BYTES as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
        reply.extend(address.octets());
    }
    Some(reply)
}
