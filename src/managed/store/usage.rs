//! The ProviderConfigUsage of an object, which keeps its ProviderConfig from going first.

use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use serde_json::json;

use crate::k8s::{ApiError, Kind, api};
use crate::managed::resource::Object;
use crate::managed::resource::object::Named;

/// The label that names a usage's configuration.
const CONFIG_LABEL: &str = "crossplane.io/provider-config";
/// The label that names the configuration's kind, where there is more than one.
const CONFIG_KIND_LABEL: &str = "crossplane.io/provider-config-kind";

/// The ProviderConfigUsage of the same group and scope as a managed kind.
pub(crate) fn usage_kind(of: &Kind) -> Kind {
    let (kind, plural) = ("ProviderConfigUsage".into(), "providerconfigusages".into());
    Kind::plain(ApiResource { kind, plural, ..of.resource.clone() }, of.is_namespaced)
}

/// Makes the usage, or points it at another configuration. The garbage collector removes it with its object.
pub(crate) async fn track(
    client: &kube::Client,
    kind: &Kind,
    object: &Object,
    config: &Named,
) -> Result<ObjectMeta, ApiError> {
    let usages = usage_kind(kind);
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
