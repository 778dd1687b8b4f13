//! Which objects an instance serves.

use finale_apis::names;
use kube::Client;

use crate::cli::kinds::{self, KINDS};
use crate::k8s::{ApiError, Key};
use crate::managed::resource::fixes;
use crate::managed::{self, Object};
use crate::text;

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

    pub fn serves(self, kind: &kinds::Kind) -> bool {
        kind.is_in_scope(self.0)
    }

    /// Its managed objects that hold our finalizer, and so cannot be deleted without a provider.
    pub async fn live_objects(self, client: &Client) -> Result<Vec<Key>, ApiError> {
        self.holders(client, |kind| kind.is_managed, names::FINALIZER).await
    }

    pub async fn holders(
        self,
        client: &Client,
        is_wanted: impl Fn(&kinds::Kind) -> bool,
        finalizer: &str,
    ) -> Result<Vec<Key>, ApiError> {
        let mut holders = Vec::new();
        for kind in KINDS.iter().filter(|kind| self.serves(kind) && is_wanted(kind)) {
            let holder =
                |object: Object| object.finalizers().iter().any(|name| name == finalizer).then_some(object.key);
            holders.extend(managed::list(client, kind, self.0, holder).await?.unwrap_or_default());
        }
        Ok(holders)
    }

    /// Why these objects should not be left without a provider, if there are any.
    pub fn stranding(objects: &[Key]) -> Option<String> {
        let (first, names) = (objects.first()?, text::enumerate(objects, 10));
        Some(format!(
            "no provider would be left to tear down {names}. Delete them first, and wait until they are gone; to keep \
             what one made, run `{}` before you delete it. With --force they stay as they are, and their deletion \
             waits for a new install",
            fixes::command(first, "retain")
        ))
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
