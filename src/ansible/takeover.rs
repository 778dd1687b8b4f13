//! Reads what provider-ansible left on an object, so that an upgrade runs no playbook.

use finale_apis::ansible::{Parameters, Role};
use finale_apis::names;
use serde_json::Value;

use super::spec::{Selector, Spec};
use crate::managed::resource::Predecessor;
use crate::text;

pub(crate) const PREDECESSOR: Predecessor =
    Predecessor { name: "provider-ansible", field_manager: "crossplane-ansible-provider" };

/// kubectl's annotation, which provider-ansible overwrote with `spec.forProvider` before each run.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The parameters of provider-ansible's last run. A whole manifest there is kubectl's, and tells of no run.
fn last_attempt(spec: &Spec) -> Option<Value> {
    let Value::Object(mut fields) = serde_json::from_str(spec.object.annotation(LAST_APPLIED)?).ok()? else {
        return None;
    };
    let is_provider_ansibles = fields.contains_key("playbookInline") || fields.contains_key("roles");
    fields.retain(|_, value| !value.is_null());
    is_provider_ansibles.then(|| fields.into())
}

pub(super) fn has_run(spec: &Spec) -> bool {
    last_attempt(spec).is_some()
}

/// Whether provider-ansible applied the spec as it stands, with success.
pub(super) fn is_applied(spec: &Spec) -> bool {
    let last = last_attempt(spec).and_then(|fields| serde_json::from_value::<Parameters<Selector>>(fields).ok());
    let is_synced = spec.object.status.condition(names::SYNCED).is_some_and(finale_apis::Condition::holds);
    is_synced && last == Some(applied_part(spec))
}

/// A digest by which an edit is noticed while a takeover waits for its inputs.
pub(super) fn digest(spec: &Spec) -> String {
    text::digest(&applied_part(spec))
}

fn applied_part(spec: &Spec) -> Parameters<Selector> {
    let mut parameters = spec.parameters.clone();
    (parameters.teardown, parameters.observe, parameters.approval, parameters.retries) = Default::default();
    for role in &mut parameters.roles {
        // provider-ansible leaves an empty version out of the annotation.
        if let Role::Source(source) = role {
            source.version.take_if(|version| version.is_empty());
        }
    }
    parameters
}
