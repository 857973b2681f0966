//! The server's side of SOCKS 5 (RFC 1928), as far as Chromium uses it.
//!
//! `tests/fuzz` includes this file by its path, so it must use nothing else of this crate.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
/// Chromium gives an address as a name too.
const BY_NAME: u8 = 3;

/// Gives the host and the port that the client wants.
pub async fn read_request(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<(String, u16)> {
    if client.read_u8().await? != VERSION || !read_counted(client).await?.contains(&NO_AUTHENTICATION) {
        return Err(ErrorKind::InvalidData.into());
    }
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;

    if client.read_u32().await?.to_be_bytes() != [VERSION, CONNECT, 0, BY_NAME] {
        return Err(ErrorKind::Unsupported.into());
    }
    let host = String::from_utf8(read_counted(client).await?).map_err(io::Error::other)?;
    Ok((host, client.read_u16().await?))
}

/// The address at its end would be our own, which the client has no use for.
pub fn reply(is_connected: bool) -> [u8; 10] {
    [VERSION, u8::from(!is_connected), 0, 1, 0, 0, 0, 0, 0, 0]
}

async fn read_counted(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
