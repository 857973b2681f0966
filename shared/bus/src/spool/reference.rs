//! What NATS carries in place of a message that is in the spool.

use bytes::Bytes;
use seine_model::failure::PermanentError;
use seine_model::message::wire;
use serde::{Deserialize, Serialize};

use crate::MAX_MESSAGE_BYTES;

/// No ordinary message starts like this.
const PREFIX: &[u8] = b"spool";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reference {
    /// The file's id.
    pub(super) file: u64,
    pub(super) offset: u32,
    pub length: usize,
    /// The message's CRC-32. After a power cut, NATS may have a reference whose bytes never reached the disk.
    pub(super) checksum: u32,
}

impl Reference {
    pub(crate) fn encode(&self) -> Result<Bytes, PermanentError> {
        Ok([PREFIX, &wire::encode(self)?].concat().into())
    }

    /// `None` for an ordinary message, and for a damaged reference, which then becomes a dead letter.
    pub(crate) fn decode(payload: &[u8]) -> Option<Self> {
        let reference: Self = wire::decode(payload.strip_prefix(PREFIX)?).ok()?;
        (reference.length <= MAX_MESSAGE_BYTES).then_some(reference)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_reference_to_a_message_is_read_as_one() {
        let reference = Reference { file: 0xab, offset: 7, length: 5000, checksum: 9 };
        let payload = reference.encode().unwrap();
        assert_eq!(Reference::decode(&payload).as_ref(), Some(&reference));

        assert_eq!(Reference::decode(&payload[..payload.len() - 1]), None);
        assert_eq!(Reference::decode(&wire::encode(&reference).unwrap()), None);
        assert_eq!(Reference::decode(&Reference { length: usize::MAX, ..reference }.encode().unwrap()), None);
    }
}
