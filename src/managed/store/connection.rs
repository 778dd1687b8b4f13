//! The connection Secret, written by Crossplane's rules.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::api::{DeleteParams, ObjectMeta, Preconditions};

use super::Record;
use super::record::SecretName;
use crate::error::Error;
use crate::k8s::api;
use crate::managed::resource::{CommonSpec, Object};

const TYPE: &str = "connection.crossplane.io/v1alpha1";

type Data = BTreeMap<String, ByteString>;

/// What a client has reported.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Details {
    pub values: BTreeMap<String, Vec<u8>>,
    /// If not, earlier keys stay: many systems tell a password only once.
    pub are_all: bool,
}

/// The Secret that the spec names. It is noted in the record, so that it is found once the spec names another.
pub(crate) fn announce(object: &Object, spec: &CommonSpec, record: &mut Record) -> Option<SecretName> {
    let named = spec.write_connection_secret_to_ref.as_ref()?;
    let namespace = object.namespace().or(named.namespace.as_deref()).unwrap_or_default();
    let wanted = SecretName { namespace: namespace.into(), name: named.name.clone() };
    let known = &mut record.content.connection_secrets;
    if wanted.check().is_ok() && !known.contains(&wanted) {
        known.push(wanted.clone());
    }
    Some(wanted)
}

/// Writes the details into the Secret that is wanted, and then removes those that held them before.
pub(crate) async fn publish(
    client: &kube::Client,
    object: &Object,
    record: &mut Record,
    wanted: Option<SecretName>,
    details: Details,
) -> Result<Option<ObjectMeta>, Error> {
    let known = &mut record.content.connection_secrets;
    let mut earlier = Vec::new();
    for name in known.iter().filter(|name| Some(*name) != wanted.as_ref()) {
        let found = api::optional(format!("read the earlier {name}"), name.api(client).get(&name.name)).await?;
        let is_ours = |secret: &Secret| controller(secret).is_some_and(|owner| owner.uid == object.uid());
        earlier.extend(found.filter(is_ours).map(|secret| (name, secret)));
    }
    let inherited = earlier.iter().flat_map(|(_, secret)| secret.data.clone().unwrap_or_default()).collect();
    let written = match &wanted {
        Some(name) => Some(write(client, object, name, inherited, details).await?),
        None => None,
    };
    for (name, secret) in earlier {
        let only_it = Preconditions { uid: secret.uid(), resource_version: secret.resource_version() };
        let params = DeleteParams::default().preconditions(only_it);
        api::optional(format!("remove the earlier {name}"), name.api(client).delete(&name.name, &params)).await?;
    }
    *known = Vec::from_iter(wanted);
    record.save().await?;
    Ok(written)
}

/// The garbage collector removes the Secret with its object.
async fn write(
    client: &kube::Client,
    object: &Object,
    name: &SecretName,
    mut data: Data,
    details: Details,
) -> Result<ObjectMeta, Error> {
    name.check()?;
    let (api, action) = (name.api(client), format!("write the {name}"));
    let found = api::optional(&action, api.get(&name.name)).await?;
    let mut secret = found.clone().unwrap_or_else(|| Secret {
        metadata: ObjectMeta { name: Some(name.name.clone()), ..ObjectMeta::default() },
        type_: Some(TYPE.into()),
        ..Secret::default()
    });
    match controller(&secret) {
        Some(owner) if owner.uid == object.uid() => {}
        None if secret.type_.as_deref() == Some(TYPE) => secret.owner_references_mut().push(object.as_owner()),
        _ => return Err(format!("the {name} belongs to someone else; change spec.writeConnectionSecretToRef").into()),
    }
    data.extend(secret.data.unwrap_or_default());
    data.retain(|_, _| !details.are_all);
    data.extend(details.values.into_iter().map(|(key, value)| (key, ByteString(value))));
    secret.data = Some(data).filter(|data| !data.is_empty());
    Ok(api::save(&action, &api, found, &secret).await?.metadata)
}

fn controller(secret: &Secret) -> Option<&OwnerReference> {
    secret.owner_references().iter().find(|owner| owner.controller == Some(true))
}
