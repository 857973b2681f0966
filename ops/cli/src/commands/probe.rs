//! `seine probe`: a health check for images that have no HTTP client.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::exit::Exit;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: u64 = 4096;

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as 127.0.0.1:9100
    address: String,
}

pub async fn run(Arguments { address }: Arguments) -> Result<Exit> {
    let asking = async {
        let (mut socket, mut answer) = (TcpStream::connect(&address).await?, String::new());
        socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
        socket.take(MAX_ANSWER_BYTES).read_to_string(&mut answer).await?;
        std::io::Result::Ok(answer)
    };
    let silent = || format!("{address} does not answer");
    let answer = tokio::time::timeout(TIMEOUT, asking).await.with_context(silent)?.with_context(silent)?;
    ensure!(
        answer.split(' ').nth(1) == Some("200"),
        "{address} is not ready: {}",
        answer.lines().last().unwrap_or_default()
    );
    Ok(Exit::Done)
}
