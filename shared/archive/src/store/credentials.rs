//! Where the keys of a bucket come from: the settings, AWS's variables, or else AWS's usual chain.

use anyhow::{Result, anyhow, bail};
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::ProfileFileRegionProvider;
use aws_sdk_s3::config::{Credentials, ProvideCredentials, Region, SharedCredentialsProvider};
use futures_util::future::BoxFuture;

use crate::ArchiveSettings;

const HOW_TO_GIVE_KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";

/// The first value that is not empty, of our own setting and then the environment's `variables`.
pub(super) fn setting(given: &Option<String>, variables: &[&str]) -> Option<String> {
    let from_environment = variables.iter().filter_map(|name| std::env::var(name).ok());
    given.iter().cloned().chain(from_environment).find(|value| !value.is_empty())
}

/// `None` if no keys are set.
pub(super) fn given_keys(settings: &ArchiveSettings) -> Result<Option<SharedCredentialsProvider>> {
    let id = setting(&settings.access_key_id, &["AWS_ACCESS_KEY_ID"]);
    let secret = setting(&settings.secret_access_key, &["AWS_SECRET_ACCESS_KEY"]);
    let (id, secret) = match (id, secret) {
        (Some(id), Some(secret)) => (id, secret),
        (None, None) => return Ok(None),
        _ => bail!("the bucket has only one of its two keys: {HOW_TO_GIVE_KEYS}"),
    };
    // A session token in the environment belongs to the keys there, and not to those in our settings.
    let has_own_keys = setting(&settings.access_key_id, &[]).is_some();
    let session = setting(&settings.session_token, if has_own_keys { &[] } else { &["AWS_SESSION_TOKEN"] });
    Ok(Some(SharedCredentialsProvider::new(Credentials::new(id, secret, session, None, "seine"))))
}

/// It reads only files.
pub(super) fn region_of_profile() -> BoxFuture<'static, Option<String>> {
    Box::pin(async { ProfileFileRegionProvider::new().region().await.map(|region| region.to_string()) })
}

/// A profile, a web identity, a container's role or the machine's. The client asks it again before they expire.
///
/// They are fetched once here, so that a process without any says so at its start.
pub(super) fn usual_chain(region: Region) -> BoxFuture<'static, Result<SharedCredentialsProvider>> {
    Box::pin(async move {
        let chain = DefaultCredentialsChain::builder().region(region).build().await;
        if let Err(error) = chain.provide_credentials().await {
            let causes = anyhow!(error);
            bail!("the bucket needs keys: {HOW_TO_GIVE_KEYS}, or use an AWS profile or role ({causes:#})");
        }
        Ok(SharedCredentialsProvider::new(chain))
    })
}
