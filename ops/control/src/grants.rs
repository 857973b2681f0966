//! Secrets that grant access: the owners' tokens, and share links. Redis keeps only their digests.

use anyhow::Context;
use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use seine_frontier::GrantAction;
use seine_model::duration::HumanDuration;
use seine_model::job::{Access, FieldError, JobId, JobOptions, Role, account_of};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Control, Error, Result, new_secret};

/// It lets a scanner tell a leaked token, and spares Redis the guesses that lack it.
const TOKEN_PREFIX: &str = "seine_";
/// An id is the start of its secret's digest.
const ID_LENGTH: usize = 16;
const MOST_LINKS_A_JOB: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    #[schema(example = "acme")]
    pub owner: String,
    #[schema(inline)]
    pub role: Role,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: String,
    /// In lower case.
    pub owner: String,
    #[schema(inline)]
    pub role: Role,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Only in the answer that creates it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    /// Oldest first.
    pub tokens: Vec<Token>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewShareLink {
    /// Such as `7d`. Without it, the link lasts until it is revoked.
    pub expires_in: Option<HumanDuration>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ShareLink {
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
    /// Only in the answer that creates it: the link's path on the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The same as a whole URL, on the host that the request has named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ShareLinks {
    /// Oldest first.
    pub links: Vec<ShareLink>,
}

/// Whom a secret stands for. The `id` is that of the token or the link.
pub struct Holder {
    pub id: String,
    pub access: Access,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    digest: String,
    grant: T,
}

impl Token {
    fn holder(self) -> Holder {
        Holder { id: self.id, access: Access::Owner { account: self.owner, role: self.role } }
    }
}

impl ShareLink {
    fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Timestamp::now())
    }
}

/// A secret is random and long, so a quick hash is enough.
fn digest_of(secret: &str) -> String {
    hex::encode(digest(&SHA256, secret.as_bytes()))
}

fn id_of(secret: &str) -> String {
    digest_of(secret)[..ID_LENGTH].to_owned()
}

impl Control {
    pub async fn create_token(&self, new: &NewToken) -> Result<Token> {
        self.require_operator("tokens")?;
        JobOptions { owner: Some(new.owner.clone()), ..JobOptions::default() }.validate()?;
        let owner = account_of(&new.owner);
        self.frontier.open_account(&owner).await?;
        let secret = format!("{TOKEN_PREFIX}{}", new_secret()?);
        let token = Token { id: id_of(&secret), owner, role: new.role, created_at: Timestamp::now(), token: None };
        self.store_grant(None, &secret, &token).await?;
        Ok(Token { token: Some(secret), ..token })
    }

    pub async fn tokens(&self) -> Result<Tokens> {
        self.require_operator("tokens")?;
        let mut tokens: Vec<Token> = self.grants(None, GrantAction::List).await?;
        tokens.sort_by_key(|token| token.created_at);
        Ok(Tokens { tokens })
    }

    /// Its owner's jobs, schedules and share links stay.
    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        self.require_operator("tokens")?;
        let removed = self.frontier.grants(None, GrantAction::Remove { id }).await?;
        if removed.is_empty() { Err(Error::NotFound("there is no token with this id".to_owned())) } else { Ok(()) }
    }

    pub async fn holder_of_token(&self, secret: &str) -> Result<Option<Holder>> {
        if !secret.starts_with(TOKEN_PREFIX) {
            return Ok(None);
        }
        Ok(self.grant_for::<Token>(None, secret).await?.map(Token::holder))
    }

    /// For a browser's session, which has shown the token before.
    pub async fn holder_of_token_id(&self, id: &str) -> Result<Option<Holder>> {
        Ok(self.grants::<Token>(None, GrantAction::Get { id }).await?.pop().map(Token::holder))
    }

    pub async fn share(&self, job: &JobId, new: &NewShareLink) -> Result<ShareLink> {
        if self.share_links(job).await?.links.len() >= MOST_LINKS_A_JOB {
            return Err(Error::Conflict(format!("job {job} has {MOST_LINKS_A_JOB} share links: revoke one first")));
        }
        let now = Timestamp::now();
        let unusable = || FieldError::breaks_rule("expires_in", "must be above 0 and end before the year 9999");
        let end_after = |time: HumanDuration| now.checked_add(time.duration()).ok().filter(|end| *end > now);
        let expires_at = new.expires_in.map(|time| end_after(time).ok_or_else(unusable)).transpose()?;
        let secret = format!("{job}.{}", new_secret()?);
        let link = ShareLink { id: id_of(&secret), created_at: now, expires_at, path: None, url: None };
        self.store_grant(Some(job), &secret, &link).await?;
        Ok(ShareLink { path: Some(format!("/share/{secret}")), ..link })
    }

    /// It also forgets those that have expired.
    pub async fn share_links(&self, job: &JobId) -> Result<ShareLinks> {
        self.require_writer()?;
        self.find(Some(job.as_str())).await?;
        let mut links: Vec<ShareLink> = self.grants(Some(job), GrantAction::List).await?;
        let expired: Vec<ShareLink> = links.extract_if(.., |link| link.has_expired()).collect();
        for link in expired {
            self.frontier.grants(Some(job), GrantAction::Remove { id: &link.id }).await?;
        }
        links.sort_by_key(|link| link.created_at);
        Ok(ShareLinks { links })
    }

    /// Without an id, revokes all of the job's links.
    pub async fn revoke_share_links(&self, job: &JobId, id: Option<&str>) -> Result<()> {
        let mut links = self.share_links(job).await?.links;
        links.retain(|link| id.is_none_or(|id| id == link.id));
        if links.is_empty() && id.is_some() {
            return Err(Error::NotFound(format!("job {job} has no share link with this id")));
        }
        for link in links {
            self.frontier.grants(Some(job), GrantAction::Remove { id: &link.id }).await?;
        }
        Ok(())
    }

    pub async fn holder_of_share_link(&self, secret: &str) -> Result<Option<Holder>> {
        let Some(Ok(job)) = secret.split_once('.').map(|(job, _)| JobId::try_from(job.to_owned())) else {
            return Ok(None);
        };
        let link = self.grant_for::<ShareLink>(Some(&job), secret).await?.filter(|link| !link.has_expired());
        Ok(link.map(|link| Holder { id: link.id, access: Access::Shared(job) }))
    }

    async fn store_grant(&self, job: Option<&JobId>, secret: &str, grant: impl Serialize) -> Result<()> {
        let record = serde_json::json!(Stored { digest: digest_of(secret), grant }).to_string();
        self.frontier.grants(job, GrantAction::Put { id: &id_of(secret), record: &record }).await?;
        Ok(())
    }

    async fn grant_for<T: DeserializeOwned>(&self, job: Option<&JobId>, secret: &str) -> Result<Option<T>> {
        let stored = self.stored_grants(job, GrantAction::Get { id: &id_of(secret) }).await?.pop();
        Ok(stored.filter(|stored| stored.digest == digest_of(secret)).map(|stored| stored.grant))
    }

    async fn grants<T: DeserializeOwned>(&self, job: Option<&JobId>, action: GrantAction<'_>) -> Result<Vec<T>> {
        Ok(self.stored_grants(job, action).await?.into_iter().map(|stored| stored.grant).collect())
    }

    async fn stored_grants<T: DeserializeOwned>(
        &self,
        job: Option<&JobId>,
        action: GrantAction<'_>,
    ) -> Result<Vec<Stored<T>>> {
        let records = self.frontier.grants(job, action).await?;
        let grants: Result<_, _> = records.iter().map(|record| serde_json::from_str(record)).collect();
        Ok(grants.context("Redis holds a token or a share link that is damaged, or from a newer Seine")?)
    }
}
