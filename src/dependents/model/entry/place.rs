//! Finds an entry in its target, and words the steps of a JSON patch that touch nothing else.

use base64::prelude::{BASE64_STANDARD, Engine};
use finale_apis::dependents::EntryName;
use serde_json::{Value, json};

use super::{EntryError, lines};
use crate::text::digest;

/// Where an entry is, or would be.
pub(super) struct Place<'a> {
    path: &'a str,
    /// A Secret's data is stored in base64, and written in the spec as it is meant.
    is_encoded: bool,
    shape: Shape<'a>,
}

enum Shape<'a> {
    Line {
        text: String,
        without_it: Option<String>,
    },
    Item {
        found: Option<(usize, &'a Value)>,
    },
    /// `omitted_map` is the path of its map, if the API server leaves that out while it is empty.
    Value {
        found: Option<&'a Value>,
        omitted_map: Option<&'a str>,
    },
}

impl<'a> Place<'a> {
    /// Fails if the path leads to nothing, or to the wrong type.
    pub fn find(target: &'a Value, name: &'a EntryName) -> Result<Self, EntryError> {
        let path = name.path.as_str();
        let is_encoded = is_core(target, "Secret") && path.starts_with("/data/");
        let at = |path: &str| target.pointer(path).ok_or_else(|| EntryError::PathNotFound(path.into()));
        let wrong_type = |path: &str, needed| EntryError::WrongType(path.into(), needed);
        let shape = match (&name.key, &name.digest) {
            (Some(key), wanted) => {
                let items = at(path)?.as_array().ok_or_else(|| wrong_type(path, "a list"))?;
                let is_it = |(_, item): &(usize, &Value)| item.get(key).map(digest) == *wanted;
                Shape::Item { found: items.iter().enumerate().find(is_it) }
            }
            (None, Some(wanted)) => {
                let stored = at(path)?.as_str();
                let text = if is_encoded { stored.and_then(decode) } else { stored.map(Into::into) };
                let text = text.ok_or_else(|| wrong_type(path, "text"))?;
                Shape::Line { without_it: lines::remove(&text, |line| digest(&line) == *wanted), text }
            }
            (None, None) => {
                let (map, _) = path.rsplit_once('/').unwrap_or_default();
                let omitted_map = Some(map).filter(|map| target.pointer(map).is_none() && is_omitted(target, map));
                if omitted_map.is_none() && !at(map)?.is_object() {
                    return Err(wrong_type(map, "a map"));
                }
                Shape::Value { found: target.pointer(path), omitted_map }
            }
        };
        Ok(Self { path, is_encoded, shape })
    }

    /// Whether the entry that is there has this content. Nothing, if there is none.
    pub fn has(&self, content: &Value) -> Option<bool> {
        match &self.shape {
            Shape::Line { without_it, .. } => without_it.as_ref().map(|_| true),
            Shape::Item { found } => found.map(|(_, item)| covers(item, content)),
            Shape::Value { found, .. } => found.map(|value| covers(value, &self.stored(content.clone()))),
        }
    }

    /// The item that is there.
    pub fn item(&self) -> Option<&'a Value> {
        let Shape::Item { found } = self.shape else { return None };
        found.map(|(_, item)| item)
    }

    /// The steps that add the entry, or replace the one that is there.
    pub fn write(&self, content: &Value) -> Vec<Value> {
        let (path, content) = (self.path, content.clone());
        match &self.shape {
            Shape::Line { without_it: Some(_), .. } => Vec::new(),
            Shape::Line { text, .. } => {
                vec![replace(path, self.stored(lines::add(text, content.as_str().unwrap_or_default()).into()))]
            }
            Shape::Item { found: Some((index, _)) } => vec![replace(&format!("{path}/{index}"), content)],
            Shape::Item { found: None } => vec![add(&format!("{path}/-"), content)],
            Shape::Value { omitted_map, .. } => omitted_map
                .map(|map| add(map, json!({})))
                .into_iter()
                .chain([add(path, self.stored(content))])
                .collect(),
        }
    }

    /// The step that removes the entry, if it is there.
    pub fn erase(&self) -> Option<Value> {
        match &self.shape {
            Shape::Line { without_it, .. } => Some(replace(self.path, self.stored(without_it.clone()?.into()))),
            Shape::Item { found } => found.map(|(index, _)| remove(&format!("{}/{index}", self.path))),
            Shape::Value { found, .. } => found.map(|_| remove(self.path)),
        }
    }

    fn stored(&self, content: Value) -> Value {
        match content {
            Value::String(text) if self.is_encoded => BASE64_STANDARD.encode(text).into(),
            content => content,
        }
    }
}

pub(super) fn add(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

fn replace(path: &str, value: Value) -> Value {
    json!({"op": "replace", "path": path, "value": value})
}

pub(super) fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

pub(super) fn has_data(target: &Value) -> bool {
    is_core(target, "ConfigMap") || is_core(target, "Secret")
}

pub(super) fn is_core(target: &Value, kind: &str) -> bool {
    target["apiVersion"] == "v1" && target["kind"] == kind
}

fn is_omitted(target: &Value, map: &str) -> bool {
    matches!(map, "/metadata/labels" | "/metadata/annotations") || (map == "/data" && has_data(target))
}

fn decode(stored: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(stored).ok()?).ok()
}

/// Equality, but for the fields that the API server adds as defaults, or leaves out as empty.
fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(live), Value::Object(wanted)) => wanted.iter().all(|(key, wanted)| match live.get(key) {
            Some(live) => covers(live, wanted),
            None => wanted.is_null() || wanted == "",
        }),
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len() && live.iter().zip(wanted).all(|(live, wanted)| covers(live, wanted))
        }
        _ => live == wanted,
    }
}
