//! Secrets that all replicas share, made when the operator has set none.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::script::{Script, script};
use crate::{Frontier, boxed};

static SECRET: Script<SecretInput<'static>, SecretOutput> = script!("jobs/secret");

#[derive(Serialize)]
struct SecretInput<'a> {
    name: &'a str,
    new: &'a str,
}

#[derive(Deserialize)]
struct SecretOutput {
    secret: String,
}

impl Frontier {
    /// The API's token: `new`, unless one is stored.
    #[boxed]
    pub async fn api_token(&self, new: &str) -> Result<String> {
        Ok(self.on_jobs(&SECRET, &SecretInput { name: "token", new }).await?.secret)
    }

    #[boxed]
    pub async fn webhook_secret(&self, set: Option<&str>) -> Result<String> {
        if let Some(secret) = set {
            return Ok(secret.to_owned());
        }
        // Hexadecimal digits are base64 too, which is what receivers' libraries expect after this prefix.
        let new = format!("whsec_{}", new_secret()?);
        Ok(self.on_jobs(&SECRET, &SecretInput { name: "webhook-secret", new: &new }).await?.secret)
    }
}

/// 192 random bits, in hexadecimal.
pub fn new_secret() -> Result<String> {
    let mut secret = [0; 24];
    getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot make a secret: {error}"))?;
    Ok(hex::encode(secret))
}
