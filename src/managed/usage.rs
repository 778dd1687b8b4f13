//! The ProviderConfigUsage of an object, which keeps its ProviderConfig from going first.

use kube::api::{DynamicObject, ObjectMeta};
use serde_json::json;

use super::api::{self, ApiError};
use super::object::Named;
use super::{Kind, Object};

/// The label that names a usage's configuration.
const CONFIG_LABEL: &str = "crossplane.io/provider-config";
/// The label that names the configuration's kind, where there is more than one.
const CONFIG_KIND_LABEL: &str = "crossplane.io/provider-config-kind";

/// Makes the usage, or points it at another configuration. The garbage collector removes it with its object.
pub(super) async fn track(
    client: &kube::Client,
    kind: &Kind,
    object: &Object,
    config: &Named,
) -> Result<ObjectMeta, ApiError> {
    let usages = kind.usages();
    let api = usages.api(client, object.namespace());
    let action = format!("save ProviderConfigUsage {}", object.uid());
    let found = api::optional(&action, api.get(object.uid())).await?;

    let mut usage = found.clone().unwrap_or_else(|| DynamicObject::new(object.uid(), &usages.resource));
    usage.metadata.owner_references = Some(vec![object.as_owner()]);
    usage.data = json!({
        "providerConfigRef": {"name": config.name},
        "resourceRef": {"apiVersion": object.key.api_version, "kind": object.key.kind, "name": object.name()},
    });
    let labels = usage.metadata.labels.get_or_insert_default();
    // A name may be longer than a label. Usages are counted by providerConfigRef, so the label can be spared.
    match config.name.len() {
        ..=63 => labels.insert(CONFIG_LABEL.into(), config.name.clone()),
        _ => labels.remove(CONFIG_LABEL),
    };
    if let Some(config_kind) = &config.kind {
        labels.insert(CONFIG_KIND_LABEL.into(), config_kind.clone());
        usage.data["providerConfigRef"]["kind"] = json!(config_kind);
    }
    Ok(api::save(&action, &api, found, &usage).await?.metadata)
}
