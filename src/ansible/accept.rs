//! The annotation by which a user vouches for the machine behind a host.

use std::collections::BTreeSet;

use finale_apis::ansible::ACCEPT_HOST_KEY;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use crate::k8s::{ApiError, Kind, api};
use crate::managed::Object;

pub(super) fn hosts(object: &Object) -> BTreeSet<&str> {
    let names = object.annotation(ACCEPT_HOST_KEY).unwrap_or_default().split(',');
    names.map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// The annotation's value, with these hosts too.
pub(super) fn with<'a>(object: &'a Object, more: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = hosts(object);
    names.extend(more.into_iter().map(String::as_str));
    Vec::from_iter(names).join(",")
}

/// The command that sets it.
pub(super) fn command(object: &Object, names: &str) -> String {
    let quoted = shlex::Quoter::new().allow_nul(true).quote(names).unwrap_or_default();
    format!("kubectl annotate --overwrite {} {ACCEPT_HOST_KEY}={quoted}", object.key.for_kubectl())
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
