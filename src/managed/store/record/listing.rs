//! Lists the records, which is the only way to find one by its object's name.

use std::collections::HashMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, ListParams, PartialObjectMeta};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::secret::{self, LABEL, Owner};
use crate::k8s::{ApiError, Key, api};
use crate::managed::resource::Object;

/// How long after its end a list still answers.
const SHELF_LIFE: Duration = Duration::from_secs(10);

/// The owner of each head and each chunk.
pub(super) async fn list(secrets: &Api<Secret>) -> Result<Vec<Owner>, ApiError> {
    let owner = |found: PartialObjectMeta<Secret>| secret::owner(found.metadata);
    api::list("list the records", &secret::metadata_api(secrets), ListParams::default().labels(LABEL), owner).await
}

/// The last list. A restore or a takeover brings objects by the thousand, and they share it.
#[derive(Default)]
pub(crate) struct Listing(Mutex<Option<Listed>>);

struct Listed {
    began: Instant,
    ended: Instant,
    uids: HashMap<Key, Vec<String>>,
}

impl Listed {
    fn is_recent(&self) -> bool {
        self.ended.elapsed() < SHELF_LIFE
    }

    fn namesakes(&self, object: &Object) -> Vec<String> {
        self.uids.get(&object.key).into_iter().flatten().filter(|uid| *uid != object.uid()).cloned().collect()
    }
}

impl Listing {
    /// As [`Self::namesakes`], from a recent list that may be older than the object. It makes no request.
    pub async fn recent_namesakes(&self, object: &Object) -> Vec<String> {
        let last = self.0.lock().await;
        last.as_ref().filter(|last| last.is_recent()).map(|last| last.namesakes(object)).unwrap_or_default()
    }

    /// The other UIDs that have a record under an object's key, from a list that began after the object last changed.
    pub async fn namesakes(
        &self,
        secrets: &Api<Secret>,
        object: &Object,
        changed: Instant,
    ) -> Result<Vec<String>, ApiError> {
        let mut last = self.0.lock().await;
        let listed = match last.take().filter(|last| last.began >= changed && last.is_recent()) {
            Some(listed) => listed,
            None => {
                let (began, mut uids) = (Instant::now(), HashMap::<_, Vec<_>>::new());
                for head in list(secrets).await?.into_iter().filter(|owner| !owner.is_of_chunk) {
                    uids.entry(head.key).or_default().push(head.uid);
                }
                Listed { began, ended: Instant::now(), uids }
            }
        };
        Ok(last.insert(listed).namesakes(object))
    }
}
