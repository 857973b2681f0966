//! An archive in S3, R2 or another service that speaks S3.

use std::error::Error;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{BehaviorVersion, Region, RequestChecksumCalculation, ResponseChecksumValidation};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::operation::get_object::GetObjectOutput;
use aws_sdk_s3::types::CreateBucketConfiguration;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use seine_model::failure::PermanentError;
use seine_model::url::redact;

use crate::store::Listing;
use crate::store::credentials::{self, setting};
use crate::store::read_retries::{Failure, FailureKind, ReadPolicy};
use crate::{ArchiveSettings, paths};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// For the response to a request that sends little.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
/// An upload gets more time by its size.
const SLOWEST_BYTES_A_SECOND: u64 = 100_000;
/// A download gets its room at once, as far as this. Its length is only the service's word.
const MAX_RESERVED_BYTES: usize = 256 << 20;
/// The SDK obeys these.
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"];
/// The S3 errors that reject a key or an object for what it is, so that sending it again cannot help.
const PERMANENT_ERROR_CODES: [&str; 8] = [
    "KeyTooLongError",
    "InvalidURI",
    "EntityTooLarge",
    "EntityTooSmall",
    "InvalidPart",
    "NoSuchUpload",
    "XMinioInvalidObjectName",
    "XMinioInvalidResourceName",
];

#[derive(Clone)]
pub(crate) struct Bucket {
    pub(super) client: Client,
    pub(super) name: String,
    /// Empty, or ends in a slash.
    prefix: String,
    service: String,
    reads: ReadPolicy,
}

/// What has come so far of an object, or of a range of it.
struct Download {
    range: Option<RangeInclusive<u64>>,
    bytes: Vec<u8>,
    /// The version that the bytes are of.
    e_tag: Option<String>,
}

impl Download {
    /// As a `Range` header.
    fn missing_range(&self) -> Option<String> {
        let received = self.bytes.len() as u64;
        match &self.range {
            Some(range) => Some(format!("bytes={}-{}", range.start() + received, range.end())),
            None if received > 0 => Some(format!("bytes={received}-")),
            None => None,
        }
    }

    fn is_continued_by(&self, object: &GetObjectOutput) -> bool {
        object.content_range.is_some() && object.e_tag.is_some() && object.e_tag == self.e_tag
    }
}

/// The futures are boxed so that the SDK is compiled here once, and not again in each binary.
impl Bucket {
    /// With keys, AWS's chains are not used, since they may ask the instance metadata address.
    pub(crate) async fn new(location: &str, settings: &ArchiveSettings) -> Result<Self> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        ensure!(!name.is_empty(), "archive.url names no bucket: write it like s3://bucket/prefix");
        let prefix = prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();

        let endpoint = setting(&settings.endpoint, &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]);
        ensure!(
            endpoint.iter().all(|url| url.starts_with("http://") || url.starts_with("https://")),
            "archive.endpoint must start with https:// or http://"
        );
        let is_r2 = endpoint.as_ref().is_some_and(|url| url.contains(".r2.cloudflarestorage.com"));
        let keys = credentials::given_keys(settings)?;
        let mut region = setting(&settings.region, &["AWS_REGION", "AWS_DEFAULT_REGION"]);
        if region.is_none() && keys.is_none() {
            region = credentials::region_of_profile().await;
        }
        let region = Region::new(region.unwrap_or_else(|| if is_r2 { "auto" } else { "us-east-1" }.to_owned()));
        let credentials = match keys {
            Some(keys) => keys,
            None => credentials::usual_chain(region.clone()).await?,
        };

        // A bucket with Object Lock takes no upload without a checksum, and some other services take none with one.
        let is_aws = endpoint.as_ref().is_none_or(|url| url.contains(".amazonaws.com"));
        let checksums = match settings.checksums.unwrap_or(is_aws) {
            true => RequestChecksumCalculation::WhenSupported,
            false => RequestChecksumCalculation::WhenRequired,
        };

        let mut config = aws_sdk_s3::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .credentials_provider(credentials)
            .region(region)
            .force_path_style(settings.path_style.unwrap_or(endpoint.is_some()))
            .request_checksum_calculation(checksums)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired)
            .retry_config(RetryConfig::standard().with_max_attempts(2))
            .timeout_config(timeouts(0));
        config.set_endpoint_url(endpoint.clone());
        let service = endpoint.map_or_else(|| "S3".to_owned(), |url| redact(&url));
        let client = Client::from_conf(config.build());
        Ok(Self { client, name: name.to_owned(), prefix, service, reads: ReadPolicy::default() })
    }

    pub(crate) fn locate(&self, path: &str) -> String {
        format!("s3://{}/{}", self.name, self.key(path))
    }

    pub(super) fn key(&self, path: &str) -> String {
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
            let upload_config = config_for_upload_of(bytes.len() as u64);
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

    pub(crate) fn set_read_patience(&mut self, patience: Duration) {
        self.reads.patience = patience;
    }

    /// A download that breaks off goes on from where it was.
    pub(crate) fn get<'a>(
        &'a self,
        path: &'a str,
        range: Option<RangeInclusive<u64>>,
    ) -> BoxFuture<'a, Result<Option<Bytes>>> {
        Box::pin(async move {
            let mut download = Download { range, bytes: Vec::new(), e_tag: None };
            let mut retries = self.reads.retries();
            let mut most_bytes = 0;
            loop {
                let failure = match self.continue_download(path, &mut download).await {
                    Ok(true) => return Ok(Some(download.bytes.into())),
                    Ok(false) => return Ok(None),
                    Err(failure) => failure,
                };
                if download.bytes.len() > most_bytes {
                    most_bytes = download.bytes.len();
                    retries.note_progress();
                }
                retries.wait(failure).await?;
            }
        })
    }

    /// Asks for the bytes that the download lacks. Says whether the object exists.
    async fn continue_download(&self, path: &str, download: &mut Download) -> Result<bool, Failure> {
        let is_resumed = !download.bytes.is_empty();
        let request = self.client.get_object().bucket(&self.name).key(self.key(path));
        let answer = match request.set_range(download.missing_range()).send().await {
            Ok(object) => Some(object),
            Err(error) if error.code() == Some("InvalidRange") => None,
            Err(error) if error.code() == Some("NoSuchKey") => {
                self.reads.note_answer();
                return Ok(false);
            }
            Err(error) => return Err(self.failed_read(&error)),
        };
        self.reads.note_answer();
        if is_resumed && !answer.as_ref().is_some_and(|object| download.is_continued_by(object)) {
            download.bytes.clear();
            return Err(self.interruption("the file has changed while it was read"));
        }
        let Some(mut object) = answer else { return Ok(true) };

        download.e_tag = object.e_tag.take();
        let length = object.content_length.and_then(|length| usize::try_from(length).ok());
        let end = length.map(|length| download.bytes.len().saturating_add(length));
        download.bytes.reserve_exact(length.unwrap_or(0).min(MAX_RESERVED_BYTES));
        loop {
            match object.body.try_next().await {
                Ok(Some(chunk)) => download.bytes.extend_from_slice(&chunk),
                Ok(None) if end.is_none() => return Ok(true),
                _ if end == Some(download.bytes.len()) => return Ok(true),
                _ => return Err(self.interruption("the download broke off")),
            }
        }
    }

    pub(crate) fn list<'a>(&'a self, path: &'a str, after: &'a str) -> BoxFuture<'a, Result<Listing>> {
        Box::pin(async move {
            let mut retries = self.reads.retries();
            loop {
                match self.list_once(path, after).await {
                    Ok(listing) => return Ok(listing),
                    Err(failure) => retries.wait(failure).await?,
                }
            }
        })
    }

    async fn list_once(&self, path: &str, after: &str) -> Result<Listing, Failure> {
        let prefix = self.key(&format!("{path}/"));
        let name = |key: Option<&str>| Some(key?.strip_prefix(&prefix)?.trim_end_matches('/').to_owned());
        let request = self.client.list_objects_v2().bucket(&self.name).prefix(&prefix).delimiter("/");
        let request = request.set_start_after((!after.is_empty()).then(|| format!("{prefix}{after}")));
        let mut listing = Listing::default();
        let mut token = None;
        let mut retries = self.reads.retries();
        loop {
            let page = match request.clone().set_continuation_token(token.clone()).send().await {
                Ok(page) => page,
                // A long listing goes on from its last page.
                Err(error) => {
                    let gave_up = |error| Failure { kind: FailureKind::Refused, error };
                    retries.wait(self.failed_read(&error)).await.map_err(gave_up)?;
                    continue;
                }
            };
            self.reads.note_answer();
            retries.note_progress();
            listing.folders.extend(page.common_prefixes().iter().filter_map(|folder| name(folder.prefix())));
            let files = page.contents().iter().filter_map(|file| name(file.key()));
            // Some tools store an empty object under the folder's own name.
            listing.files.extend(files.filter(|name| !name.is_empty()));
            let next = page.next_continuation_token.filter(|next| !next.is_empty());
            if next.is_none() || next == token {
                break;
            }
            token = next;
        }
        self.confirm_listing().await?;
        Ok(listing)
    }

    /// While SeaweedFS stops, it lists every folder as empty and reports no error. It does report one when it is asked
    /// for a single file, so a listing counts only if such a request is answered after it.
    async fn confirm_listing(&self) -> Result<(), Failure> {
        let request = self.client.head_object().bucket(&self.name).key(self.key(paths::MARKER));
        // The SDK's own second attempt might reach a server that has started again.
        let once = aws_sdk_s3::Config::builder().retry_config(RetryConfig::disabled());
        match request.customize().config_override(once).send().await.map_err(|error| self.failed_read(&error)) {
            // That the file is missing is an answer too.
            Err(failure) if failure.kind != FailureKind::Refused => Err(failure),
            _ => Ok(()),
        }
    }

    pub(crate) fn clear<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for name in self.list(path, "").await?.files {
                let request = self.client.delete_object().bucket(&self.name).key(self.key(&format!("{path}/{name}")));
                request.send().await.map_err(|error| self.describe_failure(&error))?;
            }
            Ok(())
        })
    }

    fn failed_read<E: ProvideErrorMetadata + Error + 'static>(&self, error: &SdkError<E>) -> Failure {
        let kind = match error.raw_response().map(|response| response.status().as_u16()) {
            None => FailureKind::Unreachable,
            Some(408 | 429 | 500 | 502..=504) => FailureKind::Interrupted,
            Some(_) if matches!(error, SdkError::ResponseError(_)) => FailureKind::Interrupted,
            Some(_) => FailureKind::Refused,
        };
        Failure { kind, error: self.describe_failure(error) }
    }

    fn interruption(&self, what: &str) -> Failure {
        Failure { kind: FailureKind::Interrupted, error: anyhow!("{what} at {}", self.service) }
    }

    pub(super) fn describe_failure<E: ProvideErrorMetadata + Error + 'static>(
        &self,
        error: &SdkError<E>,
    ) -> anyhow::Error {
        let service = &self.service;
        let Some(response) = error.raw_response() else {
            let cause = std::iter::successors(Some(error as &dyn Error), |&error| error.source()).last();
            let has_proxy = setting(&None, &PROXY_VARIABLES).is_some();
            let proxy = if has_proxy { ", and name its host in NO_PROXY unless it is behind your proxy" } else { "" };
            return anyhow!("cannot reach {service} ({}): check archive.endpoint{proxy}", cause.unwrap_or(error));
        };
        let status = response.status().as_u16();
        let wants_checksum = error.message().is_some_and(|text| text.to_ascii_lowercase().contains("content-md5"));
        let advice = match (error.code(), status) {
            (Some("NoSuchBucket"), _) => ": create the bucket, set archive.create_bucket, or correct archive.url",
            (Some("PermanentRedirect" | "AuthorizationHeaderMalformed"), _) => ": set archive.region",
            (_, 400) if wants_checksum => ": set archive.checksums = true, which a bucket with Object Lock needs",
            (_, 401 | 403) => ": check the access keys, and that they may read, write and list this bucket",
            (None, ..500) => ": check that archive.endpoint is an S3 service",
            _ => "",
        };
        let code = error.code().unwrap_or("without an S3 error");
        let message = format!("{service} answered {status} {code}{advice}");
        if PERMANENT_ERROR_CODES.contains(&code) { PermanentError(message).into() } else { anyhow!(message) }
    }
}

pub(super) fn config_for_upload_of(bytes: u64) -> aws_sdk_s3::config::Builder {
    aws_sdk_s3::Config::builder().timeout_config(timeouts(bytes))
}

fn timeouts(upload_bytes: u64) -> TimeoutConfig {
    let attempt = RESPONSE_TIMEOUT + Duration::from_secs(upload_bytes / SLOWEST_BYTES_A_SECOND);
    TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(attempt).build()
}
