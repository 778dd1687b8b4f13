//! Which objects an instance serves.

use finale_apis::names;
use kube::Client;

use crate::k8s::{ApiError, Key, Kind};
use crate::managed::resource::fixes;
use crate::managed::{self, Object};
use crate::text;

#[derive(Debug, thiserror::Error)]
#[error(
    "no provider would be left to tear down {names}. Delete them first, and wait until they are gone; to keep what one \
     made, run `{retain}` before you delete it. With --force they stay as they are, and their deletion waits for a new \
     install"
)]
pub(in crate::cli) struct Stranded {
    pub names: String,
    retain: String,
}

/// The watched namespace, or none for the whole cluster.
#[derive(Clone, Copy)]
pub(in crate::cli) struct Scope<'a>(pub Option<&'a str>);

impl Scope<'_> {
    /// Whether it takes in the objects of a namespace or, with none, the cluster-scoped ones.
    pub fn covers(self, namespace: Option<&str>) -> bool {
        self.0.is_none() || self.0 == namespace
    }

    pub fn overlaps(self, other: Scope) -> bool {
        self.covers(other.0) || other.covers(self.0)
    }

    /// The objects of these managed kinds that would have no provider if this scope shrank to `remains`, or to nothing.
    pub async fn stranded(
        self,
        client: &Client,
        kinds: &[Kind],
        remains: Option<Scope<'_>>,
    ) -> Result<Option<Stranded>, ApiError> {
        let mut objects = self.holders(client, kinds, names::FINALIZER).await?;
        objects.retain(|key| remains.is_none_or(|scope| !scope.covers(key.namespace.as_deref())));
        let names = text::enumerate(&objects, 10);
        Ok(objects.first().map(|first| Stranded { names, retain: fixes::command(first, "retain") }))
    }

    /// Its objects that have a finalizer, and so cannot be deleted without a provider.
    pub async fn holders(self, client: &Client, kinds: &[Kind], finalizer: &str) -> Result<Vec<Key>, ApiError> {
        let holder = |object: Object| object.finalizers().iter().any(|name| name == finalizer).then_some(object.key);
        let mut holders = Vec::new();
        for kind in kinds.iter().filter(|kind| kind.is_in_scope(self.0)) {
            holders.extend(managed::list(client, kind, self.0, holder).await?.unwrap_or_default());
        }
        Ok(holders)
    }
}

impl std::fmt::Display for Scope<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Some(namespace) => write!(f, "namespace {namespace}"),
            None => f.write_str("the whole cluster"),
        }
    }
}
