//! Finds secrets in a text. Unlike an automaton, it takes a new one without being built again.

use std::collections::{BTreeSet, HashMap, HashSet};

use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};

/// A shorter value would hide parts of ordinary words, and be guessed from them.
pub(super) const SHORTEST: usize = 4;
/// A longer value is kept in pieces of this length.
const LONGEST: usize = 64;
/// What may be printed only in part is also kept in small pieces: a token, and a line that Python may cut.
pub(super) const PIECE: usize = 16;
const SHORTEST_TOKEN: usize = 32;
const LONG_LINE: usize = 1024;

/// It is stored as its pieces, in order.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(from = "Vec<ByteString>", into = "Vec<ByteString>")]
pub(super) struct Index {
    pieces: HashSet<Box<[u8]>>,
    /// By the start of a piece: a bit for each length that one with this start has.
    lengths: HashMap<[u8; SHORTEST], u64>,
}

impl From<Vec<ByteString>> for Index {
    fn from(pieces: Vec<ByteString>) -> Self {
        let mut index = Self::default();
        pieces.iter().for_each(|piece| index.add_in_pieces(&piece.0, LONGEST));
        index
    }
}

impl From<Index> for Vec<ByteString> {
    fn from(index: Index) -> Self {
        BTreeSet::from_iter(index.pieces).into_iter().map(|piece| ByteString(piece.into())).collect()
    }
}

impl Index {
    pub fn add(&mut self, secret: &str) {
        if secret.len() > LONG_LINE {
            return self.add_in_pieces(secret.as_bytes(), PIECE);
        }
        self.add_in_pieces(secret.as_bytes(), LONGEST);
        // Small pieces of anything else, such as a URL, would be found in harmless text too.
        let is_token = |word: &&str| word.len() >= SHORTEST_TOKEN && word.contains(|c: char| c.is_ascii_digit());
        for token in secret.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=_-".contains(c)).filter(is_token) {
            self.add_in_pieces(token.as_bytes(), PIECE);
        }
    }

    fn add_in_pieces(&mut self, secret: &[u8], length: usize) {
        for piece in secret.chunks_exact(length).chain([&secret[secret.len().saturating_sub(length)..]]) {
            if let Some(start) = piece.first_chunk().filter(|_| !self.pieces.contains(piece)) {
                *self.lengths.entry(*start).or_default() |= 1 << (piece.len() - 1);
                self.pieces.insert(piece.into());
            }
        }
    }

    pub fn mark(&self, text: &[u8], is_secret: &mut [bool]) {
        for (at, start) in text.windows(SHORTEST).enumerate() {
            let Some(lengths) = self.lengths.get(start) else { continue };
            let possible = (SHORTEST..=LONGEST.min(text.len() - at)).filter(|length| lengths >> (length - 1) & 1 == 1);
            if let Some(length) = possible.rev().find(|length| self.pieces.contains(&text[at..at + length])) {
                is_secret[at..at + length].fill(true);
            }
        }
    }

    #[cfg(test)]
    pub fn size(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }
}
