//! A part of a script's output that is decoded on its own.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

/// MessagePack within a string. If it is damaged, the rest of the output can still be used.
pub(crate) struct Packed<T>(pub(crate) Result<T, rmp_serde::decode::Error>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PackedVisitor(PhantomData))
    }
}

struct PackedVisitor<T>(PhantomData<T>);

impl<T: DeserializeOwned> Visitor<'_> for PackedVisitor<T> {
    type Value = Packed<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string that holds MessagePack")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Packed<T>, E> {
        Ok(Packed(rmp_serde::from_slice(bytes)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Packed<T>, E> {
        self.visit_bytes(text.as_bytes())
    }
}
