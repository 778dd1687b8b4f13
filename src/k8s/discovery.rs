//! Which kinds the cluster serves.

use kube::core::GroupVersion;
use kube::discovery::{Scope, pinned_group};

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
    let group = api::request(format!("look up the kinds of {api_version}"), pinned_group(client, &version)).await;
    let group =
        group.map_err(|error| if error.code() == Some(404) { unserved() } else { DiscoveryError::Api(error) })?;
    let mut kinds = group.versioned_resources(&version.version).into_iter();
    let (resource, abilities) =
        kinds.find(|(served, _)| served.kind.eq_ignore_ascii_case(kind)).ok_or_else(unserved)?;
    Ok(Kind::plain(resource, abilities.scope == Scope::Namespaced))
}
