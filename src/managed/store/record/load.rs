//! Reads a record whole, although its own reconcile may be saving it.

use futures::{StreamExt, TryStreamExt};
use kube::api::ObjectMeta;

use super::format::{self, Chunk, Opened, Zipped};
use super::secret::{self, HEAD_KEY};
use super::{Content, RecordError, Records, compute};

const READS_AT_ONCE: usize = 4;

pub(super) struct Loaded {
    pub metadata: ObjectMeta,
    pub content: Content,
    pub chunks: Vec<Chunk>,
    pub head_digest: String,
    /// Of the JSON that the content would be saved as, so that an earlier version alone is no cause for a write.
    pub content_digest: String,
}

pub(super) async fn load(records: &Records, uid: &str) -> Result<Option<Loaded>, RecordError> {
    let name = secret::name(uid);
    let (mut live, mut zipped, mut permit) = (records.get(&name).await?, Zipped::new(), None);
    while let Some(head) = live {
        let (bytes, own_name) = (secret::data(&head, HEAD_KEY).to_vec(), name.clone());
        let (head_digest, mut size) = (format::digest(&bytes), bytes.len());
        let opened = compute(size, move || format::open(&own_name, &bytes)).await?;
        match &opened {
            Opened::Json(json) => size = json.len(),
            Opened::Chunks(chunks) => {
                records.chunks.note(uid);
                if permit.is_none() {
                    permit = records.large_reads.acquire().await.ok();
                }
                if !fetch(records, &name, chunks, &mut zipped).await? {
                    // Chunks go only after their head has changed. What was fetched stays, so a reader catches up.
                    live = records.get(&name).await?;
                    if live.as_ref().map(|live| &live.data) != Some(&head.data) {
                        continue;
                    }
                }
                size = usize::MAX;
            }
        }
        let decode = move || {
            let (json, chunks) = match opened {
                Opened::Json(json) => (json, Vec::new()),
                Opened::Chunks(chunks) => (format::join(&name, &chunks, &zipped)?, chunks),
            };
            let content = format::from_json(&name, &json)?;
            drop((json, zipped));
            let content_digest = format::digest(&format::to_json(&content)?);
            Ok(Some(Loaded { metadata: head.metadata, content, chunks, head_digest, content_digest }))
        };
        return compute(size, decode).await;
    }
    Ok(None)
}

/// Makes `zipped` hold these chunks, and tells whether all were found.
async fn fetch(records: &Records, head: &str, chunks: &[Chunk], zipped: &mut Zipped) -> Result<bool, RecordError> {
    zipped.retain(|digest, _| chunks.iter().any(|chunk| chunk.digest == *digest));
    let lacking: Vec<_> = chunks.iter().filter(|chunk| !zipped.contains_key(&chunk.digest)).cloned().collect();
    let read = |chunk: Chunk| async move { records.chunks.read(&chunk.name(head)).await.map(|data| (chunk, data)) };
    let mut reads = futures::stream::iter(lacking).map(read).buffer_unordered(READS_AT_ONCE);
    while let Some((chunk, data)) = reads.try_next().await? {
        zipped.extend(data.map(|data| (chunk.digest, data)));
    }
    Ok(chunks.iter().all(|chunk| zipped.contains_key(&chunk.digest)))
}
