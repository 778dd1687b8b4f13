//! The ledger of a Thing with `forProvider.ledger`: a block of noise for each word there. Three need chunks.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use finale::managed::{Error, Journal};

const BLOCK: usize = 500_000;

/// The words that each Thing's ledger may have, and what was found otherwise.
#[derive(Default)]
pub struct Ledgers {
    /// By name: the last that was saved, and each that was tried since. No ledger has no words.
    possible: BTreeMap<String, Vec<String>>,
    pub losses: Vec<String>,
}

pub fn ledger_of(words: &str) -> Vec<(String, String)> {
    let block = |word: &str| {
        let mut hasher = DefaultHasher::new();
        word.hash(&mut hasher);
        let mut noise = vec![0; BLOCK * 3 / 4];
        fastrand::Rng::with_seed(hasher.finish()).fill(&mut noise);
        (word.into(), base64::Engine::encode(&base64::prelude::BASE64_STANDARD, noise))
    };
    words.split_whitespace().map(block).collect()
}

impl Ledgers {
    pub fn note_tried(&mut self, name: &str, words: &str) {
        self.possible.entry(name.into()).or_insert_with(|| vec![String::new()]).push(words.into());
    }

    pub fn note_saved(&mut self, name: &str, words: &str) {
        self.possible.insert(name.into(), vec![words.into()]);
    }

    /// Notes a loss unless the ledger is whole, and no older than the last that was saved.
    pub fn check(&mut self, name: &str, journal: &Journal) -> Result<(), Error> {
        let Some(possible) = self.possible.get(name) else { return Ok(()) };
        let found: Vec<(String, String)> = journal.ledger()?.unwrap_or_default();
        if !possible.iter().any(|words| ledger_of(words) == found) {
            let words: Vec<_> = found.iter().map(|(word, _)| word).collect();
            self.losses.push(format!("the ledger of {name} has {words:?}, and is none of {possible:?}"));
        }
        Ok(())
    }
}
