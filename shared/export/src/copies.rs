//! Finding the rows whose text is that of a better row, or nearly so, in time and memory that grow with the rows alone.
//!
//! Two hashes that differ in at most 5 of their 64 bits have at least 3 of their 8 bytes in common. So for each choice
//! of 3 bytes the hashes are sorted by those, and only those that share them are compared (Manku, Jain and Das Sarma,
//! 2007). The hashes wait in temporary files, and a 32nd of them is in memory at a time.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use seine_model::row::Row;
use seine_model::url::Kind;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const MAX_DISTANCE: u32 = 5;
const PARTS: usize = 32;
/// A row is compared with no more than so many better rows that share its 3 bytes.
const MAX_COMPARED: usize = 64;

/// Which rows count as copies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    /// The same text, or nearly the same
    #[serde(alias = "true")]
    Near,
    /// Only the same text
    Exact,
}

pub struct CopyFinder {
    likeness: Likeness,
    entries: BufWriter<File>,
    rows: u64,
}

/// A row whose text another has too. Rows are named by the labels that they were added with.
pub struct FoundCopy {
    pub label: u64,
    pub original_label: u64,
    /// In bits of the hash.
    pub distance: u32,
}

/// One bit for each row, in the order in which they were added.
pub struct Copies(Vec<u64>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// The lowest is the best.
    rank: u32,
    number: u64,
    hash: u64,
    /// 0 if the hash is a digest, which is near nothing.
    words: u32,
    label: u64,
}

impl Copies {
    pub fn has(&self, number: u64) -> bool {
        self.0[(number / 64) as usize] & (1 << (number % 64)) != 0
    }

    fn add(&mut self, number: u64) {
        self.0[(number / 64) as usize] |= 1 << (number % 64);
    }
}

impl CopyFinder {
    pub fn new(likeness: Likeness) -> io::Result<Self> {
        Ok(Self { likeness, entries: BufWriter::new(tempfile::tempfile()?), rows: 0 })
    }

    /// A page of a job without text is compared by its body. Any other row without text is no copy.
    pub fn add(&mut self, row: &Row, label: u64) -> io::Result<()> {
        let number = self.rows;
        self.rows += 1;
        let is_whole_page = row.kind == Kind::Page && row.is_content() && !row.truncated;
        let digest = row.text_digest.as_ref().or(row.digest.as_ref().filter(|_| is_whole_page && row.words.is_none()));
        let (hash, words) = match (row.simhash, digest) {
            (Some(simhash), _) if self.likeness == Likeness::Near => (simhash.0, row.words.unwrap_or(0)),
            (_, Some(digest)) => (xxhash_rust::xxh3::xxh3_64(digest.as_bytes()), 0),
            (_, None) => return Ok(()),
        };
        Entry { rank: rank(row), number, hash, words, label }.write(&mut self.entries)
    }

    pub fn find(self, each: &mut dyn FnMut(FoundCopy) -> anyhow::Result<()>) -> anyhow::Result<Copies> {
        let mut file = self.entries.into_inner()?;
        let mut copies = Copies(vec![0; self.rows.div_ceil(64) as usize]);
        let mut note = |copy: &Entry, original: &Entry| {
            if copies.has(copy.number) {
                return Ok(());
            }
            copies.add(copy.number);
            let distance = (copy.hash ^ original.hash).count_ones();
            each(FoundCopy { label: copy.label, original_label: original.label, distance })
        };
        let first_bytes = if self.likeness == Likeness::Near { 0..6 } else { 0..1 };
        for first in first_bytes {
            for mut part in split(&mut file, first)? {
                let mut entries = Entry::read_all(&mut part).collect::<io::Result<Vec<_>>>()?;
                keep_best_of_equals(&mut entries, &mut note)?;
                entries.retain(|entry| entry.words > 0);
                for second in first + 1..8 {
                    for third in second + 1..8 {
                        let mask = [first, second, third].iter().map(|byte| 0xff << (8 * byte)).sum();
                        compare_within(&mut entries, mask, &mut note)?;
                    }
                }
            }
        }
        Ok(copies)
    }
}

/// The row to keep is content, may be indexed, is near a seed, and has a short URL.
fn rank(row: &Row) -> u32 {
    let url_bytes = u32::try_from(row.url.len()).unwrap_or(u32::MAX).min(0xffff);
    u32::from(!row.is_content()) << 31 | u32::from(!row.is_indexable()) << 30 | row.depth.min(0xff) << 16 | url_bytes
}

/// Entries that share this byte of their hash go into one file.
fn split(all: &mut File, byte: usize) -> io::Result<Vec<File>> {
    let mut parts = (0..PARTS).map(|_| tempfile::tempfile().map(BufWriter::new)).collect::<io::Result<Vec<_>>>()?;
    for entry in Entry::read_all(all) {
        let entry = entry?;
        entry.write(&mut parts[usize::from(entry.hash.to_le_bytes()[byte]) % PARTS])?;
    }
    parts.into_iter().map(|part| part.into_inner().map_err(io::Error::from)).collect()
}

type Note<'a> = &'a mut dyn FnMut(&Entry, &Entry) -> anyhow::Result<()>;

fn keep_best_of_equals(entries: &mut Vec<Entry>, note: Note) -> anyhow::Result<()> {
    entries.sort_unstable_by_key(|entry| (entry.hash, *entry));
    for equals in entries.chunk_by(|one, next| one.hash == next.hash) {
        equals[1..].iter().try_for_each(|copy| note(copy, &equals[0]))?;
    }
    entries.dedup_by_key(|entry| entry.hash);
    Ok(())
}

fn compare_within(entries: &mut [Entry], mask: u64, note: Note) -> anyhow::Result<()> {
    entries.sort_unstable_by_key(|entry| entry.hash & mask);
    for sharing in entries.chunk_by_mut(|one, next| one.hash & mask == next.hash & mask) {
        sharing.sort_unstable();
        for (index, entry) in sharing.iter().enumerate() {
            if let Some(original) = sharing[..index.min(MAX_COMPARED)].iter().find(|better| better.is_near(entry)) {
                note(entry, original)?;
            }
        }
    }
    Ok(())
}

impl Entry {
    /// Among millions of texts, a few hashes are near by chance. Their texts are seldom of a like length too.
    fn is_near(&self, other: &Self) -> bool {
        (self.hash ^ other.hash).count_ones() <= MAX_DISTANCE && self.words.abs_diff(other.words) <= self.words / 5
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let fields = [self.hash, self.number, self.label, u64::from(self.rank) << 32 | u64::from(self.words)];
        out.write_all(fields.map(u64::to_le_bytes).as_flattened())
    }

    fn read_all(file: &mut File) -> impl Iterator<Item = io::Result<Self>> {
        let rewound = file.rewind();
        let mut reader = BufReader::with_capacity(1 << 16, file);
        let entries = std::iter::from_fn(move || {
            let mut fields = [[0; 8]; 4];
            match reader.read_exact(fields.as_flattened_mut()) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
                Err(error) => Some(Err(error)),
                Ok(()) => {
                    let [hash, number, label, last] = fields.map(u64::from_le_bytes);
                    Some(Ok(Self { hash, number, label, rank: (last >> 32) as u32, words: last as u32 }))
                }
            }
        });
        rewound.err().map(Err).into_iter().chain(entries)
    }
}

#[cfg(test)]
mod tests {
    use seine_model::row::SimHash;

    use super::*;

    /// Comparing every pair is the oracle.
    #[test]
    fn every_row_with_a_better_one_near_it_is_a_copy_and_no_other() {
        let mut random = fastrand::Rng::with_seed(18);
        let mut hashes = vec![random.u64(..)];
        for _ in 0..2000 {
            let flips = (0..random.usize(..9)).fold(0, |flips, _| flips | 1 << random.u32(..64));
            let near = hashes[random.usize(..hashes.len())] ^ flips;
            hashes.push(if random.bool() { random.u64(..) } else { near });
        }
        let mut finder = CopyFinder::new(Likeness::Near).unwrap();
        for (number, hash) in hashes.iter().enumerate() {
            let row = Row { simhash: Some(SimHash(*hash)), words: Some(100), ..crate::columns::tests::row() };
            finder.add(&row, number as u64).unwrap();
        }
        let mut found = 0;
        let mut check_pair = |copy: FoundCopy| {
            found += 1;
            assert!(copy.original_label < copy.label && copy.distance <= MAX_DISTANCE);
            Ok(())
        };
        let copies = finder.find(&mut check_pair).unwrap();
        for (number, hash) in hashes.iter().enumerate() {
            let is_copy = hashes[..number].iter().any(|earlier| (earlier ^ hash).count_ones() <= MAX_DISTANCE);
            assert_eq!(copies.has(number as u64), is_copy, "row {number}");
        }
        assert!((500..1000).contains(&found), "{found}");
    }
}
