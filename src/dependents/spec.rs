//! Reads a set's objects and entries, and refuses what is wrong on its face. No I/O.

use base64::prelude::{BASE64_STANDARD, Engine};
use finale_apis::dependents::{Dependent, Entry, Parameters, Row};
use serde_json::Value;

use super::entry::{self, Part};
use super::ledger::{Stage, is_crd, is_secret};
use super::marks::Marks;
use super::values::Filler;
use crate::k8s::{check_name, split_version};
use crate::managed::ReferenceValue;

/// What `kubectl get -o yaml` saves that only the API server may say.
const SET_BY_THE_SERVER: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// An object or an entry that a set should have.
pub(super) struct Wanted {
    /// Where the spec has it: `objects[3]`.
    pub field: String,
    /// Until the plan has asked for the kind's scope, it has a namespace in any case.
    pub row: Row,
    pub content: Content,
    /// Whether a message about it could give a secret away.
    pub is_secret: bool,
}

pub(super) enum Content {
    Object { manifest: Value, adopts: bool },
    Entry(Part),
}

type Read = Result<(Row, Content), String>;

impl Wanted {
    pub fn stage(&self) -> Stage {
        Stage::of(&self.row)
    }
}

/// Each object and entry by itself, so that a bad one does not hide what the others say.
pub(super) fn read(spec: &Parameters, marks: &Marks, references: &[ReferenceValue]) -> Vec<Result<Wanted, String>> {
    let finish = |field: String, read: &dyn Fn(&mut Filler) -> Read| {
        let mut filler = Filler::new(references);
        let (row, content) = read(&mut filler).map_err(|problem| format!("{field}: {problem}"))?;
        Ok(Wanted { is_secret: filler.has_used_a_secret || is_secret(&row.object), field, row, content })
    };
    let objects = spec.objects.iter().enumerate();
    let objects = objects.map(|(n, it)| finish(format!("objects[{n}]"), &|filler| object(it, marks, filler)));
    let entries = spec.entries.iter().enumerate();
    objects.chain(entries.map(|(n, it)| finish(format!("entries[{n}]"), &|filler| entry(it, marks, filler)))).collect()
}

/// The row of an object of any kind.
pub(super) fn row(api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Row, String> {
    check_name(kind, name)?;
    check_name("namespace", namespace)?;
    let (group, version) = split_version(api_version);
    let mut row = Row::default();
    (row.object.group, row.version, row.object.kind) = (group.into(), version.into(), kind.into());
    (row.object.namespace, row.object.name) = (Some(namespace.into()), name.into());
    Ok(row)
}

fn object(dependent: &Dependent, marks: &Marks, filler: &mut Filler) -> Read {
    let mut manifest = dependent.manifest.clone();
    let text = |field: &str| {
        let text = text_of(&manifest, field);
        filler.public_text(text.ok_or_else(|| format!("the manifest has no {field}; give it one, as text"))?)
    };
    let namespace = &manifest["metadata"]["namespace"];
    let is_at_home = namespace.is_null() || namespace == "";
    let namespace = if is_at_home { marks.set.namespace.clone() } else { text("metadata.namespace")? };
    let mut row = row(&text("apiVersion")?, &text("kind")?, &namespace, &text("metadata.name")?)?;
    (row.wave, row.retain) = (dependent.wave.filter(|wave| *wave != 0), dependent.retain.filter(|retain| *retain));
    if is_crd(&row.object) {
        row.defines = text_of(&manifest, "spec.names.kind").map(|kind| filler.public_text(kind)).transpose()?;
    }

    filler.fill(&mut manifest)?;
    if let Some(metadata) = manifest["metadata"].as_object_mut() {
        // The request's path has the namespace, if the kind has one.
        metadata.retain(|key, _| key != "namespace" && !SET_BY_THE_SERVER.contains(&key.as_str()));
    }
    manifest["metadata"]["name"] = row.object.name.clone().into();
    let annotations = map_or_null(&mut manifest["metadata"]["annotations"], "metadata.annotations")?;
    for (key, value) in marks.pairs() {
        annotations[key] = value.into();
    }
    if is_secret(&row.object) {
        encode_string_data(&mut manifest)?;
    }
    Ok((row, Content::Object { manifest, adopts: dependent.adopt == Some(true) }))
}

fn text_of<'a>(manifest: &'a Value, field: &str) -> Option<&'a str> {
    field.split('.').fold(manifest, |value, key| &value[key]).as_str().filter(|text| !text.is_empty())
}

/// Nobody manages the `data` that `stringData` turns into, so it would be neither repaired nor pruned.
fn encode_string_data(secret: &mut Value) -> Result<(), String> {
    let mut plain = secret.as_object_mut().and_then(|fields| fields.shift_remove("stringData")).unwrap_or_default();
    for (key, value) in map_or_null(&mut plain, "stringData")?.as_object().into_iter().flatten() {
        let text = value.as_str().ok_or_else(|| format!("stringData.{key} is no text; put it in quotes"))?;
        map_or_null(&mut secret["data"], "data")?[key] = BASE64_STANDARD.encode(text).into();
    }
    Ok(())
}

fn map_or_null<'a>(value: &'a mut Value, field: &str) -> Result<&'a mut Value, String> {
    if value.is_object() || value.is_null() { Ok(value) } else { Err(format!("{field} is no map; make it one")) }
}

fn entry(entry: &Entry, marks: &Marks, filler: &mut Filler) -> Read {
    let Entry { target, .. } = entry;
    let namespace = target.namespace.as_ref().filter(|name| !name.is_empty()).unwrap_or(&marks.set.namespace);
    let [namespace, name, path] = [namespace, &target.name, &entry.path].map(|text| filler.public_text(text));
    let (mut row, path) = (row(&target.api_version, &target.kind, &namespace?, &name?)?, path?);
    entry::check_path(&path)?;
    let part = match (&entry.line, &entry.item, &entry.key, &entry.value) {
        (Some(line), None, None, None) => Part::line(&path, filler.public_text(line)?)?,
        (None, Some(item), Some(key), None) => {
            match item.get(key) {
                Some(Value::String(text)) => drop(filler.public_text(text)?),
                Some(Value::Number(_) | Value::Bool(_)) => {}
                _ => return Err(format!("the item has no text or number under its key {key:?}; give it one")),
            }
            let mut item = item.clone().into();
            filler.fill(&mut item)?;
            Part::item(&path, key, item)
        }
        (None, None, None, Some(value)) => {
            let mut value = value.clone();
            filler.fill(&mut value)?;
            Part::value(&path, value)
        }
        _ => return Err("set exactly one of line, value, and item with key".into()),
    };
    (row.entry, row.retain) = (Some(part.name.clone()), entry.retain.filter(|retain| *retain));
    Ok((row, Content::Entry(part)))
}
