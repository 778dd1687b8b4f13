//! The bytes of a record: a head, and chunks if it is large. No I/O.
//!
//! A head is gzipped JSON. It is the content itself, or lists the chunks, each of which is a gzipped piece of that JSON.

mod cut;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Content, RecordError};
use crate::text;

pub(super) const VERSION: u32 = 2;
const MIB: usize = 1024 * 1024;
/// A Secret holds 1 MiB at most. The longest piece fits even if it does not compress.
pub(super) const LIMITS: Limits =
    Limits { head: 1000 * 1024, shortest_piece: 320 * 1024, compressed: 32 * MIB, expanded: 256 * MIB };

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    head: usize,
    shortest_piece: usize,
    compressed: usize,
    expanded: usize,
}

/// An entry in a head's list.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Chunk {
    /// What its Secret's name has after that of the head.
    pub id: String,
    /// Of its piece of JSON.
    pub digest: String,
    /// Compressed.
    size: usize,
}

impl Chunk {
    pub fn name(&self, head: &str) -> String {
        format!("{head}-{}", self.id)
    }
}

#[derive(Deserialize, Serialize)]
struct Head {
    version: u32,
    chunks: Option<Vec<Chunk>>,
}

/// What a head holds.
pub(super) enum Opened {
    Json(Vec<u8>),
    Chunks(Vec<Chunk>),
}

/// Chunks, by their digests.
pub(super) type Held = BTreeMap<String, Chunk>;
/// The data of chunks, by their digests.
pub(super) type Zipped = BTreeMap<String, Vec<u8>>;

pub(super) struct Encoded {
    pub head: Vec<u8>,
    /// All that the head lists.
    pub chunks: Held,
    /// Those of them that have to be written.
    pub new: Zipped,
}

pub(super) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(super) fn to_json(content: &Content) -> Result<Vec<u8>, RecordError> {
    Ok(serde_json::to_vec(content).map_err(io::Error::from)?)
}

/// Uses the chunks that are `held` again. `base` is the resourceVersion of the head that this one is to replace.
///
/// That is part of each new ID. So a repeat of a failed save writes the same chunks and piles none up, while a chunk
/// that a save has made unused never comes back, for a slow delete to hit.
pub(super) fn encode(json: &[u8], held: &Held, base: &str, limits: Limits) -> Result<Encoded, RecordError> {
    check_size(json.len(), limits.expanded)?;
    let pieces: Vec<_> = cut::pieces(json, limits.shortest_piece).map(|piece| (digest(piece), piece)).collect();
    let (mut chunks, mut new) = (Held::new(), Zipped::new());
    let known_size: usize = pieces.iter().filter_map(|(digest, _)| held.get(digest)).map(|chunk| chunk.size).sum();
    if known_size <= limits.head
        && let Some(head) = zip_within(json, limits.head)?
    {
        return Ok(Encoded { head, chunks, new });
    }
    let mut list = Vec::new();
    for (digest, piece) in pieces {
        let chunk = match held.get(&digest).or(chunks.get(&digest)) {
            Some(chunk) => chunk.clone(),
            None => {
                let zipped = new.entry(digest.clone()).or_insert(zip(piece)?);
                Chunk { id: text::digest(&(&digest, base)), digest: digest.clone(), size: zipped.len() }
            }
        };
        list.push(chunk.clone());
        chunks.insert(digest, chunk);
    }
    check_size(list.iter().map(|chunk| chunk.size).sum(), limits.compressed)?;
    let head = serde_json::to_vec(&Head { version: VERSION, chunks: Some(list) }).map_err(io::Error::from)?;
    Ok(Encoded { head: zip(&head)?, chunks, new })
}

fn zip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

/// Gives up as soon as the result is too long.
fn zip_within(bytes: &[u8], limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut zipped = Vec::new();
    flate2::bufread::GzEncoder::new(bytes, Compression::default()).take(limit as u64 + 1).read_to_end(&mut zipped)?;
    Ok((zipped.len() <= limit).then_some(zipped))
}

fn check_size(size: usize, limit: usize) -> Result<(), RecordError> {
    if size > limit { Err(RecordError::TooLarge { size, limit }) } else { Ok(()) }
}

pub(super) fn open(name: &str, head: &[u8]) -> Result<Opened, RecordError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let mut json = Vec::new();
    unzip_onto(&mut json, head).map_err(|error| unreadable(name, error.to_string()))?;
    match parse::<Versioned>(name, &json)?.version {
        1..=VERSION => Ok(parse::<Head>(name, &json)?.chunks.map_or(Opened::Json(json), Opened::Chunks)),
        version => Err(RecordError::TooNew { name: name.into(), version }),
    }
}

/// The JSON that a head's chunks make up.
pub(super) fn join(name: &str, chunks: &[Chunk], zipped: &Zipped) -> Result<Vec<u8>, RecordError> {
    let mut json = Vec::new();
    for chunk in chunks {
        let fault = |what| unreadable(name, format!("its chunk, Secret {}, is {what}", chunk.name(name)));
        let (zipped, start) = (zipped.get(&chunk.digest).ok_or_else(|| fault("missing"))?, json.len());
        if unzip_onto(&mut json, zipped).is_err() || digest(&json[start..]) != chunk.digest {
            return Err(fault("damaged"));
        }
    }
    Ok(json)
}

/// The content as it would be saved, which is in today's version.
pub(super) fn from_json(name: &str, json: &[u8]) -> Result<Content, RecordError> {
    Ok(Content { version: VERSION, ..parse(name, json)? })
}

fn unzip_onto(json: &mut Vec<u8>, zipped: &[u8]) -> io::Result<()> {
    let room = LIMITS.expanded.saturating_sub(json.len());
    GzDecoder::new(zipped).take(room as u64).read_to_end(json).map(drop)
}

fn parse<T: serde::de::DeserializeOwned>(name: &str, json: &[u8]) -> Result<T, RecordError> {
    // serde's own message may quote a stored secret.
    serde_json::from_slice(json)
        .map_err(|error| unreadable(name, format!("its JSON does not fit at byte {}", error.column())))
}

fn unreadable(name: &str, cause: String) -> RecordError {
    RecordError::Unreadable { name: name.into(), cause }
}
