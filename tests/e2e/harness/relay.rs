use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// What becomes of one request.
pub enum Treatment {
    Pass,
    /// Only this many bytes of the response's body are passed on.
    CutAfter(usize),
    /// The connection is closed without an answer.
    Drop,
    /// The server is not asked.
    Answer(u16, &'static str),
}

type Rule = Arc<dyn Fn(&str) -> Treatment + Send + Sync>;

/// An HTTP relay in front of a bucket. Its rule sees the head of each request, and may take its time.
pub struct Relay {
    port: u16,
    rule: Arc<Mutex<Rule>>,
}

impl Relay {
    pub fn to(server: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Arc::new(|_| Treatment::Pass)));
        let shared = rule.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let rule = shared.lock().unwrap().clone();
                std::thread::spawn(move || serve(&client, server, &rule));
            }
        });
        Self { port, rule }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn set(&self, rule: impl Fn(&str) -> Treatment + Send + Sync + 'static) {
        *self.rule.lock().unwrap() = Arc::new(rule);
    }
}

/// Each connection carries one request.
fn serve(mut client: &TcpStream, port: u16, rule: &Rule) -> io::Result<()> {
    let mut request = BufReader::new(client);
    let head = read_head(&mut request)?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    request.read_exact(&mut body)?;
    let most = match rule(&head) {
        Treatment::Pass => u64::MAX,
        Treatment::CutAfter(bytes) => bytes as u64,
        Treatment::Drop => return Ok(()),
        Treatment::Answer(status, text) => {
            let text = if head.starts_with("HEAD") { "" } else { text };
            let length = text.len();
            return write!(client, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{text}");
        }
    };
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    server.write_all(format!("{head}connection: close\r\n\r\n").as_bytes())?;
    server.write_all(&body)?;
    let mut response = BufReader::new(server);
    client.write_all(format!("{}\r\n", read_head(&mut response)?).as_bytes())?;
    io::copy(&mut response.take(most), &mut client).map(drop)
}

/// Without the empty line that ends it.
fn read_head(reader: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    head.truncate(head.len() - 2);
    Ok(head)
}
