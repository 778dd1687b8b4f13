//! Where a managed object's state is read and saved: its status, its record, and the objects that go with it.

pub(crate) mod connection;
pub(crate) mod record;
pub(crate) mod usage;
mod writer;

use kube::api::ListParams;

pub(crate) use self::record::{Record, RecordError, Records};
pub(crate) use self::usage::usage_kind;
pub(crate) use self::writer::{OWN_CONDITIONS, ObjectWriter, WriteError};
use super::resource::Object;
use crate::k8s::{ApiError, Key, Kind, Tolerant, api};

/// Reads live. One that has only the name of the object that is meant does not count.
pub(super) async fn read(client: &kube::Client, kind: &Kind, key: &Key, uid: &str) -> Result<Option<Object>, ApiError> {
    let objects = kind.api_as(client, key.namespace.as_deref());
    let live = api::optional(format!("read {key}"), objects.get(&key.name)).await?;
    Ok(live.map(|Tolerant(live)| Object::new(kind, live)).filter(|live| live.uid() == uid))
}

/// Lists live, and keeps what `keep` makes of each object. There is no list if the kind is not served.
pub(crate) async fn list<T>(
    client: &kube::Client,
    kind: &Kind,
    namespace: Option<&str>,
    mut keep: impl FnMut(Object) -> Option<T>,
) -> Result<Option<Vec<T>>, ApiError> {
    let keep = |Tolerant(raw)| keep(Object::new(kind, raw));
    match api::list(&format!("list {kind}"), &kind.api_as(client, namespace), ListParams::default(), keep).await {
        Err(error) if error.is_unserved() => Ok(None),
        listed => listed.map(Some),
    }
}
