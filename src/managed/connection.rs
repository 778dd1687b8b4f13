//! The connection Secret, written by Crossplane's rules.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, ObjectMeta};

use super::object::Named;
use super::{Error, Object, api};

const TYPE: &str = "connection.crossplane.io/v1alpha1";

/// Writes details into the Secret, where older keys survive. The garbage collector removes it with its object.
pub(super) async fn publish(
    client: &kube::Client,
    object: &Object,
    target: &Named,
    details: &BTreeMap<String, Vec<u8>>,
) -> Result<ObjectMeta, Error> {
    let namespace = object.namespace().or(target.namespace.as_deref()).unwrap_or_default();
    api::check_name("namespace", namespace)?;
    api::check_name("Secret", &target.name)?;
    let api = Api::<Secret>::namespaced(client.clone(), namespace);
    let name = format!("connection Secret {namespace}/{}", target.name);
    let action = format!("write the {name}");
    let found = api::optional(&action, api.get(&target.name)).await?;

    let mut secret = found.clone().unwrap_or_else(|| Secret {
        metadata: ObjectMeta { name: Some(target.name.clone()), ..ObjectMeta::default() },
        type_: Some(TYPE.into()),
        ..Secret::default()
    });
    let owners = secret.metadata.owner_references.get_or_insert_default();
    match owners.iter().find(|owner| owner.controller == Some(true)) {
        Some(owner) if owner.uid == object.uid() => {}
        None if secret.type_.as_deref() == Some(TYPE) => owners.push(object.as_owner()),
        _ => return Err(format!("the {name} belongs to someone else; change spec.writeConnectionSecretToRef").into()),
    }
    for (key, value) in details {
        secret.data.get_or_insert_default().insert(key.clone(), ByteString(value.clone()));
    }
    Ok(api::save(&action, &api, found, &secret).await?.metadata)
}
