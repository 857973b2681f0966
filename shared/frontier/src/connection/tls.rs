//! The certificates that the settings name.

use std::path::PathBuf;

use anyhow::{Context, Result};
use redis::{Client, ClientTlsConfig, IntoConnectionInfo, RedisResult, TlsCertificates};

use crate::RedisSettings;

pub(super) fn certificates(settings: &RedisSettings) -> Result<Option<TlsCertificates>> {
    let client_tls = match (read_if_set(&settings.cert_file)?, read_if_set(&settings.key_file)?) {
        (Some(client_cert), Some(client_key)) => Some(ClientTlsConfig { client_cert, client_key }),
        _ => None,
    };
    let root_cert = read_if_set(&settings.ca_file)?;
    if client_tls.is_none() && root_cert.is_none() {
        return Ok(None);
    }
    Ok(Some(TlsCertificates { client_tls, root_cert }))
}

pub(super) fn client(server: impl IntoConnectionInfo, certificates: Option<&TlsCertificates>) -> RedisResult<Client> {
    match certificates {
        Some(certificates) => Client::build_with_tls(server, certificates.clone()),
        None => Client::open(server),
    }
}

fn read_if_set(path: &Option<PathBuf>) -> Result<Option<Vec<u8>>> {
    let Some(path) = path else { return Ok(None) };
    Ok(Some(std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?))
}
