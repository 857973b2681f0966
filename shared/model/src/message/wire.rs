//! How messages are written: the MessagePack array `[version, message]`, with fields by name.

use std::cell::RefCell;

use bytes::Bytes;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};

use crate::failure::PermanentError;

/// Adding a field keeps the version: readers ignore the fields that they do not know.
pub const MESSAGE_VERSION: u32 = 1;

thread_local! {
    /// The message that `decode_sharing` is reading. serde has no way to hand that to a field.
    static SOURCE: RefCell<Bytes> = const { RefCell::new(Bytes::new()) };
}

pub fn encode<M: Serialize>(message: &M) -> Result<Bytes, PermanentError> {
    let mut bytes = Vec::with_capacity(1024);
    let mut serializer = rmp_serde::Serializer::new(&mut bytes).with_struct_map().with_human_readable();
    (MESSAGE_VERSION, message)
        .serialize(&mut serializer)
        .map_err(|error| PermanentError(format!("cannot encode: {error}")))?;
    Ok(bytes.into())
}

pub fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M, PermanentError> {
    let unreadable = |cause: String| PermanentError(format!("the message cannot be read: {cause}"));
    match version(bytes) {
        Some(MESSAGE_VERSION) => read(bytes).map_err(|error| unreadable(error.to_string())),
        Some(version) if version > MESSAGE_VERSION => Err(PermanentError(format!(
            "the message has version {version}, and this Seine reads {MESSAGE_VERSION}: upgrade this stage"
        ))),
        _ => Err(unreadable("it starts with no known version".to_owned())),
    }
}

/// As `decode`, but a page's body is not copied. It keeps all of `bytes` in memory instead.
pub fn decode_sharing<M: DeserializeOwned>(bytes: &Bytes) -> Result<M, PermanentError> {
    SOURCE.set(bytes.clone());
    let message = decode(bytes);
    SOURCE.take();
    message
}

/// For a field that `decode_sharing` does not copy.
pub(super) fn shared_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
    let field = <&[u8]>::deserialize(deserializer)?;
    Ok(SOURCE.with_borrow(|source| {
        if source.as_ptr_range().contains(&field.as_ptr()) {
            source.slice_ref(field)
        } else {
            Bytes::copy_from_slice(field)
        }
    }))
}

/// The first element of a short array. A newer version may change all that follows, and the array's length.
fn version(bytes: &[u8]) -> Option<u32> {
    let [0x91..=0x9f, elements @ ..] = bytes else { return None };
    rmp_serde::from_slice(elements).ok()
}

fn read<M: DeserializeOwned>(bytes: &[u8]) -> Result<M, rmp_serde::decode::Error> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes).with_human_readable();
    <(IgnoredAny, M)>::deserialize(&mut deserializer).map(|(_, message)| message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_version_is_named() {
        let same_shape = rmp_serde::to_vec(&(2, "text")).unwrap();
        for newer in [same_shape, rmp_serde::to_vec(&(2, [1, 2, 3])).unwrap(), b"\x93\x02 anything".to_vec()] {
            assert!(decode::<String>(&newer).unwrap_err().0.contains("version 2"));
        }
    }

    #[test]
    fn a_field_that_is_unknown_is_ignored() {
        #[derive(Deserialize)]
        struct Older {
            kept: u32,
        }
        let newer = std::collections::BTreeMap::from([("added", 1), ("kept", 2)]);
        assert_eq!(decode::<Older>(&encode(&newer).unwrap()).unwrap().kept, 2);
    }

    #[test]
    fn a_body_shares_its_message_only_when_asked_to() {
        let body = crate::message::Body { packed: false, offloaded: false, data: "data".into() };
        let message = encode(&body).unwrap();
        let is_shared = |read: crate::message::Body| {
            assert_eq!(read, body);
            message.as_ptr_range().contains(&read.data.as_ptr())
        };
        assert!(is_shared(decode_sharing(&message).unwrap()));
        assert!(!is_shared(decode(&message).unwrap()));
    }

    #[test]
    fn reads_what_it_wrote_and_nothing_else() {
        assert_eq!(decode::<String>(&encode(&"text").unwrap()).unwrap(), "text");
        assert!(decode::<String>(b"text").is_err());
    }
}
