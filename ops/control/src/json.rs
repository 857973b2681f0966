//! Reading the JSON of a request.

use serde::de::DeserializeOwned;

use crate::changes::Changes;
use crate::grants::{NewShareLink, NewToken};
use crate::replay::ReplayRequest;
use crate::schedules::ScheduleChanges;
use crate::seeds::Urls;
use crate::submit::NewJob;
use crate::{Error, Result};

/// A request's body. It may hold many seeds, so each type has its own impl here, where the code is optimised.
pub trait FromJson: Sized {
    fn from_json(bytes: &[u8]) -> Result<Self>;
}

impl FromJson for NewJob {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }
}

impl FromJson for Urls {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }
}

impl FromJson for Changes {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }
}

impl FromJson for ScheduleChanges {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }
}

impl FromJson for ReplayRequest {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }
}

impl FromJson for NewToken {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        parse(bytes)
    }
}

impl FromJson for NewShareLink {
    fn from_json(bytes: &[u8]) -> Result<Self> {
        if matches!(bytes.trim_ascii(), b"" | b"null") { Ok(Self::default()) } else { parse(bytes) }
    }
}

/// An error names the field that is wrong.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // serde would take a list for the fields in their order.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::BadInput("the body must be a JSON object".to_owned()));
    }
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(unreadable)?;
    reader.end().map_err(|cause| malformed(&cause))?;
    Ok(value)
}

fn unreadable(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    if !error.inner().is_data() {
        return malformed(error.inner());
    }
    if error.path().iter().next().is_none() {
        return Error::BadInput(error.inner().to_string());
    }
    Error::BadInput(format!("`{}`: {}", error.path(), error.inner()))
}

fn malformed(cause: &serde_json::Error) -> Error {
    Error::BadInput(format!("the body is not valid JSON: {cause}"))
}
