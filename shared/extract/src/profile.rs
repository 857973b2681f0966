//! What a text's own words say of it: how many they are, their language, and the hashes that identify it.

use seine_model::row::{Extracted, SimHash};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::language;

const LETTERS_A_WORD: usize = 5;

/// `plain` has no markup, so that one text has one digest in either form and under any URL.
pub fn add_to(extracted: &mut Extracted, plain: &str) {
    let lower_case = plain.to_lowercase();
    let words: Vec<u64> = words(&lower_case).map(|word| xxh3_64(word.as_bytes())).collect();
    extracted.words = Some(count_words(plain));
    extracted.detected_language = language::detect(plain).map(str::to_owned);
    extracted.text_digest = (!plain.trim().is_empty()).then(|| digest(plain));
    extracted.simhash = simhash(&words);
}

/// Chinese and Japanese have no spaces, and each of their characters counts as a word.
fn is_a_word_by_itself(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3134f}')
}

/// Thai, Lao, Tibetan, Burmese and Khmer. Only a dictionary could tell their words apart, so those are estimated.
fn is_of_a_script_without_spaces(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

fn count_words(text: &str) -> u32 {
    let mut count = 0;
    for piece in text.split_whitespace() {
        let characters = piece.matches(is_a_word_by_itself).count();
        let runs = piece.split(is_a_word_by_itself).filter(|run| run.contains(char::is_alphanumeric));
        let words_in = |run: &str| run.matches(is_of_a_script_without_spaces).count().div_ceil(LETTERS_A_WORD).max(1);
        count += characters + runs.map(words_in).sum::<usize>();
    }
    u32::try_from(count).unwrap_or(u32::MAX)
}

/// Without punctuation.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|letter: char| !letter.is_alphanumeric());
    runs.flat_map(|run| run.split_inclusive(is_a_word_by_itself))
}

/// Of the text with one space for each run of white space.
fn digest(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text.split_whitespace().collect::<Vec<_>>().join(" "))))
}

/// Charikar's, over the pairs of neighbouring words. Each pair counts once, or the common ones would decide alone.
fn simhash(words: &[u64]) -> Option<SimHash> {
    let mut features: Vec<u64> = match words {
        [] => return None,
        [word] => vec![*word],
        _ => words.windows(2).map(|pair| xxh3_64_with_seed(&pair[0].to_le_bytes(), pair[1])).collect(),
    };
    features.sort_unstable();
    features.dedup();
    let mut hash = 0;
    for bit in 0..u64::BITS {
        let votes: u64 = features.iter().map(|feature| (feature >> bit) & 1).sum();
        hash |= u64::from(2 * votes > features.len() as u64) << bit;
    }
    Some(SimHash(hash))
}
