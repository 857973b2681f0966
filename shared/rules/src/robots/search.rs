//! Searching one path for the pieces of many rules. A large robots.txt has 250,000 pieces, and a path 2,000 characters.

use seine_model::url::MAX_URL_LENGTH;

/// Building an index costs about as much as searching this many bytes. Ordinary files never get there.
const BYTES_BEFORE_INDEXING: usize = 50_000;
/// What it costs to start a search, in bytes searched.
const BYTES_A_SEARCH: usize = 32;
const ASCII: usize = 128;
const START: usize = 0;

/// A path that indexes itself once it has been searched often.
pub struct SearchedPath<'a> {
    pub text: &'a str,
    searched_bytes: usize,
    index: Option<SuffixAutomaton>,
}

impl<'a> SearchedPath<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, searched_bytes: 0, index: None }
    }

    /// Where the first occurrence of `piece` ends that starts at `from` or later.
    pub fn end_of_first(&mut self, piece: &str, from: usize) -> Option<usize> {
        if piece.is_empty() {
            return Some(from);
        }
        if let Some(index) = &self.index {
            return index.first_end(piece, from + piece.len());
        }
        let rest = &self.text[from..];
        if piece.len() > rest.len() {
            return None;
        }
        self.searched_bytes += BYTES_A_SEARCH + rest.len();
        if self.searched_bytes > BYTES_BEFORE_INDEXING && self.text.len() <= MAX_URL_LENGTH && self.text.is_ascii() {
            self.index = Some(SuffixAutomaton::of(self.text));
        }
        Some(from + rest.find(piece)? + piece.len())
    }
}

/// Reading a substring of the text leads to a state that knows where it ends in the text. So a search takes one step
/// for each byte of the piece, however long the text is. A text has at most two states for each of its bytes.
struct SuffixAutomaton {
    states: Vec<State>,
}

#[derive(Clone)]
struct State {
    /// For each byte, the next state. No byte leads back to `START`, so that stands for none.
    next: [u16; ASCII],
    /// Of the longest substring that leads here.
    length: usize,
    /// The state of that substring's longest suffix that ends in more places.
    suffix: Option<usize>,
    /// A bit for each place where the substrings end.
    ends: [u64; MAX_URL_LENGTH / 64 + 1],
}

impl SuffixAutomaton {
    fn of(text: &str) -> Self {
        let mut automaton = Self { states: Vec::with_capacity(2 * text.len() + 1) };
        automaton.states.push(State::new(0));
        let mut last = START;
        for byte in text.bytes() {
            last = automaton.extend(last, usize::from(byte));
        }
        automaton.pass_ends_to_suffixes();
        automaton
    }

    /// Adds a byte to the text, whose state is `last`. Returns the state of the longer text.
    fn extend(&mut self, last: usize, byte: usize) -> usize {
        let end = self.states[last].length + 1;
        let added = self.states.len();
        self.states.push(State::new(end));
        self.states[added].ends[end / 64] = 1 << (end % 64);

        let mut shorter = Some(last);
        while let Some(state) = shorter
            && usize::from(self.states[state].next[byte]) == START
        {
            self.states[state].next[byte] = added as u16;
            shorter = self.states[state].suffix;
        }
        let suffix = shorter.map_or(START, |state| self.split_next(state, byte));
        self.states[added].suffix = Some(suffix);
        added
    }

    /// Gives the state that follows `from`, without any longer substrings that it has stood for until now.
    fn split_next(&mut self, from: usize, byte: usize) -> usize {
        let next = usize::from(self.states[from].next[byte]);
        let length = self.states[from].length + 1;
        if self.states[next].length == length {
            return next;
        }
        let copy = self.states.len();
        self.states.push(State { length, ..self.states[next].clone() });
        self.states[next].suffix = Some(copy);
        let mut shorter = Some(from);
        while let Some(state) = shorter
            && usize::from(self.states[state].next[byte]) == next
        {
            self.states[state].next[byte] = copy as u16;
            shorter = self.states[state].suffix;
        }
        copy
    }

    /// Wherever a substring ends, its suffixes do too.
    fn pass_ends_to_suffixes(&mut self) {
        let mut by_length: Vec<usize> = (0..self.states.len()).collect();
        by_length.sort_unstable_by_key(|&state| self.states[state].length);
        for &state in by_length.iter().rev() {
            let Some(suffix) = self.states[state].suffix else { continue };
            let ends = self.states[state].ends;
            for (word, more) in self.states[suffix].ends.iter_mut().zip(ends) {
                *word |= more;
            }
        }
    }

    fn first_end(&self, piece: &str, earliest: usize) -> Option<usize> {
        let mut state = START;
        for byte in piece.bytes() {
            state = usize::from(*self.states[state].next.get(usize::from(byte))?);
            if state == START {
                return None;
            }
        }
        let ends = &self.states[state].ends;
        let mut word = earliest / 64;
        let mut bits = ends.get(word)? & (u64::MAX << (earliest % 64));
        while bits == 0 {
            word += 1;
            bits = *ends.get(word)?;
        }
        Some(64 * word + bits.trailing_zeros() as usize)
    }
}

impl State {
    fn new(length: usize) -> Self {
        Self { next: [START as u16; ASCII], length, suffix: None, ends: [0; _] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_finds_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..200).chain([MAX_URL_LENGTH; 5]) {
            let letters = &['a', 'a', 'b', '/'][..random.usize(2..=4)];
            let text: String = (0..length).filter_map(|_| random.choice(letters)).collect();
            let mut path = SearchedPath { index: Some(SuffixAutomaton::of(&text)), ..SearchedPath::new(&text) };
            for _ in 0..300 {
                let piece: String = (0..random.usize(..10)).filter_map(|_| random.choice(letters)).collect();
                let from = random.usize(..=length);
                let expected = text[from..].find(&piece).map(|at| from + at + piece.len());
                assert_eq!(path.end_of_first(&piece, from), expected, "{piece} in {text} from {from}");
            }
        }
    }
}
