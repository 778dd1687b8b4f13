//! The extra variables of a run.

use finale_apis::ansible::RunKind;
use serde_json::{Map, Value, json};

use super::purpose::Purpose;
use super::spec::Spec;
use crate::managed::ReferenceValue;

/// Later layers win: references, `vars`, `teardown.vars`, and the state. All of them win over var files.
pub(super) fn extra_vars(
    spec: &Spec,
    external_name: &str,
    references: &[ReferenceValue],
    outputs: Map<String, Value>,
    purpose: Purpose,
) -> Value {
    let mut vars = Map::new();
    vars.extend(references.iter().map(|reference| (reference.name.clone(), as_text(&reference.value))));
    vars.extend(spec.parameters.vars.clone());
    if matches!(purpose.kind(), RunKind::Teardown | RunKind::AbsentCheck) {
        vars.extend(spec.teardown.vars.clone());
    }

    // The filter changes nothing. Its being called is how we learn that a playbook reads the state.
    let state = format!("{{{{ '{}' | finale_state }}}}", if purpose.wants_absence() { "absent" } else { "present" });
    if let Some(name) = spec.parameters.state_variable.as_ref().filter(|name| !name.is_empty()) {
        vars.insert(name.clone(), json!(state));
    }
    let mut meta = json!({
        spec.object.name(): {"state": state},
        "managed_resource": {"state": state, "external_name": as_text(&external_name.into())},
    });
    // An apply goes without, or its second run would differ from its first.
    if purpose.wants_absence() || purpose.kind() == RunKind::Observe {
        meta["managed_resource"]["outputs"] = as_text(&outputs.into());
    }
    vars.insert("ansible_provider_meta".into(), meta);
    vars.into()
}

/// Marks every string so that Ansible never evaluates it. YAML's `!unsafe` would turn "0123" into a number.
fn as_text(value: &Value) -> Value {
    match value {
        Value::String(text) => json!({ "__ansible_unsafe": text }),
        Value::Array(items) => items.iter().map(as_text).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), as_text(field))).collect(),
        other => other.clone(),
    }
}
