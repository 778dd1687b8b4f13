//! Reads a set's objects and entries, and refuses what is wrong on its face. No I/O.

use base64::prelude::{BASE64_STANDARD, Engine};
use finale_apis::dependents::{Dependent, Entry, Parameters, Row};
use serde_json::Value;

use super::entry::{self, Part};
use super::error::{SetError, SpecError};
use super::job;
use super::ownership::{Ownership, short_digest};
use super::row::{self, Stage, is_crd, is_secret};
use super::substitute::Substitution;
use crate::managed::ReferenceValue;

/// What `kubectl get -o yaml` saves that only the API server may say.
const SET_BY_THE_SERVER: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// An object or an entry that a set should have.
pub(crate) struct Desired {
    /// Where the spec has it: `objects[3]`.
    pub field: String,
    /// Until discovery has told the kind's scope, it has a namespace in any case.
    pub row: Row,
    pub content: Content,
    /// Whether a secret reference's value is in it, which a message could give away.
    pub has_secret: bool,
}

pub(crate) enum Content {
    Object { manifest: Value, adopts: bool, waits: bool, replaces: bool },
    Entry(Part),
}

type Read = Result<(Row, Content), SpecError>;

impl Desired {
    pub fn stage(&self) -> Stage {
        Stage::of(&self.row)
    }

    /// What a row has as `manifest` once this is applied. No edit of metadata calls for a new object.
    pub fn digest(&self, salt: &str) -> Option<String> {
        let Content::Object { manifest, .. } = &self.content else { return None };
        if job::is_job(&self.row.object) {
            return Some(short_digest(&(salt, job::immutable_fields(manifest))));
        }
        let body: Vec<_> = manifest.as_object()?.iter().filter(|(name, _)| *name != "metadata").collect();
        Some(short_digest(&(salt, body)))
    }

    /// Whether it is another than the row was last applied with, or may be.
    pub fn is_edited(&self, saved: &Row, salt: &str) -> bool {
        saved.manifest != self.digest(salt)
    }
}

/// Each object and entry by itself, so that a bad one does not hide what the others say.
pub(crate) fn read(
    spec: &Parameters,
    ownership: &Ownership,
    references: &[ReferenceValue],
) -> Vec<Result<Desired, SetError>> {
    let finish = |field: String, read: &dyn Fn(&mut Substitution) -> Read| {
        let mut values = Substitution::new(references);
        let (row, content) = read(&mut values).map_err(|error| SetError::from(error).about(&field))?;
        Ok(Desired { has_secret: values.has_used_a_secret, field, row, content })
    };
    let objects = spec.objects.iter().enumerate();
    let objects = objects.map(|(n, it)| finish(format!("objects[{n}]"), &|values| object(it, ownership, values)));
    let entries = spec.entries.iter().enumerate();
    objects
        .chain(entries.map(|(n, it)| finish(format!("entries[{n}]"), &|values| entry(it, ownership, values))))
        .collect()
}

fn object(dependent: &Dependent, ownership: &Ownership, values: &mut Substitution) -> Read {
    let mut manifest = dependent.manifest.clone();
    let text = |field| values.public_text(text_of(&manifest, field).ok_or(SpecError::MissingField(field))?);
    let namespace = &manifest["metadata"]["namespace"];
    let is_at_home = namespace.is_null() || namespace == "";
    let namespace = if is_at_home { ownership.set.namespace.clone() } else { text("metadata.namespace")? };
    let mut row = row::new(&text("apiVersion")?, &text("kind")?, &namespace, &text("metadata.name")?)?;
    (row.wave, row.retain) = (dependent.wave.filter(|wave| *wave != 0), dependent.retain.filter(|retain| *retain));
    if is_crd(&row.object) {
        row.defines = text_of(&manifest, "spec.names.kind").map(|kind| values.public_text(kind)).transpose()?;
    }

    values.fill(&mut manifest)?;
    if let Some(metadata) = manifest["metadata"].as_object_mut() {
        // The request's path has the namespace, if the kind has one.
        metadata.retain(|key, _| key != "namespace" && !SET_BY_THE_SERVER.contains(&key.as_str()));
    }
    manifest["metadata"]["name"] = row.object.name.clone().into();
    let annotations = map_or_null(&mut manifest["metadata"]["annotations"], "metadata.annotations")?;
    for (key, value) in ownership.annotations() {
        annotations[key] = value.into();
    }
    if is_secret(&row.object) {
        encode_string_data(&mut manifest)?;
    }
    let [adopts, waits, replaces] = [dependent.adopt, dependent.wait, dependent.replace].map(|it| it == Some(true));
    Ok((row, Content::Object { manifest, adopts, waits, replaces }))
}

fn text_of<'a>(manifest: &'a Value, field: &str) -> Option<&'a str> {
    field.split('.').fold(manifest, |value, key| &value[key]).as_str().filter(|text| !text.is_empty())
}

/// Nobody manages the `data` that `stringData` turns into, so it would be neither repaired nor pruned.
fn encode_string_data(secret: &mut Value) -> Result<(), SpecError> {
    let mut plain = secret.as_object_mut().and_then(|fields| fields.shift_remove("stringData")).unwrap_or_default();
    for (key, value) in map_or_null(&mut plain, "stringData")?.as_object().into_iter().flatten() {
        let text = value.as_str().ok_or_else(|| SpecError::StringData(key.clone()))?;
        map_or_null(&mut secret["data"], "data")?[key] = BASE64_STANDARD.encode(text).into();
    }
    Ok(())
}

fn map_or_null<'a>(value: &'a mut Value, field: &'static str) -> Result<&'a mut Value, SpecError> {
    if value.is_object() || value.is_null() { Ok(value) } else { Err(SpecError::NotAMap(field)) }
}

fn entry(entry: &Entry, ownership: &Ownership, values: &mut Substitution) -> Read {
    let Entry { target, .. } = entry;
    let namespace = target.namespace.as_ref().filter(|name| !name.is_empty()).unwrap_or(&ownership.set.namespace);
    let [namespace, name, path] = [namespace, &target.name, &entry.path].map(|text| values.public_text(text));
    let (mut row, path) = (row::new(&target.api_version, &target.kind, &namespace?, &name?)?, path?);
    entry::check_path(&path)?;
    let part = match (&entry.line, &entry.item, &entry.key, &entry.value) {
        (Some(line), None, None, None) => Part::line(&path, values.public_text(line)?)?,
        (None, Some(item), Some(key), None) => {
            match item.get(key) {
                Some(Value::String(text)) => drop(values.public_text(text)?),
                Some(Value::Number(_) | Value::Bool(_)) => {}
                _ => return Err(SpecError::ItemWithoutKey(key.clone())),
            }
            let mut item = item.clone().into();
            values.fill(&mut item)?;
            Part::item(&path, key, item)
        }
        (None, None, None, Some(value)) => {
            let mut value = value.clone();
            values.fill(&mut value)?;
            Part::value(&path, value)
        }
        _ => return Err(SpecError::EntryShape),
    };
    (row.entry, row.retain) = (Some(part.name.clone()), entry.retain.filter(|retain| *retain));
    Ok((row, Content::Entry(part)))
}
