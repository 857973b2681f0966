//! Many URLs in one buffer. A page has a hundred or more, and an allocation for each was a twentieth of a crawl's CPU.

use std::fmt;

use serde::de::{self, DeserializeSeed, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What is set aside for each URL that a message announces, and for how many at most.
const USUAL_URL_BYTES: usize = 80;
const MOST_ANNOUNCED_URLS: usize = 1024;

/// In a message, it is an array of strings.
#[derive(Clone, Default, PartialEq)]
pub struct UrlList {
    text: String,
    /// Where each URL ends in `text`.
    ends: Vec<usize>,
}

impl UrlList {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Of all URLs together.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end)..end])
    }

    pub fn first(&self) -> Option<&str> {
        self.iter().next()
    }

    pub fn push(&mut self, url: &str) {
        self.text.push_str(url);
        self.ends.push(self.text.len());
    }
}

impl From<&[String]> for UrlList {
    fn from(urls: &[String]) -> Self {
        let bytes = urls.iter().map(String::len).sum();
        let mut list = Self { text: String::with_capacity(bytes), ends: Vec::with_capacity(urls.len()) };
        for url in urls {
            list.push(url);
        }
        list
    }
}

impl<'a> FromIterator<&'a str> for UrlList {
    fn from_iter<I: IntoIterator<Item = &'a str>>(urls: I) -> Self {
        let mut list = Self::default();
        for url in urls {
            list.push(url);
        }
        list
    }
}

impl fmt::Debug for UrlList {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for UrlList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for UrlList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ListVisitor)
    }
}

struct ListVisitor;

impl<'de> Visitor<'de> for ListVisitor {
    type Value = UrlList;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array of URLs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut urls: A) -> Result<UrlList, A::Error> {
        let count = urls.size_hint().unwrap_or(0).min(MOST_ANNOUNCED_URLS);
        let mut list =
            UrlList { text: String::with_capacity(count * USUAL_URL_BYTES), ends: Vec::with_capacity(count) };
        while urls.next_element_seed(NextUrl(&mut list))?.is_some() {}
        Ok(list)
    }
}

/// Reads one URL onto the end of a list.
struct NextUrl<'a>(&'a mut UrlList);

impl<'de> DeserializeSeed<'de> for NextUrl<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NextUrl<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a URL")
    }

    fn visit_str<E: de::Error>(self, url: &str) -> Result<(), E> {
        self.0.push(url);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::wire;

    #[test]
    fn a_list_is_written_and_read_as_an_array_of_strings() {
        for urls in [&[][..], &[""], &["https://a.test/", "", "https://b.test/é"]] {
            let list: UrlList = urls.iter().copied().collect();
            assert_eq!(list.iter().collect::<Vec<_>>(), urls);
            let message = wire::encode(&urls).unwrap();
            assert_eq!(wire::encode(&list).unwrap(), message);
            assert_eq!(wire::decode::<UrlList>(&message).unwrap(), list);
        }
        assert!(wire::decode::<UrlList>(&wire::encode(&[1]).unwrap()).is_err());
    }
}
