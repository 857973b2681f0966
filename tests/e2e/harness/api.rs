use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::{PATIENCE, Process, Seine, free_port, http, wait_until};

pub const TOKEN: &str = "the-token-of-the-tests";

/// A running `seine serve`, and a client of it.
pub struct Api {
    pub server: Process,
    pub port: u16,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    head: String,
    pub text: String,
}

impl Api {
    pub fn serve(seine: &Seine) -> Self {
        let port = free_port();
        let mut command = seine.command("seine");
        command.args(["serve", "--allow-private", "--listen", &format!("127.0.0.1:{port}")]).env("SEINE_TOKEN", TOKEN);
        let mut server = Process::spawn(&mut command);
        wait_until("it serves", || {
            assert!(server.is_running(), "{}", server.stderr());
            http(port, "GET /readyz", "").is_some_and(|(status, _)| status == 200)
        });
        Self { server, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// A user on another machine, who has only the server's address and token.
    pub fn user(&self) -> Seine {
        Seine::new().env("SEINE_SERVER", &self.url()).env("SEINE_TOKEN", TOKEN)
    }

    /// `request` is a method and a path. Only the header lines that are given are sent.
    pub fn raw(&self, request: &str, headers: &str, body: &str) -> Answer {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let mut response = Vec::new();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        socket.write_all(request.as_bytes()).unwrap();
        socket.read_to_end(&mut response).unwrap();
        let response = String::from_utf8_lossy(&response);
        let (head, text) = response.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), text: text.to_owned() }
    }

    pub fn send(&self, request: &str, headers: &str, body: &str) -> Answer {
        self.raw(request, &format!("Authorization: Bearer {TOKEN}\r\n{headers}"), body)
    }

    pub fn call(&self, request: &str) -> Answer {
        self.send(request, "", "")
    }

    pub fn call_with(&self, request: &str, body: Value) -> Answer {
        self.send(request, "Content-Type: application/json\r\n", &body.to_string())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}")).is(200)
    }

    /// Gives the new job's path.
    #[track_caller]
    pub fn start(&self, job: Value) -> String {
        self.call_with("POST /v1/jobs", job).created()
    }

    /// The job, once it has ended and is all in the archive.
    #[track_caller]
    pub fn finished(&self, job: &str) -> Value {
        wait_until("the job is over", || self.call(&format!("GET {job}")).json()["active"] == false);
        self.get(job)
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()
    }

    /// Gives the new job's path.
    #[track_caller]
    pub fn created(&self) -> String {
        let path = format!("/v1/jobs/{}", self.is(201)["id"].as_str().unwrap());
        assert_eq!(self.header("location"), Some(&*path));
        path
    }

    #[track_caller]
    pub fn is_problem(&self, status: u16, words: &str) {
        let problem = self.is(status);
        assert_eq!(
            (self.header("content-type"), &problem["status"]),
            (Some("application/problem+json"), &status.into())
        );
        assert!(problem["detail"].as_str().unwrap().contains(words), "`{words}` is not in {problem}");
    }
}
