//! Decodes an object that is nested more deeply than serde_json reads.
//!
//! The API server takes 10,000 levels, and serde_json 127. One such object would otherwise fail every list that it is
//! in, and could be neither reported on nor released.

use std::borrow::Cow;
use std::collections::BTreeMap;

use kube::Resource;
use kube::api::{DynamicObject, ObjectMeta};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Stands for a field of `spec` or `status`. That then does not decode, and the error quotes this.
const TOO_DEEP: &str = "(nested too deeply: the limit is 127 levels)";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Tolerant<K = DynamicObject>(pub K);

impl<'de, K: DeserializeOwned> Deserialize<'de> for Tolerant<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A raw value is passed over without recursion.
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let object = serde_json::from_str(raw.get()).or_else(|_| {
            let mut object = readable(&raw, 2);
            if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                // It mirrors the shape of the whole object.
                metadata.retain(|key, value| key != "managedFields" || value.is_array());
            }
            serde_json::from_value(object)
        });
        object.map(Self).map_err(D::Error::custom)
    }
}

/// The value, but for each field, `levels` down, that is too deep by itself.
fn readable(raw: &RawValue, levels: u8) -> Value {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| {
        match serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()) {
            Ok(fields) if levels > 0 => fields.into_iter().map(|(key, raw)| (key, readable(raw, levels - 1))).collect(),
            _ => TOO_DEEP.into(),
        }
    })
}

impl<K: Resource> Resource for Tolerant<K> {
    type DynamicType = K::DynamicType;
    type Scope = K::Scope;

    fn kind(of: &K::DynamicType) -> Cow<'_, str> {
        K::kind(of)
    }

    fn group(of: &K::DynamicType) -> Cow<'_, str> {
        K::group(of)
    }

    fn version(of: &K::DynamicType) -> Cow<'_, str> {
        K::version(of)
    }

    fn plural(of: &K::DynamicType) -> Cow<'_, str> {
        K::plural(of)
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.meta()
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.0.meta_mut()
    }
}

#[cfg(test)]
mod tests {
    use kube::api::WatchEvent;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_is_too_deep_loses_no_other() {
        let object = json!({
            "metadata": {"name": "deep", "managedFields": [{"fieldsV1": "?"}]},
            "spec": {"forProvider": {"vars": "?"}, "deletionPolicy": "Orphan"},
            "status": {"claims": [{"uid": "target"}]},
        });
        let deep = format!("{}1{}", r#"{"a":"#.repeat(10_000), "}".repeat(10_000));
        let event = json!({"type": "ADDED", "object": object}).to_string().replace(r#""?""#, &deep);
        let Ok(WatchEvent::<Tolerant>::Added(Tolerant(read))) = serde_json::from_str(&event) else { panic!("lost") };
        assert_eq!(json!(read.metadata), json!({"name": "deep"}));
        assert_eq!(read.data["spec"], json!({"forProvider": TOO_DEEP, "deletionPolicy": "Orphan"}));
        assert_eq!(read.data["status"], object["status"]);
    }
}
