//! Secrets that all replicas share, made when the operator has set none.

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::script::{Script, script};
use crate::{Frontier, boxed};

static SECRET: Script<SecretInput<'static>, SecretOutput> = script!("jobs/secret");

#[derive(Serialize)]
struct SecretInput<'a> {
    name: &'a str,
    new: Option<&'a str>,
}

#[derive(Deserialize)]
struct SecretOutput {
    #[serde(default)]
    secret: Option<String>,
}

impl Frontier {
    /// The API's token: `new`, unless one is stored.
    #[boxed]
    pub async fn api_token(&self, new: &str) -> Result<String> {
        self.first_secret("token", new).await
    }

    #[boxed]
    pub async fn webhook_secret(&self, set: Option<&str>) -> Result<String> {
        if let Some(secret) = set {
            return Ok(secret.to_owned());
        }
        self.first_secret("webhook-secret", &new_webhook_secret()?).await
    }

    /// The secret of one owner's webhooks. Making it turns the owner into an account.
    #[boxed]
    pub async fn open_account(&self, account: &str) -> Result<String> {
        self.first_secret(&account_secret_name(account), &new_webhook_secret()?).await
    }

    /// `None` for an owner who has never had a token.
    #[boxed]
    pub async fn account_secret(&self, account: &str) -> Result<Option<String>> {
        Ok(self.on_jobs(&SECRET, &SecretInput { name: &account_secret_name(account), new: None }).await?.secret)
    }

    async fn first_secret(&self, name: &str, new: &str) -> Result<String> {
        self.on_jobs(&SECRET, &SecretInput { name, new: Some(new) }).await?.secret.context("Redis has kept no secret")
    }
}

fn account_secret_name(account: &str) -> String {
    format!("webhook-secret:{account}")
}

/// Hexadecimal digits are base64 too, which is what receivers' libraries expect after this prefix.
fn new_webhook_secret() -> Result<String> {
    Ok(format!("whsec_{}", new_secret()?))
}

/// 192 random bits, in hexadecimal.
pub fn new_secret() -> Result<String> {
    let mut secret = [0; 24];
    getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot make a secret: {error}"))?;
    Ok(hex::encode(secret))
}
