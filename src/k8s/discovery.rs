//! Which kinds the cluster serves.

use kube::core::GroupVersion;
use kube::discovery::{ApiCapabilities, ApiResource, Scope, pinned_group};

use super::{ApiError, InvalidName, Kind, api, check_name};

#[derive(Debug, thiserror::Error)]
pub(crate) enum DiscoveryError {
    #[error("the cluster serves no kind {kind} in {api_version}; correct kind and apiVersion")]
    Unserved { api_version: String, kind: String },
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Api(ApiError),
}

/// Finds a kind, in any letter case.
pub(crate) async fn find(client: &kube::Client, api_version: &str, kind: &str) -> Result<Kind, DiscoveryError> {
    let unserved = || DiscoveryError::Unserved { api_version: api_version.into(), kind: kind.into() };
    api_version.splitn(2, '/').try_for_each(|part| check_name("group or version", part))?;
    let version: GroupVersion = api_version.parse().map_err(|_| unserved())?;
    let kinds = kinds_in(client, format!("look up the kinds of {api_version}"), &version).await;
    let kinds = kinds.map_err(DiscoveryError::Api)?.unwrap_or_default();
    Ok(kinds.into_iter().find(|served| served.kind.resource.kind.eq_ignore_ascii_case(kind)).ok_or_else(unserved)?.kind)
}

/// A kind in one version of its API.
#[derive(Clone, Debug)]
pub(crate) struct Served {
    pub kind: Kind,
    /// Whether the garbage collector watches it.
    pub is_collected: bool,
}

/// The kinds of a version, unless that is not found. The caller has checked its names, which kube puts in the path.
///
/// kube's discovery of a whole group, or of the cluster, would fail with the first API that is broken.
pub(crate) async fn kinds_in(
    client: &kube::Client,
    action: String,
    version: &GroupVersion,
) -> Result<Option<Vec<Served>>, ApiError> {
    let kinds = match api::request(action, pinned_group(client, version)).await {
        Err(error) if error.code() == Some(404) => return Ok(None),
        group => group?.versioned_resources(&version.version),
    };
    let served = |(resource, abilities): (ApiResource, ApiCapabilities)| {
        check_name("resource", &resource.plural).ok()?;
        let is_event = resource.plural == "events" && ["", "events.k8s.io"].contains(&resource.group.as_str());
        let is_collected = !is_event && ["delete", "list", "watch"].iter().all(|it| abilities.supports_operation(it));
        // A server may name another group or version for a resource, and that would go into paths unchecked.
        let resource = ApiResource::from_gvk_with_plural(&version.clone().with_kind(&resource.kind), &resource.plural);
        Some(Served { kind: Kind::plain(resource, abilities.scope == Scope::Namespaced), is_collected })
    };
    Ok(Some(kinds.into_iter().filter_map(served).collect()))
}
