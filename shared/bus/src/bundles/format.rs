//! What NATS carries in place of several messages.

use bytes::Bytes;
use seine_model::failure::PermanentError;
use seine_model::message::wire;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// No ordinary message starts like this.
const PREFIX: &[u8] = b"bundle";
/// A replica takes a whole bundle or none of it, so larger ones would share the work less evenly.
const MOST_MESSAGES: usize = 32;
/// Well within the smallest pull.
const MOST_BYTES: usize = 32 << 10;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bundle {
    pub messages: Vec<Bundled>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bundled {
    pub id: String,
    pub payload: Bytes,
}

impl Bundle {
    pub(super) fn has_room_for(&self, message: &Bundled) -> bool {
        let bytes: usize = self.messages.iter().map(|bundled| bundled.payload.len()).sum();
        self.messages.len() < MOST_MESSAGES && bytes + message.payload.len() <= MOST_BYTES
    }

    /// NATS takes a bundle for a repeat only if it has the very same messages.
    pub(super) fn id(&self) -> String {
        let mut hash = Xxh3Default::new();
        for message in &self.messages {
            hash.update(message.id.as_bytes());
            hash.update(b" ");
        }
        format!("bundle-{:032x}", hash.digest128())
    }

    pub(super) fn encode(&self) -> Result<Bytes, PermanentError> {
        Ok([PREFIX, &wire::encode(self)?].concat().into())
    }

    /// `None` for an ordinary message, and for a damaged bundle, which then becomes a dead letter.
    pub(crate) fn decode(payload: &[u8]) -> Option<Self> {
        let bundle: Self = wire::decode(payload.strip_prefix(PREFIX)?).ok()?;
        (1..=MOST_MESSAGES).contains(&bundle.messages.len()).then_some(bundle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(id: &str, bytes: usize) -> Bundled {
        Bundled { id: id.to_owned(), payload: vec![7; bytes].into() }
    }

    fn bundle_of(ids: &[&str]) -> Bundle {
        Bundle { messages: ids.iter().map(|id| message(id, 10)).collect() }
    }

    #[test]
    fn only_a_whole_bundle_within_the_limits_is_read_as_one() {
        let bundle = bundle_of(&["a", "b"]);
        let payload = bundle.encode().unwrap();
        assert_eq!(Bundle::decode(&payload).as_ref(), Some(&bundle));

        assert_eq!(Bundle::decode(&payload[..payload.len() - 1]), None);
        assert_eq!(Bundle::decode(&wire::encode(&bundle).unwrap()), None);
        for count in [0, MOST_MESSAGES + 1] {
            assert_eq!(Bundle::decode(&bundle_of(&vec!["a"; count]).encode().unwrap()), None);
        }
    }

    #[test]
    fn a_bundle_is_full_by_its_messages_or_by_its_bytes() {
        assert!(bundle_of(&["a"; MOST_MESSAGES - 1]).has_room_for(&message("b", 10)));
        assert!(!bundle_of(&["a"; MOST_MESSAGES]).has_room_for(&message("b", 10)));
        assert!(bundle_of(&["a"]).has_room_for(&message("b", MOST_BYTES - 10)));
        assert!(!bundle_of(&["a"]).has_room_for(&message("b", MOST_BYTES - 9)));
    }

    #[test]
    fn bundles_that_share_some_messages_have_different_ids() {
        let id = bundle_of(&["a", "b"]).id();
        assert_eq!(bundle_of(&["a", "b"]).id(), id);
        for other in [&["a", "c"][..], &["a", "b", "c"], &["ab"]] {
            assert_ne!(bundle_of(other).id(), id);
        }
    }
}
