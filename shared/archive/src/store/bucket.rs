//! An archive in S3, R2 or another service that speaks S3.

use std::error::Error;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{
    BehaviorVersion, Credentials, Region, RequestChecksumCalculation, ResponseChecksumValidation,
};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::types::CreateBucketConfiguration;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use seine_model::failure::PermanentError;
use seine_model::url::redact;

use crate::ArchiveSettings;
use crate::store::Listing;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// For the response to a request that sends little.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// An upload gets more time by its size.
const SLOWEST_BYTES_A_SECOND: u64 = 100_000;
/// The S3 errors that reject a key or an object for what it is, so that sending it again cannot help.
const PERMANENT_ERROR_CODES: [&str; 5] =
    ["KeyTooLongError", "InvalidURI", "EntityTooLarge", "XMinioInvalidObjectName", "XMinioInvalidResourceName"];

#[derive(Clone)]
pub(crate) struct Bucket {
    client: Client,
    name: String,
    /// Empty, or ends in a slash.
    prefix: String,
    service: String,
}

/// The futures are boxed so that the SDK is compiled here once, and not again in each of seven binaries.
impl Bucket {
    /// The SDK's default chains are not used, since they ask the instance metadata address.
    pub(crate) fn new(location: &str, settings: &ArchiveSettings) -> Result<Self> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        ensure!(!name.is_empty(), "archive.url names no bucket: write it like s3://bucket/prefix");
        let prefix = prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();

        let endpoint = setting(&settings.endpoint, &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]);
        ensure!(
            endpoint.iter().all(|url| url.starts_with("http://") || url.starts_with("https://")),
            "archive.endpoint must start with https:// or http://"
        );
        let is_r2 = endpoint.as_ref().is_some_and(|url| url.contains(".r2.cloudflarestorage.com"));
        let region = setting(&settings.region, &["AWS_REGION", "AWS_DEFAULT_REGION"])
            .unwrap_or_else(|| if is_r2 { "auto" } else { "us-east-1" }.to_owned());

        let mut config = aws_sdk_s3::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .credentials_provider(credentials(settings)?)
            .region(Region::new(region))
            .force_path_style(settings.path_style.unwrap_or(endpoint.is_some()))
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired)
            .retry_config(RetryConfig::standard().with_max_attempts(2))
            .timeout_config(timeouts(0));
        config.set_endpoint_url(endpoint.clone());
        let service = endpoint.map_or_else(|| "S3".to_owned(), |url| redact(&url));
        Ok(Self { client: Client::from_conf(config.build()), name: name.to_owned(), prefix, service })
    }

    pub(crate) fn locate(&self, path: &str) -> String {
        format!("s3://{}/{}", self.name, self.key(path))
    }

    fn key(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    pub(crate) fn create_if_missing<'a>(&'a self) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let exists = || self.client.head_bucket().bucket(&self.name).send();
            if exists().await.is_ok() {
                return Ok(());
            }
            let request = self.client.create_bucket().bucket(&self.name);
            match request.set_create_bucket_configuration(self.location_of_new_bucket()).send().await {
                // Another stage may have been quicker.
                Err(error) if exists().await.is_err() => Err(self.describe_failure(&error)),
                _ => Ok(()),
            }
        })
    }

    /// S3 wants every region named but its first, and R2's `auto` names none.
    fn location_of_new_bucket(&self) -> Option<CreateBucketConfiguration> {
        let region: &str = self.client.config().region()?.as_ref();
        if region == "us-east-1" || region == "auto" {
            return None;
        }
        Some(CreateBucketConfiguration::builder().location_constraint(region.into()).build())
    }

    pub(crate) fn put<'a>(&'a self, path: &'a str, bytes: Bytes) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let upload_config = aws_sdk_s3::Config::builder().timeout_config(timeouts(bytes.len() as u64));
            let request = self.client.put_object().bucket(&self.name).key(self.key(path)).body(bytes.into());
            request
                .customize()
                .config_override(upload_config)
                .send()
                .await
                .map_err(|error| self.describe_failure(&error))?;
            Ok(())
        })
    }

    pub(crate) fn get<'a>(&'a self, path: &'a str, range: Option<String>) -> BoxFuture<'a, Result<Option<Bytes>>> {
        Box::pin(async move {
            match self.client.get_object().bucket(&self.name).key(self.key(path)).set_range(range).send().await {
                Ok(object) => Ok(Some(object.body.collect().await?.into_bytes())),
                Err(error) if error.code() == Some("NoSuchKey") => Ok(None),
                Err(error) if error.code() == Some("InvalidRange") => Ok(Some(Bytes::new())),
                Err(error) => Err(self.describe_failure(&error)),
            }
        })
    }

    pub(crate) fn list<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Listing>> {
        Box::pin(async move {
            let prefix = self.key(&format!("{path}/"));
            let name = |key: Option<&str>| Some(key?.strip_prefix(&prefix)?.trim_end_matches('/').to_owned());
            let request = self.client.list_objects_v2().bucket(&self.name).prefix(&prefix).delimiter("/");
            let mut pages = request.into_paginator().send();
            let mut listing = Listing::default();
            while let Some(page) = pages.try_next().await.map_err(|error| self.describe_failure(&error))? {
                listing.folders.extend(page.common_prefixes().iter().filter_map(|folder| name(folder.prefix())));
                let files = page.contents().iter().filter_map(|file| name(file.key()));
                // Some tools store an empty object under the folder's own name.
                listing.files.extend(files.filter(|name| !name.is_empty()));
            }
            Ok(listing)
        })
    }

    pub(crate) fn clear<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for name in self.list(path).await?.files {
                let request = self.client.delete_object().bucket(&self.name).key(self.key(&format!("{path}/{name}")));
                request.send().await.map_err(|error| self.describe_failure(&error))?;
            }
            Ok(())
        })
    }

    fn describe_failure<E: ProvideErrorMetadata + Error + 'static>(&self, error: &SdkError<E>) -> anyhow::Error {
        let service = &self.service;
        let Some(response) = error.raw_response() else {
            let cause = std::iter::successors(Some(error as &dyn Error), |&error| error.source()).last();
            return anyhow!("cannot reach {service} ({}): check archive.endpoint", cause.unwrap_or(error));
        };
        let status = response.status().as_u16();
        let advice = match (error.code(), status) {
            (Some("NoSuchBucket"), _) => ": create the bucket, set archive.create_bucket, or correct archive.url",
            (Some("PermanentRedirect" | "AuthorizationHeaderMalformed"), _) => ": set archive.region",
            (_, 401 | 403) => ": check the access keys, and that they may read, write and list this bucket",
            (None, ..500) => ": check that archive.endpoint is an S3 service",
            _ => "",
        };
        let code = error.code().unwrap_or("without an S3 error");
        let message = format!("{service} answered {status} {code}{advice}");
        if PERMANENT_ERROR_CODES.contains(&code) { PermanentError(message).into() } else { anyhow!(message) }
    }
}

/// The first value that is not empty, of our own setting and then the environment's `variables`.
fn setting(given: &Option<String>, variables: &[&str]) -> Option<String> {
    let from_environment = variables.iter().filter_map(|name| std::env::var(name).ok());
    given.iter().cloned().chain(from_environment).find(|value| !value.is_empty())
}

fn credentials(settings: &ArchiveSettings) -> Result<Credentials> {
    let id = setting(&settings.access_key_id, &["AWS_ACCESS_KEY_ID"]);
    let secret = setting(&settings.secret_access_key, &["AWS_SECRET_ACCESS_KEY"]);
    let (id, secret) =
        id.zip(secret).context("the bucket needs keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")?;
    // A session token in the environment belongs to the keys there, and not to those in our settings.
    let session = if settings.access_key_id.is_none() { setting(&None, &["AWS_SESSION_TOKEN"]) } else { None };
    Ok(Credentials::new(id, secret, session, None, "seine"))
}

fn timeouts(upload_bytes: u64) -> TimeoutConfig {
    let attempt = RESPONSE_TIMEOUT + Duration::from_secs(upload_bytes / SLOWEST_BYTES_A_SECOND);
    TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(attempt).build()
}
