//! A *blank* is a field that a manifest leaves empty. If a controller has filled it in, an apply leaves it so. No I/O.

use finale_apis::dependents::ObjectName;
use serde_json::{Map, Value};

/// A line break in base64, which tools write where a `caBundle` may not be empty.
const NO_CERTIFICATE: &str = "Cg==";
/// How the field managers begin that stand for a person. What those write is drift.
const BY_HAND: &str = "kubectl";
const RBAC: &str = "rbac.authorization.k8s.io";

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() || text == NO_CERTIFICATE,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// An empty one selects all, or nothing.
fn is_selector(name: &str) -> bool {
    name.to_ascii_lowercase().contains("selector")
}

/// An empty item of a list, such as the core group in `apiGroups`, is none.
fn has_blanks(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(name, it)| !is_selector(name) && (is_blank(it) || has_blanks(it))),
        Value::Array(items) => items.iter().any(has_blanks),
        _ => false,
    }
}

/// Its `rules` are the controller's, whatever the manifest has there.
fn is_aggregated(object: &ObjectName, manifest: &Value) -> bool {
    object.group == RBAC && manifest["aggregationRule"].is_object()
}

/// Where an empty value is a rule. No manager's name tells a controller from a person with another tool.
fn grants_access(object: &ObjectName) -> bool {
    object.group == RBAC || object.kind == "NetworkPolicy"
}

/// Whether a controller may fill in any of it.
pub(crate) fn are_in(object: &ObjectName, manifest: &Value) -> bool {
    is_aggregated(object, manifest) || (!grants_access(object) && has_blanks(manifest))
}

/// Changes a manifest so that applying it as `manager` undoes nothing that controllers have filled in.
pub(crate) fn leave_filled(object: &ObjectName, manifest: &mut Value, live: &Value, manager: &str, is_edited: bool) {
    if is_aggregated(object, manifest) {
        manifest.as_object_mut().map(|fields| fields.shift_remove("rules"));
    }
    if grants_access(object) {
        return;
    }
    let mut owners = Owners::default();
    for entry in live["metadata"]["managedFields"].as_array().into_iter().flatten() {
        match entry["manager"].as_str().unwrap_or_default() {
            name if name == manager => owners.ours.push(&entry["fieldsV1"]),
            name if name.starts_with(BY_HAND) => {}
            _ => owners.theirs.push(&entry["fieldsV1"]),
        }
    }
    leave(manifest, live, &owners, is_edited);
}

/// What the set and the controllers manage below one place, in the format of `managedFields`.
#[derive(Default)]
struct Owners<'a> {
    ours: Vec<&'a Value>,
    theirs: Vec<&'a Value>,
}

impl<'a> Owners<'a> {
    fn below(&self, key: &str) -> Self {
        let step = |nodes: &[&'a Value]| nodes.iter().filter_map(|node| node.get(key)).collect();
        Self { ours: step(&self.ours), theirs: step(&self.theirs) }
    }

    fn have_taken_it_whole(&self) -> bool {
        self.theirs.iter().any(|node| is_blank(node))
    }

    /// The items of a list that controllers have written to: the key of each, and the fields in that.
    fn items(&self) -> impl Iterator<Item = (&'a str, Map<String, Value>)> {
        let keys = self.theirs.iter().filter_map(|node| node.as_object()).flat_map(Map::keys);
        keys.filter_map(|key| Some((key.as_str(), serde_json::from_str(key.strip_prefix("k:")?).ok()?)))
    }
}

fn leave(wanted: &mut Value, live: &Value, owners: &Owners<'_>, is_edited: bool) {
    match wanted {
        Value::Object(fields) => fields.retain(|name, field| {
            if is_selector(name) {
                return true;
            }
            let owners = owners.below(&format!("f:{name}"));
            if !owners.have_taken_it_whole() {
                leave(field, &live[name], &owners, is_edited);
            } else if is_blank(field) {
                // While the set manages it too, the value is one that its manifest had before.
                return !owners.ours.is_empty();
            } else if !is_edited && has_blanks(field) && is_filled_in(field, &live[name]) {
                // No part of an atomic value can be left out. Sharing it keeps drift in the rest in sight.
                field.clone_from(&live[name]);
            }
            true
        }),
        Value::Array(items) => {
            for (key, identity) in owners.items() {
                // A manifest may leave a part of the key to its default.
                let is_it = |item: &Value| identity.iter().all(|(name, it)| item.get(name).is_none_or(|has| has == it));
                let live = live.as_array().and_then(|items| items.iter().find(|item| is_it(item)));
                if let Some((item, live)) = items.iter_mut().find(|item| is_it(item)).zip(live) {
                    leave(item, live, &owners.below(key), is_edited);
                }
            }
        }
        _ => {}
    }
}

/// Whether `live` differs only in blanks.
fn is_filled_in(wanted: &Value, live: &Value) -> bool {
    match (wanted, live) {
        (Value::Object(fields), Value::Object(has)) => {
            let is_kept = |(name, it): (&String, &Value)| {
                if is_selector(name) { *it == live[name] } else { is_blank(it) || is_filled_in(it, &live[name]) }
            };
            has.keys().all(|name| fields.contains_key(name)) && fields.iter().all(is_kept)
        }
        (Value::Array(items), Value::Array(live)) => {
            items.len() == live.len() && items.iter().zip(live).all(|(item, live)| is_filled_in(item, live))
        }
        _ => wanted == live,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What is applied for `spec`, when each of `managers` has all of the live `spec.a`.
    fn applied(spec: Value, live: Value, managers: &[&str], is_edited: bool) -> Value {
        let entry = |manager| json!({"manager": manager, "fieldsV1": {"f:spec": {"f:a": {}}}});
        let live = json!({"metadata": {"managedFields": managers.iter().map(entry).collect::<Value>()}, "spec": live});
        let mut manifest = json!({ "spec": spec });
        leave_filled(&ObjectName::default(), &mut manifest, &live, "set", is_edited);
        manifest["spec"].take()
    }

    #[test]
    fn only_a_blank_that_a_controller_alone_manages_is_left_out() {
        for (value, managers, is_left_out) in [
            (json!(""), &["injector"][..], true),
            (json!([]), &["injector"], true),
            (json!({}), &["injector"], true),
            (json!(NO_CERTIFICATE), &["injector"], true),
            (json!(0), &["injector"], false),
            (json!([""]), &["injector"], false),
            (json!(""), &["kubectl-edit"], false),
            (json!(""), &["injector", "set"], false),
        ] {
            let applied = applied(json!({"a": value, "b": ""}), json!({"a": "filled"}), managers, false);
            let expected = if is_left_out { json!({"b": ""}) } else { json!({"a": value, "b": ""}) };
            assert_eq!(applied, expected, "{managers:?}");
        }
    }

    #[test]
    fn an_atomic_list_keeps_what_was_filled_in_unless_it_has_drifted_or_was_edited() {
        let list = |url, token| json!({"a": [{"url": url, "token": token}]});
        assert_eq!(applied(list("x", ""), list("x", "t"), &["injector"], false), list("x", "t"));
        assert_eq!(applied(list("x", ""), list("y", "t"), &["injector"], false), list("x", ""));
        assert_eq!(applied(list("x", ""), list("x", "t"), &["injector"], true), list("x", ""));
    }

    #[test]
    fn an_atomic_list_keeps_neither_an_added_field_nor_a_filled_selector() {
        let wanted = json!({"a": [{"token": "", "podSelector": {"matchLabels": {}}}]});
        for item in [
            json!({"token": "t", "podSelector": {"matchLabels": {}}, "namespace": "other"}),
            json!({"token": "t", "podSelector": {"matchLabels": {"a": "b"}}}),
        ] {
            assert_eq!(applied(wanted.clone(), json!({ "a": [item] }), &["script"], false), wanted);
        }
    }
}
