//! The annotation by which a user vouches for the machine behind a host.

use std::collections::BTreeSet;

use finale_apis::ansible::ACCEPT_HOST_KEY;
use finale_apis::names::RECONCILE_REQUESTED_AT;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::k8s::{ApiError, Kind, api};
use crate::managed::Object;

/// The reason of a block, and of an Event.
pub(super) const TARGET_CHANGED: &str = "TargetChanged";

pub(super) fn hosts(object: &Object) -> BTreeSet<&str> {
    let names = object.annotation(ACCEPT_HOST_KEY).unwrap_or_default().split(',');
    names.map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// The command that accepts these hosts too. A teardown that has failed would otherwise wait out its back-off.
pub(super) fn command<'a>(object: &'a Object, more: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = hosts(object);
    names.extend(more.into_iter().map(String::as_str));
    let names = Vec::from_iter(names).join(",");
    let quoted = shlex::Quoter::new().allow_nul(true).quote(&names).unwrap_or_default();
    let retry = if object.is_terminating() { format!(" {RECONCILE_REQUESTED_AT}=$(date +%s)") } else { String::new() };
    format!("kubectl annotate --overwrite {} {ACCEPT_HOST_KEY}={quoted}{retry}", object.key.for_kubectl())
}

/// Takes hosts off the annotation, which would otherwise accept their next key as well.
pub(super) async fn take_off(
    kube: &kube::Client,
    kind: &Kind,
    object: &mut Object,
    used: &BTreeSet<String>,
) -> Result<(), ApiError> {
    let rest = hosts(object).into_iter().filter(|host| !used.contains(*host)).collect::<Vec<_>>().join(",");
    let annotations = json!({ ACCEPT_HOST_KEY: Some(&rest).filter(|rest| !rest.is_empty()) });
    let patch = Patch::Merge(json!({"metadata": {"uid": object.uid(), "annotations": annotations}}));
    let (objects, params) = (kind.api(kube, object.namespace()), PatchParams::default());
    let action = format!("update the annotation {ACCEPT_HOST_KEY}");
    api::request(action, objects.patch_metadata(object.name(), &params, &patch)).await?;
    object.metadata.annotations.get_or_insert_default().insert(ACCEPT_HOST_KEY.into(), rest);
    Ok(())
}
